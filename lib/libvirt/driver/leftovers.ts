import { Virsh } from './virsh';
import { Driver } from '../../client/driver';
import { mapFew } from '../../client/process';
import { ownerOfVolume } from '../names';

type Found = Awaited<ReturnType<Driver['leftovers']>>;

/** @param nodes every name that a VM of the cluster has ever had */
export async function leftoversOn(virsh: Virsh, infraId: string, nodes: string[]): Promise<Found> {
  const location = virsh.name;
  // A name can be another cluster's by chance. Its metadata cannot.
  const marked = async (list: 'list' | 'net-list', dump: string): Promise<string[]> => {
    const names = (await virsh.names(list)).filter(name => name.startsWith(infraId));
    const definitions = await mapFew(names, name => virsh.run(dump, name));
    return names.filter((_, index) => definitions[index].includes(` infra-id="${infraId}"`));
  };
  const [domains, networks, pools] = await Promise.all([marked('list', 'dumpxml'), marked('net-list', 'net-dumpxml'), virsh.names('pool-list')]);

  // Volumes have no metadata, and a pool may be shared, so only the exact forms of their names count.
  const owners = new Set([...['image', ...nodes].map(name => `${infraId}-${name}`), ...domains]);
  const isOwn = (volume: string): boolean => owners.has(ownerOfVolume(volume) ?? '');
  const pool = virsh.host.storagePool ?? infraId;
  const poolIsActive = pools.includes(pool) && await virsh.isActive('pool', pool);
  const volumes = poolIsActive ? await virsh.run('pool-refresh', pool).then(() => virsh.volumes(pool)) : [];

  const removePool = async (): Promise<void> => {
    if (poolIsActive) await virsh.run('pool-destroy', pool);
    // It fails, and so keeps the pool, while the folder holds anything else.
    await virsh.run('pool-delete', pool).catch(async error => {
      if (!/No such file/.test(error.message)) throw await virsh.run('pool-start', pool).then(() => error);
    });
    await virsh.run('pool-undefine', pool);
  };
  const removeNetwork = async (name: string): Promise<void> => {
    if (await virsh.isActive('net', name)) await virsh.run('net-destroy', name);
    await virsh.run('net-undefine', name);
  };
  return [
    ...domains.map(name => ({ kind: 'domain', name, location, remove: () => virsh.deleteDomain(name) })),
    ...networks.map(name => ({ kind: 'network', name, location, remove: () => removeNetwork(name) })),
    ...volumes.filter(isOwn).map(name => ({ kind: 'volume', name, location, remove: () => virsh.run('vol-delete', '--pool', pool, '--vol', name) })),
    ...pools.includes(pool) && !virsh.host.storagePool ? [{ kind: 'pool', name: pool, location, remove: removePool }] : [],
  ];
}
