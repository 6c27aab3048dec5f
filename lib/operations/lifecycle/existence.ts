/* Lists and destroys the clusters that exist where a described one belongs. */

import { deleteAll, DestroyOptions, DestroyResult } from './destroy';
import { clustersAt, leftoversAt, requireCluster } from './sites';
import { ClientError, lastLine, orError } from '../session/errors';
import { mapFew } from '../session/process';
import { Session } from '../session/session';
import { ExistingCluster, RemovableLeftover, Site } from '../session/site';

export function listClusters(session: Session): Promise<ExistingCluster[]> {
  return clustersAt(session.driver.sites());
}

/** Why each host does not answer, by its name. Throws if none does, because the cause is then likely to be here. */
async function silentSites(sites: readonly Site[]): Promise<Map<string, ClientError>> {
  if (sites.length < 2) return new Map();
  const answers = await mapFew(sites, async site => site.probe && orError(site.probe()));
  if (answers.every(answer => answer instanceof ClientError)) throw answers[0];
  return new Map(answers.flatMap((answer, at) => answer instanceof ClientError ? [[sites[at].name, answer]] : []));
}

function leftOn({ description }: Session, infraId: string, host: string, cause: ClientError): string {
  const vms = description.vms.filter(vm => vm.host === host && infraId === description.infraId);
  const known = vms.length > 0 ? `: ${vms.map(({ vmName }) => vmName).join(', ')}, with their disks and images` : '';
  return `The host ${host} does not answer (${lastLine(cause.message)}). It keeps what it has of ${infraId}${known}.`;
}

/** Returns the function that lists what is left of the described cluster, or of another one that exists beside it. */
async function leftoverFinder(
  session: Session, infraId: string, silent: string[],
): Promise<() => Promise<RemovableLeftover[]>> {
  if (infraId === session.description.infraId) return () => session.driver.leftovers(silent);
  const sites = session.driver.sites().filter(({ name }) => !silent.includes(name));
  // An earlier run may have left the cluster only where it cannot be seen.
  if (silent.length === 0) await requireCluster(sites, infraId);
  return () => leftoversAt(sites, infraId);
}

/**
 * It needs no node, no secret and no lock, because it must work on a cluster that is broken. The platform's record is
 * dropped even if a host is silent, because that may be gone for good, and a second run does not need the record.
 */
export async function destroyCluster(
  session: Session, infraId: string, options: DestroyOptions,
): Promise<DestroyResult> {
  const silent = await silentSites(session.driver.sites());
  const left = [...silent].map(([host, cause]) => leftOn(session, infraId, host, cause));
  const deleted = await deleteAll(await leftoverFinder(session, infraId, [...silent.keys()]), session.report, options);
  if (options.dryRun) return { infraId, deleted, notes: left };
  const notes = await orError(session.driver.forgetDeployment?.(infraId) ?? Promise.resolve([]));
  const outcome = `Nothing of ${infraId} is left ${left.length > 0 ? 'on the other hosts' : 'where it is described'}`;
  if (notes instanceof ClientError) {
    throw new ClientError([...left, `${outcome}, but the record of its deployment could not be brought up to date. `
      + `Fix the cause, and destroy again: ${notes.message}`].join('\n'), notes.kind);
  }
  if (left.length === 0) return { infraId, deleted, notes };
  const remedy = 'When a host is back, its VMs can start with it, so then run '
    + `"${session.commandLine(`destroy ${infraId}`)}". If it is gone for good, take it out of "hosts".`;
  throw new ClientError([...left, `${outcome}. ${remedy}`, ...notes].join('\n'), 'pending');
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
