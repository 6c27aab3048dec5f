import { RotationScope } from '../../identity/format';

/** What a rotation is about to do. */
export interface RotatePlan {
  /** Which keys it replaces. */
  readonly scope: RotationScope;
  /** The round, from 1 to 3, in which an earlier run was interrupted. Undefined for a new rotation. */
  readonly resumesAtRound?: number;
  /** The workloads that have rights in the API. They get a rolling restart, because they read the CA only once. */
  readonly restartedWorkloads: string[];
  /** The pods that have rights in the API and that nothing replaces. They lose the API until somebody restarts them. */
  readonly podsToRestart: string[];
}

/** How to replace a cluster's keys. */
export interface RotateOptions {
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
   * @default 600
   */
  readonly timeoutSeconds?: number;

  /**
   * Runs the app, which must write the asset folder. It is called in each of the three rounds.
   * @default synthesizeProject
   */
  readonly synthesize?: () => Promise<unknown>;

  /**
   * Gets the plan before anything is changed. To change nothing, throw.
   * @default - the plan is carried out
   */
  readonly onPlan?: (plan: RotatePlan) => Promise<void> | void;
}
