import { projectOf, runApp } from './app';
import { Call, Command, JSON_OPTION, YES_OPTION } from './command';
import { ChangePlan, RotationScope, synthesizeProject } from '../client';
import { changeLines, planText, section, showAndAsk } from './plan';
import { rotateWords } from '../operations/commands/rotate';
import { RESTART_BY_USER } from '../operations/rotate/changes';

const SUMMARIES: Record<RotationScope, string> = {
  all: 'Replace every key of the running cluster, so that the old keys stop working',
  ssh: 'Replace only the SSH key that virt-cluster logs in with, and the nodes\' host keys',
  encryption: 'Replace only the keys that encrypt Secrets and snapshots',
};

function closingText(call: Call, scope: RotationScope, { differences }: ChangePlan): string {
  const { cluster } = call;
  const steps = [
    'Commit identity.json.',
    'Back up secrets.json, and give it to your team and to VIRT_CLUSTER_SECRETS in CI. The old one no longer fits.',
    ...scope === 'ssh' ? [] : [
      'If the old secrets.json is in other hands, change your Secrets\' values: it still opens the earlier snapshots.',
    ],
    ...call.has('nodes-only') ? ['Apply the output, with its Secrets. Until then a new disk gets the old keys.'] : [],
    ...scope !== 'all' ? [] : [
      `Run "${cluster.commandLine('kubeconfig --merge')}", and hand out new kubeconfigs.`,
      'Hand out the ServiceAccounts\' new tokens, where something outside the cluster uses one.',
    ],
  ];
  const outcome = `The keys of ${cluster.description.name} are replaced.`;
  const leftToUser = changeLines(differences.filter(({ cost }) => cost === RESTART_BY_USER));
  return [outcome, ...section('Next:', steps), ...leftToUser].join('\n');
}

function rotateCommand(scope: RotationScope): Command {
  return {
    usage: rotateWords(scope),
    summary: SUMMARIES[scope],
    options: {
      'dry-run': ['Only show the plan'],
      ...YES_OPTION,
      'timeout': ['TIME', 'How long each step may wait (default: 10m, and 30m if emulated)'],
      ...JSON_OPTION,
      'nodes-only': ['Change only the nodes, and leave applying the output to you or your GitOps tool'],
      ...scope === 'all' && { force: ['Do not wait for the rolling restarts of the workloads'] as const },
    },
    async run(call) {
      const [dryRun, timeoutSeconds] = [call.has('dry-run'), call.seconds('timeout')];
      await runApp(call, { isRequired: true });
      const onPlan = showAndAsk(call, { consequence: `This changes the keys of ${call.cluster.description.infraId}.` });
      const synthesize = (): Promise<unknown> => synthesizeProject(projectOf(call));
      const flags = { nodesOnly: call.has('nodes-only'), force: call.has('force') };
      const plan = await call.cluster.rotate({ scope, dryRun, timeoutSeconds, onPlan, synthesize, ...flags });
      call.answer(plan, () => dryRun ? planText(plan) : closingText(call, scope, plan));
    },
  };
}

export const rotateCommands = (Object.keys(SUMMARIES) as RotationScope[]).map(rotateCommand);
