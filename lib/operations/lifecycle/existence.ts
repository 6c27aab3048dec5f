/* Lists and destroys the clusters that exist where a described one belongs. */

import { deleteAll, DestroyOptions, DestroyResult } from './destroy';
import { clustersAt, leftoversAt, requireCluster } from './sites';
import { ClientError, orError } from '../session/errors';
import { Session } from '../session/session';
import { ExistingCluster, RemovableLeftover } from '../session/site';

export function listClusters(session: Session): Promise<ExistingCluster[]> {
  return clustersAt(session.driver.sites());
}

/** Returns the function that lists what is left of the described cluster, or of another one that exists beside it. */
async function leftoverFinder(session: Session, infraId: string): Promise<() => Promise<RemovableLeftover[]>> {
  if (infraId === session.description.infraId) return () => session.driver.leftovers();
  await requireCluster(session.driver.sites(), infraId);
  return () => leftoversAt(session.driver.sites(), infraId);
}

/** It needs no node, no secret and no lock, because it must work on a cluster that is broken. */
export async function destroyCluster(
  session: Session, infraId: string, options: DestroyOptions,
): Promise<DestroyResult> {
  const deleted = await deleteAll(await leftoverFinder(session, infraId), session.report, options);
  if (options.dryRun) return { infraId, deleted, notes: [] };
  const notes = await orError(session.driver.forgetDeployment?.(infraId) ?? Promise.resolve([]));
  if (!(notes instanceof ClientError)) return { infraId, deleted, notes };
  throw new ClientError(`Nothing of ${infraId} is left where it is described, but the record of its deployment `
    + `could not be brought up to date. Fix the cause, and destroy again: ${notes.message}`, notes.kind);
}

/** The clusters that have the described one's name and another identity, as after a CI job on a fresh runner. */
export async function namesakes(session: Session): Promise<ExistingCluster[]> {
  const { name, infraId } = session.description;
  return (await listClusters(session))
    .filter(other => other.infraId !== infraId && (other.name ?? other.infraId) === name);
}

/** Tells the user of `namesakes`, in whole sentences. */
export function namesakeWarning(session: Session, found: readonly ExistingCluster[]): string {
  const { name, infraId } = session.description;
  const others = found.map(other =>
    `${other.infraId} in ${other.location}${other.createdAt ? `, since ${other.createdAt}` : ''}`);
  return `A cluster named ${name} exists already, with another identity: ${others.join('; ')}. `
    + `This would create ${infraId} beside it. To go on with the existing one, restore its asset folder. `
    + `To delete it, run "${session.commandLine(`destroy ${found[0].infraId}`)}".`;
}
