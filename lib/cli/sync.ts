import { runApp, SYNTH_OPTION } from './app';
import { ALL_OPTION, forEachCluster } from './clusters';
import { Call, Command, EXIT, JSON_OPTION, note } from './command';
import { DRAIN_OPTIONS, drainOptions } from './day-two';
import { ClientError, ClusterDiff, Difference, DiffOptions } from '../client';
import { APPLY, PLATFORM } from '../operations/plan/platform-diff';
import { isRunByDeploy } from '../util/deploying';
import { printable } from '../util/redact';

const MOST_NODES_NAMED = 6;
const SKIPPED_NAMES = new Map([['cluster', 'the cluster\'s objects'], [PLATFORM, 'the VMs']]);

export const REMOVED_DATA_OPTION = {
  'removed-data': ['delete|keep', 'Delete or keep the CRDs, Namespaces and volume claims of a removed addon'],
} as const;

const DIFF_OPTIONS = {
  ...JSON_OPTION,
  'node': ['NODE', 'Handle only this node, and skip the addons and other shared objects; can be repeated'],
  ...REMOVED_DATA_OPTION,
  ...SYNTH_OPTION,
  'no-platform': ['Do not compare the VMs and the platform\'s other objects'],
} as const;

function diffOptions(call: Call): DiffOptions {
  const removedData = call.choice('removed-data', ['delete', 'keep']);
  return { nodes: call.all('node'), removedData, skipPlatform: call.has('no-platform') };
}

function whereOf({ nodes, prop }: Difference): string {
  if (prop === PLATFORM) return 'objects';
  const more = nodes.length - MOST_NODES_NAMED;
  const named = nodes.slice(0, MOST_NODES_NAMED).join(', ');
  return nodes.length === 0 ? 'in the cluster' : `on ${named}${more > 0 ? ` and ${more} more` : ''}`;
}

function lineOf({ subject, from, to }: Difference): string {
  if (from === undefined) return to === undefined ? `  ! ${subject}` : `  + ${subject}: ${to}`;
  return to === undefined ? `  - ${subject}: ${from}` : `  ~ ${subject}: ${from} -> ${to}`;
}

/**
 * The differences that share a prop, nodes and a cost stand under one heading.
 * @param verdict what to say if nothing differs, and nothing was skipped
 */
export function diffText({ differences, skipped, scope }: ClusterDiff, verdict: string = 'Nothing differs.'): string {
  const groups = new Map<string, string[]>();
  for (const difference of differences) {
    const { prop, cost, obstacle, isOnPlatform } = difference;
    const heading = `${prop} ${whereOf(difference)} (${cost === 'refused' ? cost : `costs ${cost}`})`;
    const lines = [lineOf(difference), ...obstacle && !isOnPlatform ? [`    Not done by sync: ${obstacle}`] : []];
    groups.set(heading, [...groups.get(heading) ?? [], ...lines]);
  }
  const compared = skipped.length > 0 ? 'Nothing differs in what could be compared.' : verdict;
  return [
    ...differences.length > 0 ? [...groups].flat(2) : [compared],
    ...differences.some(({ isOnPlatform }) => isOnPlatform) ? ['Only "virt-cluster deploy" changes the platform.'] : [],
    ...skipped.map(({ name, reason }) => `Skipped ${SKIPPED_NAMES.get(name) ?? name}: ${reason}.`),
    ...scope ? [scope] : [],
  ].map(printable).join('\n');
}

/** "As described" is said only of the program as it is now, and only of the whole cluster. */
function verdictOf(call: Call): string {
  if (!call.synthesized) return 'Nothing differs from the last synth in what was compared. The app was not run.';
  const isWhole = !call.has('node') && !call.has('no-platform');
  return isWhole ? 'The cluster is as described.' : 'Nothing differs in what was compared.';
}

/** Nearly every edit changes the seeds, so a sync is done although the output has yet to be applied. */
function isSynced({ differences, skipped }: ClusterDiff): boolean {
  return differences.every(({ cost }) => cost === APPLY) && skipped.every(({ name }) => name === PLATFORM);
}

/** Says in one line how the nodes compare with the last synth. It is quick, so it runs neither the app nor a plan. */
export async function pendingLine({ cluster }: Call): Promise<string> {
  try {
    const { differences: { length }, skipped } = await cluster.diff({ skipPlatform: true });
    const [count, command] = [`${length} difference${length > 1 ? 's' : ''}`, `"${cluster.commandLine('diff')}"`];
    if (length > 0) return `Pending: ${count} from the last synth; see ${command}.`;
    const compared = skipped.length > 0 ? 'What could be compared matches' : 'The nodes and the addons match';
    return `${compared} the last synth. For later edits of the app, and for the VMs, run ${command}.`;
  } catch (error) {
    if (!(error instanceof ClientError)) throw error;
    return printable(`Whether anything is pending is not known: ${error.message}`);
  }
}

export const diff: Command = {
  usage: 'diff',
  summary: 'Synthesize, and show how the running cluster differs from its description and what each change costs',
  options: { ...DIFF_OPTIONS, ...ALL_OPTION },
  async run(all) {
    const options = diffOptions(all);
    await runApp(all);
    return forEachCluster(all, async call => {
      const found = await call.cluster.diff(options);
      call.answer(found, () => diffText(found, verdictOf(call)));
      return found.differences.length + found.skipped.length > 0 ? EXIT.pending : EXIT.done;
    });
  },
};

export const sync: Command = {
  usage: 'sync',
  summary: 'Synthesize, change the running nodes to match the description, and undo a change that breaks one',
  options: {
    ...DIFF_OPTIONS,
    ...DRAIN_OPTIONS,
    'dry-run': ['Only show the differences and the steps'],
    'wait': ['TIME', 'First wait up to this long for nodes that are off or have not joined yet'],
  },
  async run(call) {
    // With syncOnDeploy, Terraform runs this. If "deploy" has run Terraform, it holds the lock and syncs by itself.
    if (isRunByDeploy()) return EXIT.done;
    const options = { ...diffOptions(call), ...drainOptions(call) };
    const waitSeconds = call.seconds('wait');
    await runApp(call);
    const { cluster } = call;
    if (call.has('dry-run')) {
      const plan = await cluster.sync({ ...options, waitSeconds, dryRun: true });
      const steps = plan.steps.map((title, index) => `${index + 1}. ${title}`);
      const differences = diffText(plan.remaining, verdictOf(call));
      call.answer(plan, () => [differences, ...steps.length > 0 ? ['', ...steps] : []].join('\n'));
      return EXIT.done;
    }
    const approved = await cluster.diff({ ...options, waitSeconds, skipPlatform: true });
    const isRefused = approved.differences.some(({ cost }) => cost === 'refused');
    if (approved.differences.length > 0) note(diffText(approved));
    if (!isRefused && approved.differences.some(({ obstacle }) => !obstacle)) {
      await call.confirm(`This makes these changes to ${cluster.description.infraId}.`);
    }
    const result = await cluster.sync({ ...options, approved });
    call.answer(result, () => diffText(result.remaining, verdictOf(call)));
    return isSynced(result.remaining) ? EXIT.done : EXIT.pending;
  },
};
