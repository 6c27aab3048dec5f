import { projectOf, runApp } from './app';
import { Call, Command, JSON_OPTION, note, YES_OPTION } from './command';
import { RotatePlan, RotationScope, synthesizeProject } from '../client';
import { rotateWords } from '../operations/rotate/rotate';

const SCOPES: Record<RotationScope, { summary: string; keys: string; restarts: string }> = {
  all: {
    summary: 'Replace every key of the running cluster, so that the old keys stop working',
    keys: 'the three CAs, the service-account key, the encryption keys, the SSH keys and all that derives from them',
    restarts: 'Each control plane and each kubelet restarts several times, one controller at a time.',
  },
  ssh: {
    summary: 'Replace only the SSH key that virt-cluster logs in with, and the nodes\' host keys',
    keys: 'the SSH key that virt-cluster logs in with, and the nodes\' host keys',
    restarts: 'Nothing restarts but the bastion, if there is one.',
  },
  encryption: {
    summary: 'Replace only the keys that encrypt Secrets and snapshots',
    keys: 'the keys that encrypt Secrets and snapshots',
    restarts: 'Each API server restarts twice, one at a time.',
  },
};

function section(heading: string, names: string[]): string[] {
  return names.length > 0 ? [heading, ...names.map(name => `  ${name}`)] : [];
}

function podsText({ podsToRestart }: RotatePlan): string[] {
  return section('Restart these yourself, because they use the API and trust only the old CA:', podsToRestart);
}

function planText(plan: RotatePlan): string {
  const { keys, restarts } = SCOPES[plan.scope];
  const round = plan.resumesAtRound;
  return [
    `This replaces ${keys}.`,
    ...round ? [`It goes on with round ${round} of 3, where an earlier run has ended.`] : [],
    restarts,
    'The old keys work until the last round. If somebody else has them, first cut that person off at the network.',
    ...plan.scope === 'ssh' ? ['Whoever has logged in with the old key has seen all other keys too.'] : [],
    ...section('These use the API, and get two rolling restarts:', plan.restartedWorkloads),
    ...podsText(plan),
  ].join('\n');
}

function closingText(call: Call, plan: RotatePlan): string {
  const { cluster } = call;
  const steps = [
    'Commit identity.json.',
    'Back up secrets.json, and give it to your team and to VIRT_CLUSTER_SECRETS in CI. The old one no longer fits.',
    ...plan.scope === 'ssh' ? [] : [
      'If the old secrets.json is in other hands, change your Secrets\' values: it still opens the earlier snapshots.',
    ],
    ...call.has('nodes-only') ? ['Apply the output, with its Secrets. Until then a new disk gets the old keys.'] : [],
    ...plan.scope !== 'all' ? [] : [
      `Run "${cluster.commandLine('kubeconfig --merge')}", and hand out new kubeconfigs.`,
      'Hand out the ServiceAccounts\' new tokens, where something outside the cluster uses one.',
    ],
  ];
  const outcome = `The keys of ${cluster.description.name} are replaced.`;
  return [outcome, ...section('Next:', steps), ...podsText(plan)].join('\n');
}

function rotateCommand(scope: RotationScope): Command {
  return {
    usage: rotateWords(scope),
    summary: SCOPES[scope].summary,
    options: {
      'dry-run': ['Only show the plan'],
      ...YES_OPTION,
      'timeout': ['TIME', 'How long each step may wait (default: 10m)'],
      ...JSON_OPTION,
      'nodes-only': ['Change only the nodes, and leave applying the output to you or your GitOps tool'],
      ...scope === 'all' && { force: ['Do not wait for the rolling restarts of the workloads'] as const },
    },
    async run(call) {
      const [dryRun, timeoutSeconds] = [call.has('dry-run'), call.seconds('timeout')];
      const onPlan = async (plan: RotatePlan): Promise<void> => {
        if (dryRun) return;
        note(planText(plan));
        await call.confirm(`This changes the keys of ${call.cluster.description.infraId}.`);
      };
      await runApp(call, { isRequired: true });
      const synthesize = (): Promise<unknown> => synthesizeProject(projectOf(call));
      const flags = { nodesOnly: call.has('nodes-only'), force: call.has('force') };
      const plan = await call.cluster.rotate({ scope, dryRun, timeoutSeconds, onPlan, synthesize, ...flags });
      call.answer(plan, () => dryRun ? planText(plan) : closingText(call, plan));
    },
  };
}

export const rotateCommands = (Object.keys(SCOPES) as RotationScope[]).map(rotateCommand);
