import { ClusterDiff } from './difference';
import { ChangePlan, LossOptions } from './gate';
import { DiffOptions } from './sync-options';
import { Endpoint } from '../session/driver';

/** How to bring the platform and the cluster to the last synth. */
export interface DeployOptions extends LossOptions, Pick<DiffOptions, 'removedData'> {
  /**
   * Only makes the plan.
   * @default false
   */
  readonly dryRun?: boolean;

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
}

/** What a deploy has done. */
export interface DeployResult {
  /** The plan that it began with. */
  readonly plan: ChangePlan;
  /** What still differs. After a dry run, that is everything. */
  readonly remaining: ClusterDiff;
  /** Where clients reach the API. Undefined after a dry run. */
  readonly endpoint?: Endpoint;
}
