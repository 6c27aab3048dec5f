import { ClientError, orError } from './errors';
import { mapFew } from './process';
import { Session } from './session';
import { clusterStatus } from './status';
import { DescribedVm } from '../description/cluster';

const BUNDLED_LINES = 2000;

const SECRETS: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]*PRIVATE KEY-----[^]*?(-----END [A-Z ]*PRIVATE KEY-----|$)/g, '[private key]'],
  [/(\/\/)[^/\s]*@/g, '$1***@'],
  [/\beyJ[\w-]+\.[\w-]+\.[\w-]+/g, '[token]'],
  [/\b[a-z0-9]{6}\.[a-z0-9]{16}\b/g, '[token]'],
  [/((?:password|secret|token|key-data)\\?"?\s*[:=]\s*\\?"?)[^\s"\\]+/gi, '$1***'],
  // Such as a key in base64.
  [/[A-Za-z0-9+/]{120,}=*/g, '[data]'],
];

export function redact(text: string): string {
  return SECRETS.reduce((result, [pattern, replacement]) => result.replace(pattern, replacement), text);
}

export function bootstrapLog(session: Session, vm: DescribedVm): Promise<string> {
  return session.ssh.run(vm, ['journalctl', '--no-pager', '--output', 'short-iso', '--identifier', 'virt-cluster']);
}

/** One text, of logs alone: no file of a node, and nothing secret of the asset folder. */
export async function logBundle(session: Session): Promise<string> {
  const section = async (title: string, content: Promise<string>): Promise<string> => {
    const text = await orError(content);
    return `===== ${title} =====\n${redact(text instanceof ClientError ? `Not available: ${text.message}` : text).trimEnd()}\n\n`;
  };
  const json = (value: unknown): string => JSON.stringify(value, undefined, 2);
  const ofNodes = await mapFew(await session.nodes(), async vm => [
    await section(`${vm.name}: bootstrap`, bootstrapLog(session, vm)),
    await section(`${vm.name}: kubelet and containerd`,
      session.ssh.run(vm, ['journalctl', '--no-pager', '--output', 'short-iso', `--lines=${BUNDLED_LINES}`, '--unit', 'kubelet', '--unit', 'containerd'])),
    await section(`${vm.name}: console`, session.driver.console(vm).then(text => text.split('\n').slice(-BUNDLED_LINES).join('\n'))),
  ]);
  return [
    await section('description', Promise.resolve(json(session.description))),
    await section('status', clusterStatus(session).then(json)),
    ...ofNodes.flat(),
  ].join('');
}
