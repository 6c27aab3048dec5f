import fs from 'node:fs';
import { Duplex } from 'node:stream';
import { ClientOptions, createWebSocketStream, WebSocket } from 'ws';
import { Kubectl } from './kubectl';
import { ClientError } from '../../client/errors';
import { run } from '../../client/process';

const PING_MS = 15_000;

interface User {
  'token'?: string;
  'tokenFile'?: string;
  'client-certificate-data'?: string;
  'client-key-data'?: string;
  'as'?: string;
  'exec'?: { apiVersion: string; command: string; args?: string[] | null; env?: { name: string; value: string }[] | null };
}

function decoded(data?: string): Buffer | undefined {
  return data ? Buffer.from(data, 'base64') : undefined;
}

async function credentialsOf(user: User, cluster: object): Promise<{ token?: string; cert?: string | Buffer; key?: string | Buffer }> {
  if (!user.exec) {
    const token = user.token ?? (user.tokenFile && fs.readFileSync(user.tokenFile, 'utf8').trim());
    return { token, cert: decoded(user['client-certificate-data']), key: decoded(user['client-key-data']) };
  }
  const { apiVersion, command, args, env } = user.exec;
  const request = JSON.stringify({ apiVersion, kind: 'ExecCredential', spec: { interactive: false, cluster } });
  const variables = { ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])), KUBERNETES_EXEC_INFO: request };
  const { status } = JSON.parse(await run(command, args ?? [], { env: variables }));
  return { token: status.token, cert: status.clientCertificateData, key: status.clientKeyData };
}

/** A TCP port of a VM, as a WebSocket to KubeVirt's API. kubectl has no command for it, but says whom to ask and as whom. */
export async function portForward(kubectl: Kubectl, vmName: string, port: number): Promise<Duplex> {
  const { clusters: [{ cluster }], users } = JSON.parse(await kubectl.run(['config', 'view', '--minify', '--flatten', '--output=json']));
  if (cluster['proxy-url']) throw new ClientError('KubeVirt\'s port forwarding cannot go through the kubeconfig\'s proxy-url. Use platform.ssh');
  const user: User = users?.[0]?.user ?? {};
  const { token, cert, key } = await credentialsOf(user, cluster);
  const options: ClientOptions & { servername?: string } = {
    cert,
    key,
    ca: decoded(cluster['certificate-authority-data']),
    servername: cluster['tls-server-name'],
    rejectUnauthorized: !cluster['insecure-skip-tls-verify'],
    headers: { ...token && { Authorization: `Bearer ${token}` }, ...user.as && { 'Impersonate-User': user.as } },
    handshakeTimeout: 30_000,
    perMessageDeflate: false,
  };
  const path = `/apis/subresources.kubevirt.io/v1/namespaces/${kubectl.namespace}/virtualmachineinstances/${vmName}/portforward/${port}/tcp`;
  const socket = new WebSocket(cluster.server.replace(/\/$/, '') + path, 'plain.kubevirt.io', options);
  // Before the socket opens: sshd speaks first.
  const stream = createWebSocketStream(socket);
  await new Promise((resolve, reject) => {
    const refuse = (reason: string): void => reject(new ClientError(`KubeVirt does not forward to ${vmName}: ${reason}`));
    stream.on('error', error => refuse(error.message));
    socket.once('open', resolve).once('unexpected-response', async (request, response) => {
      const body = Buffer.concat(await response.toArray()).toString();
      refuse(/"message":\s*"((?:[^"\\]|\\.)*)"/.exec(body)?.[1] ?? `${response.statusCode} ${body.trim().slice(0, 200)}`);
      request.destroy();
    });
  });
  // Load balancers in front of an API drop connections that are silent.
  const pings = setInterval(() => socket.ping(), PING_MS).unref();
  socket.once('close', () => clearInterval(pings));
  return stream;
}
