import { Virsh } from './virsh';
import { Driver } from '../../client/driver';
import { ClientError } from '../../client/errors';
import { mapFew } from '../../client/process';
import { shellQuote } from '../../util/shell';
import { ownerOfVolume } from '../names';

type Leftovers = Awaited<ReturnType<Driver['leftovers']>>;

/** The domains or networks whose metadata has the infra-id. A name alone could be another cluster's by chance. */
async function findMarked(virsh: Virsh, infraId: string, prefix: '' | 'net-'): Promise<string[]> {
  const names = (await virsh.names(`${prefix}list`)).filter(name => name.startsWith(infraId));
  const definitions = await mapFew(names, name => virsh.run(`${prefix}dumpxml`, name));
  return names.filter((_, index) => definitions[index].includes(` infra-id="${infraId}"`));
}

async function removeNetwork(virsh: Virsh, name: string): Promise<void> {
  if (await virsh.isActive('net', name)) await virsh.run('net-destroy', name);
  await virsh.run('net-undefine', name);
}

/** While the pool's folder holds anything, this fails and leaves the pool active. */
async function removePool(virsh: Virsh, pool: string): Promise<void> {
  if (await virsh.isActive('pool', pool)) await virsh.run('pool-destroy', pool);
  await virsh.run('pool-delete', pool).catch(async error => {
    if (/No such file/.test(error.message)) return;
    await virsh.run('pool-start', pool);
    throw error;
  });
  await virsh.run('pool-undefine', pool);
}

/** An inactive pool lists no volumes, although its folder may be full of them. */
async function volumesIn(virsh: Virsh, pool: string): Promise<string[]> {
  if (!await virsh.isActive('pool', pool)) {
    // The cluster's own pool is a leftover itself. If it cannot be removed, it is started for the next run.
    if (!virsh.host.storagePool) return [];
    throw new ClientError(`The storage pool ${pool} of ${virsh.name} is not active, so its disks cannot be listed. `
      + `On that host, run "sudo virsh pool-start ${shellQuote(pool)}"`);
  }
  await virsh.run('pool-refresh', pool);
  return virsh.volumes(pool);
}

/**
 * What one host has of a cluster, in the order in which it can be deleted.
 * @param nodes every name that a VM of the cluster has ever had
 */
export async function leftoversOn(virsh: Virsh, infraId: string, nodes: string[]): Promise<Leftovers> {
  const [domains, networks, pools] = await Promise.all([
    findMarked(virsh, infraId, ''), findMarked(virsh, infraId, 'net-'), virsh.names('pool-list'),
  ]);
  const pool = virsh.host.storagePool ?? infraId;
  const hasPool = pools.includes(pool);
  const ownPools = hasPool && !virsh.host.storagePool ? [pool] : [];

  // Volumes have no metadata, and a pool may be shared, so only the exact forms of their names count.
  const owners = new Set([...['image', ...nodes].map(name => `${infraId}-${name}`), ...domains]);
  const volumes = (hasPool ? await volumesIn(virsh, pool) : []).filter(name => owners.has(ownerOfVolume(name) ?? ''));

  const listed = (kind: string, names: string[], remove: (name: string) => Promise<unknown>): Leftovers =>
    names.map(name => ({ kind, name, location: virsh.name, remove: () => remove(name) }));
  return [
    ...listed('domain', domains, name => virsh.deleteDomain(name)),
    ...listed('network', networks, name => removeNetwork(virsh, name)),
    ...listed('volume', volumes, name => virsh.run('vol-delete', '--pool', pool, '--vol', name)),
    ...listed('pool', ownPools, name => removePool(virsh, name)),
  ];
}
