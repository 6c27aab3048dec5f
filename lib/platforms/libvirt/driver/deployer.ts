/* Deploys through Terraform, a part at a time. virsh does only what the provider cannot. */

import { growthsOf, growVolume, isGrowth, newRootEdits } from './disks';
import { infraPlanOf, lossesIn, planOfBlank, unapprovedIn } from './infra-plan';
import { isInLastSynth, readStack, Stack } from './stack';
import { addressesInTheWay, harmlessStrays } from './strays';
import { Diagnostic, Selection, Terraform, TerraformError, TerraformPlan } from './terraform';
import { Virsh } from './virsh';
import { ClusterDescription, DescribedVm } from '../../../description/cluster';
import { requirePlanned } from '../../../operations/plan/losses';
import { DataLoss, Deployer, InfraPlan } from '../../../operations/session/deployer';
import { Driver } from '../../../operations/session/driver';
import { ClientError, orError } from '../../../operations/session/errors';
import { mapFew } from '../../../operations/session/process';

/** How long a guest has to shut down before its VM is switched off. */
export const SHUTDOWN_SECONDS = 90;
/** Strays come to light one layer of dependencies at a time: the pool, an image, the disks and the domains. */
const MOST_ATTEMPTS = 5;

/** What the deployer needs of the driver. */
export interface Platform {
  readonly driver: Pick<Required<Driver>, 'vms' | 'start' | 'stop' | 'wipe' | 'retire' | 'leftovers'>;
  readonly description: ClusterDescription;
  readonly hosts: readonly Virsh[];
  hostOf(vm: DescribedVm): Virsh;
  report(line: string): void;
}

function isOfGuard({ summary }: Diagnostic): boolean {
  return /^Resource (pre|post)condition failed/.test(summary);
}

/** Version 0.9.7 of the provider restarts a domain to change it, and then complains that the domain's id is another. */
function isOfNewId({ summary, detail = '' }: Diagnostic): boolean {
  return summary.includes('inconsistent result') && /unexpected new value: \.id:/.test(detail.replace(/\s+/g, ' '));
}

export class LibvirtDeployer implements Deployer {
  /** The last plan, and the stack's text that it was made from. */
  private planned?: { readonly text: string; readonly found: TerraformPlan };

  constructor(private readonly terraform: Terraform, private readonly platform: Platform) {}

  /** The options show Terraform the whole way to the description, which its guards would refuse in a single apply. */
  async plan(): Promise<InfraPlan> {
    const { description } = this.platform;
    const stack = await this.stack();
    if (!isInLastSynth(this.terraform) || !stack.wanted.has(stack.address('terraform_data', '_cluster_guard'))) {
      throw new ClientError(`The last synth has no cluster ${description.name}. Describe it again, or destroy it`);
    }
    const text = readStack(this.terraform);
    const replace = description.vms.flatMap(vm => [
      ...growthsOf(stack, vm).map(({ guard }) => guard),
      ...newRootEdits(stack, vm).length > 0 ? [stack.address('libvirt_volume', `${vm.name}_root`)] : [],
    ]);
    const found = stack.isBlank ? planOfBlank(stack)
      : await orError(this.terraform.plan({ ...this.limited(stack, stack.targets), replace }));
    if (found instanceof TerraformError && found.diagnostics.every(isOfGuard)) {
      const refusals = [...new Set(found.diagnostics.map(({ detail }) => detail!))];
      return { isFirst: false, vms: [], objects: [], losses: [], refusals };
    }
    if (found instanceof ClientError) throw found;
    this.planned = { text, found };
    return infraPlanOf(description, stack, found, await this.platform.driver.vms());
  }

  async create(vms: readonly DescribedVm[]): Promise<void> {
    const [stack, live] = await Promise.all([this.stack(), this.platform.driver.vms()]);
    const exists = ({ name }: DescribedVm): boolean =>
      stack.deployed.has(stack.address('libvirt_domain', `${name}_domain`))
      && live.some(vm => vm.name === name && vm.state !== 'absent');
    const missing = vms.filter(vm => !exists(vm));
    // The guard of a data disk that is kept would refuse a size that it has not grown to.
    for (const vm of missing.filter(one => growthsOf(stack, one).length > 0)) await this.grow(vm);
    if (missing.length > 0) await this.applyDomains(stack, missing);
    await mapFew(vms, vm => this.platform.driver.start(vm));
  }

  async grow(vm: DescribedVm): Promise<void> {
    const stack = await this.stack();
    const guards: string[] = [];
    for (const { volume, guard, sizeMiB } of growthsOf(stack, vm)) {
      const path = stack.deployed.get(volume)?.values.path;
      if (path && await growVolume(this.platform.hostOf(vm), vm.vmName, String(path), sizeMiB)) guards.push(guard);
    }
    if (guards.length > 0) await this.applyPart(stack, { ...this.limited(stack, guards), replace: guards });
  }

  /** The provider would give a guest only 30 s to shut down, and reports a start that fails as a mere warning. */
  async restart(vms: readonly DescribedVm[]): Promise<void> {
    const stack = await this.stack();
    await mapFew(vms, vm => this.platform.driver.stop(vm, SHUTDOWN_SECONDS));
    const failure = await orError(this.applyDomains(stack, vms));
    // After a failure the VMs run as they did before, if they can.
    await mapFew(vms, vm => failure ? orError(this.platform.driver.start(vm)) : this.platform.driver.start(vm));
    if (failure) throw failure;
  }

  async prepare(vms: readonly DescribedVm[]): Promise<void> {
    const stack = await this.stack();
    const missing = vms.flatMap(({ name }) => stack.imageOf(name) ?? []).filter(image => !stack.deployed.has(image));
    if (missing.length > 0) await this.applyPart(stack, this.limited(stack, missing));
  }

  /** A data disk that is kept needs a clean shutdown, also one that is no longer described. */
  async wipe(vm: DescribedVm): Promise<void> {
    if ((await this.stack()).dataDisksOf(vm.name).length > 0) await this.platform.driver.stop(vm, SHUTDOWN_SECONDS);
    await this.platform.driver.wipe(vm);
  }

  async remove(vm: DescribedVm): Promise<void> {
    await this.platform.driver.retire(vm);
  }

  /** All that had to go in turn is done by now, so the guards get no sign to let this apply pass. */
  async finish(allowed: readonly DataLoss[]): Promise<void> {
    const stack = await this.stack();
    const check = (plan: TerraformPlan): void => {
      requirePlanned(lossesIn(stack, plan), allowed);
      const unapproved = this.planned ? unapprovedIn(stack, plan, this.planned.found) : [];
      if (unapproved.length === 0) return;
      throw new ClientError(`This would now also change ${unapproved.join(', ')}. Deploy again to see the new plan`);
    };
    const { targets, pendingMoves, tombstones: replace } = stack;
    // Every plan must make the other clusters' moves too, after which their guards would refuse it.
    if (pendingMoves.some(address => stack.otherClusterOf(address))) {
      await this.apply(stack, this.limited(stack, pendingMoves), check);
    }
    await this.apply(stack, { targets, replace }, check);
    if (targets.length === 0) return;
    // An apply with targets writes no outputs. A whole one does, and is safe once no other cluster has changes.
    await orError(this.terraform.apply({}, ({ resources, changesOutputs }) =>
      changesOutputs && resources.every(({ change }) => change.actions[0] === 'no-op')));
  }

  async canApply(vm: DescribedVm): Promise<boolean> {
    const stack = await orError(this.stack());
    if (stack instanceof ClientError) return false;
    if (!stack.deployed.has(stack.address('terraform_data', '_cluster_guard'))) return false;
    // The node's own guard goes with its root disk. These others would refuse to create it again.
    const guarded = stack.addresses.flatMap(address => /^(.+)_guard$/.exec(stack.idOf(address) ?? '')?.[1] ?? []);
    return guarded.filter(id => id.startsWith('_') || id.startsWith(`${vm.name}_`))
      .every(id => stack.changesOf(id).every(isGrowth));
  }

  async purge(vm: DescribedVm, withDataDisks: boolean): Promise<void> {
    const stack = await this.stack();
    const isMeant = (address: string): boolean => {
      const id = stack.idOf(address) ?? '';
      const isShared = /^libvirt_pool\.|^libvirt_volume\.[^_]+_image_[0-9a-f]{8}/.test(address);
      return id.startsWith(`${vm.name}_`) && !isShared && (withDataDisks || !id.startsWith(`${vm.name}_data_`));
    };
    const targets = stack.addresses.filter(isMeant);
    const replace = stack.tombstones.filter(isMeant);
    const check = (plan: TerraformPlan): void =>
      requirePlanned(lossesIn(stack, plan).filter(({ node }) => !withDataDisks || node !== vm.name), []);
    if (targets.length > 0) await this.apply(stack, { ...this.limited(stack, targets), replace }, check);
    const kept = withDataDisks ? [] : stack.dataDisksOf(vm.name);
    for (const { values } of kept) this.platform.report(`${values.path} stays until a deploy with --delete-data-disks`);
  }

  /** Throws if another synth has changed the stack, because the plan that was agreed to would no longer hold. */
  private async stack(): Promise<Stack> {
    const stack = await Stack.read(this.terraform, this.platform.description.name);
    if (!this.planned || this.planned.text === readStack(this.terraform)) return stack;
    throw new ClientError('The stack has been synthesized again since the plan was made. Deploy again', 'pending');
  }

  private limited(stack: Stack, targets: readonly string[]): Selection {
    return { targets: targets.length > 0 ? [...new Set([...targets, ...stack.pendingMoves])] : [], isInTurn: true };
  }

  private applyDomains(stack: Stack, vms: readonly DescribedVm[]): Promise<void> {
    const domains = vms.map(({ name }) => stack.address('libvirt_domain', `${name}_domain`));
    return this.applyPart(stack, this.limited(stack, domains));
  }

  /** A target brings what it depends on, such as a data disk that somebody has tainted. */
  private applyPart(stack: Stack, selection: Selection): Promise<void> {
    const allowed = this.planned ? lossesIn(stack, this.planned.found) : [];
    return this.apply(stack, selection, plan => requirePlanned(lossesIn(stack, plan), allowed));
  }

  /** @param check throws if Terraform's plan must not be applied */
  private async apply(stack: Stack, selection: Selection, check: (plan: TerraformPlan) => void): Promise<void> {
    const isApproved = (plan: TerraformPlan): boolean => {
      check(plan);
      return true;
    };
    for (let attempt = 1; ; attempt++) {
      const failure = await orError(stack.isBlank
        ? this.terraform.applyUnseen(selection) : this.terraform.apply(selection, isApproved));
      if (!failure || (failure instanceof TerraformError && failure.diagnostics.every(isOfNewId))) return;
      if (attempt === MOST_ATTEMPTS || !await this.deleteStrays(addressesInTheWay(failure))) throw failure;
    }
  }

  /** Returns whether the way is free. */
  private async deleteStrays(addresses: readonly string[]): Promise<boolean> {
    if (addresses.length === 0) return false;
    const { hosts, description: { infraId } } = this.platform;
    const [stack, found] = await Promise.all([this.stack(), this.platform.driver.leftovers()]);
    const strays = await mapFew(addresses, address => harmlessStrays(stack, { hosts, found }, infraId, address));
    if (strays.some(({ length }) => length === 0)) return false;
    for (const stray of strays.flat()) {
      this.platform.report(`Deleting the ${stray.kind} ${stray.name}, which an interrupted apply has left unfinished`);
      await stray.remove();
    }
    return true;
  }
}
