import { privateFile } from './files';
import { grant, group, rule } from './objects';
import { CONFIG } from './paths';
import { BootContext, FloatingAddress } from './wiring';
import { NodeFile } from '../cluster/pool-props';
import { NodeSpec } from '../cluster/pools';
import { takesIngress } from '../cluster/spec';
import { Credentials } from '../identity/credentials';
import { kubeconfig } from '../identity/kubeconfig';
import { toYaml } from '../util/yaml';

type Purpose = 'api' | 'ingress';

const KUBE_VIP_IMAGE = 'ghcr.io/kube-vip/kube-vip:v1.2.3';
const NAMESPACE = 'kube-system';
const SYSTEM_NODE_CRITICAL = 2_000_001_000;
const INGRESS_GROUP = 'virt-cluster:ingress';

function leaseName(purpose: Purpose): string {
  return `virt-cluster-${purpose}`;
}

/** The addresses that this node may hold. */
export function floatingAddresses({ spec, wiring: { floating } }: BootContext, node: NodeSpec): Partial<Record<Purpose, FloatingAddress>> {
  return {
    ...node.role === 'controller' && floating?.api && { api: floating.api },
    ...takesIngress(spec, node) && floating && { ingress: floating.ingress },
  };
}

/** Flatcar and Fedora CoreOS have no keepalived and no package manager, so there kube-vip holds the addresses. */
export function usesKubeVip(node: NodeSpec): boolean {
  return node.image.provisioner === 'ignition';
}

/** Lets workers compete for the ingress's address. Every cluster that could get one has it, because addons are applied once. */
export function ingressLeaseObjects(): object[] {
  const metadata = { name: leaseName('ingress'), namespace: NAMESPACE };
  return [
    { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata },
    ...grant(metadata, group(INGRESS_GROUP), [rule('coordination.k8s.io', 'leases', 'get update', [metadata.name])]),
  ];
}

function kubeVipPod(purpose: Purpose, address: string, node: NodeSpec, kubeconfigPath: string): object {
  const settings = {
    address,
    vip_subnet: '32',
    vip_arp: 'true',
    vip_nodename: node.name,
    cp_enable: 'true',
    cp_namespace: NAMESPACE,
    vip_leaderelection: 'true',
    vip_leasename: `${NAMESPACE}/${leaseName(purpose)}`,
    // The ingress should outlast a failover of the API, through which it renews its lease.
    vip_leaseduration: purpose === 'api' ? '5' : '20',
    vip_renewdeadline: purpose === 'api' ? '3' : '15',
    vip_retryperiod: '1',
    k8s_config_file: kubeconfigPath,
  };
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: `kube-vip-${purpose}`, namespace: NAMESPACE },
    spec: {
      hostNetwork: true,
      priorityClassName: 'system-node-critical',
      // The kubelet reads only the number, and no admission plugin fills it in for a static pod.
      priority: SYSTEM_NODE_CRITICAL,
      containers: [{
        name: 'kube-vip',
        image: KUBE_VIP_IMAGE,
        // No metrics, whose port two of these on one node would fight over.
        args: ['manager', '--prometheusHTTPServer='],
        env: Object.entries(settings).map(([name, value]) => ({ name, value })),
        securityContext: { capabilities: { drop: ['ALL'], add: ['NET_ADMIN', 'NET_RAW'] } },
        volumeMounts: [{ name: 'kubeconfig', mountPath: kubeconfigPath, readOnly: true }],
      }],
      volumes: [{ name: 'kubeconfig', hostPath: { path: kubeconfigPath, type: 'File' } }],
    },
  };
}

export function kubeVipFiles(context: BootContext, node: NodeSpec, credentials: Credentials): NodeFile[] {
  const { spec, wiring: { api, bindPort, floating } } = context;
  const held = Object.entries(usesKubeVip(node) ? floatingAddresses(context, node) : {}) as [Purpose, FloatingAddress][];
  return held.flatMap(([purpose, { address }]) => {
    const name = `kube-vip-${purpose}`;
    const access = kubeconfig({
      clusterName: spec.infraId,
      userName: name,
      // A controller asks its own API server, so one whose server fails lets the address go.
      server: node.role === 'controller' ? `https://127.0.0.1:${bindPort}` : `https://${floating?.api?.address ?? api.host}:${api.port}`,
      tlsServerName: spec.apiName,
      caCertificate: credentials.authority('kubernetes').certificate,
      user: purpose === 'api' ? credentials.controllerAdmin(node.name) : credentials.component(INGRESS_GROUP, `ingress:${node.name}`),
    });
    return [privateFile(`${name}.conf`, access), privateFile(`manifests/${name}.yaml`, toYaml(kubeVipPod(purpose, address, node, `${CONFIG}/${name}.conf`)))];
  });
}
