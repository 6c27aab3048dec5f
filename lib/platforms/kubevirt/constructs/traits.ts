import { PlatformTraits } from '../../../cluster/props/platform';
import { CLOUD_IMAGES, flatcarImage } from '../../../cluster/upstream/images';

/** What the two platforms that run on KubeVirt have in common. */
export const KUBEVIRT_TRAITS: Omit<PlatformTraits, 'managesMachines'> = {
  podCidr: '10.216.0.0/14',
  serviceCidr: '10.220.0.0/16',
  overlayPort: 9879,
  hasLoadBalancers: true,
  images: {
    ...CLOUD_IMAGES,
    'flatcar': architecture => flatcarImage(architecture, 'kubevirt_image.qcow2'),
    'fedora-coreos': architecture => architecture === 'amd64'
      ? { url: 'docker://quay.io/fedora/fedora-coreos-kubevirt:stable' }
      : { missingBecause: `Fedora CoreOS publishes no KubeVirt image for ${architecture}` },
  },
};
