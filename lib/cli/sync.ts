import { ALL_OPTION, forEachCluster } from './clusters';
import { Call, Command, EXIT, JSON_OPTION, note } from './command';
import { DRAIN_OPTIONS, drainOptions } from './day-two';
import { ClientError, ClusterDiff, Difference, DiffOptions } from '../client';
import { isRunByDeploy } from '../util/deploying';
import { printable } from '../util/redact';

const MOST_NODES_NAMED = 6;

export const REMOVED_DATA_OPTION = {
  'removed-data': ['delete|keep', 'Delete or keep the CRDs, Namespaces and volume claims of a removed addon'],
} as const;

const DIFF_OPTIONS = {
  ...JSON_OPTION,
  node: ['NODE', 'Handle only this node, and skip the addons and other shared objects; can be repeated'],
  ...REMOVED_DATA_OPTION,
} as const;

function diffOptions(call: Call): DiffOptions {
  return { nodes: call.all('node'), removedData: call.choice('removed-data', ['delete', 'keep']) };
}

function whereOf({ nodes }: Difference): string {
  const more = nodes.length - MOST_NODES_NAMED;
  const named = nodes.slice(0, MOST_NODES_NAMED).join(', ');
  return nodes.length === 0 ? 'in the cluster' : `on ${named}${more > 0 ? ` and ${more} more` : ''}`;
}

function lineOf({ subject, from, to }: Difference): string {
  if (from === undefined) return to === undefined ? `  ! ${subject}` : `  + ${subject}: ${to}`;
  return to === undefined ? `  - ${subject}: ${from}` : `  ~ ${subject}: ${from} -> ${to}`;
}

/** The differences that share a prop, nodes and a cost stand under one heading. */
export function diffText({ differences, skipped, scope }: ClusterDiff): string {
  const groups = new Map<string, string[]>();
  for (const difference of differences) {
    const { prop, cost, obstacle } = difference;
    const heading = `${prop} ${whereOf(difference)} (${cost === 'refused' ? cost : `costs ${cost}`})`;
    const lines = [lineOf(difference), ...obstacle ? [`    Not done by sync: ${obstacle}`] : []];
    groups.set(heading, [...groups.get(heading) ?? [], ...lines]);
  }
  const compared = skipped.length > 0 ? 'Nothing differs in what could be compared.' : 'The cluster is as described.';
  return [
    ...differences.length > 0 ? [...groups].flat(2) : [compared],
    ...skipped.map(({ name, reason }) => `Skipped ${name === 'cluster' ? 'the cluster\'s objects' : name}: ${reason}.`),
    ...scope ? [scope] : [],
  ].map(printable).join('\n');
}

function exitFor({ differences, skipped }: ClusterDiff): number {
  return differences.length + skipped.length > 0 ? EXIT.pending : EXIT.done;
}

/** Says in one line whether the cluster is as described. */
export async function pendingLine(call: Call): Promise<string> {
  try {
    const { differences: { length }, skipped } = await call.cluster.diff();
    const count = `${length} difference${length > 1 ? 's' : ''}`;
    if (length > 0) return `Pending: ${count} from the description; see "${call.cluster.commandLine('diff')}".`;
    return skipped.length > 0 ? 'Nothing is pending in what could be compared.' : 'Nothing is pending.';
  } catch (error) {
    if (!(error instanceof ClientError)) throw error;
    return printable(`Whether anything is pending is not known: ${error.message}`);
  }
}

export const diff: Command = {
  usage: 'diff',
  summary: 'Show how the running cluster differs from its description, and what each change costs',
  options: { ...DIFF_OPTIONS, ...ALL_OPTION },
  run: all => forEachCluster(all, async call => {
    const found = await call.cluster.diff(diffOptions(call));
    call.answer(found, () => diffText(found));
    return exitFor(found);
  }),
};

export const sync: Command = {
  usage: 'sync',
  summary: 'Change the running cluster to match its description, and undo a change that breaks a node',
  options: {
    ...DIFF_OPTIONS,
    ...DRAIN_OPTIONS,
    'dry-run': ['Only show the differences and the steps'],
    'wait': ['TIME', 'First wait up to this long for nodes that are off or have not joined yet'],
  },
  async run(call) {
    // With syncOnDeploy, Terraform runs this. If "deploy" has run Terraform, it holds the lock and syncs by itself.
    if (isRunByDeploy()) return EXIT.done;
    const { cluster } = call;
    const options = { ...diffOptions(call), ...drainOptions(call) };
    const waitSeconds = call.seconds('wait');
    if (call.has('dry-run')) {
      const plan = await cluster.sync({ ...options, waitSeconds, dryRun: true });
      const steps = plan.steps.map((title, index) => `${index + 1}. ${title}`);
      call.answer(plan, () => [diffText(plan.remaining), ...steps.length > 0 ? ['', ...steps] : []].join('\n'));
      return EXIT.done;
    }
    const approved = await cluster.diff({ ...options, waitSeconds });
    const isRefused = approved.differences.some(({ cost }) => cost === 'refused');
    if (approved.differences.length > 0) note(diffText(approved));
    if (!isRefused && approved.differences.some(({ obstacle }) => !obstacle)) {
      await call.confirm(`This makes these changes to ${cluster.description.infraId}.`);
    }
    const result = await cluster.sync({ ...options, approved });
    call.answer(result, () => diffText(result.remaining));
    return exitFor(result.remaining);
  },
};
