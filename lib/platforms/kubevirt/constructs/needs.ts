import { csiStorageClasses } from './csi';
import { Disks, isInRegistry } from './disks';
import { TenantInput, VmInput } from './input';
import { VmSpec } from '../../../cluster/spec/pools';
import { InfraFeature, KubeVirtNeeds } from '../needs';

export interface VmWithOptions {
  readonly vm: VmSpec;
  readonly options: VmInput;
}

function distinct<T>(values: T[]): T[] {
  return [...new Map(values.map(value => [JSON.stringify(value), value])).values()];
}

/** Collects what the VMs and the CSI driver ask of the infra cluster, for `virt-cluster doctor` to check. */
export function vmNeeds(
  vms: VmWithOptions[], disks: Disks, { csi }: TenantInput,
): Pick<KubeVirtNeeds, 'storage' | 'features' | 'architectures'> {
  const csiClasses = csi ? csiStorageClasses(csi) : [];
  const isUsed: Record<InfraFeature, boolean> = {
    volumeHotplug: Boolean(csi),
    volumeExpansion: Boolean(csi && csi.volumeExpansion),
    hostDevices: vms.some(({ options }) => options.hostDevices?.length),
    registryImport: vms.some(({ vm }) => isInRegistry(vm.image)),
    imageChecksum: vms.some(({ vm }) => vm.image.sha256),
  };
  return {
    storage: distinct([
      ...vms.flatMap(({ vm, options }) => disks.storageNeeds(vm, options)),
      ...csiClasses.map(([, { infraStorageClassName }]) => ({ storageClassName: infraStorageClassName })),
    ]),
    features: (Object.keys(isUsed) as InfraFeature[]).filter(feature => isUsed[feature]),
    architectures: distinct(vms.map(({ vm }) => vm.image.architecture)),
  };
}
