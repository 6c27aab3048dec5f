/*
 * What makes "terraform plan" refuse a harmful change. Each guard is a terraform_data that keeps the input it was created
 * with, and so knows what is deployed. One that holds the time of its plan also knows whether this plan creates it.
 */

import { literal, Module, quoted, Resource } from './terraform';
import { VmSpec } from '../../cluster/pools';

export const PLAN_TIME = '${plantimestamp()}';
const REMOVED = 'removed';

/** How a message tells the user to accept a change. It names no program, because Terraform or OpenTofu may print it. */
export function confirmWith(address: string): string {
  return `confirm by applying with "-replace=${address}"`;
}

export interface GuardRequest {
  /** As a message names its owner, such as "the cluster dev". */
  readonly subject: string;
  /** By prop. */
  readonly frozen: Record<string, string>;
  /** A new one of these frees the guard's props. */
  readonly volume?: Resource;
  remedyFor(prop: string, guardAddress: string): string;
}

export class Guards {
  private readonly present: Set<string> = new Set();
  private readonly irreplaceable: Set<string> = new Set();
  /** For each controller, an expression that gives its name if this plan restarts it. */
  private readonly restarts: string[] = [];

  constructor(private readonly module: Module) {}

  /** @param id starts with a node's name, or with "_" so that it cannot be one */
  freeze(id: string, { subject, frozen, remedyFor, volume }: GuardRequest): Resource {
    this.present.add(id);
    const address = `terraform_data.${this.module.logicalId(`${id}_guard`)}`;
    const postcondition = Object.entries(frozen).map(([prop, wanted]) => {
      // A guard from an earlier release may lack the prop.
      const expression = quoted(wanted);
      const deployed = `try(self.input[${quoted(prop)}], ${expression})`;
      return {
        condition: `\${${deployed} == ${expression}}`,
        errorMessage: `${prop} of ${subject} is deployed as "\${${deployed}}", and is now wanted as "${literal(wanted)}". ${remedyFor(prop, address)}`,
      };
    });
    return this.module.resource('terraform_data', `${id}_guard`, {
      input: { ...Object.fromEntries(Object.entries(frozen).map(([prop, wanted]) => [prop, literal(wanted)])), createdAt: PLAN_TIME },
      triggers_replace: volume?.ref('id'),
    }, { lifecycle: { ignoreChanges: ['input'], postcondition } });
  }

  /** Makes the plan refuse, from now on, when what has this guard leaves the description. */
  keep(id: string): void {
    this.irreplaceable.add(id);
  }

  /** Gives what the controller's domain must depend on. */
  watchRestarts(controller: VmSpec, settings: Record<string, unknown>): Resource {
    const created = this.stamp(`${controller.name}_created`);
    const changed = this.stamp(`${controller.name}_restart`, settings, [created]);
    this.restarts.push(`${changed.address}.input == plantimestamp() && ${created.address}.input != plantimestamp() ? "${controller.name}" : ""`);
    return changed;
  }

  /**
   * Refuses a plan that creates a volume for the second time. Returns what the volume's users must depend on.
   * The guard is created after the volume, so a first upload that failed can be tried again.
   */
  refuseLoss(id: string, volume: Resource, explain: (guardAddress: string) => string): Resource {
    const uploaded = this.stamp(`${id}_uploaded`, volume.ref('id'));
    const postcondition = [{
      condition: `\${${uploaded.address}.input != plantimestamp() || self.input == plantimestamp()}`,
      errorMessage: explain(`terraform_data.${this.module.logicalId(`${id}_guard`)}`),
    }];
    return this.module.resource('terraform_data', `${id}_guard`, { input: PLAN_TIME }, {
      dependsOn: [uploaded],
      lifecycle: { ignoreChanges: ['input'], postcondition },
    });
  }

  /** Says so, once, in the plan that changes the seed of a VM whose disk stays. */
  noteSeedChanges(vm: VmSpec, seedStamp: Resource, guard: Resource): void {
    const message = vm.role === 'bastion'
      ? 'The seed of the bastion has changed. The bastion takes it at its next start.'
      : `The seed of ${vm.name} has changed. That reaches new nodes only: if ${vm.name} has joined, it stays as it is until it gets a new disk. `
        + 'For kubernetesVersion, run "virt-cluster upgrade"; for sshAuthorizedKeys, "virt-cluster keys sync".';
    const condition = `\${${seedStamp.address}.input != plantimestamp() || ${guard.address}.input.createdAt == plantimestamp()}`;
    const id = `${vm.name}_seed_changed`;
    this.module.blocks(id, { check: { [this.module.logicalId(id)]: { assert: [{ condition, error_message: message }] } } });
  }

  /**
   * Adds the guards that depend on the whole description.
   * @param keptBefore the ids that `keep` got in earlier synths
   * @returns those ids, and the ones of this synth
   */
  finish(keptBefore: readonly string[]): string[] {
    const removed = keptBefore.filter(id => !this.present.has(id) && !this.module.has(`${id}_removed`));
    removed.toSorted().forEach(id => this.addTombstone(id));
    if (this.restarts.length > 1 && !this.module.has('one_at_a_time')) this.refuseJointRestarts();
    return [...new Set([...keptBefore, ...this.irreplaceable])];
  }

  private refuseJointRestarts(): void {
    const restarted = `compact([${this.restarts.join(', ')}])`;
    const errorMessage = `This plan would restart or replace \${join(", ", ${restarted})} together, and etcd would lose its quorum. `
      + 'The changes to their "restart" resources above show the deployed and the wanted values. Change one at a time, by applying with '
      + `"-target=libvirt_domain.${this.module.logicalId('CONTROLLER_domain')}", and run "virt-cluster wait" after each.`;
    // Nothing depends on it, which is what lets -target past it.
    this.module.resource('terraform_data', 'one_at_a_time', {}, { lifecycle: { precondition: [{ condition: `\${length(${restarted}) < 2}`, errorMessage }] } });
  }

  /** A resource whose input is the time of the plan that created it. It is created again when the triggers change. */
  private stamp(id: string, triggers?: unknown, dependsOn?: Resource[]): Resource {
    const attributes = { input: PLAN_TIME, triggers_replace: triggers };
    return this.module.resource('terraform_data', id, attributes, { dependsOn, lifecycle: { ignoreChanges: ['input'] } });
  }

  /** The guard's state moves here if there is one, and is then found not to be a tombstone's. */
  private addTombstone(id: string): void {
    const [node, , disk] = id.split('_');
    const address = `terraform_data.${this.module.logicalId(`${id}_removed`)}`;
    const errorMessage = disk
      ? `The data disk ${disk} of ${node} is deployed, and is now wanted removed, with its data. Put it back, or ${confirmWith(address)}.`
      : `The controller ${node} is deployed, and is now wanted removed, which etcd must hear of first. Put it back, or run "virt-cluster node remove ${node}" `
        + `and ${confirmWith(address)}.`;
    const postcondition = [{ condition: `\${try(self.input.${REMOVED}, false)}`, errorMessage }];
    this.module.resource('terraform_data', `${id}_removed`, { input: { [REMOVED]: true } }, { lifecycle: { ignoreChanges: ['input', 'triggers_replace'], postcondition } });
    this.module.blocks(`${id}_moved`, { moved: [{ from: `terraform_data.${this.module.logicalId(`${id}_guard`)}`, to: address }] });
  }
}
