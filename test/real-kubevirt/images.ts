/* The images of the cloud provider and the CSI driver, made of their real programs. */

import path from 'node:path';
import { debianPrograms, Publishers } from '../lab/harness/publishers';
import { BASE } from '../support/synth';
import { CACHE, hasProgram, kubernetesProgram, PROGRAMS } from '../support/tools';

export const CSI_IMAGE = 'quay.io/kubevirt/kubevirt-csi-driver:27b52aa';

export const IMAGES = {
  'kubevirt-cloud-controller-manager': 'quay.io/kubevirt/kubevirt-cloud-controller-manager:v0.6.0',
  'csi-provisioner': 'registry.k8s.io/sig-storage/csi-provisioner:v6.3.0',
  'csi-attacher': 'registry.k8s.io/sig-storage/csi-attacher:v4.12.0',
  'csi-node-driver-registrar': 'registry.k8s.io/sig-storage/csi-node-driver-registrar:v2.17.0',
};

/** What the driver's node side starts. */
const DISK_TOOLS = debianPrograms('/usr/bin/{lsblk,findmnt,mount,umount}', '/usr/sbin/{mkfs,mkfs.ext2,mkfs.ext4,blkid,blockdev,dumpe2fs,resize2fs}');

export async function publishImages(publishers: Publishers) {
  for (const [program, image] of Object.entries(IMAGES)) {
    if (hasProgram(program)) await publishers.addProgram(image, path.join(PROGRAMS!, program), `/${program}`);
  }
  await publishers.addProgram(`registry.k8s.io/kubectl:v${BASE.kubernetesVersion}`, kubernetesProgram('kubectl'), '/bin/kubectl');
  if (!hasProgram('kubevirt-csi-driver')) return;
  await publishers.addImage(CSI_IMAGE, ['/driver'], `${DISK_TOOLS}; install "$2" driver`,
    path.join(CACHE, 'stock'), path.join(PROGRAMS!, 'kubevirt-csi-driver'));
}
