import fs from 'node:fs';
import { IncomingMessage } from 'node:http';
import { Duplex } from 'node:stream';
import { ClientOptions, createWebSocketStream, WebSocket } from 'ws';
import { Kubectl } from '../../../operations/kube/client';
import { ClientError } from '../../../operations/session/errors';
import { run } from '../../../operations/session/process';

/** Load balancers in front of an API server drop connections that stay silent for long. */
const PING_MS = 15_000;

/** A program that prints the user's credentials. */
interface CredentialPlugin {
  apiVersion: string;
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
}

/** A user's entry in a kubeconfig. */
interface User {
  'token'?: string;
  'tokenFile'?: string;
  'client-certificate-data'?: string;
  'client-key-data'?: string;
  'as'?: string;
  'exec'?: CredentialPlugin;
}

interface Credentials {
  token?: string;
  cert?: string | Buffer;
  key?: string | Buffer;
}

function decoded(base64?: string): Buffer | undefined {
  return base64 ? Buffer.from(base64, 'base64') : undefined;
}

async function runPlugin({ apiVersion, command, args, env }: CredentialPlugin, cluster: object): Promise<Credentials> {
  const request = JSON.stringify({ apiVersion, kind: 'ExecCredential', spec: { interactive: false, cluster } });
  const variables = Object.fromEntries((env ?? []).map(({ name, value }) => [name, value]));
  const output = await run(command, args ?? [], { env: { ...variables, KUBERNETES_EXEC_INFO: request } });
  const { status } = JSON.parse(output);
  return { token: status.token, cert: status.clientCertificateData, key: status.clientKeyData };
}

async function credentialsOf(user: User, cluster: object): Promise<Credentials> {
  if (user.exec) return runPlugin(user.exec, cluster);
  const token = user.token ?? (user.tokenFile && fs.readFileSync(user.tokenFile, 'utf8').trim());
  return { token, cert: decoded(user['client-certificate-data']), key: decoded(user['client-key-data']) };
}

/** The message of the API server's Status object, or else the start of whatever the server answered. */
async function reasonOf(response: IncomingMessage): Promise<string> {
  const body = Buffer.concat(await response.toArray()).toString();
  const message = /"message":\s*"((?:[^"\\]|\\.)*)"/.exec(body)?.[1];
  return message ?? `${response.statusCode} ${body.trim().slice(0, 200)}`;
}

/**
 * Connects to a TCP port of a VM, through a WebSocket to KubeVirt's API. kubectl has no command for that, so it is only
 * asked for the server's address and the user's credentials.
 */
export async function portForward(kubectl: Kubectl, vmName: string, port: number): Promise<Duplex> {
  const kubeconfig = await kubectl.run(['config', 'view', '--minify', '--flatten', '--output=json']);
  const { clusters: [{ cluster }], users } = JSON.parse(kubeconfig);
  if (cluster['proxy-url']) {
    throw new ClientError('KubeVirt\'s port forwarding cannot use the kubeconfig\'s proxy-url. Use platform.ssh');
  }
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
  const instance = `namespaces/${kubectl.namespace}/virtualmachineinstances/${vmName}`;
  const path = `/apis/subresources.kubevirt.io/v1/${instance}/portforward/${port}/tcp`;
  const socket = new WebSocket(cluster.server.replace(/\/$/, '') + path, 'plain.kubevirt.io', options);
  // The stream must exist before the socket opens, or it would miss the greeting that sshd sends at once.
  const stream = createWebSocketStream(socket);
  await new Promise((resolve, reject) => {
    const fail = (reason: string): void => reject(new ClientError(`KubeVirt does not forward to ${vmName}: ${reason}`));
    stream.on('error', error => fail(error.message));
    socket.once('open', resolve).once('unexpected-response', async (request, response) => {
      fail(await reasonOf(response));
      request.destroy();
    });
  });
  const pings = setInterval(() => socket.ping(), PING_MS).unref();
  socket.once('close', () => clearInterval(pings));
  return stream;
}
