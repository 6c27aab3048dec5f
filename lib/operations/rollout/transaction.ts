/* Hands a change to a node, which makes it by itself and undoes it unless the command confirms it in time. */

import path from 'node:path';
import { DescribedVm } from '../../description/cluster';
import { entriesOf, Entry, variablesText } from '../../description/desired-state';
import { CONFIG, SCRIPTS } from '../../description/node-paths';
import { base64 } from '../../util/encoding';
import { shellQuote } from '../../util/shell';
import { NodeFacts } from '../observe/inspect';
import { restartsOf } from '../plan/difference';
import { downloadChecks } from '../plan/nodes/download-checks';
import { removalsOf } from '../plan/nodes/files';
import { actionsOf, NodeChange } from '../plan/nodes/node-change';
import { syncScript } from '../session/node-scripts';
import { Call } from '../session/nodes';
import { until } from '../session/process';
import { Session } from '../session/session';

const OWN_FILES = [
  'change.sh', 'stage.sh', 'prepare.sh', 'activate.sh', 'health.sh', 'originals.sh', 'downloads.sh',
  'virt-cluster-change.service',
];
/** How long a node gets to become healthy. Twice this, for the change and its undo, is about three minutes. */
const PATIENCE_SECONDS = 90;
const CONFIRM_SECONDS = 90;
const EMULATION_FACTOR = 8;
/** Downloads are part of a change. */
const LONGEST_CHANGE_SECONDS = 3600;

export interface Transaction {
  readonly vm: DescribedVm;
  readonly entries: readonly Entry[];
  readonly facts: NodeFacts;
  readonly change: NodeChange;
}

/** How a node has ended a change, or `healthy` while it waits for the confirmation. */
export interface Outcome {
  readonly state: string;
  readonly error: string;
}

function scaled({ description }: Session, seconds: number): number {
  return description.isSlow ? seconds * EMULATION_FACTOR : seconds;
}

function list(name: string, words: readonly string[]): string {
  return `${name}=(${words.map(shellQuote).join(' ')})\n`;
}

function table(name: string, pairs: readonly string[][]): string {
  return `declare -A ${name}=(${pairs.map(([key, value]) => `[${shellQuote(key)}]=${shellQuote(value)}`).join(' ')})\n`;
}

/** The files of the change's folder on the node, by name. */
function stagedFiles(session: Session, { entries, facts, change }: Transaction): [string, string][] {
  const { description } = session;
  const edits = change.edits.filter(edit => !edit.obstacle);
  const actions = actionsOf(edits);
  const writes = [...new Map(edits.flatMap(({ write }) => write ? [[write.path, write] as const] : [])).values()];
  const controllers = description.vms.filter(({ role }) => role === 'controller');
  const files = entriesOf(entries, 'file');
  const { deleted, restored } = removalsOf(edits, facts);
  const { mustWork, mustKeepWorking } = downloadChecks(entries, facts, edits);
  const plan = [
    list('WRITES', writes.map(write => write.path)),
    list('MODES', writes.map(write => write.mode)),
    list('REMOVALS', deleted),
    table('RESTORES', restored),
    list('USER_FILES', files.filter(({ prop }) => prop === 'files').map(file => file.path)),
    list('MUST_WORK', mustWork),
    list('MUST_KEEP_WORKING', mustKeepWorking),
    list('ACTIONS', actions),
    list('MOUNTS', change.mounts.map(({ disk, folder, filesystem }) => `${disk}:${folder}:${filesystem}`)),
    list('UNMOUNTS', change.unmounts),
    table('KUBE_PROXY_PATCHES', Object.entries(change.kubeProxy ?? {})),
    `MUST_END_HEALTHY=${restartsOf(actions).length > 0 ? 'yes' : ''}\n`,
    `HAS_OTHER_CONTROLLERS=${controllers.length > 1 ? 'yes' : ''}\n`,
    `BIND_PORT=${description.endpoint.bindPort}\n`,
    `PATIENCE_SECONDS=${scaled(session, PATIENCE_SECONDS)}\n`,
    `CONFIRM_SECONDS=${scaled(session, CONFIRM_SECONDS)}\n`,
  ];
  const libraries = files.filter(file => path.posix.dirname(file.path) === `${SCRIPTS}/lib`);
  const keys = files.filter(file => file.path.startsWith(`${CONFIG}/pki/`));
  return [
    ...OWN_FILES.map((name): [string, string] => [name, syncScript(name)]),
    ...libraries.map((file): [string, string] => [`lib/${path.posix.basename(file.path)}`, file.content]),
    ...keys.map((file): [string, string] => [path.posix.relative(CONFIG, file.path), file.content]),
    ...writes.map(({ content }, index): [string, string] => [`new/${index}`, content]),
    ['node.env', variablesText(entriesOf(entries, 'variable'))],
    ['extra-ca.crt', files.find(file => file.path === `${CONFIG}/extra-ca.crt`)!.content],
    ['kubeadm.yaml', facts.get('rendered', 'kubeadm.yaml')!],
    ['plan.sh', plan.join('')],
  ];
}

async function runStage(session: Session, vm: DescribedVm, calls: Call[], isNewLogin?: boolean): Promise<Outcome> {
  const options = { timeoutSeconds: LONGEST_CHANGE_SECONDS, isNewLogin };
  const output = await session.remote.call(vm, 'stage.sh', calls, options);
  const [state, ...error] = output.trim().split('\n');
  // systemd says this of every unit after any unit was enabled, and it would hide the real error.
  return { state, error: error.filter(line => !line.startsWith('Warning: The unit file')).join('\n') };
}

/** A change can cut the connection. The node then undoes it, so the command tries until it can ask how that ended. */
function persistently(session: Session, vm: DescribedVm, name: string): Promise<Outcome> {
  const seconds = scaled(session, 2 * PATIENCE_SECONDS + CONFIRM_SECONDS);
  const attempt = (): Promise<Outcome> => runStage(session, vm, [[name]], name === 'confirm_change');
  return until(`${vm.name} to answer after its change`, seconds, attempt);
}

export async function startChange(session: Session, transaction: Transaction): Promise<void> {
  const files = stagedFiles(session, transaction).map(([name, content]) => ['stage', name, base64(content)]);
  await runStage(session, transaction.vm, [['begin_staging'], ...files, ['start_change']]);
}

/** Waits for the node's change, and confirms it over a new connection, which shows that one can still log in. */
export async function settleChange(session: Session, vm: DescribedVm): Promise<Outcome> {
  const outcome = await persistently(session, vm, 'follow_change');
  return outcome.state === 'healthy' ? persistently(session, vm, 'confirm_change') : outcome;
}
