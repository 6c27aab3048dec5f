/* The commands for a cluster as a whole: list, destroy, stop and start. */

import { Call, Command, JSON_OPTION, note, YES_OPTION } from './command';
import { showProgress } from './status';
import { table } from './table';
import { ClientError, ClusterClient, ClusterSite, DestroyOptions, DestroyResult, Leftover } from '../client';
import { clustersCalled, projectClusters } from '../operations/session/assets';

const SITE_OPTIONS = {
  uri: ['URI', 'Look on this libvirt host, with no asset folder'],
  namespace: ['NAME', 'Look in this namespace of the infra cluster, with no asset folder'],
} as const;

const AGE_UNITS = [['d', 86400], ['h', 3600], ['m', 60]] as const;

/** The host or the namespace that the options name, if they do. */
function siteOf(call: Call): ClusterSite | undefined {
  if (!call.has('uri') && !call.has('namespace')) return undefined;
  if (call.namesCluster) throw new ClientError('With --uri or --namespace, leave out --cluster and --assets', 'usage');
  const [uri, namespace, kubeconfig, context] =
    ['uri', 'namespace', 'kubeconfig', 'context'].map(name => call.text(name));
  return new ClusterSite({ uri, namespace, kubeconfig, context, onProgress: note });
}

/** The described clusters on whose hosts or in whose namespaces to look. */
function describedClusters(call: Call): ClusterClient[] {
  if (call.namesCluster) return [call.cluster];
  const clusters = projectClusters().map(({ folder }) => call.withAssets(folder).cluster);
  if (clusters.length > 0) return clusters;
  throw new ClientError('No cluster is synthesized here, so say where to look: "--uri qemu:///system" for a libvirt '
    + 'host, or "--namespace NAME" for KubeVirt', 'usage');
}

function ageOf(createdAt?: string): string | undefined {
  if (!createdAt) return undefined;
  const seconds = Math.max(0, (Date.now() - Date.parse(createdAt)) / 1000);
  const [unit, length] = AGE_UNITS.find(([, size]) => seconds >= 2 * size) ?? ['s', 1];
  return `${Math.floor(seconds / length)}${unit}`;
}

export const list: Command = {
  usage: 'list',
  summary: 'List the clusters that exist on a host or in a namespace, with their infra-ids and ages',
  options: { ...JSON_OPTION, ...SITE_OPTIONS },
  async run(call) {
    const site = siteOf(call);
    const lists = await Promise.all((site ? [site] : describedClusters(call)).map(place => place.list()));
    // The clusters of a project often share their host or their namespace.
    const found = [...new Map(lists.flat().map(one => [`${one.infraId} ${one.location}`, one])).values()];
    const own = projectClusters().map(({ infraId }) => infraId);
    const rows = found.map(({ name, infraId, runningVms, vms, createdAt, location }) =>
      [name, infraId, `${runningVms}/${vms}`, ageOf(createdAt), location, own.includes(infraId) ? 'yes' : 'no']);
    call.answer(found, () => found.length === 0
      ? 'There is no cluster.'
      : table([['NAME', 'INFRA-ID', 'RUNNING', 'AGE', 'WHERE', 'IN THIS PROJECT'], ...rows]));
  },
};

function leftoverTable(found: readonly Leftover[], infraId: string): string {
  if (found.length === 0) return `Nothing carries the infra-id ${infraId}.`;
  return table([['KIND', 'NAME', 'WHERE'], ...found.map(({ kind, name, location }) => [kind, name, location])]);
}

type Destroy = (options?: DestroyOptions) => Promise<DestroyResult>;

/** The argument is one of the project's clusters, or else the infra-id of one that exists beside them. */
async function destroyerOf(call: Call): Promise<Destroy> {
  const [given] = call.args;
  const site = siteOf(call);
  if (site && given === undefined) throw new ClientError('Give the infra-id, as "virt-cluster list" shows it', 'usage');
  if (site) return options => site.destroy(given, options);
  const through = (cluster: ClusterClient, infraId?: string): Destroy => options => cluster.destroy(infraId, options);
  if (given === undefined) return through(call.cluster);
  if (!call.namesCluster && clustersCalled(given).length > 0) return through(call.withCluster(given).cluster);
  const clusters = describedClusters(call);
  for (const cluster of clusters.slice(0, -1)) {
    if ((await cluster.list()).some(({ infraId }) => infraId === given)) return through(cluster, given);
  }
  return through(clusters.at(-1)!, given);
}

export const destroy: Command = {
  usage: 'destroy [CLUSTER]',
  summary: 'Delete a cluster with all its disks, by its name or by an infra-id from "list"',
  options: { ...JSON_OPTION, ...YES_OPTION, ...SITE_OPTIONS, 'dry-run': ['Only list what it would delete'] },
  async run(call) {
    const destroyCluster = await destroyerOf(call);
    const { infraId, deleted: found, notes: unseen } = await destroyCluster({ dryRun: true });
    if (call.has('dry-run')) {
      if (found.length > 0 || unseen.length === 0) call.answer(found, () => leftoverTable(found, infraId));
      if (unseen.length > 0) throw new ClientError(unseen.join('\n'), 'pending');
      return;
    }
    if (found.length > 0 && !call.has('yes')) {
      note([leftoverTable(found, infraId), ...unseen].join('\n'));
      await call.confirm(`This deletes the cluster ${infraId}, with its disks and all data on them.`);
    }
    const result = await destroyCluster();
    const outcome = result.deleted.length > 0 ? `${infraId} is destroyed.` : leftoverTable([], infraId);
    call.answer(result, () => [outcome, ...result.notes].join('\n'));
  },
};

export const stop: Command = {
  usage: 'stop',
  summary: 'Shut every VM down cleanly, and keep the disks',
  options: {
    ...JSON_OPTION,
    ...YES_OPTION,
    timeout: ['TIME', 'How long a VM may take to shut down before it is switched off (default: 4m)'],
  },
  async run(call) {
    const [graceSeconds, { cluster }] = [call.seconds('timeout'), call];
    await cluster.checkStoppable();
    await call.confirm(`This shuts down every VM of ${cluster.description.infraId}, and all that runs in it.`);
    const stopped = await cluster.stop({ graceSeconds });
    call.answer({ stopped }, () => `The cluster is off. To bring it back: ${cluster.commandLine('start')}`);
  },
};

export const start: Command = {
  usage: 'start',
  summary: 'Start the VMs that are off, and wait until the cluster is healthy',
  options: {
    ...JSON_OPTION,
    'timeout': ['TIME', 'How long to wait (default: 30m)'],
    'no-wait': ['End as soon as the VMs have been asked to start'],
  },
  async run(call) {
    const [timeoutSeconds, { cluster }] = [call.seconds('timeout'), call];
    if (!call.has('no-wait')) return showProgress(call, onStatus => cluster.start({ timeoutSeconds }, onStatus));
    const started = await cluster.start({ timeoutSeconds: 0 });
    return call.answer({ started }, () => `The VMs are starting. To follow them: ${cluster.commandLine('wait')}`);
  },
};
