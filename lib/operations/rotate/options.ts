import { RotationScope } from '../../identity/format';
import { PlanOptions } from '../plan/gate';

/** How to replace a cluster's keys. */
export interface RotateOptions extends PlanOptions {
  /**
   * Which keys to replace.
   * @default 'all'
   */
  readonly scope?: RotationScope;

  /**
   * Only works out the plan.
   * @default false
   */
  readonly dryRun?: boolean;

  /**
   * Leaves the platform alone, as where GitOps applies the output. Apply it afterwards, for the sake of new disks.
   * @default false
   */
  readonly nodesOnly?: boolean;

  /**
   * Does not wait for the rolling restart of the workloads.
   * @default false
   */
  readonly force?: boolean;

  /**
   * The limit for each wait.
   * @default - 600, and 1800 for emulated VMs
   */
  readonly timeoutSeconds?: number;

  /**
   * Runs the app, which must write the asset folder. It is called in each of the three rounds.
   * @default synthesizeProject
   */
  readonly synthesize?: () => Promise<unknown>;
}
