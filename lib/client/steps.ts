import { ClusterLock } from './lock';
import { Session } from './session';

/** One part of an operation. It can be run again after an interruption. */
export interface Step {
  /** What the user sees when the step starts, such as "Draining general-0". */
  readonly title: string;
  /** Asks the cluster whether there is anything left to do. A step without it always runs. */
  isNeeded?(): Promise<boolean>;
  run(): Promise<unknown>;
}

export interface StepOptions {
  /** Only finds out which steps are needed now. It takes no lock, and prints nothing. */
  readonly dryRun?: boolean;
  /** Goes on without the lock if no controller can be reached. Another command that holds it still stops this one. */
  readonly isLockOptional?: boolean;
}

/**
 * Runs an operation under the cluster's lock, and returns the titles of the steps that were needed.
 *
 * @param operation what a second command is told that this one is doing, such as "node restart general-0"
 * @param plan lists the steps; it is called once the lock is taken, so that no other command can outdate them
 */
export async function runSteps(
  session: Session,
  operation: string,
  plan: () => Promise<Step[]>,
  { dryRun = false, isLockOptional = false }: StepOptions = {},
): Promise<string[]> {
  const lock = dryRun ? undefined : await ClusterLock.take(session, operation, isLockOptional);
  try {
    const titles: string[] = [];
    for (const step of await plan()) {
      if (step.isNeeded && !await step.isNeeded()) continue;
      titles.push(step.title);
      if (!lock) continue;
      await lock.confirm();
      session.report(step.title);
      await step.run();
    }
    return titles;
  } finally {
    await lock?.release();
  }
}
