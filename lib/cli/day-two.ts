import fs from 'node:fs';
import { Call, Command, EXIT, JSON_OPTION, note, print, YES_OPTION } from './command';
import { table } from './table';
import { DrainOptions, NodeOutcome } from '../client';

const TIMEOUT_OPTION = { timeout: ['TIME', 'The limit for each wait (default: 10m)'] } as const;
const DRAIN_OPTIONS = { ...YES_OPTION, ...TIMEOUT_OPTION, force: ['Evict pods that nothing will create again, too'] } as const;

function drainOptions(call: Call): DrainOptions {
  return { force: call.has('force'), timeoutSeconds: call.seconds('timeout') };
}

function nodeCommand(verb: string, summary: string, consequence: string, act: (call: Call, options: DrainOptions) => Promise<string[] | void>): Command {
  return {
    usage: `node ${verb} NODE`,
    summary,
    options: DRAIN_OPTIONS,
    async run(call) {
      const options = drainOptions(call);
      await call.confirm(`This drains ${call.args[0]} of ${call.cluster.description.infraId}, and ${consequence}.`);
      const steps = await act(call, options);
      print(steps ? `Next:\n${steps.map(step => `  ${step}`).join('\n')}` : `${call.args[0]} is back.`);
    },
  };
}

export const nodeRestart = nodeCommand('restart', 'Drain a node, and switch its VM off and on', 'restarts its VM',
  (call, options) => call.cluster.restartNode(call.args[0], options));

export const nodeReplace = nodeCommand('replace', 'Drain a node and delete its root disk, for the next deploy to create anew', 'deletes its VM and its root disk',
  (call, options) => call.cluster.replaceNode(call.args[0], options));

export const nodeRemove = nodeCommand('remove', 'Take a node out of the cluster for good, dead or alive', 'deletes its VM',
  (call, options) => call.cluster.removeNode(call.args[0], options));

export const upgrade: Command = {
  usage: 'upgrade',
  summary: 'Take the running nodes to the described Kubernetes release, one at a time',
  options: { ...DRAIN_OPTIONS, ...JSON_OPTION, 'dry-run': ['Only show what is to be done'] },
  async run(call) {
    const options = drainOptions(call);
    const steps = await call.cluster.pendingUpgrade();
    const plan = table([['NODE', 'FROM', 'TO'], ...steps.map(({ node, from, to }) => [node, from, to])]);
    if (steps.length === 0 || call.has('dry-run')) return call.answer(steps, () => steps.length > 0 ? plan : 'Every node runs its described release.');
    note(plan);
    await call.confirm('This drains each of these in turn, and cannot be undone.');
    return call.answer(await call.cluster.upgrade(options), () => 'Every node runs its described release. Deploy too, so that a new disk gets it.');
  },
};

export const etcdSnapshot: Command = {
  usage: 'etcd snapshot FILE',
  summary: 'Save the cluster\'s data to a local file',
  options: YES_OPTION,
  async run(call) {
    const [file] = call.args;
    if (fs.existsSync(file)) await call.confirm(`This overwrites ${file}.`);
    await call.cluster.snapshot(file);
    print(`Saved ${file}. To restore it you need the cluster's secrets.json too.`);
  },
};

export const etcdRestore: Command = {
  usage: 'etcd restore FILE',
  summary: 'Put a snapshot in the place of the cluster\'s data',
  options: { ...YES_OPTION, ...TIMEOUT_OPTION },
  async run(call) {
    const timeout = call.seconds('timeout');
    await call.confirm(`This replaces all that ${call.cluster.description.infraId} holds, and restarts every pod.`);
    await call.cluster.restore(call.args[0], timeout);
    print('Restored. "virt-cluster wait" follows the nodes from here.');
  },
};

function exitFor(outcomes: NodeOutcome[]): number {
  return outcomes.some(({ error }) => error) ? EXIT.failed : EXIT.done;
}

function outcomeCommand(usage: string, summary: string, done: string, act: (call: Call) => Promise<NodeOutcome[]>): Command {
  return {
    usage,
    summary,
    options: JSON_OPTION,
    async run(call) {
      const outcomes = await act(call);
      call.answer(outcomes, () => table(outcomes.map(({ node, error }) => [node, error ?? done])));
      return exitFor(outcomes);
    },
  };
}

export const certs: Command = {
  usage: 'certs',
  summary: 'Show when the certificates end',
  options: JSON_OPTION,
  async run(call) {
    const found = await call.cluster.certificates();
    call.answer(found, () => table([['NODE', 'CERTIFICATE', 'ENDS'], ...found.map(({ node, name, expiresAt, error }) => [node, name, error ?? expiresAt])]));
    return exitFor(found);
  },
};

export const certsRenew = outcomeCommand('certs renew', 'Renew the controllers\' certificates now', 'renewed', call => call.cluster.renewCertificates());

export const keysSync = outcomeCommand('keys sync', 'Give the running nodes the described SSH keys', 'in step', call => call.cluster.syncKeys());
