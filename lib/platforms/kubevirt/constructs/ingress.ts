import { Construct } from 'constructs';
import { TenantInput } from './input';
import { serviceObject, tcpPort, withType } from './services';
import { Tenant } from './tenant';
import { KubernetesObject } from '../../../bootstrap/model/objects';
import { Field } from '../../../cluster/input/faults';
import { ClusterSpec } from '../../../cluster/spec';
import { POOL_LABEL, ROLE_LABEL } from '../../../description/labels';

type RouteInput = NonNullable<TenantInput['ingressRoute']>;
/** Builds the objects, by construct id, that route `*.<appsDomain>` to the ingress's Service. */
type Routes = (tenant: Tenant, service: string, appsDomain: string, options: RouteInput) =>
Record<string, KubernetesObject>;

const GATEWAY_GROUP = 'gateway.networking.k8s.io';

/** The routes of each kind. Defaults inside lists are spelt out, or a GitOps tool would always find a difference. */
const ROUTES: Record<RouteInput['kind'], Routes> = {
  Route: (tenant, service, appsDomain, options) => {
    const route = (scheme: string, own: object): KubernetesObject => ({
      apiVersion: 'route.openshift.io/v1',
      kind: 'Route',
      metadata: tenant.metadata(`${service}-${scheme}`, options),
      spec: {
        host: `${scheme}.${appsDomain}`,
        wildcardPolicy: 'Subdomain',
        to: { kind: 'Service', name: service, weight: 100 },
        port: { targetPort: scheme },
        ...own,
      },
    });
    // The router takes two wildcard routes for one domain only if their paths differ.
    return { Https: route('https', { tls: { termination: 'passthrough' } }), Http: route('http', { path: '/' }) };
  },

  TLSRoute: (tenant, service, appsDomain, options) => {
    const route = (kind: string, port: number, rule: object): KubernetesObject => ({
      apiVersion: `${GATEWAY_GROUP}/v1`,
      kind,
      metadata: tenant.metadata(service, options),
      spec: {
        parentRefs: [{ group: GATEWAY_GROUP, kind: 'Gateway', ...options.gateway }],
        hostnames: [`*.${appsDomain}`],
        rules: [{ ...rule, backendRefs: [{ group: '', kind: 'Service', name: service, port, weight: 1 }] }],
      },
    });
    const everyPath = { matches: [{ path: { type: 'PathPrefix', value: '/' } }] };
    return { Https: route('TLSRoute', 443, {}), Http: route('HTTPRoute', 80, everyPath) };
  },

  Ingress: (tenant, service, appsDomain, { labels, annotations, ingressClassName }) => {
    const passthrough = {
      'haproxy-ingress.github.io/ssl-passthrough': 'true',
      'haproxy-ingress.github.io/ssl-passthrough-http-port': '80',
    };
    const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name: service, port: { number: 443 } } } }];
    return {
      Https: {
        apiVersion: 'networking.k8s.io/v1',
        kind: 'Ingress',
        metadata: tenant.metadata(service, { labels, annotations: { ...passthrough, ...annotations } }),
        spec: { ingressClassName, rules: [{ host: `*.${appsDomain}`, http: { paths } }] },
      },
    };
  },
};

export function ingressSelector(tenant: Tenant, pool?: string): Record<string, string> {
  return tenant.selector(pool ? { [POOL_LABEL]: pool } : { [ROLE_LABEL]: 'worker' });
}

/** Checks the ingress's props, and returns the function that adds its Service and routes. */
export function planIngress(
  tenant: Tenant, spec: ClusterSpec, input: TenantInput, field: Field,
): (scope: Construct) => void {
  const { ingress } = spec;
  const { ingressService = {}, ingressRoute } = input;
  if (!ingress) {
    for (const prop of ['ingressService', 'ingressRoute'] as const) {
      if (input[prop]) field.at(prop).report('the cluster has no ingress; set its "ingress" prop');
    }
    return () => {};
  }
  const options = withType(ingressService, ingressRoute ? 'ClusterIP' : 'LoadBalancer', field.at('ingressService'));
  return scope => {
    const name = tenant.name('ingress');
    const ports = [tcpPort('http', 80, ingress.httpPort), tcpPort('https', 443, ingress.httpsPort)];
    const selector = ingressSelector(tenant, ingress.pool);
    const service = serviceObject(tenant, { name, selector, ports }, options);
    const routes = ingressRoute ? ROUTES[ingressRoute.kind](tenant, name, spec.appsDomain, ingressRoute) : {};
    const group = new Construct(scope, 'Ingress');
    Object.entries({ Service: service, ...routes }).forEach(([id, object]) => tenant.add(group, id, object));
  };
}
