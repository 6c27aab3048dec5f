import { isIPv4 } from 'node:net';
import { KubeVirtInput } from './input';
import { KubernetesObject } from '../../../bootstrap/objects';
import { Field } from '../../../cluster/input/faults';
import { HostAndPort, PlatformContext } from '../../../cluster/platform';
import { NodeSpec } from '../../../cluster/pools';
import { ClusterSpec } from '../../../cluster/spec';
import { DEFAULT_API_PORT, ETCD_CLIENT_PORT, ETCD_PEER_PORT, HANDSHAKE_PORT, NODE_PORTS } from '../../../description/ports';
import { pickBelow } from '../../../util/digest';
import { families, serviceObject, ServiceType, tcpPort, withType } from '../services';
import { NEVER_PRUNE, Tenant } from '../tenant';

type ApiInput = NonNullable<KubeVirtInput['apiService']>;

export interface ApiExposure extends ApiInput {
  readonly type: ServiceType;
  /** Of the Service, and of the API servers behind it. */
  readonly port: number;
  readonly client: HostAndPort;
}

export function planApiExposure({ spec, identity }: PlatformContext, tenant: Tenant, given: ApiInput, props: Field): ApiExposure {
  const field = props.at('platform').at('apiService');
  const options = withType(given, 'ClusterIP', field);
  const { host, port: clientPort } = spec.apiEndpoint;
  const defaultPort = (): number => identity.recorded('apiEndpoint.port', DEFAULT_API_PORT);
  if (options.type !== 'NodePort') {
    if (options.type === 'ClusterIP' && options.nodePort) field.at('nodePort').refuse(options.nodePort, 'a ClusterIP Service has none, so set type to "NodePort"');
    const port = options.port ?? clientPort ?? defaultPort();
    const fixed = isIPv4(options.loadBalancerIP ?? '') ? options.loadBalancerIP : undefined;
    const ownHost = options.type === 'ClusterIP' ? tenant.serviceHost(tenant.name('api')) : fixed ?? spec.apiName;
    return { ...options, port, client: { host: host ?? ownHost, port: clientPort ?? port } };
  }

  if (!host) props.at('apiEndpoint').at('host').report('is required with a NodePort Service; give the name or address at which clients reach a node of the infra cluster');
  if (!options.nodePort && clientPort && (clientPort < NODE_PORTS.first || clientPort > NODE_PORTS.last)) {
    props.at('apiEndpoint').at('port').refuse(clientPort, `node ports are from ${NODE_PORTS.first} to ${NODE_PORTS.last}, so use one of those, or set apiService.nodePort as well`);
  }
  const nodePort = options.nodePort ?? clientPort
    ?? identity.recorded('apiService.nodePort', NODE_PORTS.first + pickBelow(NODE_PORTS.last - NODE_PORTS.first + 1, 'nodePort', spec.infraId));
  return { ...options, nodePort, port: options.port ?? defaultPort(), client: { host: host ?? spec.apiName, port: clientPort ?? nodePort } };
}

export function apiService(tenant: Tenant, spec: ClusterSpec, api: ApiExposure): KubernetesObject {
  const ports = [{ ...tcpPort('api', api.port), ...api.nodePort && { nodePort: api.nodePort } }];
  return serviceObject(tenant, { name: tenant.name('api'), selector: tenant.controllersSelector, ports, spec: families(spec.dualStack) }, api);
}

/** A VM's own address changes when it restarts. This Service's does not, so etcd and the API advertise it. */
export function controllerService(tenant: Tenant, node: NodeSpec, apiPort: number): KubernetesObject {
  return serviceObject(tenant, {
    name: node.vmName,
    labels: tenant.vmLabels(node),
    selector: tenant.vmSelector(node),
    ports: [tcpPort('api', apiPort), tcpPort('etcd-client', ETCD_CLIENT_PORT), tcpPort('etcd-peer', ETCD_PEER_PORT), tcpPort('handshake', HANDSHAKE_PORT)],
    // A VM is ready once its API server is, and that needs etcd's peers to reach each other first.
    spec: { publishNotReadyAddresses: true, ipFamilies: ['IPv4'] },
  }, { type: 'ClusterIP', annotations: NEVER_PRUNE });
}
