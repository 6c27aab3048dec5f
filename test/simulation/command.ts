import { Cluster } from './cluster';
import { Locks } from './locks';
import { ClientError } from '../../lib/operations/session/errors';
import { LossKind } from '../../lib/operations/session/infra-plan';

/** Unwinds a command that has been killed. Nothing that it still tries has any effect. */
export class Killed extends Error {}

/** What the user has typed. */
export interface Order {
  readonly verb: 'deploy' | 'sync' | 'diff' | 'restart' | 'replace' | 'remove' | 'repair' | 'update' | 'rotate' | 'drain' | 'resume' | 'start';
  /** Or the host to drain or to resume. */
  readonly node?: string;
  readonly allowedLosses: readonly LossKind[];
}

/** Something that happens to a command. */
export interface Mishap {
  /** Before which of its calls, or before which of its steps. */
  readonly at: 'call' | 'step';
  readonly count: number;
  happen(command: Command): void;
}

export interface World {
  readonly cluster: Cluster;
  readonly locks: Locks;
  /** Makes the change, and checks the invariants. */
  observe(command: Command, what: string, change: () => void): void;
}

/** One run of the command, as the cluster sees it. All its calls pass through here. */
export class Command {
  readonly cluster: Cluster;
  readonly locks: Locks;
  calls = 0;
  /** What it has changed, in the simulation's words. */
  readonly acts: string[] = [];
  state: 'running' | 'killed' | 'ended' = 'running';
  hasAskedForLock = false;
  /** How often it has begun to run steps. A repair frees the lock between its rounds, and then looks anew. */
  rounds = 0;
  private steps = 0;
  private sleeping?: Promise<unknown>;

  constructor(private readonly world: World, readonly id: number, readonly order: Order, private readonly mishaps: readonly Mishap[]) {
    ({ cluster: this.cluster, locks: this.locks } = world);
  }

  async beforeCall() {
    if (this.sleeping) await this.sleeping;
    this.suffer('call', ++this.calls);
    this.requireAlive();
  }

  requireAlive() {
    if (this.state === 'killed') throw new Killed();
  }

  /** The lock takes its shares again in the background, where only a `ClientError` is caught. */
  async beforeLock() {
    this.hasAskedForLock = true;
    if (this.sleeping) await this.sleeping;
    if (this.state === 'killed') throw new ClientError('killed');
  }

  async beforeStep() {
    this.suffer('step', ++this.steps);
    await this.sleeping;
  }

  /** Changes something in the cluster or on the platform. */
  act(what: string, change: () => unknown) {
    this.requireAlive();
    this.acts.push(what);
    this.world.observe(this, what, change);
    return '';
  }

  kill() {
    if (this.state === 'running') this.state = 'killed';
    this.locks.free(this);
  }

  /** Its machine is suspended, for so long that its connections end. */
  sleepUntil(awake: Promise<unknown>) {
    this.sleeping = awake;
    this.locks.free(this);
  }

  private suffer(at: Mishap['at'], count: number) {
    for (const mishap of this.mishaps) if (mishap.at === at && mishap.count === count && this.state === 'running') mishap.happen(this);
  }
}
