import { ServiceInput } from './input';
import { Labels, Tenant } from './tenant';
import { KubernetesObject } from '../../../bootstrap/model/objects';
import { Field } from '../../../cluster/input/faults';
import { JsonObject } from '../../../util/json';
import { applyPatch } from '../../../util/merge';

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

/** Fills in the Service's type, and reports the options that the API server would refuse for that type. */
export function withType<T extends ServiceInput>(
  options: T, fallback: ServiceType, field: Field,
): T & { readonly type: ServiceType } {
  const type = options.type ?? fallback;
  for (const prop of ['loadBalancerClass', 'loadBalancerSourceRanges', 'loadBalancerIP'] as const) {
    if (!options[prop] || type === 'LoadBalancer') continue;
    field.at(prop).report(`a ${type} Service has none; set type to "LoadBalancer"`);
  }
  if (options.externalTrafficPolicy && type === 'ClusterIP') {
    field.at('externalTrafficPolicy').report('a ClusterIP Service has none; set another type');
  }
  return { ...options, type };
}

/** Builds a Service from what the library needs of it (`request`) and what the user chose (`options`). */
export function serviceObject(tenant: Tenant, request: ServiceRequest, options: ServiceInput): KubernetesObject {
  const { name, selector, ports, labels, spec } = request;
  const { type, loadBalancerClass, loadBalancerIP, clusterIP, externalTrafficPolicy, annotations } = options;
  const loadBalancerSourceRanges = options.loadBalancerSourceRanges?.map(String);
  const chosen = {
    type, loadBalancerClass, loadBalancerIP, clusterIP, externalTrafficPolicy, loadBalancerSourceRanges,
  };
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: tenant.metadata(name, { labels: { ...options.labels, ...labels }, annotations }),
    ...applyPatch({ spec: { ...chosen as JsonObject, selector, ports, ...spec } }, options.patch),
  };
}
