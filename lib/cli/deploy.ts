import { runApp, SYNTH_OPTION } from './app';
import { ALL_OPTION, forEachCluster } from './clusters';
import { Call, Command, EXIT, JSON_OPTION, note } from './command';
import { allowedLosses, DRAIN_OPTIONS, drainOptions, LOSS_OPTIONS } from './day-two';
import { diffText, REMOVED_DATA_OPTION } from './sync';
import { ClusterDiff, DeployOptions, DeployPlan, DeployResult, ObjectChange, VmAction, VmEdit } from '../client';
import { namesOf } from '../operations/rollout/waits';
import { printable } from '../util/redact';

const SIGNS = { create: '+', update: '~', replace: '±', delete: '-' };
const VERBS: Record<VmAction, string> = {
  create: '+ create',
  start: '> start',
  update: '~ update',
  grow: '~ grow',
  restart: '~ restart',
  replace: '± replace',
  delete: '- delete',
};

function isEmpty({ differences, skipped }: ClusterDiff): boolean {
  return differences.length + skipped.length === 0;
}

function editText({ prop, from, to }: VmEdit): string {
  const values = from === undefined && to === undefined ? '' : ` ${from ?? 'none'} -> ${to ?? 'none'}`;
  return prop ? `: ${prop}${values}` : '';
}

/** The VMs that have an edit in common stand in one line. */
function vmLines({ vms }: DeployPlan): string[] {
  const groups = new Map<string, { edit: VmEdit; names: { name: string }[] }>();
  for (const { name, edits } of vms) {
    for (const edit of edits) {
      const key = edit.action + editText(edit);
      groups.set(key, { edit, names: [...groups.get(key)?.names ?? [], { name }] });
    }
  }
  // Every node that loses its root disk is named, however many there are.
  const listed = ({ action }: VmEdit, names: { name: string }[]): string =>
    ['delete', 'replace'].includes(action) ? names.map(({ name }) => name).join(', ') : namesOf(names);
  return [...groups.values()].map(({ edit, names }) => `${VERBS[edit.action]} ${listed(edit, names)}${editText(edit)}`);
}

function objectLine({ action, name, detail }: ObjectChange): string {
  return `${SIGNS[action]} ${action} ${name}${detail ? `: ${detail}` : ''}`;
}

export function planText(plan: DeployPlan): string {
  const { objects, nodes, losses, warnings, steps, hasChanges } = plan;
  const sections: [heading: string, lines: readonly string[]][] = [
    ['VMs', vmLines(plan)],
    ['On the platform', objects.filter(({ isUsers }) => !isUsers).map(objectLine)],
    ['Your own resources', objects.filter(({ isUsers }) => isUsers).map(objectLine)],
    ['On the nodes and in the cluster', isEmpty(nodes) ? [] : diffText(nodes).split('\n')],
    ['Data that is destroyed', losses.map(({ what }) => `! ${what}`)],
    ['Warnings', warnings],
    ['Steps', hasChanges ? steps.map((title, index) => `${index + 1}. ${title}`) : []],
  ];
  const lines = sections.filter(([, { length }]) => length > 0)
    .flatMap(([heading, own]) => [`${heading}:`, ...own.map(line => `  ${printable(line)}`)]);
  return [...lines, ...hasChanges || plan.refusals.length > 0 ? [] : ['There is nothing to change.']].join('\n');
}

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
    ...isEmpty(remaining) ? [] : [diffText(remaining)],
    `The cluster ${cluster.description.name} is ${state}. Its API is at https://${endpoint!.host}:${endpoint!.port}.`,
    ...endpoint!.note ? [endpoint!.note] : [],
    'To use it:',
    `  npx ${cluster.commandLine('kubeconfig --merge')}`,
    `  npx ${cluster.commandLine('ssh NODE')}`,
  ].join('\n');
}

async function deployCluster(call: Call): Promise<number> {
  const { cluster } = call;
  const onPlan = async (plan: DeployPlan): Promise<void> => {
    if (call.has('dry-run')) return;
    note(planText(plan));
    if (plan.refusals.length > 0 && call.has('json')) call.answer({ plan, remaining: plan.nodes }, () => '');
    if (plan.refusals.length > 0 || !plan.hasChanges) return;
    await call.confirm(`This makes these changes to ${cluster.description.infraId}.`);
  };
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
    'timeout': ['TIME', 'How long each step may wait (default: 10m, and 30m for a first boot)'],
    ...JSON_OPTION,
    ...ALL_OPTION,
    ...LOSS_OPTIONS,
    ...REMOVED_DATA_OPTION,
    'allow-namesake': ['Create the cluster even if one with the same name and another identity exists'],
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
