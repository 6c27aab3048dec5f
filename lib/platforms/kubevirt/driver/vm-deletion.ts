/* Deletes a VM of the plain platform. Its data disks stay. */

import { CLAIM, DATA_VOLUME, INSTANCE, VM } from './kinds';
import { DescribedVm } from '../../../description/cluster';
import { Kubectl } from '../../../operations/kube/client';

export async function deleteVm(kubectl: Kubectl, { vmName }: DescribedVm): Promise<void> {
  for (const kind of [VM, INSTANCE]) await kubectl.delete(kind, vmName);
}

/** Also waits for the claim to go, because a new DataVolume would adopt one that is still there. */
export async function deleteDisk(kubectl: Kubectl, name: string): Promise<void> {
  for (const kind of [DATA_VOLUME, CLAIM]) await kubectl.delete(kind, name);
}

/** Deletes the VM and its root disk. */
export async function wipeVm(kubectl: Kubectl, vm: DescribedVm): Promise<void> {
  const root = `${vm.vmName}-root`;
  // The disk is doomed first, so that an interruption never leaves an old disk for a new VM to boot from.
  // Kubernetes keeps its claim for as long as the VM's pod runs.
  await kubectl.delete(DATA_VOLUME, root, '--wait=false');
  await deleteVm(kubectl, vm);
  await deleteDisk(kubectl, root);
}
