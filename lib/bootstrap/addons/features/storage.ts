import { chartAddon, ON_CONTROLLERS_TOO } from './presets';
import { AddonSpec } from '../../../description/addons';
import { BootContext } from '../../model/wiring';

const CHART = {
  prop: 'features.storage',
  repository: 'oci://ghcr.io/rancher/local-path-provisioner/charts',
  chart: 'local-path-provisioner',
};

export function storageAddons({ spec: { features: { storage } }, wiring }: BootContext): AddonSpec[] {
  if (!storage) return [];
  return [chartAddon(CHART, storage, {
    storageClass: {
      defaultClass: !wiring.hasDefaultStorageClass,
      provisionerName: 'rancher.io/local-path',
      // The kubelet applies a pod's fsGroup to a local volume, and not to a hostPath.
      defaultVolumeType: 'local',
    },
    // The helper is root in the volumes' folder, and the chart would take it from the tag latest.
    helperImage: { tag: '1.37.0' },
    nodePathMap: [{ node: 'DEFAULT_PATH_FOR_NON_LISTED_NODES', paths: [storage.path] }],
    tolerations: ON_CONTROLLERS_TOO,
  })];
}
