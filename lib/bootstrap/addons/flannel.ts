import { HostAndPort } from '../../cluster/props/platform';
import { ClusterSpec } from '../../cluster/spec';
import { OverlaySpec } from '../../cluster/spec/features';
import { FLANNEL_HEALTH_PORT, VXLAN_OVERHEAD } from '../../description/ports';
import { fromField, grant, rule, serviceAccount } from '../model/objects';

const REPOSITORY = 'ghcr.io/flannel-io/flannel';
const DEFAULT_VERSION = '0.28.9';
const PLUGIN_IMAGE = 'ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3';
const NAMESPACE = 'kube-flannel';
const LABELS = { 'app.kubernetes.io/name': 'flannel' };

/** The node's folders that flannel's pod uses, by volume name. Each is mounted at the path that it has on the node. */
const HOST_PATHS = {
  'plugins': { path: '/opt/cni/bin' },
  'networks': { path: '/etc/cni/net.d', type: 'DirectoryOrCreate' },
  'subnet': { path: '/run/flannel', type: 'DirectoryOrCreate' },
  'xtables-lock': { path: '/run/xtables.lock', type: 'FileOrCreate' },
};
const CONFIG_MOUNT = { name: 'config', mountPath: '/etc/kube-flannel' };

const INSTALL_CNI_CONFIG = `trap 'exit 0' TERM
until test -e ${HOST_PATHS.subnet.path}/subnet.env; do sleep 1; done
/opt/bin/install-conf ${CONFIG_MOUNT.mountPath}/cni-conf.json ${HOST_PATHS.networks.path}/10-flannel.conflist || exit
# A DaemonSet restarts a container that ends, so this one stays.
while true; do sleep 86400 & wait; done
`;

function daemonImage(spec: ClusterSpec): string {
  return `${REPOSITORY}:v${spec.components.flannel ?? DEFAULT_VERSION}`;
}

export function flannelImages(spec: ClusterSpec): string[] {
  return spec.flannel ? [PLUGIN_IMAGE, daemonImage(spec)] : [];
}

function hostMount(name: keyof typeof HOST_PATHS): object {
  return { name, mountPath: HOST_PATHS[name].path };
}

function daemonContainer(image: string, api?: HostAndPort): object {
  // The API's Service works only once kube-proxy runs, and a flannel that starts first would crash.
  const apiVariables = api && [
    { name: 'KUBERNETES_SERVICE_HOST', value: api.host },
    { name: 'KUBERNETES_SERVICE_PORT', value: String(api.port) },
  ];
  return {
    name: 'flannel',
    image,
    command: ['/opt/bin/flanneld'],
    args: [
      '--kube-subnet-mgr',
      '--ip-masq',
      // Without this, flannel prefers a static address to one from DHCP, and would take the API's floating address.
      '--iface=$(NODE_ADDRESS)',
      '--healthz-ip=127.0.0.1',
      `--healthz-port=${FLANNEL_HEALTH_PORT}`,
    ],
    env: [
      fromField('POD_NAME', 'metadata.name'),
      fromField('POD_NAMESPACE', 'metadata.namespace'),
      fromField('NODE_ADDRESS', 'status.hostIP'),
      ...apiVariables ?? [],
    ],
    readinessProbe: { httpGet: { host: '127.0.0.1', port: FLANNEL_HEALTH_PORT, path: '/readyz' }, periodSeconds: 5 },
    resources: { requests: { cpu: '100m', memory: '50Mi' } },
    securityContext: { capabilities: { add: ['NET_ADMIN', 'NET_RAW'] } },
    volumeMounts: [hostMount('subnet'), hostMount('xtables-lock'), CONFIG_MOUNT],
  };
}

/**
 * Installs the CNI configuration, which makes the Node Ready, once flannel has the node's subnet. An init container
 * would do that before flannel starts. The node's first pods would then fail, and wait over ten seconds to try again.
 */
function cniConfigContainer(image: string): object {
  return {
    name: 'install-cni-config',
    image,
    command: ['sh', '-c', INSTALL_CNI_CONFIG],
    resources: { requests: { cpu: '1m', memory: '4Mi' } },
    volumeMounts: [hostMount('subnet'), hostMount('networks'), CONFIG_MOUNT],
  };
}

function podSpec(image: string, api?: HostAndPort): object {
  return {
    serviceAccountName: 'flannel',
    priorityClassName: 'system-node-critical',
    hostNetwork: true,
    // A node with any taint still needs its pod network.
    tolerations: [{ operator: 'Exists' }],
    initContainers: [{
      name: 'plugin',
      image: PLUGIN_IMAGE,
      command: ['cp', '-f', '/flannel', '/opt/cni/bin/flannel'],
      volumeMounts: [hostMount('plugins')],
    }],
    containers: [daemonContainer(image, api), cniConfigContainer(image)],
    volumes: [
      ...Object.entries(HOST_PATHS).map(([name, hostPath]) => ({ name, hostPath })),
      { name: CONFIG_MOUNT.name, configMap: { name: 'flannel' } },
    ],
  };
}

/**
 * The objects of the default pod network.
 * @param api the address at which the nodes reach the API, if it is known at synth
 */
export function flannelObjects(spec: ClusterSpec, { port, mtu }: OverlaySpec, api?: HostAndPort): object[] {
  const clusterWide = { name: 'flannel', labels: LABELS };
  const metadata = { ...clusterWide, namespace: NAMESPACE };
  const [range, range6] = spec.podCidrs.map(String);
  const network = {
    Network: range,
    ...range6 && { EnableIPv6: true, IPv6Network: range6 },
    Backend: { Type: 'vxlan', Port: port, MTU: mtu && mtu + VXLAN_OVERHEAD },
  };
  const plugins = [
    { type: 'flannel', delegate: { isDefaultGateway: true, hairpinMode: true } },
    { type: 'portmap', capabilities: { portMappings: true } },
  ];
  const configFiles = {
    'net-conf.json': JSON.stringify(network),
    'cni-conf.json': JSON.stringify({ cniVersion: '0.3.1', name: 'cbr0', plugins }),
  };
  const namespaceLabels = { ...LABELS, 'pod-security.kubernetes.io/enforce': 'privileged' };
  const rules = [rule('', 'nodes', 'get list watch'), rule('', 'nodes/status', 'patch'), rule('', 'pods', 'get')];
  const template = { metadata: { labels: LABELS }, spec: podSpec(daemonImage(spec), api) };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE, labels: namespaceLabels } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    ...grant(clusterWide, serviceAccount(metadata), rules),
    { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: configFiles },
    { apiVersion: 'apps/v1', kind: 'DaemonSet', metadata, spec: { selector: { matchLabels: LABELS }, template } },
  ];
}
