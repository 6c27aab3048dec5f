/* The part of "deploy" under Cluster API, which creates, drains and replaces the machines itself. */

import { createCapkAccess } from './capk-access';
import { isPool, makeSameMachines, Pool, poolOf, rolloutOf } from './rollout';
import { requirePlanned } from '../../../operations/plan/losses';
import { ClusterAccess, DataLoss, Deployer, InfraPlan, ObjectChange } from '../../../operations/session/deployer';
import { Target } from '../../kubevirt/driver/deploy/target';
import { KubeObject } from '../../kubevirt/driver/kubectl';

export interface MachineVm extends KubeObject {
  spec: { template: { spec: { domain: { devices: { disks?: { name: string; serial?: string }[] } } } } };
}

/** The charts with their API servers. They are one and the same unless the infra cluster is an external one. */
export interface ClusterApiTargets {
  readonly infra: Target;
  readonly management: Target;
}

/** A data disk belongs to its machine, and goes with it. */
export function dataDisksOf(vm: MachineVm, node: string, owner: string): DataLoss[] {
  return (vm.spec.template.spec.domain.devices.disks ?? []).filter(({ name }) => name.startsWith('data-'))
    .map(({ serial }) => ({ kind: 'data-disks', node, what: `the data disk ${serial} of ${owner}` }));
}

function lossesOf(outgoing: MachineVm[]): DataLoss[] {
  const losses = outgoing
    .flatMap(vm => dataDisksOf(vm, poolOf(vm)!, `each machine that leaves the pool ${poolOf(vm)}`));
  return [...new Map(losses.map(loss => [loss.what, loss])).values()];
}

/** What Cluster API does to a pool's machines once it is applied as `stored`. Undefined if none of them goes. */
function fateOfMachines(live: Pool, stored: Pool): string | undefined {
  if (!makeSameMachines(live, stored)) return 'Cluster API replaces its machines in turn';
  const fewer = (live.spec.replicas ?? 0) - (stored.spec.replicas ?? 0);
  return fewer > 0 ? `Cluster API removes ${fewer} of its machines` : undefined;
}

/** The plan lists no VMs, so no deploy asks for a change to one. */
function leftToClusterApi(): never {
  throw new Error('Cluster API manages the machines');
}

export class ClusterApiDeployer implements Deployer {
  readonly create: Deployer['create'] = leftToClusterApi;
  readonly grow: Deployer['grow'] = leftToClusterApi;
  readonly restart: Deployer['restart'] = leftToClusterApi;
  readonly wipe: Deployer['wipe'] = leftToClusterApi;
  readonly remove: Deployer['remove'] = leftToClusterApi;
  private readonly targets: Target[];
  private isApplied: boolean = false;

  /** @param externalInfraSecret the Secret with which CAPK reaches an external infra cluster */
  constructor(
    private readonly sides: ClusterApiTargets,
    private readonly infraId: string,
    private readonly cluster: ClusterAccess,
    private readonly externalInfraSecret?: string,
  ) {
    this.targets = [...new Set([sides.infra, sides.management])];
  }

  async plan(): Promise<InfraPlan> {
    const objects: ObjectChange[] = [];
    const refusals: string[] = [];
    const shrinkingPools: unknown[] = [];
    let vms: MachineVm[] = [];
    for (const target of this.targets) {
      const live = await target.live();
      if (target === this.sides.infra) vms = live.filter(({ kind }) => kind === 'VirtualMachine') as MachineVm[];
      const comparison = await target.compare(target.objects, live);
      refusals.push(...comparison.refusals);
      for (const change of comparison.changed) {
        const fate = change.live && isPool(change.live) && fateOfMachines(change.live, change.object as Pool);
        objects.push({ ...target.describeChange(change), ...fate && { detail: fate } });
        if (fate) shrinkingPools.push(poolOf(change.object));
      }
      const surplus = target.surplus(live);
      objects.push(...surplus.map(object => target.describeDeletion(object)));
      shrinkingPools.push(...surplus.filter(isPool).map(poolOf));
    }
    if (await this.lacksAccess()) {
      const detail = `a kubeconfig for the infra cluster's account ${this.infraId}-capk`;
      objects.push({ action: 'create', name: `Secret ${this.externalInfraSecret}`, detail });
    }
    const outgoing = vms.filter(vm => shrinkingPools.includes(poolOf(vm)));
    const outgoingNodes = outgoing.map(({ metadata }) => metadata.name);
    return { isFirst: vms.length === 0, vms: [], objects, outgoingNodes, losses: lossesOf(outgoing), refusals };
  }

  async finish(allowed: readonly DataLoss[]): Promise<void> {
    const { infra, management } = this.sides;
    requirePlanned((await this.plan()).losses, allowed);
    if (infra !== management) await infra.apply(infra.objects);
    if (await this.lacksAccess()) {
      await createCapkAccess(infra.kubectl, management.kubectl, this.infraId, this.externalInfraSecret!);
    }
    await management.apply(management.objects);
    this.isApplied = true;
  }

  /** Old pools go when the described ones are ready, and the rest when no old machine can need it any more. */
  async unsettled(): Promise<string[]> {
    const { management } = this.sides;
    const rollout = await rolloutOf(management.kubectl, this.infraId);
    const ofDescribed = management.objects.filter(isPool).flatMap(pool => rollout.get(poolOf(pool)!) ?? []);
    if (ofDescribed.length > 0 || !this.isApplied) return ofDescribed;

    const oldPools = management.surplus(await management.live()).filter(isPool);
    for (const pool of oldPools.filter(({ metadata }) => !metadata.deletionTimestamp)) {
      await management.kubectl.deleteObject(pool, '--wait=false');
    }
    if (oldPools.length > 0) {
      const details = oldPools.flatMap(pool => pool.metadata.deletionTimestamp ? rollout.get(poolOf(pool)!) ?? [] : []);
      return details.length > 0 ? details : oldPools.map(pool => `the pool ${poolOf(pool)} to be deleted`);
    }
    for (const target of this.targets) await target.remove(target.surplus(await target.live()), this.cluster);
    return [];
  }

  private async lacksAccess(): Promise<boolean> {
    const secret = this.externalInfraSecret;
    return secret !== undefined && !await this.sides.management.kubectl.get('secret', secret);
  }
}
