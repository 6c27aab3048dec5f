import { NETWORK_POLICY_MANIFESTS } from '../../../cluster/upstream/network-policies';
import { AddonSpec } from '../../../description/addons';
import { BootContext } from '../../model/wiring';

export function networkPolicyAddons({ spec: { features: { networkPolicy } } }: BootContext): AddonSpec[] {
  if (!networkPolicy) return [];
  const { commit, sha256 } = NETWORK_POLICY_MANIFESTS[networkPolicy.version];
  return [{
    name: 'kube-network-policies',
    prop: 'features.networkPolicy',
    url: `https://github.com/kubernetes-sigs/kube-network-policies/raw/${commit}/install.yaml`,
    sha256,
  }];
}
