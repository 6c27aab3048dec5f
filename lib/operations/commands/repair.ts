/* Brings back the nodes that are down. It works in rounds, and holds the lock only while it changes something. */

import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { DESCRIPTION_FILE } from '../../description/cluster';
import { printable } from '../../util/redact';
import { controlPlaneOf, stepSeconds } from '../kube/control-plane';
import { lostVolumes } from '../observe/local-data';
import { ClusterVitals, isUp, observeVitals, seemsUp, Vitals } from '../observe/vitals';
import { Skipped } from '../plan/difference';
import { approve, approveForVm, LOSS_FLAGS, PlanOptions } from '../plan/gate';
import { doublesOf } from '../plan/hosts';
import { controllerLosses } from '../plan/losses';
import { platformChanges } from '../plan/platform-changes';
import {
  Cure, descriptionDigest, doubtOf, History, isLifeless, reasonToRest, refusePendingEdits, Verdict, verdictOf, Waits,
} from '../plan/repairs';
import { BOOT_SECONDS } from '../rollout/goals';
import { prepareSteps } from '../rollout/replace';
import { powerCycling, reimaging, startStep } from '../rollout/revive';
import { rollOut } from '../rollout/rollout';
import { ClientError, orError } from '../session/errors';
import { until } from '../session/process';
import { Session } from '../session/session';
import { Plan, runSteps, Step } from '../session/steps';

const PATIENCE_SECONDS = 120;
const ROUND_SECONDS = 5;
/** The mildest come first. */
const CURES: Cure[] = ['start', 'unfence', 'release', 'restart', 'replace'];

/** How to bring back the nodes that are down. */
export interface RepairOptions extends PlanOptions {
  /**
   * How long a node must stay NotReady before it is restarted.
   * @default 120
   */
  readonly patienceSeconds?: number;

  /**
   * How long a restarted node has to return before it is replaced, and a new one to join.
   * @default - 600 for a restart, and 1800 for a first boot and for emulated VMs
   */
  readonly timeoutSeconds?: number;

  /**
   * Goes on for ever, or until `signal` ends it, and only reports what fails.
   * @default false
   */
  readonly watch?: boolean;

  /**
   * Ends the repair after the round that is under way.
   * @default - none
   */
  readonly signal?: AbortSignal;
}

/** What a repair has done. */
export interface RepairResult {
  /** The nodes that it has brought back. */
  readonly repaired: string[];
  /** The nodes that are still not up, or `cluster` if it has left all of them alone. */
  readonly skipped: Skipped[];
}

type Finding = Vitals & Verdict;

/** Reasons often differ only in a measured time. */
function gist(reason?: string): string | undefined {
  return reason?.replace(/\d/g, '');
}

/** The findings whose cure comes next. A restart or a replacement goes alone. */
function nextOf(findings: readonly Finding[]): Finding[] {
  const cure = CURES.find(one => findings.some(finding => finding.cure === one));
  const due = findings.filter(finding => cure && finding.cure === cure);
  return cure === 'restart' || cure === 'replace' ? due.slice(0, 1) : due;
}

class Repair {
  readonly repaired = new Set<string>();
  /** By node, why it is not up. */
  reasons = new Map<string, string>();
  private readonly histories = new Map<string, History>();
  private readonly waits: Waits;
  private doubtedAt = -Infinity;
  private hadApi = true;

  constructor(session: Session, private readonly options: RepairOptions) {
    const { patienceSeconds = PATIENCE_SECONDS, timeoutSeconds } = options;
    const [returnSeconds, bootSeconds] = [stepSeconds(session, options), timeoutSeconds ?? BOOT_SECONDS];
    this.waits = { patienceSeconds, returnSeconds, bootSeconds };
  }

  /** Returns whether another round could do more. */
  async round(session: Session): Promise<boolean> {
    await this.switchOffDoubles(session);
    if (this.options.watch && this.histories.size + this.reasons.size === 0 && await seemsUp(session)) return false;
    const findings = await this.examine(session);
    if (nextOf(findings).length === 0) return findings.some(({ isAwaited }) => isAwaited);

    let due: Finding[] = [];
    // What was seen without the lock may have been the work of another command.
    const plan = async (): Promise<Plan> => this.planFor(session, due = nextOf(await this.examine(session)));
    const outcome = await orError(runSteps(session, 'repair', plan, { isLockOptional: true }));
    if (outcome instanceof ClientError && (due.length === 0 || outcome.kind === 'usage')) {
      // The command that has the lock may be restarting the very nodes that look dead.
      this.doubtedAt = Date.now();
      throw outcome;
    }
    for (const finding of due) {
      if (outcome instanceof ClientError) this.noteFailure(finding, outcome);
      else if (finding.cure === 'restart' || finding.cure === 'replace') this.noteCure(finding);
    }
    return true;
  }

  /** This takes no lock, because a double can have the address of a controller that would hold it. */
  private async switchOffDoubles(session: Session): Promise<void> {
    const doubles = await doublesOf(session);
    if (doubles.length === 0) return;
    const steps = doubles.map(({ name, host, switchOff }) =>
      ({ title: `Switching off the old VM of ${name} on ${host}`, run: switchOff }));
    const differences = doubles.map(({ name, host }) =>
      ({ prop: 'hosts', subject: `old VM on ${host}`, nodes: [name], from: 'running', to: 'off', cost: 'nothing' }));
    await approve({ differences, steps }, this.options);
    await runSteps(session, 'repair', async () => steps, { isUnlocked: true });
  }

  /** Reports a reason once, and not at every round. */
  private tell(session: Session, reasons: Map<string, string>): void {
    for (const [name, reason] of reasons) {
      if (gist(this.reasons.get(name)) !== gist(reason)) session.report(printable(`${name}: ${reason}`));
    }
    this.reasons = reasons;
  }

  private async examine(session: Session): Promise<Finding[]> {
    const cluster = await observeVitals(session);
    const rest = reasonToRest(session, cluster);
    if (rest) {
      this.histories.clear();
      this.tell(session, new Map([['cluster', rest]]));
      return [];
    }
    // All Nodes need a moment after the API's return.
    if (doubtOf(cluster) || (cluster.hasApi && !this.hadApi)) this.doubtedAt = Date.now();
    this.hadApi = cluster.hasApi;
    const findings = cluster.all.map(one => ({ ...one, ...this.judge(session, one, cluster) }));
    this.tell(session, new Map(findings.flatMap(({ vm, reason }) => reason ? [[vm.name, reason]] : [])));
    return findings;
  }

  private judge(session: Session, one: Vitals, cluster: ClusterVitals): Verdict {
    const { name } = one.vm;
    const history = this.histories.get(name) ?? { since: Date.now() };
    if (isUp(one) && !one.node?.repair) {
      if (history.cure) this.repaired.add(name);
      if (this.histories.delete(name)) session.report(`${name} is up`);
      return {};
    }
    this.histories.set(name, history);
    // A single run tries each cure once.
    if (history.failure && !this.options.watch) return { reason: history.failure.reason };
    return verdictOf(session, one, cluster, history, this.waits, this.doubtedAt);
  }

  private noteCure({ vm, cure }: Finding): void {
    const hasStoppedAgain = vm.state === 'stopped' && cure !== 'replace' && this.histories.get(vm.name)!.cure;
    const failure = hasStoppedAgain ? { reason: 'Its VM keeps stopping', at: Date.now() } : undefined;
    this.histories.set(vm.name, { since: Date.now(), cure, failure });
  }

  private noteFailure({ vm: { name }, cure }: Finding, { message }: ClientError): void {
    const reason = `Its ${cure === 'replace' ? 'replacement' : 'repair'} cannot go on. ${message.replace(/\.?$/, '')}`;
    this.histories.set(name, { ...this.histories.get(name)!, failure: { reason, at: Date.now() } });
  }

  private async planFor(session: Session, due: Finding[]): Promise<Plan> {
    const controlPlane = controlPlaneOf(session);
    const each = (stepOf: (finding: Finding) => Step): Step[] => due.map(stepOf);
    const cure = due.at(0)?.cure;
    if (cure === 'unfence') {
      return each(({ vm: { name } }) => ({ title: `${name} has booted`, run: () => controlPlane.unfence(name) }));
    }
    if (cure === 'release') {
      return each(({ vm: { name } }) =>
        ({ title: `Letting ${name} take pods again`, run: () => controlPlane.uncordon(name) }));
    }
    if (cure !== 'start') return cure ? this.drasticSteps(session, due[0]) : [];
    // One VM that cannot start must not hold back the others.
    const steps = each(finding => {
      const { title, run } = startStep(session, finding.vm);
      const note = (failure: unknown): void =>
        failure instanceof ClientError ? this.noteFailure(finding, failure) : this.noteCure(finding);
      return { title, run: () => orError(run()).then(note) };
    });
    const vms = due.map(({ vm }) => ({ vm, edits: [{ action: 'start' as const }] }));
    await approve({ differences: platformChanges({ vms, objects: [], losses: [] }), steps }, this.options);
    return steps;
  }

  /** It keeps the lock while the VM boots, because another repair would take it for dead and restart it again. */
  private async restartUnchecked(session: Session, vm: Vitals['vm']): Promise<void> {
    await session.requireMachines().restart([vm], 'deployed');
    await orError(until(`${vm.name} to boot`, this.waits.patienceSeconds, async () =>
      (await observeVitals(session)).all.some(one => one.vm.name === vm.name && !isLifeless(one))));
  }

  private drasticSteps(session: Session, finding: Finding): Promise<Plan> {
    const { vm, node, cure } = finding;
    const turn = { isRepair: true, timeoutSeconds: this.options.timeoutSeconds };
    return approveForVm(vm, cure === 'replace' ? cure : 'restart', { onPlan: this.options.onPlan }, async () => {
      // Without an API nothing can be checked or drained, and the cluster has nothing left to lose.
      if (!node) return { steps: [{ title: `Restarting ${vm.name}`, run: () => this.restartUnchecked(session, vm) }] };
      if (cure === 'replace') {
        const volumes = await lostVolumes(session, [], [vm.name]);
        const lost = [...volumes, ...controllerLosses(session.description, [vm.name])];
        if (lost.length > 0) {
          throw new ClientError(`It would destroy ${lost.map(({ what }) => what).join('; ')}. To accept that, run `
            + `"${session.commandLine(`node replace ${vm.name} --${LOSS_FLAGS[lost[0].kind]}`)}"`);
        }
        await refusePendingEdits(session, finding);
      }
      if ((await controlPlaneOf(session).avoiding(vm.name).node(vm.name))?.isReady) {
        throw new ClientError('It has just returned by itself', 'pending');
      }
      if (cure === 'restart') return { steps: await rollOut(session, [powerCycling(session, vm)], turn) };
      const change = reimaging(session, vm, descriptionDigest(session, vm));
      return { steps: [...prepareSteps(session, [vm]), ...await rollOut(session, [change], turn)] };
    });
  }
}

/** @param reopen reads the asset folder again, because a watch outlasts many a synth */
export async function repair(first: Session, reopen: () => Session, options: RepairOptions): Promise<RepairResult> {
  first.requireMachines('Set healthCheck to have it replace those that are down.');
  first.ssh.requireKeys();
  const work = new Repair(first, options);
  let session = first;
  const round = async (): Promise<boolean> => {
    const isCurrent = isDeepStrictEqual(session.assets.json(DESCRIPTION_FILE), session.description);
    session = isCurrent ? session.withNewDriver() : reopen();
    return work.round(session);
  };
  for (let told; !options.signal?.aborted; await sleep(ROUND_SECONDS * 1000)) {
    const outcome = await orError(round());
    if (outcome instanceof ClientError && !options.watch) throw outcome;
    const error = outcome instanceof ClientError ? outcome.message : undefined;
    if (error && gist(error) !== told) first.report(error);
    told = gist(error);
    if (!outcome && !options.watch) break;
  }
  return { repaired: [...work.repaired], skipped: [...work.reasons].map(([name, reason]) => ({ name, reason })) };
}
