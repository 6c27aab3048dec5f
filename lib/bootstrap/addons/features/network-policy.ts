import { AddonSpec } from '../../../description/addons';
import { BootContext } from '../../model/wiring';

/** The SHA-256 of `install.yaml` at the publisher's tag, by release. */
const CHECKSUMS: Record<string, string> = {
  '1.1.1': '5491e0364d32e74807bc80abcf4264a2e9b9a98c6d4a96cf55dc7770fae1aa19',
};

export function networkPolicyAddons({ spec: { features: { networkPolicy } } }: BootContext): AddonSpec[] {
  if (!networkPolicy) return [];
  return [{
    name: 'kube-network-policies',
    prop: 'features.networkPolicy',
    url: `https://github.com/kubernetes-sigs/kube-network-policies/raw/v${networkPolicy.version}/install.yaml`,
    sha256: CHECKSUMS[networkPolicy.version],
  }];
}
