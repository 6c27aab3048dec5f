import { runApp, SYNTH_OPTION } from './app';
import { ALL_OPTION, forEachCluster } from './clusters';
import { BUNDLE_OPTION, Call, Command, EXIT, JSON_OPTION } from './command';
import { allowedLosses, DRAIN_OPTIONS, drainOptions, LOSS_OPTIONS } from './day-two';
import { REMOVED_DATA_OPTION } from './sync';
import { hint } from './terminal';
import { ChangePlan, DeployOptions, DeployResult } from '../client';
import { COMPARING, isEmpty, planText, showAndAsk } from './plan';

function optionsOf(call: Call): DeployOptions {
  const isAsked = !call.has('yes') && Boolean(process.stdin.isTTY);
  return {
    ...drainOptions(call),
    dryRun: call.has('dry-run'),
    removedData: call.choice('removed-data', ['delete', 'keep']),
    allowedLosses: allowedLosses(call),
    // Somebody who is asked sees the warning in the plan. A job that runs again with --yes sees nothing.
    allowNamesake: call.has('allow-namesake') || isAsked,
    skipChecks: call.has('skip-checks'),
  };
}

function closingText({ cluster, synthesized }: Call, { remaining, endpoint }: DeployResult): string {
  const equal = synthesized ? 'up and as described' : 'up, and matches the last synth';
  const state = isEmpty(remaining) ? equal : 'up, but the above still differs';
  return [
    ...isEmpty(remaining) ? [] : [planText(remaining)],
    `The cluster ${cluster.description.name} is ${state}. Its API is at https://${endpoint!.host}:${endpoint!.port}.`,
    ...endpoint!.note ? [endpoint!.note] : [],
    'To use it:',
    `  npx ${cluster.commandLine('kubeconfig --merge')}`,
    `  npx ${cluster.commandLine('ssh NODE')}`,
  ].join('\n');
}

async function deployCluster(call: Call): Promise<number> {
  const { cluster } = call;
  const onPlan = async (plan: ChangePlan): Promise<void> => {
    await showAndAsk(call, { isFull: true })(plan);
    // The refusal ends the deploy, and whoever reads JSON still needs the reasons.
    if (plan.refusals.length > 0 && call.has('json') && !call.has('dry-run')) call.answer({ plan }, () => '');
  };
  hint(COMPARING);
  const result = await cluster.deploy({ ...optionsOf(call), onPlan });
  const { plan, remaining } = result;
  if (call.has('dry-run')) {
    const refusals = plan.refusals.map(text => `Refused: ${text}`);
    call.answer(result, () => [planText(plan), ...refusals].filter(Boolean).join('\n'));
    return refusals.length > 0 ? EXIT.failed : EXIT.done;
  }
  call.answer(result, () => closingText(call, result));
  return isEmpty(remaining) ? EXIT.done : EXIT.pending;
}

export const deploy: Command = {
  usage: 'deploy',
  summary: 'Synthesize the project, show a plan, and create or change the cluster until it is healthy',
  options: {
    'dry-run': ['Only show the plan'],
    ...DRAIN_OPTIONS,
    'timeout': ['TIME', 'How long each step may wait (default: 10m, and 30m for a first boot or if emulated)'],
    ...JSON_OPTION,
    ...ALL_OPTION,
    ...LOSS_OPTIONS,
    ...REMOVED_DATA_OPTION,
    'allow-namesake': ['Create the cluster even if one with the same name and another identity exists'],
    ...BUNDLE_OPTION,
    ...SYNTH_OPTION,
    'skip-checks': ['Continue even if a check of "doctor" fails'],
  },
  async run(call) {
    // A wrong option is reported before the synth, which takes seconds.
    optionsOf(call);
    await runApp(call, { isRequired: true });
    return forEachCluster(call, deployCluster, { stopsAtFailure: !call.has('dry-run') });
  },
};
