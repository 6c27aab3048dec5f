/*
 * A stray is something that Terraform had created and not yet recorded when it was killed. It stands in the way of the
 * next apply. It is deleted only where that can lose nothing, because a stale state looks the same to Terraform.
 */

import { volumeSizes } from './disks';
import { Stack } from './stack';
import { TerraformError } from './terraform';
import { Virsh } from './virsh';
import { RemovableLeftover } from '../../../operations/session/site';
import { infraIdOfImage, ownerOfVolume, rootVolume } from '../names';

const EXISTS = /already exists|exists already|already in use by interface/;
/** A qcow2 file that no guest has written to takes less than this. */
const BLANK_BYTES = 2 * 2 ** 20;

export interface Findings {
  readonly hosts: readonly Virsh[];
  /** All that the hosts have of the cluster. */
  readonly found: readonly RemovableLeftover[];
}

/** The addresses that an apply could not create because they exist. Empty if it has failed for another reason too. */
export function addressesInTheWay(error: unknown): string[] {
  const diagnostics = error instanceof TerraformError ? error.diagnostics : [];
  const isInTheWay = diagnostics.every(({ address, detail = '' }) => address && EXISTS.test(detail));
  return isInTheWay ? diagnostics.map(({ address }) => address!) : [];
}

function isRootDisk(name: string): boolean {
  return name === rootVolume(ownerOfVolume(name) ?? '');
}

async function isBlank(
  hosts: readonly Virsh[], { name, location }: RemovableLeftover, infraId: string,
): Promise<boolean> {
  const virsh = hosts.find(host => host.name === location)!;
  for (const pool of new Set([virsh.host.storagePool ?? infraId, virsh.host.dataStoragePool ?? []].flat())) {
    const sizes = await volumeSizes(virsh, '--pool', pool, '--vol', name);
    if (sizes) return sizes.allocation < BLANK_BYTES;
  }
  return false;
}

/** What is in the way of the resource at this address, if it can be deleted without a loss. */
export async function harmlessStrays(
  stack: Stack, { hosts, found }: Findings, infraId: string, address: string,
): Promise<RemovableLeftover[]> {
  const id = stack.idOf(address);
  if (!id) return [];
  const kind = address.slice('libvirt_'.length, address.indexOf('.'));
  const recorded = new Set([...stack.deployed.values()].map(({ values }) => values.name));
  const named = found.filter(one => one.kind === kind && one.name === stack.wanted.get(address)?.name);
  const hasNo = (other: string, location: string): boolean =>
    !found.some(one => one.kind === other && one.location === location);
  const isHarmless = async (stray: RemovableLeftover): Promise<boolean> => {
    if (kind === 'pool') return hasNo('volume', stray.location);
    if (kind === 'network') return hasNo('domain', stray.location);
    // A domain's disks stay, and it boots from them again.
    if (kind === 'domain') return stack.deployed.has(stack.address('libvirt_volume', id.replace(/domain$/, 'root')));
    if (id.endsWith('_seed') && !id.includes('_data_')) return true;
    // A root disk is recorded after its base image, so only one that the state lacks could be an overlay of this.
    if (infraIdOfImage(stray.name)) return found.every(({ name }) => !isRootDisk(name) || recorded.has(name));
    return isBlank(hosts, stray, infraId);
  };
  const verdicts = await Promise.all(named.map(isHarmless));
  return named.filter((_, index) => verdicts[index]);
}
