/* What must hold after each change that a command makes. That a second run finishes the job is in schedule.ts. */
import { Cluster } from './cluster';
import { Command } from './command';
import { Machine } from './machine';
import { LossKind } from '../../lib/operations/session/deployer';

export class Violation extends Error {
  constructor(readonly invariant: 'quorum' | 'availability' | 'data' | 'first node' | 'lock' | 'convergence', detail: string) {
    super(`The invariant "${invariant}" is broken: ${detail}`);
  }
}

/** What the invariants remember of one command. */
interface Record {
  /** The nodes that worked when it made its first change, with no bad value. */
  readonly healthy: Set<string>;
  /** The nodes that it has drained or switched off, and that are not back. */
  readonly down: Set<string>;
  /** By bad value, the healthy nodes that have got it. */
  readonly victims: Map<string, Set<string>>;
  /** The controllers' boots that know of another command's changes under the lock, since this one's first. */
  readonly witnesses: Set<number>;
}

export class Invariants {
  private readonly records = new Map<Command, Record>();
  /** The commands during which a controller has died, which they may not have had the time to notice. */
  private readonly surprised = new Set<Command>();

  constructor(private readonly cluster: Cluster) {}

  excuse(commands: Iterable<Command>) {
    for (const command of commands) this.surprised.add(command);
  }

  check(command: Command, change: () => void) {
    const { cluster } = this;
    const record = this.recordOf(command);
    this.checkLock(command, record);
    const [hadQuorum, serving, data] = [cluster.hasQuorum, this.namesOf(one => this.takesPods(one)), this.storedData()];
    change();
    this.checkData(command, data);
    // One or two members cannot do without any.
    const isFragile = cluster.members.length < 3 || this.surprised.has(command);
    if (hadQuorum && !cluster.hasQuorum && !isFragile) throw new Violation('quorum', 'too few of etcd\'s members run');
    this.checkAvailability(record, serving);
    this.checkVictims(record);
  }

  private recordOf(command: Command) {
    if (!this.records.has(command)) {
      const healthy = this.namesOf(machine => machine.runs('kubelet') && machine.poisons.length === 0);
      this.records.set(command, { healthy: new Set(healthy), down: new Set(), victims: new Map(), witnesses: new Set() });
    }
    return this.records.get(command)!;
  }

  private namesOf(test: (machine: Machine) => boolean) {
    return [...this.cluster.machines.values()].filter(test).map(({ name }) => name);
  }

  /** A kubelet that restarts leaves its pods running. */
  private takesPods(machine?: Machine) {
    const node = machine && this.cluster.data.nodes.get(machine.name);
    return Boolean(node && !node.isCordoned && (machine.runs('kubelet') || machine.restarting.length > 0));
  }

  private checkLock(command: Command, record: Record) {
    if (command.order.verb === 'diff') throw new Violation('lock', 'diff has changed something');
    if (command.state === 'ended') throw new Violation('lock', 'the command has ended already');
    const isOusted = this.cluster.members.some(({ name, bootId }) => record.witnesses.has(bootId) && this.cluster.seeds.has(name));
    if (isOusted) throw new Violation('lock', 'another command has had the lock in between');
    if (record.healthy.size > 0 && !command.hasAskedForLock) throw new Violation('lock', 'the command has not asked for the lock');
    for (const other of this.records.values()) if (other !== record) command.locks.heldBy(command).forEach(boot => other.witnesses.add(boot));
  }

  /** All that holds data, with the permission that it takes to destroy it. */
  private storedData() {
    const { dataDisks, volumes, members, machines } = this.cluster;
    const copies = members.filter(member => machines.get(member.name) === member);
    return new Map<string, LossKind>([
      ...[...dataDisks.keys()].map(name => [`the data disk of ${name}`, 'data-disks'] as const),
      ...[...volumes].map(({ name }) => [`the local volume on ${name}`, 'local-volumes'] as const),
      ...copies.length > members.length / 2 ? [['etcd', 'controller-disk'] as const] : [],
    ]);
  }

  private checkData({ order }: Command, before: Map<string, LossKind>) {
    const after = this.storedData();
    for (const [what, kind] of before) {
      if (!after.has(what) && !order.allowedLosses.includes(kind)) throw new Violation('data', `${what} is destroyed without its flag`);
    }
  }

  private checkAvailability({ down }: Record, serving: string[]) {
    const { machines, seeds } = this.cluster;
    const isDown = (name: string) => !this.takesPods(machines.get(name));
    for (const name of down) if (!isDown(name)) down.delete(name);
    for (const name of serving.filter(isDown)) {
      const vm = seeds.get(name)?.vm;
      if (!vm) continue;
      const ofPool = [...down.add(name)].filter(other => seeds.get(other)?.vm.pool === vm.pool);
      if (ofPool.length > vm.maxUnavailable!) throw new Violation('availability', `${ofPool.join(', ')} are down together`);
    }
  }

  private checkVictims({ healthy, victims }: Record) {
    for (const { name, poisons } of this.cluster.machines.values()) {
      for (const poison of healthy.has(name) ? poisons : []) {
        const names = victims.set(poison, new Set(victims.get(poison)).add(name)).get(poison)!;
        if (names.size > 1) throw new Violation('first node', `"${poison}" has reached ${[...names].join(' and ')}`);
      }
    }
  }
}
