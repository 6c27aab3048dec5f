import fs from 'node:fs';
import { runApp, SYNTH_OPTION } from './app';
import { BUNDLE_OPTION, Call, Command, EXIT, JSON_OPTION, note, print, printNextSteps, YES_OPTION } from './command';
import { table } from './table';
import { ClusterClient, DrainOptions, LossKind, NodeOutcome, ReplaceOptions } from '../client';
import { showAndAsk } from './plan';
import { NodeOperation } from '../operations/commands/node';
import { LOSS_FLAGS } from '../operations/plan/gate';

const TIMEOUT_OPTION = {
  timeout: ['TIME', 'How long each step may wait (default: 10m, and 30m if emulated)'],
} as const;
export const DRAIN_OPTIONS = {
  ...YES_OPTION,
  ...TIMEOUT_OPTION,
  force: ['Also evict pods that have no owner to create them again'],
} as const;

export function drainOptions(call: Call): DrainOptions {
  return { force: call.has('force'), timeoutSeconds: call.seconds('timeout') };
}

export const LOSS_OPTIONS = {
  [LOSS_FLAGS['data-disks']]: ['Allow deleting the data disks that it lists'],
  [LOSS_FLAGS['local-volumes']]: ['Allow losing the local volumes and hostPath folders that it lists'],
  [LOSS_FLAGS['controller-disk']]: ['Allow replacing the only controller, whose etcd is saved and restored'],
} as const;

export function allowedLosses(call: Call): LossKind[] {
  return (Object.keys(LOSS_FLAGS) as LossKind[]).filter(kind => call.has(LOSS_FLAGS[kind]));
}

interface NodeCommand {
  readonly operation: NodeOperation;
  readonly summary: string;
  /** What happens to the node after its drain, for the question. */
  readonly consequence: string;
  /** What has become of the node, if nothing is left for the user to do. */
  readonly outcome?: string;
  readonly options?: Command['options'];
  /** Returns the steps that the user takes next, if there are any. */
  act(cluster: ClusterClient, node: string, options: ReplaceOptions): Promise<string[] | void>;
}

function nodeCommand({ operation, summary, consequence, outcome = 'back', options: own, act }: NodeCommand): Command {
  // A restart takes nothing from the description.
  const followsApp = operation !== 'restart';
  return {
    usage: `node ${operation} NODE`,
    summary,
    options: { ...DRAIN_OPTIONS, ...own, ...followsApp && SYNTH_OPTION },
    async run(call) {
      const drain = drainOptions(call);
      if (followsApp) await runApp(call);
      const { cluster, args: [node] } = call;
      const onPlan =
        showAndAsk(call, { consequence: `This drains ${node} of ${cluster.description.infraId}, and ${consequence}.` });
      const options = { ...drain, allowedLosses: allowedLosses(call), onPlan };
      const steps = await act(cluster, node, options);
      if (steps?.length) printNextSteps(steps);
      else print(`${node} is ${outcome}.`);
    },
  };
}

export const nodeRestart = nodeCommand({
  operation: 'restart',
  summary: 'Drain a node, and switch its VM off and on',
  consequence: 'restarts its VM',
  act: (cluster, node, options) => cluster.restartNode(node, options),
});

export const nodeReplace = nodeCommand({
  operation: 'replace',
  summary: 'Drain a node, and create it again with a blank root disk',
  consequence: 'gives it a blank root disk',
  outcome: 'replaced',
  options: { ...LOSS_OPTIONS, ...BUNDLE_OPTION },
  act: (cluster, node, options) => cluster.replaceNode(node, options),
});

export const nodeRemove = nodeCommand({
  operation: 'remove',
  summary: 'Remove a node from the cluster and delete its VM, even if the node is down',
  consequence: 'deletes its VM and its root disk',
  outcome: 'gone',
  options: {
    ...LOSS_OPTIONS,
    [LOSS_FLAGS['data-disks']]: ['Also delete its data disks, if it is no longer described'],
  },
  act: (cluster, node, options) => cluster.removeNode(node, options),
});

export const etcdSnapshot: Command = {
  usage: 'etcd snapshot FILE',
  summary: 'Save a snapshot of etcd to a local file',
  options: { ...YES_OPTION, from: ['NAME', 'Save one that "etcd list" shows, in place of a new one'] },
  async run(call) {
    const [file] = call.args;
    if (fs.existsSync(file)) await call.confirm(`This overwrites ${file}.`);
    await call.cluster.snapshot(file, call.text('from'));
    print(`Saved ${file}. To restore it you need the cluster's secrets.json too.`);
  },
};

export const etcdList: Command = {
  usage: 'etcd list',
  summary: 'List the regular snapshots, on the controllers and in the bucket',
  options: JSON_OPTION,
  async run(call) {
    const found = await call.cluster.snapshots();
    const rows = found.snapshots.map(({ name, takenAt, location, bytes }) =>
      [name, takenAt, location, `${(bytes / 2 ** 20).toFixed(1)} MiB`]);
    call.answer(found, () => table([['NAME', 'TAKEN', 'WHERE', 'SIZE'], ...rows]));
    found.problems.forEach(problem => note(problem));
    return found.problems.length > 0 ? EXIT.pending : EXIT.done;
  },
};

export const etcdRestore: Command = {
  usage: 'etcd restore SNAPSHOT',
  summary: 'Restore etcd from a local file, or from a snapshot that "etcd list" shows',
  options: { ...YES_OPTION, ...TIMEOUT_OPTION },
  async run(call) {
    const timeout = call.seconds('timeout');
    const { cluster, args: [file] } = call;
    await cluster.checkSnapshot(file);
    note('Accounts, role bindings and Secrets that were deleted since the snapshot come back. Volumes keep their '
      + 'present content, and those that were made since lose their claims.');
    await call.confirm(`This replaces all data of ${cluster.description.infraId}, and restarts every pod.`);
    process.once('SIGINT', () => {
      note('The restore may have reached only some nodes. Run the same command again to finish it.');
      process.kill(process.pid, 'SIGINT');
    });
    await cluster.restore(file, timeout);
    print(`Restored. To follow the nodes from here: ${cluster.commandLine('wait')}`);
  },
};

function exitFor(outcomes: NodeOutcome[]): number {
  return outcomes.some(({ error }) => error) ? EXIT.failed : EXIT.done;
}

export const certs: Command = {
  usage: 'certs',
  summary: 'Show when the certificates expire',
  options: JSON_OPTION,
  async run(call) {
    const found = await call.cluster.certificates();
    const rows = found.map(({ node, name, expiresAt, error }) => [node, name, error ?? expiresAt]);
    call.answer(found, () => table([['NODE', 'CERTIFICATE', 'EXPIRES'], ...rows]));
    return exitFor(found);
  },
};

export const certsRenew: Command = {
  usage: 'certs renew',
  summary: 'Renew the controllers\' certificates now',
  options: JSON_OPTION,
  async run(call) {
    const outcomes = await call.cluster.renewCertificates();
    call.answer(outcomes, () => table(outcomes.map(({ node, error }) => [node, error ?? 'renewed'])));
    return exitFor(outcomes);
  },
};
