import { isIPv4 } from 'node:net';
import { Construct } from 'constructs';
import { KubeVirtInput } from './input';
import { KubernetesObject } from '../../../../bootstrap/model/objects';
import { Field } from '../../../../cluster/input/faults';
import { valueAt } from '../../../../cluster/input/patches';
import { HostAndPort } from '../../../../cluster/props/platform';
import { CheckedCluster } from '../../../../cluster/read-cluster';
import { ClusterSpec } from '../../../../cluster/spec';
import { Defaults } from '../../../../cluster/spec/defaults';
import { NodeSpec } from '../../../../cluster/spec/pools';
import { warn } from '../../../../cluster/warnings';
import {
  DEFAULT_API_PORT, ETCD_CLIENT_PORT, ETCD_PEER_PORT, HANDSHAKE_PORT, NODE_PORTS,
} from '../../../../description/ports';
import { pickBelow } from '../../../../util/digest';
import { serviceObject, ServiceType, tcpPort, withType } from '../services';
import { NEVER_PRUNE, Tenant } from '../tenant';

type ApiInput = NonNullable<KubeVirtInput['apiService']>;

/** The options of the API's Service, with every default filled in. */
export interface ApiExposure extends ApiInput {
  readonly type: ServiceType;
  /** The port of the Service, and of the API servers behind it. */
  readonly port: number;
  /** What the admin kubeconfig dials. */
  readonly client: HostAndPort;
}

/** Nodes reach the API through this Service too, also from infra nodes that run no controller. */
function checkLocalTraffic(scope: Construct, { externalTrafficPolicy, patch = {} }: ApiInput, field: Field): void {
  if ((valueAt(patch, 'spec.externalTrafficPolicy') ?? externalTrafficPolicy) === 'Local') {
    warn(scope, 'kubevirt-local-traffic', `${field.path}: externalTrafficPolicy is "Local". Some Service proxies, such `
      + 'as older releases of kube-router, use that for the ClusterIP too, which cuts off the nodes on infra nodes '
      + 'with no controller. Leave it out unless you need the clients\' addresses and your proxy does not do that.');
  }
  if (valueAt(patch, 'spec.internalTrafficPolicy') === 'Local') {
    field.at('patch').report('with internalTrafficPolicy "Local", nodes on infra nodes with no controller cannot reach '
      + 'the API; leave it out');
  }
}

/** With a NodePort Service, only the user knows an address at which clients reach the infra cluster's nodes. */
function checkNodePortEndpoint({ apiEndpoint: { host, port } }: ClusterSpec, given: ApiInput, field: Field): void {
  if (!host) {
    field.at('host').report('is required with a NodePort Service; '
      + 'give the name or address at which clients reach a node of the infra cluster');
  }
  const { first, last } = NODE_PORTS;
  if (!given.nodePort && port && (port < first || port > last)) {
    const remedy = `node ports are from ${first} to ${last}, so use one of those, or set apiService.nodePort as well`;
    field.at('port').refuse(port, remedy);
  }
}

/** Checks the `apiService` prop against the cluster's `apiEndpoint`, and settles the ports and the clients' host. */
export function planApiExposure(
  { scope, spec, props }: CheckedCluster, tenant: Tenant, given: ApiInput, defaults: Defaults,
): ApiExposure {
  const field = props.at('platform').at('apiService');
  const options = withType(given, 'ClusterIP', field);
  checkLocalTraffic(scope, given, field);
  const { host, port: clientPort } = spec.apiEndpoint;
  const defaultPort = (): number => defaults.get('apiEndpoint.port', DEFAULT_API_PORT);

  if (options.type === 'NodePort') {
    checkNodePortEndpoint(spec, given, props.at('apiEndpoint'));
    const picked = NODE_PORTS.first + pickBelow(NODE_PORTS.last - NODE_PORTS.first + 1, 'nodePort', spec.infraId);
    const nodePort = options.nodePort ?? clientPort ?? defaults.get('apiService.nodePort', picked);
    const client = { host: host ?? spec.apiName, port: clientPort ?? nodePort };
    return { ...options, nodePort, port: options.port ?? defaultPort(), client };
  }

  if (options.type === 'ClusterIP' && options.nodePort) {
    field.at('nodePort').refuse(options.nodePort, 'a ClusterIP Service has none, so set type to "NodePort"');
  }
  const port = options.port ?? clientPort ?? defaultPort();
  const balancerHost = isIPv4(options.loadBalancerIP ?? '') ? options.loadBalancerIP! : spec.apiName;
  const defaultHost = options.type === 'ClusterIP' ? tenant.serviceHost(tenant.name('api')) : balancerHost;
  return { ...options, port, client: { host: host ?? defaultHost, port: clientPort ?? port } };
}

export function apiService(tenant: Tenant, api: ApiExposure): KubernetesObject {
  return serviceObject(tenant, {
    name: tenant.name('api'),
    selector: tenant.controllersSelector,
    ports: [{ ...tcpPort('api', api.port), ...api.nodePort && { nodePort: api.nodePort } }],
  }, api);
}

/** A VM's own address changes when it restarts. This Service's does not, so etcd and the API server advertise it. */
export function controllerService(tenant: Tenant, node: NodeSpec, apiPort: number): KubernetesObject {
  return serviceObject(tenant, {
    name: node.vmName,
    labels: tenant.vmLabels(node),
    selector: tenant.vmSelector(node),
    ports: [
      tcpPort('api', apiPort),
      tcpPort('etcd-client', ETCD_CLIENT_PORT),
      tcpPort('etcd-peer', ETCD_PEER_PORT),
      tcpPort('handshake', HANDSHAKE_PORT),
    ],
    // A VM is ready once its API server is, and that needs etcd's peers to reach each other first.
    spec: { publishNotReadyAddresses: true, ipFamilies: ['IPv4'] },
  }, { type: 'ClusterIP', annotations: NEVER_PRUNE });
}
