import fs from 'node:fs';
import path from 'node:path';
import { Clock } from './clock';
import { Cluster } from './cluster';
import { Command, Killed, Mishap, Order, World } from './command';
import { Description, synthesize } from './description';
import { Invariants } from './invariants';
import { Keys } from './keys';
import { Locks } from './locks';
import { SimulatedNodes } from './nodes';
import { SimulatedPlatform } from './platform';
import { withStandIns } from './stand-ins';
import * as drivers from '../../lib/client/drivers';
import { RECORD_FILE } from '../../lib/identity/format';
import * as load from '../../lib/identity/load';
import * as rotation from '../../lib/identity/rotation';
import { Assets } from '../../lib/operations/session/assets';
import { Session } from '../../lib/operations/session/session';
import * as steps from '../../lib/operations/session/steps';
import { ClientError, ClientOptions, ClusterClient, ClusterDiff } from 'cdk-virt-cluster/client';

const TRACE_LINES = Number(process.env.SIMULATION_TRACE ?? 40);

export interface Outcome {
  readonly command: Command;
  /** Why it has not ended well. */
  readonly error?: string;
  readonly diff?: ClusterDiff;
}

type SimulatedOptions = ClientOptions & { command: Command };

function openSession(options: SimulatedOptions) {
  return new Session(options, () => new SimulatedPlatform(options.command), new SimulatedNodes(options.command));
}

/** Tells the command of each step that is due, before the step runner can confirm the lock for it. */
function announced(command: Command, plan: steps.Plan): steps.Plan {
  return plan.map(step => ({
    ...step,
    ...'steps' in step && { steps: async () => announced(command, await step.steps()) },
    isNeeded: async () => (!step.isNeeded || await step.isNeeded()) && command.beforeStep().then(() => true),
  }));
}

const { runSteps: runRealSteps } = steps;
const runSteps: typeof runRealSteps = (session, operation, plan, options) => {
  const { command } = session.options as SimulatedOptions;
  command.rounds++;
  return runRealSteps(session, operation, async () => announced(command, await plan()), options);
};

async function obey(client: ClusterClient, { verb, node, allowedLosses }: Order, timeoutSeconds: number | undefined, synthesizeAgain: () => Promise<void>) {
  if (verb === 'diff') return client.diff();
  if (verb === 'start') return client.start({ timeoutSeconds }).then(() => undefined);
  if (verb === 'rotate') return client.rotate({ timeoutSeconds, synthesize: synthesizeAgain }).then(() => undefined);
  const options = { allowedLosses, timeoutSeconds };
  if (verb === 'repair' || verb === 'update') {
    const { skipped } = await (verb === 'repair' ? client.repair({ timeoutSeconds, patienceSeconds: 30 }) : client.updateNodes(options));
    if (skipped.length > 0) throw new ClientError(skipped.map(({ name, reason }) => `${name}: ${reason}`).join('\n'));
    return undefined;
  }
  if (verb === 'drain' || verb === 'resume') return client[`${verb}Host`](node!, options).then(() => undefined);
  await (verb === 'deploy' || verb === 'sync' ? client[verb](options) : client[`${verb}Node`](node!, options));
  return undefined;
}

/** A cluster in memory, against which the real command runs. */
export class Simulation implements World {
  readonly clock = new Clock();
  readonly cluster = new Cluster(this.clock);
  readonly locks = new Locks(this.clock);
  readonly keys = new Keys();
  /** The limit for each of a command's waits. Without one, the command has its defaults. */
  timeoutSeconds?: number = 40;
  private readonly invariants = new Invariants(this.cluster);
  private readonly commands: Command[] = [];
  private description!: Description;
  private files: Record<string, object> = {};
  private readonly trace: string[] = [];
  /** The first broken invariant or bug. The command cannot be trusted to pass it on. */
  private failure?: Error;

  constructor(private readonly folder: string) {
    fs.rmSync(path.join(folder, 'snapshots'), { recursive: true, force: true });
  }

  /** Throws the first failure, with what has led to it. */
  async play(story: () => Promise<void>) {
    const { keys } = this;
    const assets = { json: (name: string) => name === RECORD_FILE ? keys.record : this.files[name], existing: (name: string) => name, flags: () => [] };
    const standIns: [object, object][] = [
      [drivers, { openSession }],
      [steps, { runSteps }],
      [Assets.prototype, assets],
      [load, { readRecord: () => keys.record }],
      [rotation, { rotatableSecrets() {}, beginRotation: () => keys.advance(), endRound: () => keys.advance() }],
    ];
    await withStandIns(this.clock, standIns, async () => {
      await story().catch(error => this.fail(error));
      this.commands.forEach(command => command.kill());
    });
    if (this.failure) throw new Error([this.failure.stack, ...this.trace.slice(-TRACE_LINES)].join('\n'));
  }

  log(line: string) {
    if (!this.failure) this.trace.push(`${(this.clock.now / 1000).toFixed(0).padStart(5)} s  ${line}`);
  }

  describe(description: Description) {
    this.description = description;
    ({ seeds: this.cluster.seeds, files: this.files } = synthesize(description, this.keys));
  }

  /** Runs a command to its end, or to its death. */
  async run(order: Order, mishaps: readonly Mishap[] = []): Promise<Outcome> {
    const command = new Command(this, this.commands.length + 1, order, mishaps);
    this.commands.push(command);
    this.log(`#${command.id} starts: ${[order.verb, order.node ?? [], order.allowedLosses].flat().join(' ')}`);
    const options = { assets: this.folder, command, onProgress: () => command.requireAlive() };
    const synthesizeAgain = async () => this.describe(this.description);
    const outcome = await obey(new ClusterClient(options), order, this.timeoutSeconds, synthesizeAgain).then(diff => ({ diff }), error => {
      if (!(error instanceof ClientError || error instanceof Killed)) this.fail(error);
      return { error: command.state === 'killed' ? 'killed' : error.message as string };
    });
    if (command.state === 'running') command.state = 'ended';
    this.log(`#${command.id} ends: ${'error' in outcome ? outcome.error.replaceAll('\n', ' ').slice(0, 250) : 'well'}`);
    if (this.failure) throw this.failure;
    return { command, ...outcome };
  }

  /** A broken machine stays so until it gets a new root disk. One that hangs answers nothing, and the platform says that it runs. */
  strike(name: string, fate: 'dies' | 'hangs' | 'breaks') {
    const machine = this.cluster.machines.get(name)!;
    this.log(`${name} ${fate}`);
    this.invariants.noteStrike(machine, this.commands.length);
    if (fate === 'breaks') machine.isBroken = true;
    else machine.switchOff();
    if (fate === 'hangs') machine.power = 'booting';
    this.cluster.follow();
  }

  observe(command: Command, what: string, change: () => void) {
    this.log(`#${command.id} ${what}`);
    try {
      this.invariants.check(command, change);
    } catch (error) {
      this.fail(error);
    }
    this.cluster.follow();
    command.requireAlive();
  }

  private fail(error: unknown) {
    this.failure ??= error as Error;
    this.commands.forEach(command => command.kill());
  }
}
