import { fromField, grant, rule, serviceAccount } from './objects';
import { HostAndPort } from '../cluster/platform';
import { ClusterSpec, FlannelSpec } from '../cluster/spec';
import { FLANNEL_HEALTH_PORT } from '../description/ports';

const IMAGE = 'ghcr.io/flannel-io/flannel:v0.28.9';
const PLUGIN_IMAGE = 'ghcr.io/flannel-io/flannel-cni-plugin:v1.9.1-flannel3';
const VXLAN_OVERHEAD = 50;
const NAMESPACE = 'kube-flannel';
const LABELS = { 'app.kubernetes.io/name': 'flannel' };

/** Each is mounted at its own path. */
const HOST_PATHS = {
  'plugins': { path: '/opt/cni/bin' },
  'networks': { path: '/etc/cni/net.d', type: 'DirectoryOrCreate' },
  'subnet': { path: '/run/flannel', type: 'DirectoryOrCreate' },
  'xtables-lock': { path: '/run/xtables.lock', type: 'FileOrCreate' },
};
const CONFIG_MOUNT = { name: 'config', mountPath: '/etc/kube-flannel' };

/** This makes the Node Ready. Any earlier, its first pods would fail for lack of a subnet, and wait over ten seconds for their next try. */
const ANNOUNCE_NETWORK = `test -e ${HOST_PATHS.subnet.path}/subnet.env && `
  + `/opt/bin/install-conf ${CONFIG_MOUNT.mountPath}/cni-conf.json ${HOST_PATHS.networks.path}/10-flannel.conflist`;

function hostMount(name: keyof typeof HOST_PATHS): object {
  return { name, mountPath: HOST_PATHS[name].path };
}

function podSpec(api?: HostAndPort): object {
  const probe = (path: string): object => ({ host: '127.0.0.1', port: FLANNEL_HEALTH_PORT, path });
  return {
    serviceAccountName: 'flannel',
    priorityClassName: 'system-node-critical',
    hostNetwork: true,
    // A node with any taint still needs its pod network.
    tolerations: [{ operator: 'Exists' }],
    initContainers: [{ name: 'plugin', image: PLUGIN_IMAGE, command: ['cp', '-f', '/flannel', '/opt/cni/bin/flannel'], volumeMounts: [hostMount('plugins')] }],
    containers: [{
      name: 'flannel',
      image: IMAGE,
      command: ['/opt/bin/flanneld'],
      // Without --iface it prefers a static address to one from DHCP, and would take the API's floating address.
      args: ['--kube-subnet-mgr', '--ip-masq', '--iface=$(NODE_ADDRESS)', '--healthz-ip=127.0.0.1', `--healthz-port=${FLANNEL_HEALTH_PORT}`],
      env: [
        fromField('POD_NAME', 'metadata.name'),
        fromField('POD_NAMESPACE', 'metadata.namespace'),
        fromField('NODE_ADDRESS', 'status.hostIP'),
        // The API's Service works only once kube-proxy runs, and a flannel that starts first would crash.
        ...api ? [{ name: 'KUBERNETES_SERVICE_HOST', value: api.host }, { name: 'KUBERNETES_SERVICE_PORT', value: String(api.port) }] : [],
      ],
      startupProbe: { exec: { command: ['sh', '-c', ANNOUNCE_NETWORK] }, periodSeconds: 1, timeoutSeconds: 30, failureThreshold: 600 },
      readinessProbe: { httpGet: probe('/readyz'), periodSeconds: 5 },
      resources: { requests: { cpu: '100m', memory: '50Mi' } },
      securityContext: { capabilities: { add: ['NET_ADMIN', 'NET_RAW'] } },
      volumeMounts: [hostMount('subnet'), hostMount('networks'), hostMount('xtables-lock'), CONFIG_MOUNT],
    }],
    volumes: [
      ...Object.entries(HOST_PATHS).map(([name, hostPath]) => ({ name, hostPath })),
      { name: CONFIG_MOUNT.name, configMap: { name: 'flannel' } },
    ],
  };
}

/**
 * The objects of the default pod network.
 * @param api what the nodes dial, where synth knows it
 */
export function flannelObjects(spec: ClusterSpec, { port, mtu }: FlannelSpec, api?: HostAndPort): object[] {
  const clusterWide = { name: 'flannel', labels: LABELS };
  const metadata = { ...clusterWide, namespace: NAMESPACE };
  const [range, range6] = spec.podCidrs.map(String);
  const network = {
    Network: range,
    ...range6 && { EnableIPv6: true, IPv6Network: range6 },
    Backend: { Type: 'vxlan', Port: port, MTU: mtu && mtu + VXLAN_OVERHEAD },
  };
  const plugins = [{ type: 'flannel', delegate: { isDefaultGateway: true, hairpinMode: true } }, { type: 'portmap', capabilities: { portMappings: true } }];
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE, labels: { ...LABELS, 'pod-security.kubernetes.io/enforce': 'privileged' } } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata },
    ...grant(clusterWide, serviceAccount(metadata), [rule('', 'nodes', 'get list watch'), rule('', 'nodes/status', 'patch'), rule('', 'pods', 'get')]),
    {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata,
      data: { 'net-conf.json': JSON.stringify(network), 'cni-conf.json': JSON.stringify({ cniVersion: '0.3.1', name: 'cbr0', plugins }) },
    },
    { apiVersion: 'apps/v1', kind: 'DaemonSet', metadata, spec: { selector: { matchLabels: LABELS }, template: { metadata: { labels: LABELS }, spec: podSpec(api) } } },
  ];
}
