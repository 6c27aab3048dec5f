import { setTimeout as sleep } from 'node:timers/promises';
import { ALL_OPTION, forEachCluster } from './clusters';
import { Call, Command, EXIT, JSON_OPTION, note, print } from './command';
import { pendingLine } from './sync';
import { table } from './table';
import { hint, redraw, track } from './terminal';
import { ClientError, ClusterStatus } from '../client';
import { detailOf, trackStatus } from '../operations/observe/progress';
import { gistOf } from '../operations/session/activity';
import { orError } from '../operations/session/errors';
import { printable } from '../util/redact';

const WATCH_MS = 2000;

function summary({ isReady, waitingFor, addons = [] }: ClusterStatus): string {
  if (!isReady) return `Waiting for ${waitingFor.join(', ')}.`;
  const absent = addons.filter(({ state }) => state === 'absent').map(({ name }) => name);
  if (absent.length > 0) return `The cluster is up, but these addons need a sync: ${absent.join(', ')}.`;
  return 'The cluster is up: the nodes, the pod network, DNS and the addons are healthy.';
}

function asTable(status: ClusterStatus): string {
  const rows = status.nodes.map(node =>
    [node.name, node.role, node.vm, node.phase, node.isReady ? 'yes' : 'no', node.version, detailOf(node)]);
  const addons = (status.addons ?? []).map(({ name, source, state, reason }) => [name, source, state, reason]);
  return [
    table([['NODE', 'ROLE', 'VM', 'PHASE', 'READY', 'VERSION', 'DETAIL'], ...rows], [2, 3, 4]),
    ...addons.length > 0 ? [`\n${table([['ADDON', 'SOURCE', 'STATE', 'DETAIL'], ...addons], [2])}`] : [],
    summary(status),
  ].join('\n');
}

/** Shows the statuses that the action reports, and answers with the last one, also if the action fails. */
export async function showProgress(
  call: Call, action: (onStatus: (status: ClusterStatus) => void) => Promise<unknown>,
): Promise<void> {
  let last: ClusterStatus | undefined;
  hint('Waiting for the cluster');
  try {
    await action(now => trackStatus(track, last = now));
  } finally {
    if (last) call.answer(last, () => asTable(last!));
  }
}

function withRemedies(now: ClusterStatus): string {
  const remedies = now.remedies!.map(({ subjects, command }) => `For ${subjects.join(', ')}: ${command}`);
  return [asTable(now), ...remedies].join('\n');
}

/** An error at the first look ends it. What has worked once and fails later may well come back. */
async function watchStatus(call: Call): Promise<never> {
  if (call.has('all')) throw new ClientError('--watch follows one cluster, so leave out --all', 'usage');
  let now: ClusterStatus | ClientError = await call.cluster.status();
  for (let told; ; now = await sleep(WATCH_MS).then(() => orError(call.cluster.status()))) {
    const text = now instanceof ClientError ? printable(now.message) : withRemedies(now);
    const gist = now instanceof ClientError ? gistOf(text) : JSON.stringify(now, (key, value) =>
      ['waitingFor', 'lastError', 'warning', 'reason'].includes(key) ? gistOf(String(value)) : value);
    if ((!call.has('json') && redraw(text)) || gist === told) continue;
    if (now instanceof ClientError) note(text);
    else print(call.has('json') ? JSON.stringify(now) : `${told ? '\n' : ''}${text}`);
    told = gist;
  }
}

async function showStatus(call: Call): Promise<number> {
  hint('Asking the nodes');
  const { status: now, diff } = await call.cluster.overview();
  const pending = diff && pendingLine(call, diff);
  call.answer({ ...now, pending }, () => [withRemedies(now), pending ?? []].flat().join('\n'));
  return now.isReady ? EXIT.done : EXIT.pending;
}

export const status: Command = {
  usage: 'status',
  summary: 'Show how far each node is, from VM created to healthy',
  options: {
    ...JSON_OPTION,
    ...ALL_OPTION,
    watch: ['Keep it up to date until Ctrl-C. With --json, print a line for each change'],
  },
  run: call => call.has('watch') ? watchStatus(call) : forEachCluster(call, showStatus),
};

export const wait: Command = {
  usage: 'wait',
  summary: 'Wait until the nodes, the pod network, DNS and the addons are healthy',
  options: { ...JSON_OPTION, timeout: ['TIME', 'How long to wait (default: 30m)'] },
  run: call => showProgress(call, onStatus => call.cluster.wait(call.seconds('timeout'), onStatus)),
};
