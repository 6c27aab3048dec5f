import { runApp, SYNTH_OPTION } from './app';
import { ALL_OPTION, forEachCluster } from './clusters';
import { BUNDLE_OPTION, Call, Command, EXIT, JSON_OPTION } from './command';
import { DRAIN_OPTIONS, drainOptions } from './day-two';
import { hint } from './terminal';
import { ClientError, ClusterDiff, DiffOptions } from '../client';
import { COMPARING, isEmpty, planText, showAndAsk } from './plan';
import { APPLY, PLATFORM } from '../operations/plan/platform-changes';
import { isRunByDeploy } from '../util/deploying';
import { printable } from '../util/redact';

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

/** Says in one line how the nodes compare with the last synth. */
export function pendingLine({ cluster }: Call, found: ClusterDiff | ClientError): string {
  if (found instanceof ClientError) return printable(`Whether anything is pending is not known: ${found.message}`);
  const { differences: { length }, skipped } = found;
  const [count, command] = [`${length} difference${length > 1 ? 's' : ''}`, `"${cluster.commandLine('diff')}"`];
  if (length > 0) return `Pending: ${count} from the last synth; see ${command}.`;
  const compared = skipped.length > 0 ? 'What could be compared matches' : 'The nodes and the addons match';
  return `${compared} the last synth. For later edits of the app, and for the VMs, run ${command}.`;
}

export const diff: Command = {
  usage: 'diff',
  summary: 'Synthesize, and show how the running cluster differs from its description and what each change costs',
  options: { ...DIFF_OPTIONS, ...ALL_OPTION },
  async run(all) {
    const options = diffOptions(all);
    await runApp(all);
    return forEachCluster(all, async call => {
      hint(COMPARING);
      const found = await call.cluster.diff(options);
      call.answer(found, () => planText(found, verdictOf(call)));
      return isEmpty(found) ? EXIT.done : EXIT.pending;
    });
  },
};

export const sync: Command = {
  usage: 'sync',
  summary: 'Synthesize, change the running nodes to match the description, and undo a change that breaks one',
  options: {
    ...DIFF_OPTIONS,
    ...DRAIN_OPTIONS,
    ...BUNDLE_OPTION,
    ...ALL_OPTION,
    'dry-run': ['Only show the differences and the steps'],
    'wait': ['TIME', 'First wait up to this long for nodes that are off or have not joined yet'],
  },
  async run(all) {
    // With syncOnDeploy, Terraform runs this. If "deploy" has run Terraform, it holds the lock and syncs by itself.
    if (isRunByDeploy()) return EXIT.done;
    const dryRun = all.has('dry-run');
    const options = { ...diffOptions(all), ...drainOptions(all), waitSeconds: all.seconds('wait'), dryRun };
    await runApp(all);
    return forEachCluster(all, async call => {
      hint(COMPARING);
      const result = await call.cluster.sync({ ...options, onPlan: showAndAsk(call) });
      call.answer(result, () => planText({ ...result.remaining, steps: dryRun ? result.steps : [] }, verdictOf(call)));
      return dryRun || isSynced(result.remaining) ? EXIT.done : EXIT.pending;
    }, { stopsAtFailure: !dryRun });
  },
};
