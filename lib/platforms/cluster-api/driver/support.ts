import { ClusterApiDriver } from './driver';
import { PlatformSupport } from '../../../operations/session/driver';
import { KubeVirtDescription } from '../../kubevirt/description';
import { ON_CDK8S } from '../../kubevirt/driver/support';

export const CLUSTER_API: PlatformSupport<KubeVirtDescription> = {
  createDriver: (context, platform) => new ClusterApiDriver(context, platform),
  template: { ...ON_CDK8S, platformClass: 'ClusterApiPlatform' },
};
