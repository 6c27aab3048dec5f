import { ClusterDiff } from './difference';
import { DiffOptions } from './sync-options';
import { DataLoss, LossKind, ObjectChange, VmEdit } from '../session/deployer';
import { Endpoint } from '../session/driver';

/** A VM that differs from its description. */
export interface PlannedVm {
  /** The node's name, or `bastion`. */
  readonly name: string;
  /** In what it differs, and what each difference takes. */
  readonly edits: readonly VmEdit[];
}

/** What a deploy is about to do. */
export interface DeployPlan {
  /** Whether it would change anything. If not, it only waits until the cluster is healthy. */
  readonly hasChanges: boolean;
  /** The VMs that differ. Empty where Cluster API manages the machines. */
  readonly vms: readonly PlannedVm[];
  /** What else differs on the platform. */
  readonly objects: readonly ObjectChange[];
  /** What differs on the running nodes and inside the cluster. */
  readonly nodes: ClusterDiff;
  /** The data that would be destroyed. */
  readonly losses: readonly DataLoss[];
  /** Why nothing will be changed, such as a smaller disk, or a loss that has not been allowed. */
  readonly refusals: readonly string[];
  /** What the user should know before agreeing. */
  readonly warnings: readonly string[];
  /** The titles of the steps. */
  readonly steps: readonly string[];
}

/** How to bring the platform and the cluster to the last synth. */
export interface DeployOptions extends Pick<DiffOptions, 'removedData'> {
  /**
   * Only makes the plan.
   * @default false
   */
  readonly dryRun?: boolean;

  /**
   * The kinds of data that may be destroyed. A plan that would destroy any other is refused.
   * @default - none
   */
  readonly allowedLosses?: readonly LossKind[];

  /**
   * Creates the cluster although one of the same name, with another identity, exists in the same place.
   * @default false
   */
  readonly allowNamesake?: boolean;

  /**
   * Goes on although one of `doctor`'s checks fails.
   * @default false
   */
  readonly skipChecks?: boolean;

  /**
   * Also evicts pods that nothing will create again.
   * @default false
   */
  readonly force?: boolean;

  /**
   * The limit for each wait.
   * @default - 600 for a drain or a restart, and 1800 for a first boot
   */
  readonly timeoutSeconds?: number;

  /**
   * Is called with the plan before anything is changed, and can stop the deploy by throwing. The cluster's lock is
   * held meanwhile, so that no other command outdates the plan.
   * @default - the plan is carried out
   */
  readonly onPlan?: (plan: DeployPlan) => void | Promise<void>;
}

/** What a deploy has done. */
export interface DeployResult {
  /** The plan that it began with. */
  readonly plan: DeployPlan;
  /** What still differs. After a dry run, that is everything. */
  readonly remaining: ClusterDiff;
  /** Where clients reach the API. Undefined after a dry run. */
  readonly endpoint?: Endpoint;
}
