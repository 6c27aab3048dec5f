import { k8s } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { ApiServiceOptions } from './props';
import { NEVER_PRUNE, Tenant } from './tenant';
import { Field } from '../cluster/input/faults';
import { HostAndPort, PlatformContext } from '../cluster/platform';
import { NodeSpec } from '../cluster/pools';
import { DEFAULT_API_PORT, ETCD_CLIENT_PORT, ETCD_PEER_PORT, HANDSHAKE_PORT } from '../cluster/ports';
import { pickBelow } from '../identity/digest';

/** Kubernetes' default range. */
const NODE_PORTS = { first: 30000, last: 32767 };

export interface ApiExposure extends ApiServiceOptions {
  /** Of the Service, and of the API servers behind it. */
  readonly port: number;
  readonly client: HostAndPort;
}

export function planApiExposure({ spec, identity }: PlatformContext, tenant: Tenant, options: ApiServiceOptions, props: Field): ApiExposure {
  const { type = 'ClusterIP' } = options;
  const { host, port: clientPort } = spec.apiEndpoint;
  const defaultPort = (): number => identity.recorded('apiEndpoint.port', DEFAULT_API_PORT);
  if (type !== 'NodePort') {
    if (type === 'ClusterIP' && options.nodePort) {
      props.at('platform').at('apiService').at('nodePort').refuse(options.nodePort, 'a ClusterIP Service has none, so set type to "NodePort"');
    }
    const port = clientPort ?? defaultPort();
    const ownHost = type === 'ClusterIP' ? tenant.serviceHost(tenant.apiServiceName) : spec.apiName;
    return { ...options, type, port, client: { host: host ?? ownHost, port } };
  }

  if (!host) props.at('apiEndpoint').at('host').report('is required with a NodePort Service; give the name or address at which clients reach a node of the infra cluster');
  if (!options.nodePort && clientPort && (clientPort < NODE_PORTS.first || clientPort > NODE_PORTS.last)) {
    props.at('apiEndpoint').at('port').refuse(clientPort, `node ports are from ${NODE_PORTS.first} to ${NODE_PORTS.last}, so use one of those, or set apiService.nodePort as well`);
  }
  const nodePort = options.nodePort ?? clientPort
    ?? identity.recorded('apiService.nodePort', NODE_PORTS.first + pickBelow(NODE_PORTS.last - NODE_PORTS.first + 1, 'nodePort', spec.infraId));
  return { ...options, type, nodePort, port: defaultPort(), client: { host: host ?? spec.apiName, port: clientPort ?? nodePort } };
}

function tcpPort(name: string, port: number): k8s.ServicePort {
  return { name, protocol: 'TCP', port, targetPort: k8s.IntOrString.fromNumber(port) };
}

export function addApiService(scope: Construct, tenant: Tenant, api: ApiExposure): void {
  new k8s.KubeService(scope, 'ApiService', {
    metadata: tenant.metadata(tenant.apiServiceName, api.labels, api.annotations),
    spec: { type: api.type, selector: tenant.controllerSelector, ports: [{ ...tcpPort('api', api.port), nodePort: api.nodePort }] },
  });
}

/** A VM's own address changes when it restarts. This Service's does not, so etcd and the API advertise it. */
export function addControllerService(scope: Construct, tenant: Tenant, node: NodeSpec, apiPort: number): void {
  new k8s.KubeService(scope, 'Service', {
    metadata: tenant.metadata(node.vmName, tenant.nodeLabels(node), NEVER_PRUNE),
    spec: {
      type: 'ClusterIP',
      selector: tenant.nodeSelector(node),
      // A VM is ready once its API server is, and that needs etcd's peers to reach each other first.
      publishNotReadyAddresses: true,
      ports: [tcpPort('api', apiPort), tcpPort('etcd-client', ETCD_CLIENT_PORT), tcpPort('etcd-peer', ETCD_PEER_PORT), tcpPort('handshake', HANDSHAKE_PORT)],
    },
  });
}
