import { clusterStatus } from './status';
import { DescribedVm } from '../../description/cluster';
import { redact } from '../../util/redact';
import { redactNodeText } from '../kube/addon-redaction';
import { ClientError, orError } from '../session/errors';
import { mapFew } from '../session/process';
import { Session } from '../session/session';

const BUNDLED_LINES = 2000;

function journal(session: Session, vm: DescribedVm, ...filters: string[]): Promise<string> {
  return session.remote.call(vm, 'ask.sh', [['print_journal', ...filters]]);
}

export async function bootstrapLog(session: Session, vm: DescribedVm): Promise<string> {
  return redactNodeText(session.assets, await journal(session, vm, '--identifier', 'virt-cluster'));
}

async function section(title: string, content: Promise<string>): Promise<string> {
  const result = await orError(content);
  const text = result instanceof ClientError ? `Not available: ${result.message}` : result;
  return `===== ${title} =====\n${redact(text).trimEnd()}\n\n`;
}

async function sectionsOf(session: Session, vm: DescribedVm): Promise<string[]> {
  const services = [`--lines=${BUNDLED_LINES}`, '--unit', 'kubelet', '--unit', 'containerd'];
  const lastLines = (text: string): string => text.split('\n').slice(-BUNDLED_LINES).join('\n');
  return [
    await section(`${vm.name}: bootstrap`, bootstrapLog(session, vm)),
    await section(`${vm.name}: kubelet and containerd`, journal(session, vm, ...services)),
    await section(`${vm.name}: console`, session.driver.console(vm).then(lastLines)),
  ];
}

/** The description, the status and the nodes' logs as one text. It holds no file of a node, and no secret. */
export async function logBundle(session: Session): Promise<string> {
  const json = (value: unknown): string => JSON.stringify(value, undefined, 2);
  const ofNodes = await mapFew(await session.nodes(), vm => sectionsOf(session, vm));
  return [
    await section('description', Promise.resolve(json(session.description))),
    await section('status', clusterStatus(session).then(json)),
    ...ofNodes.flat(),
  ].join('');
}
