import { BUNDLE_OPTION, Command, EXIT, JSON_OPTION, YES_OPTION } from './command';
import { DRAIN_OPTIONS, drainOptions } from './day-two';
import { showAndAsk } from './plan';
import { Skipped } from '../client';
import { printable } from '../util/redact';

function skippedLines(skipped: Skipped[]): string[] {
  return skipped.map(({ name, reason }) => printable(`Left ${name === 'cluster' ? 'the cluster' : name}: ${reason}.`));
}

export const repair: Command = {
  usage: 'repair',
  summary: 'Start, restart or replace the nodes that are down, and apply no pending edit',
  options: {
    ...JSON_OPTION,
    ...YES_OPTION,
    ...BUNDLE_OPTION,
    watch: ['Keep doing so for ever'],
    patience: ['TIME', 'How long a node must stay NotReady before it is restarted (default: 2m)'],
    timeout: ['TIME', 'How long it then has to return before it is replaced (default: 10m, and 30m if emulated)'],
  },
  async run(call) {
    const [patienceSeconds, timeoutSeconds] = [call.seconds('patience'), call.seconds('timeout')];
    const { cluster } = call;
    const watch = call.has('watch');
    if (watch) await call.confirm(`This restarts and replaces the dead nodes of ${cluster.description.infraId}.`);
    const onPlan = watch ? undefined : showAndAsk(call);
    const result = await cluster.repair({ patienceSeconds, timeoutSeconds, watch, onPlan });
    const { repaired, skipped } = result;
    const back = repaired.length > 0 ? [`Brought back ${repaired.join(', ')}.`] : [];
    call.answer(result, () => [...back, ...skippedLines(skipped)].join('\n') || 'No node is down.');
    return skipped.length > 0 ? EXIT.pending : EXIT.done;
  },
};

export const nodeUpdate: Command = {
  usage: 'node update [NODE...]',
  summary: 'Install the operating system\'s updates, and drain and reboot in turn the nodes that need it',
  options: { ...JSON_OPTION, ...DRAIN_OPTIONS },
  async run(call) {
    const options = { ...drainOptions(call), nodes: call.args, onPlan: showAndAsk(call) };
    const result = await call.cluster.updateNodes(options);
    const [updated, rebooted] = [result.updated, result.rebooted].map(names => names.join(', ') || 'no node');
    const lines = [`Updated ${updated}. Rebooted ${rebooted}.`, ...skippedLines(result.skipped)];
    call.answer(result, () => lines.join('\n'));
    return result.skipped.length > 0 ? EXIT.pending : EXIT.done;
  },
};
