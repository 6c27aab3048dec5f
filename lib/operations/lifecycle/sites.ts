/* Looks for clusters at several sites at once, such as on all libvirt hosts of a cluster. */

import { nameInInfraId } from '../../identity/infra-id';
import { ClientError } from '../session/errors';
import { mapFew } from '../session/process';
import { ExistingCluster, RemovableLeftover, Site } from '../session/site';

/** The oldest come first, and those of unknown age last. A cluster on several hosts has an entry for each. */
export async function clustersAt(sites: readonly Site[]): Promise<ExistingCluster[]> {
  const found = (await mapFew(sites, site => site.clusters())).flat();
  const keyOf = ({ createdAt = '~', infraId }: ExistingCluster): string => `${createdAt} ${infraId}`;
  return found
    .map(cluster => ({ ...cluster, name: cluster.name ?? nameInInfraId(cluster.infraId) }))
    .sort((a, b) => Number(keyOf(a) > keyOf(b)) - Number(keyOf(a) < keyOf(b)));
}

export async function leftoversAt(sites: readonly Site[], infraId: string): Promise<RemovableLeftover[]> {
  return (await mapFew(sites, site => site.leftovers(infraId))).flat();
}

/** Throws unless a site has the cluster, so that a mistyped infra-id never looks like a cluster that is gone. */
export async function requireCluster(sites: readonly Site[], infraId: string): Promise<void> {
  const existing = [...new Set((await clustersAt(sites)).map(cluster => cluster.infraId))];
  if (existing.includes(infraId)) return;
  const choices = existing.length > 0 ? `Those there are: ${existing.join(', ')}` : 'There is no cluster at all';
  const where = sites.map(site => site.name).join(' or ');
  throw new ClientError(`No cluster in ${where} has the infra-id "${infraId}". ${choices}`, 'usage');
}
