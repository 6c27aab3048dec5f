import { ClusterDiff } from './difference';
import { PlanOptions } from './gate';
import { DrainOptions } from '../kube/control-plane';

/** What to compare. */
export interface DiffOptions {
  /**
   * Only these nodes. What belongs to the whole cluster, such as the addons, is then left alone.
   * @default - all nodes, and the whole cluster
   */
  readonly nodes?: readonly string[];

  /**
   * What becomes of the CRDs, Namespaces, volumes and volume claims that are no longer in any addon, and of the objects
   * that own one. With `keep` they stay, and are not compared again.
   * @default - they stay, and are listed each time
   */
  readonly removedData?: 'delete' | 'keep';

  /**
   * How long to wait for nodes that are off or have not joined yet, as after a deploy, before they are skipped.
   * @default 0
   */
  readonly waitSeconds?: number;

  /**
   * Compares only what is inside the nodes and the cluster, and not the VMs and the platform's other objects.
   * @default false
   */
  readonly skipPlatform?: boolean;
}

/** How to bring a cluster to its description. */
export interface SyncOptions extends DiffOptions, DrainOptions, PlanOptions {
  /**
   * Only lists the steps.
   * @default false
   */
  readonly dryRun?: boolean;
}

/** What a sync has done. */
export interface SyncResult {
  /** The titles of the steps that it took, or in a dry run would take. */
  readonly steps: string[];
  /** What still differs or was skipped. After a dry run, that is everything. */
  readonly remaining: ClusterDiff;
}
