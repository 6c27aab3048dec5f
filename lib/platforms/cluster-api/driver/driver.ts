import { createCapkAccess } from './capk-access';
import { hasMachine, replaceMachine } from './replace';
import { boundsOf, isPool, MACHINE_DEPLOYMENT, makeSameMachines, Pool, poolOf, rolloutOf } from './rollout';
import { DescribedVm } from '../../../description/cluster';
import { KubeObject, titleOf } from '../../../operations/kube/client';
import { requirePlanned } from '../../../operations/plan/losses';
import { LiveVm, MachineManager } from '../../../operations/session/driver';
import { ClusterAccess, DataLoss, InfraPlan, ObjectChange } from '../../../operations/session/infra-plan';
import { readCharts } from '../../kubevirt/driver/chart';
import { changedPaths, Target } from '../../kubevirt/driver/deploy/target';
import { InfraClusterDriver, withState } from '../../kubevirt/driver/infra-cluster';
import { componentOf, findObject, MachineTemplate, Vm, vmsAmong } from '../../kubevirt/driver/kinds';
import { existingVm } from '../../kubevirt/driver/power';

/** The charts with their API servers. They are one and the same unless the infra cluster is an external one. */
interface Sides {
  readonly infra: Target;
  readonly management: Target;
}

function dataDiskNames({ spec }: Vm): string[] {
  const { disks = [] } = spec.template.spec.domain.devices;
  return disks.filter(({ name }) => name.startsWith('data-')).map(({ serial }) => serial!);
}

/** A data disk belongs to its machine, and goes with it. */
function dataDisksOf(vm: Vm, node: string, owner: string): DataLoss[] {
  return dataDiskNames(vm).map(name => ({ kind: 'data-disks', node, what: `the data disk ${name} of ${owner}` }));
}

/** @param objects those among which the pool's template is */
function dataDisksOfPool({ spec: { template, machineTemplate } }: Pool, objects: KubeObject[]): string[] {
  const name = (template ?? machineTemplate)?.spec?.infrastructureRef?.name;
  const vm = findObject<MachineTemplate>(objects, 'KubevirtMachineTemplate', name)?.spec?.template?.spec;
  return vm?.virtualMachineTemplate ? dataDiskNames(vm.virtualMachineTemplate) : [];
}

/** No deploy can ask before Cluster API replaces a machine by itself, so the plan that adds such a disk says it. */
function warningOfNewDisks(wanted: string[], deployed: string[]): string | undefined {
  const added = wanted.filter(name => !deployed.includes(name));
  if (added.length === 0) return undefined;
  const subject = added.length === 1 ? `the data disk ${added[0]} is` : `the data disks ${added.join(', ')} are`;
  return `${subject} deleted with each machine, also when Cluster API replaces one whose VM has stopped`;
}

function lossesOf(outgoing: Vm[]): DataLoss[] {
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

/** The autoscaled pools whose size is out of their described bounds. The autoscaler cannot shrink one that is over. */
function outOfBounds(described: KubeObject[], live: KubeObject[]): { pool: Pool; from: number; to: number }[] {
  return described.filter(isPool).flatMap(pool => {
    const [bounds, from] = [boundsOf(pool), findObject<Pool>(live, pool.kind, pool.metadata.name)?.spec.replicas];
    if (!bounds || from === undefined) return [];
    const to = Math.min(Math.max(from, bounds.min), bounds.max);
    return to === from ? [] : [{ pool, from, to }];
  });
}

/** The platform on which Cluster API creates, names, drains and replaces the VMs. */
export class ClusterApiDriver extends InfraClusterDriver implements MachineManager {
  readonly manager: MachineManager = this;
  readonly appliesAddons = true;
  private opened?: Sides;
  private isApplied: boolean = false;

  /** Each VM that exists is described like the first one of its pool. */
  async vms(): Promise<LiveVm[]> {
    return (await this.vmObjects()).flatMap(object => {
      const { name } = object.metadata;
      const model = this.description.vms.find(vm => vm.pool === poolOf(object));
      return model ? [withState({ ...model, name, vmName: name }, object)] : [];
    });
  }

  missingVms(existing: readonly LiveVm[]): string[] {
    return Object.entries(this.platform.leastMachines ?? {})
      .filter(([pool, least]) => existing.filter(vm => vm.pool === pool).length < least)
      .map(([pool]) => `Cluster API to create the machines of ${pool}`);
  }

  async lostDisks({ name, vmName }: DescribedVm): Promise<DataLoss[]> {
    return dataDisksOf(await existingVm(this.kubectl, vmName), name, name);
  }

  async replace(vm: DescribedVm): Promise<void> {
    await replaceMachine(this.management, this.description.infraId, vm);
  }

  hasMachine(vm: DescribedVm): Promise<boolean> {
    return hasMachine(this.management, this.description.infraId, vm);
  }

  async plan(): Promise<InfraPlan> {
    const objects: ObjectChange[] = [];
    const refusals: string[] = [];
    const shrinkingPools: unknown[] = [];
    let vms: Vm[] = [];
    for (const target of this.targets) {
      const live = await target.live();
      if (target === this.sides.infra) vms = vmsAmong(live);
      const comparison = await target.compare(target.objects, live);
      refusals.push(...comparison.refusals);
      for (const change of comparison.changed) {
        const [pool, before] = [change.object, change.live].map(one => one && isPool(one) ? one : undefined);
        if (pool && before && boundsOf(pool)) {
          // The autoscaler may have set another size between the listing and the dry run.
          pool.spec.replicas = before.spec.replicas;
          if (changedPaths(before, pool).length === 0) continue;
        }
        const fate = pool && before && fateOfMachines(before, pool);
        const warning = pool
          && warningOfNewDisks(dataDisksOfPool(pool, target.objects), before ? dataDisksOfPool(before, live) : []);
        const detail = [fate, warning].filter(Boolean).join('; ');
        objects.push({ ...target.describeChange(change), ...detail && { detail } });
        if (fate) shrinkingPools.push(poolOf(change.object));
      }
      for (const { pool, from, to } of outOfBounds(target.objects, live)) {
        const detail = `from ${from} to ${to} machines, to be within the bounds of autoscale`;
        objects.push({ action: 'update', name: `the size of ${titleOf(pool)}`, detail });
        if (to < from) shrinkingPools.push(poolOf(pool));
      }
      const surplus = target.surplus(live);
      objects.push(...surplus.map(object => target.describeDeletion(object)));
      shrinkingPools.push(...surplus.filter(isPool).map(poolOf));
    }
    if (await this.lacksAccess()) {
      const detail = `a kubeconfig for the infra cluster's account ${this.description.infraId}-capk`;
      objects.push({ action: 'create', name: `Secret ${this.platform.externalInfraSecret}`, detail });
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
      await createCapkAccess(
        this.kubectl, this.management, this.description.infraId, this.platform.externalInfraSecret!);
    }
    await management.apply(management.objects);
    const autoscaled = await management.kubectl.getAll(management.objects.filter(boundsOf));
    for (const { pool, to } of outOfBounds(management.objects, autoscaled)) {
      await management.kubectl.run(['scale', MACHINE_DEPLOYMENT, pool.metadata.name, `--replicas=${to}`]);
    }
    this.isApplied = true;
  }

  /** Old pools go when the described ones are ready, and the rest when no old machine can need it any more. */
  async unsettled(cluster: ClusterAccess): Promise<string[]> {
    const { management } = this.sides;
    const rollout = await rolloutOf(management.kubectl, this.description.infraId);
    const ofDescribed = management.objects.filter(isPool).flatMap(pool => rollout.get(poolOf(pool)!) ?? []);
    const awaited = ofDescribed.length > 0 ? ofDescribed : await this.awaitedAutoscaler();
    if (awaited.length > 0 || !this.isApplied) return awaited;

    const oldPools = management.surplus(await management.live()).filter(isPool);
    for (const pool of oldPools.filter(({ metadata }) => !metadata.deletionTimestamp)) {
      await management.kubectl.deleteObject(pool, '--wait=false');
    }
    if (oldPools.length > 0) {
      const details = oldPools.flatMap(pool => pool.metadata.deletionTimestamp ? rollout.get(poolOf(pool)!) ?? [] : []);
      return details.length > 0 ? details : oldPools.map(pool => `the pool ${poolOf(pool)} to be deleted`);
    }
    for (const target of this.targets) await target.remove(target.surplus(await target.live()), cluster);
    return [];
  }

  /** The charts are read only when they are needed, because a machine that only has the asset folder lacks them. */
  private get sides(): Sides {
    if (this.opened) return this.opened;
    const charts = readCharts(this.context, this.platform);
    const infra = this.targetOf(this.kubectl, charts.infra, charts.management);
    const isExternal = this.management !== this.kubectl;
    const management = isExternal ? this.targetOf(this.management, charts.management, charts.infra) : infra;
    return this.opened = { infra, management };
  }

  private get targets(): Target[] {
    return [...new Set([this.sides.infra, this.sides.management])];
  }

  /** An old pool must not go before this runs, because a new one may start with no machine. */
  private async awaitedAutoscaler(): Promise<string[]> {
    const { objects, kubectl } = this.sides.management;
    const name = objects.find(one => one.kind === 'Deployment' && componentOf(one) === 'autoscaler')?.metadata.name;
    const isAwaited = name && !(await kubectl.get<Pick<Pool, 'status'>>('deployment', name))?.status?.availableReplicas;
    if (isAwaited && this.isApplied) await this.components.hasten();
    return isAwaited ? [`the autoscaler to start (the Deployment ${name} in ${kubectl.namespace})`] : [];
  }

  private async lacksAccess(): Promise<boolean> {
    const secret = this.platform.externalInfraSecret;
    return secret !== undefined && !await this.management.get('secret', secret);
  }
}
