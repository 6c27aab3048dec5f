import { address4 } from './addresses';
import { release } from './components';
import { matching, object, refine, requiredObject, Shape, switchable } from './readers';
import { values } from './values';
import {
  ChartFeatureOptions, Features, IngressControllerFeatureOptions, LoadBalancerFeatureOptions, LoadBalancerRange,
  NetworkPolicyFeatureOptions, StorageFeatureOptions,
} from '../props/features';
import { NETWORK_POLICY_MANIFESTS } from '../upstream/network-policies';

/** The readers for the options that every chart of a preset has. `example` is a release to name in messages. */
export function chartOptions(example: string): { version: ReturnType<typeof release>; values: typeof values } {
  return { version: release(example), values } satisfies Shape<ChartFeatureOptions>;
}

const folder =
  matching(/^(\/(?!\.\.?(\/|$))[\w.@+-]+)+\/?$/, 'give an absolute path with no spaces, such as "/mnt/data"');
const range = requiredObject({ first: address4, last: address4 } satisfies Shape<LoadBalancerRange>, 'first', 'last');

export const policyRelease = refine(release('1.1.1'), (version, field) => NETWORK_POLICY_MANIFESTS[version] ? version
  : field.refuse(version, `give one of ${Object.keys(NETWORK_POLICY_MANIFESTS).join(', ')}, or install another as an `
    + 'addon. The manifest at a release\'s tag runs an earlier release'));

export const features = object({
  metrics: switchable(object(chartOptions('0.9.0'))),
  storage: switchable(object({ ...chartOptions('0.0.37'), path: folder } satisfies Shape<StorageFeatureOptions>)),
  loadBalancer: switchable(object({ ...chartOptions('0.16.1'), range } satisfies Shape<LoadBalancerFeatureOptions>)),
  networkPolicy: switchable(object({ version: policyRelease } satisfies Shape<NetworkPolicyFeatureOptions>)),
  ingressController: switchable(object({
    ...chartOptions('41.3.0'),
    gatewayApiVersion: release('1.5.1'),
  } satisfies Shape<IngressControllerFeatureOptions>)),
} satisfies Shape<Features>);
