import { Command, EXIT, JSON_OPTION, note } from './command';
import { printable, table } from './table';
import { ClusterStatus, NodeStatus } from '../client';

function detailOf({ waitingFor, lastError }: NodeStatus): string {
  return [waitingFor && `waiting for ${waitingFor}`, lastError && `last error: ${lastError}`].filter(Boolean).join('; ');
}

function summary({ isReady, waitingFor }: ClusterStatus): string {
  return isReady ? 'The cluster is up: every node is Ready, and the pod network and DNS are.' : `Waiting for ${waitingFor.join(', ')}.`;
}

function asTable(status: ClusterStatus): string {
  return `${table([
    ['NODE', 'ROLE', 'VM', 'PHASE', 'READY', 'VERSION', 'DETAIL'],
    ...status.nodes.map(node => [node.name, node.role, node.vm, node.phase, node.isReady ? 'yes' : 'no', node.version, detailOf(node)]),
  ])}\n${summary(status)}`;
}

/** Draws the table over its last self. */
function liveProgress(): { show(status: ClusterStatus): void; clear(): void } {
  const { stderr } = process;
  let height = 0;
  const clear = (): void => {
    stderr.moveCursor(0, -height);
    stderr.clearScreenDown();
    height = 0;
  };
  const show = (status: ClusterStatus): void => {
    const room = Math.max(1, (stderr.rows || 24) - 3);
    // Where not all fit, those that are not ready matter.
    const nodes = status.nodes.length > room ? status.nodes.filter(node => !node.isReady).slice(0, room) : status.nodes;
    const lines = asTable({ ...status, nodes }).split('\n').map(line => line.slice(0, (stderr.columns || 80) - 1));
    clear();
    note(lines.join('\n'));
    height = lines.length;
  };
  return { show, clear };
}

/** A line for each change. */
function plainProgress(): ReturnType<typeof liveProgress> {
  const told = new Map<string, string>();
  const show = ({ nodes }: ClusterStatus): void => nodes.forEach(node => {
    const line = printable(`${node.name}: ${node.isReady ? 'Ready' : [node.phase && `phase ${node.phase}`, detailOf(node)].filter(Boolean).join(', ')}`);
    // Reasons often differ only in a measured time.
    const gist = line.replace(/\d/g, '');
    if (told.get(node.name) !== gist) note(line);
    told.set(node.name, gist);
  });
  return { show, clear: () => {} };
}

export const status: Command = {
  usage: 'status',
  summary: 'Show each node\'s way from VM to Ready',
  options: JSON_OPTION,
  async run(call) {
    const now = await call.cluster.status();
    call.answer(now, () => asTable(now));
    return now.isReady ? EXIT.done : EXIT.pending;
  },
};

export const wait: Command = {
  usage: 'wait',
  summary: 'Wait until the nodes, the pod network and DNS are up',
  options: { ...JSON_OPTION, timeout: ['TIME', 'How long (default: 30m)'] },
  async run(call) {
    const progress = process.stderr.isTTY ? liveProgress() : plainProgress();
    let last: ClusterStatus | undefined;
    try {
      await call.cluster.wait(call.seconds('timeout'), now => progress.show(last = now));
    } finally {
      progress.clear();
      if (last) call.answer(last, () => asTable(last!));
    }
  },
};
