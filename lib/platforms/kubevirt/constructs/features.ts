/* The part that the infra cluster plays in the cluster's `features`. */

import { csiStorageClasses } from './csi';
import { TenantInput } from './input';
import { CheckedCluster } from '../../../cluster/read-cluster';

/** Whether one of the CSI driver's StorageClasses is the cluster's default. */
export function hasDefaultStorageClass({ csi }: TenantInput): boolean {
  const classes = csi ? csiStorageClasses(csi) : [];
  return classes.some(([, { isDefault = classes.length === 1 }]) => isDefault);
}

/** Makes the first of the CSI driver's classes the default, of those for which the user has not decided. */
function withDefaultClass(csi: Exclude<TenantInput['csi'], false | undefined>): typeof csi {
  const [name, options] = csiStorageClasses(csi).find(([, { isDefault }]) => isDefault === undefined) ?? [];
  return name ? { ...csi, storageClasses: { ...csi.storageClasses, [name]: { ...options, isDefault: true } } } : csi;
}

/** Returns the platform's props with what the features turn on. */
export function withFeatures<T extends TenantInput>({ spec: { features }, props }: CheckedCluster, input: T): T {
  if (features.loadBalancer && input.cloudProvider === false) {
    props.at('platform').at('cloudProvider').refuse(false, 'features.loadBalancer needs it, so leave it out');
  }
  return {
    ...input,
    ...features.loadBalancer && { cloudProvider: input.cloudProvider || {} },
    ...features.storage && input.csi && !hasDefaultStorageClass(input) && { csi: withDefaultClass(input.csi) },
  };
}
