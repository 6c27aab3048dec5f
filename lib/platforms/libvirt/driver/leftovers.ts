/* Finds all that one host has of a cluster, and the way to delete each part. */

import path from 'node:path';
import { Inventory, inventoryOf, looksLikeOwnPool, Pool } from './inventory';
import { unlessGone, Virsh } from './virsh';
import { nameInInfraId } from '../../../identity/infra-id';
import { ClientError, orError } from '../../../operations/session/errors';
import { mapFew } from '../../../operations/session/process';
import { RemovableLeftover } from '../../../operations/session/site';
import { shellQuote } from '../../../util/shell';
import { infraIdOfImage, ownerOfVolume, rootVolume } from '../names';
import { textIn } from './xml';

export interface LeftoverSearch {
  readonly infraId: string;
  /** Every name that a VM of the cluster has ever had. Undefined if its asset folder is not at hand. */
  readonly nodes?: readonly string[];
  report(line: string): void;
}

interface Volume {
  readonly pool: string;
  readonly name: string;
}

async function removeNetwork(virsh: Virsh, name: string): Promise<void> {
  if (await virsh.isActive('net', name)) await virsh.run('net-destroy', name);
  await virsh.run('net-undefine', name);
}

/** While the pool's folder holds anything, this fails and leaves the pool active, so that its volumes can be listed. */
async function removePool(virsh: Virsh, pool: string): Promise<void> {
  if (await virsh.isActive('pool', pool)) await virsh.run('pool-destroy', pool);
  await virsh.run('pool-delete', pool).catch(async error => {
    if (/No such file/.test(error.message)) return;
    await virsh.run('pool-start', pool);
    throw error;
  });
  await virsh.run('pool-undefine', pool);
}

/** The pool that the cluster has created for itself. */
function ownPoolOf({ host }: Virsh, { pools }: Inventory, infraId: string): Pool | undefined {
  if ([host.storagePool, host.dataStoragePool].includes(infraId)) return undefined;
  return pools.find(pool => pool.name === infraId && looksLikeOwnPool(pool));
}

/** The pools that the cluster uses. Any other is left alone, because it may hold a backup under the same names. */
function poolsInUse(virsh: Virsh, inventory: Inventory, { infraId, nodes }: LeftoverSearch): Pool[] {
  const { storagePool, dataStoragePool } = virsh.host;
  const own = ownPoolOf(virsh, inventory, infraId);
  const folders = inventory.domains.flatMap(domain => domain.infraId === infraId ? domain.diskFolders : []);
  const known = inventory.pools.filter(pool => pool === own || [storagePool, dataStoragePool].includes(pool.name));
  const further = [...new Set(folders)].filter(folder => !known.some(pool => pool.folder === folder));
  // Two pools can have one folder, and then an active one is enough.
  const attached = further.flatMap(folder => {
    const pools = inventory.pools.filter(pool => pool.folder === folder);
    return pools.find(pool => pool.isActive) ?? pools.slice(0, 1);
  });
  if (nodes || known.length + attached.length > 0) return [...known, ...attached];
  return inventory.pools.filter(({ volumes }) => volumes.some(name => infraIdOfImage(name) === infraId));
}

async function volumesIn(virsh: Virsh, pool: Pool, isOwn: boolean): Promise<Volume[]> {
  if (!pool.isActive) {
    // The cluster's own pool is a leftover itself. If it cannot be removed, it is started for the next round.
    if (isOwn) return [];
    throw new ClientError(`The storage pool ${pool.name} of ${virsh.name} is not active, so its disks cannot be `
      + `listed. On that host, run "sudo virsh pool-start ${shellQuote(pool.name)}"`);
  }
  // libvirt refuses this while another volume is being created, and its own list is good enough then.
  await orError(virsh.run('pool-refresh', '--pool', pool.name));
  return (await virsh.volumes(pool.name)).map(name => ({ pool: pool.name, name }));
}

/** The VMs among the owners of these volumes whose root disks are overlays of one of the cluster's images. */
async function ownersByImage(virsh: Virsh, volumes: Volume[], infraId: string): Promise<string[]> {
  const roots = volumes.filter(({ name }) => name === rootVolume(ownerOfVolume(name)!));
  return (await mapFew(roots, async ({ pool, name }) => {
    const xml = await unlessGone(virsh.xml('vol-dumpxml', '--pool', pool, '--vol', name));
    const base = path.posix.basename(textIn(xml, 'backingStore', 'path'));
    return infraIdOfImage(base) === infraId ? [ownerOfVolume(name)!] : [];
  })).flat();
}

/**
 * Volumes have no metadata, and a pool may be shared, so a name alone does not decide: "dev-gpu-0" may be a VM of "dev"
 * or of "dev-gpu". The images come last, because they show whose the root disks are if the deletion is interrupted.
 */
async function volumesOf(virsh: Virsh, inventory: Inventory, search: LeftoverSearch): Promise<Volume[]> {
  const { infraId, nodes, report } = search;
  const own = ownPoolOf(virsh, inventory, infraId);
  const pools = poolsInUse(virsh, inventory, search);
  const all = (await mapFew(pools, pool => volumesIn(virsh, pool, pool === own))).flat();
  const isNamedAfterVm = (name: string): boolean =>
    !infraIdOfImage(name) && Boolean(ownerOfVolume(name)?.startsWith(`${infraId}-`));
  const named = all.filter(({ name }) => isNamedAfterVm(name));
  const vms = new Set(nodes?.map(node => `${infraId}-${node}`) ?? await ownersByImage(virsh, named, infraId));
  const isRoot = ({ name }: Volume): boolean => name === rootVolume(ownerOfVolume(name)!);
  const ofVms = named.filter(volume => {
    const owner = ownerOfVolume(volume.name)!;
    const domain = inventory.domains.find(({ name }) => name === owner);
    if (domain) return domain.infraId === infraId;
    // A seed or a data disk has a name that nothing else gives, and no other infra-id starts with a random one.
    return vms.has(owner) || (!isRoot(volume) && (volume.pool === own?.name || nameInInfraId(infraId) !== undefined));
  });
  for (const { name, volumes } of inventory.pools.filter(pool => !pools.some(({ folder }) => folder === pool.folder))) {
    const strays = volumes.filter(volume => isNamedAfterVm(volume) && volume.includes('.data.'));
    if (strays.length === 0) continue;
    report(`The pool ${name} of ${virsh.name} is not known to be the cluster's, so these are left out: `
      + strays.join(', '));
  }
  const images = all.filter(({ name }) => infraIdOfImage(name) === infraId);
  return [...ofVms.filter(volume => !isRoot(volume)), ...ofVms.filter(isRoot), ...images];
}

const ORDER = ['domain', 'network', 'volume', 'pool'];

async function leftoversOn(virsh: Virsh, search: LeftoverSearch): Promise<RemovableLeftover[]> {
  const inventory = await inventoryOf(virsh, search.infraId);
  const own = ownPoolOf(virsh, inventory, search.infraId);
  const isMarked = ({ infraId }: { infraId?: string }): boolean => infraId === search.infraId;
  const leftover = (kind: string, name: string, remove: () => Promise<unknown>): RemovableLeftover =>
    ({ kind, name, location: virsh.name, remove: () => unlessGone(remove()) });
  return [
    ...inventory.domains.filter(isMarked).map(({ name }) => leftover('domain', name, () => virsh.deleteDomain(name))),
    ...inventory.networks.filter(isMarked).map(({ name }) =>
      leftover('network', name, () => removeNetwork(virsh, name))),
    ...(await volumesOf(virsh, inventory, search)).map(({ pool, name }) =>
      leftover('volume', name, () => virsh.run('vol-delete', '--pool', pool, '--vol', name))),
    ...own ? [leftover('pool', own.name, () => removePool(virsh, own.name))] : [],
  ];
}

/** What these hosts have of a cluster, in the order in which it can be deleted. Hosts may share a pool. */
export async function findLeftovers(hosts: readonly Virsh[], search: LeftoverSearch): Promise<RemovableLeftover[]> {
  const found = (await mapFew(hosts, virsh => leftoversOn(virsh, search))).flat();
  return found.toSorted((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind));
}
