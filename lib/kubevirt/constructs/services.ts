import { ServiceInput } from './input';
import { Labels, Tenant } from './tenant';
import { KubernetesObject } from '../../bootstrap/objects';
import { Field } from '../../cluster/input/faults';
import { JsonObject } from '../../util/json';
import { applyPatch } from '../../util/merge';

export type ServiceType = NonNullable<ServiceInput['type']>;

export interface ServiceRequest {
  readonly name: string;
  readonly selector: Labels;
  readonly ports: JsonObject[];
  readonly labels?: Labels;
  /** Further fields of its spec. */
  readonly spec?: JsonObject;
}

export function tcpPort(name: string, port: number, targetPort: number = port): JsonObject {
  return { name, protocol: 'TCP', port, targetPort };
}

/** Fills the type in, and reports what the API server would refuse for it. */
export function withType<T extends ServiceInput>(options: T, fallback: ServiceType, field: Field): T & { readonly type: ServiceType } {
  const type = options.type ?? fallback;
  const needsBalancer = (['loadBalancerClass', 'loadBalancerSourceRanges', 'loadBalancerIP'] as const).filter(prop => options[prop] && type !== 'LoadBalancer');
  needsBalancer.forEach(prop => field.at(prop).report(`a ${type} Service has none; set type to "LoadBalancer"`));
  if (options.externalTrafficPolicy && type === 'ClusterIP') field.at('externalTrafficPolicy').report('a ClusterIP Service has none; set another type');
  return { ...options, type };
}

export function serviceObject(tenant: Tenant, { name, selector, ports, labels, spec }: ServiceRequest, options: ServiceInput): KubernetesObject {
  const { type, loadBalancerClass, loadBalancerSourceRanges, loadBalancerIP, clusterIP, externalTrafficPolicy, annotations } = options;
  const chosen = { type, loadBalancerClass, loadBalancerIP, clusterIP, externalTrafficPolicy, loadBalancerSourceRanges: loadBalancerSourceRanges?.map(String) };
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: tenant.metadata(name, { labels: { ...options.labels, ...labels }, annotations }),
    ...applyPatch({ spec: { ...chosen as JsonObject, selector, ports, ...spec } }, options.patch),
  };
}

/** For a Service that clients reach. An infra cluster with one family gives it that one. */
export function families(dualStack: boolean): JsonObject {
  return dualStack ? { ipFamilyPolicy: 'PreferDualStack' } : {};
}
