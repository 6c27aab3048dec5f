import { spawn } from 'node:child_process';
import net from 'node:net';
import { hostAndPort } from './addresses';
import { Route } from './driver';
import { ClientError } from './errors';
import { StartError } from './process';
import { Session } from './session';
import { asArguments, KEEP_ALIVE } from './ssh';
import { SSH_PORT } from '../../description/ports';

const CONNECT_MS = 10_000;
const KEEP_ALIVE_MS = 15_000;

/** A connection to a node's sshd. */
export interface Connection {
  /** Takes the bytes for the node. */
  readonly input: NodeJS.WritableStream;
  /** Gives the bytes from the node. */
  readonly output: NodeJS.ReadableStream;
  /** Settles when the other side has ended it, or it has failed. */
  readonly ended: Promise<void>;
  /** Ends it at once, with every process that it needed. */
  close(): void;
}

function overStream(stream: NodeJS.ReadWriteStream & { destroy?(): void }, what: string): Connection {
  const ended = new Promise<void>((resolve, reject) => {
    stream.on('end', resolve).on('close', resolve);
    stream.on('error', (error: Error) => reject(new ClientError(`${what}: ${error.message}`)));
  });
  return { input: stream, output: stream, ended, close: () => stream.destroy?.() };
}

function direct(host: string, port: number): Connection {
  const keepAlive = { keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS };
  const socket = net.connect({ host, port, noDelay: true, timeout: CONNECT_MS, ...keepAlive });
  socket.once('connect', () => socket.setTimeout(0));
  socket.once('timeout', () => socket.destroy(new Error(`no answer in ${CONNECT_MS / 1000} s`)));
  return overStream(socket, hostAndPort(host, port));
}

/** ssh runs on pipes of this process, so that it ends however this process dies. */
function throughSsh(args: string[], cwd?: string): Connection {
  const child = spawn('ssh', args, { cwd, stdio: ['pipe', 'pipe', 'inherit'] });
  child.stdin.on('error', () => {});
  const ended = new Promise<void>((resolve, reject) => {
    child.on('error', error => reject(new StartError('ssh', error)))
      .on('close', code => code ? reject(new ClientError('The connection through the jump host failed')) : resolve());
  });
  return { input: child.stdin, output: child.stdout, ended, close: () => child.kill() };
}

export async function connect(session: Session, route: Route): Promise<Connection> {
  if (route.via === 'direct') return direct(route.host, route.port);
  if (route.via === 'port-forward') return overStream(await route.open(), 'KubeVirt\'s port forwarding');
  const forward = ['-W', hostAndPort(route.host, SSH_PORT)];
  // The host is reached with the user's own SSH configuration and keys, as libvirt reaches it.
  if (route.via === 'host') return throughSsh([...asArguments(KEEP_ALIVE), ...forward, ...route.jump]);
  return throughSsh(await session.ssh.argumentsFor(await session.vm('bastion'), ...forward), session.assets.folder);
}
