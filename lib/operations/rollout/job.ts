import { lostVolumes } from '../observe/local-data';
import { DeployOptions } from '../plan/deploy-options';
import { DeploySurvey } from '../plan/deploy-survey';
import { refuseLosses } from '../plan/gate';
import { Session } from '../session/session';

/** One run of "deploy". */
export interface Job {
  readonly session: Session;
  readonly options: DeployOptions;
  readonly survey: DeploySurvey;
}

/** Throws if the nodes have local volumes that may not be lost. They can have got some since the plan was made. */
export async function refuseLostVolumes(
  { session, options }: Job, deleted: readonly string[], replaced: readonly string[],
): Promise<void> {
  refuseLosses(await lostVolumes(session, deleted, replaced), options.allowedLosses);
}
