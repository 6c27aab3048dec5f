/* The one policy by which nodes take turns. */

import { Goal } from './goals';
import { DescribedVm } from '../../description/cluster';
import { Plan } from '../session/steps';

export type Vms = readonly DescribedVm[];

/**
 * What a change does to a node, from the mildest to the worst. From `drain` on, it takes the node down.
 *
 * - `none`: nothing that runs on it is interrupted.
 * - `agent`: a program restarts that the rest of the cluster does not depend on, such as kube-proxy.
 * - `restart`: other programs restart, which on a controller can be those of the control plane.
 * - `drain`: the same, and its pods must leave first.
 * - `reboot`: its VM goes down, and comes back as the same Node.
 * - `replace`: it leaves the cluster, and comes back as a new Node.
 * - `remove`: it leaves for good.
 */
export type Impact = 'none' | 'agent' | 'restart' | 'drain' | 'reboot' | 'replace' | 'remove';

/** One change to some nodes. Each function is given the nodes of one turn. */
export interface Change {
  readonly vms: Vms;
  readonly impact: Impact;
  /** Whether a node puts itself back if the change fails, so that it can take pods again. */
  readonly undoesItself?: boolean;
  /** What comes before the drain. */
  before?(vms: Vms): Plan;
  steps(vms: Vms): Plan;
  /** How to tell that the nodes are back. Undefined where the steps end only then, or the nodes do not come back. */
  goal?(vms: Vms): Goal;
  /** What comes when they are back, before they take pods again. */
  after?(vms: Vms): Plan;
  /** Whether a `restart` or a `drain` leaves this controller's etcd running. */
  sparesEtcd?(vm: DescribedVm): boolean;
}

/** Nodes of one pool that take a change together. */
export interface Turn {
  readonly vms: Vms;
  readonly change: Change;
}

/** The names of the nodes that are not in order before a rollout. */
export interface Condition {
  readonly broken: ReadonlySet<string>;
  /** An earlier command has left these drained. */
  readonly drained: ReadonlySet<string>;
}

/** For a change that takes no node down. */
const WORKERS_AT_ONCE = 5;

export function except(vms: Vms, ...others: Vms[]): DescribedVm[] {
  const names = new Set(others.flat().map(({ name }) => name));
  return vms.filter(({ name }) => !names.has(name));
}

export function takesDown({ impact }: Change): boolean {
  return ['drain', 'reboot', 'replace', 'remove'].includes(impact);
}

/** Whether the change is made inside a VM that keeps running. */
export function isInPlace({ impact }: Change): boolean {
  return !['reboot', 'replace', 'remove'].includes(impact);
}

/** @param spent how many of the pool's nodes are down, and stay so */
function batchesOf({ vms, change }: Turn, spent: number): Vms[] {
  const [first, ...rest] = vms;
  // Workers that leave go together, so that no pod moves from one of them to another.
  if (change.impact === 'remove' && first.role === 'worker') return [vms];
  const ofWorkers = takesDown(change) ? Math.max(1, (first.maxUnavailable ?? 1) - spent) : WORKERS_AT_ONCE;
  const size = first.role === 'worker' ? ofWorkers : 1;
  const count = Math.ceil(rest.length / size);
  return [[first], ...Array.from({ length: count }, (_, index) => rest.slice(index * size, (index + 1) * size))];
}

/**
 * Splits the changes into turns, in this order:
 *
 * 1. Broken nodes, each alone, because the change may be what mends them, and losing them costs nothing.
 * 2. Nodes that an earlier command has left drained, each alone, because they are down already.
 * 3. The controllers one by one, and then each pool, whose first node shows alone that the change works.
 * 4. Workers that are broken for a reason of their own, if the change takes none down. They cannot show whether it is
 *    good, and must not keep it from the others.
 *
 * @param described all the cluster's VMs, in the order of the description
 */
export function turnsOf(changes: readonly Change[], described: Vms, { broken, drained }: Condition): Turn[] {
  const stageOf = ({ name, role }: DescribedVm, change: Change): number => {
    if (change.impact === 'remove' && role === 'worker') return 3;
    if (!broken.has(name)) return drained.has(name) ? 2 : 3;
    return role === 'controller' || takesDown(change) || drained.has(name) ? 1 : 4;
  };
  const places = new Map(described.map(({ name }, index) => [name, index]));
  const placeOf = ({ name }: DescribedVm): number => places.get(name) ?? 0;
  const nodes = changes
    .flatMap((change, kind) => change.vms.map(vm => ({ vm, change, kind, stage: stageOf(vm, change) })))
    .sort((a, b) => a.stage - b.stage || placeOf(a.vm) - placeOf(b.vm));

  const groups = new Map<string, { vms: DescribedVm[]; change: Change }>();
  for (const { vm, change, kind, stage } of nodes) {
    const goesAlone = stage < 3 || vm.role === 'controller';
    const key = goesAlone ? vm.name : [stage, kind, change.impact === 'remove' ? '' : vm.pool].join('/');
    (groups.get(key) ?? groups.set(key, { vms: [], change }).get(key)!).vms.push(vm);
  }
  const changed = new Set(nodes.map(({ vm }) => vm.name));
  const stayDown = described.filter(({ name }) => broken.has(name) && !changed.has(name));
  return [...groups.values()].flatMap(group => {
    const spent = stayDown.filter(({ pool }) => pool === group.vms[0].pool).length;
    return batchesOf(group, spent).map(vms => ({ vms, change: group.change }));
  });
}
