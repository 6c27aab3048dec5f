import { ClusterDescription, DescribedVm, DESCRIPTION_FILE, DESCRIPTION_VERSION } from '../description/cluster';
import { valueAt } from './input/patches';
import { Deployment } from './platform';
import { NodeSpec, VmSpec } from './pools';
import { ClusterSpec, takesIngress } from './spec';
import { Credentials } from '../identity/credentials';
import { KNOWN_HOSTS_FILE, KUBECONFIG_FILE, SSH_KEY_FILE } from '../identity/format';
import { kubeconfig } from '../identity/kubeconfig';
import { Asset, Recipe } from '../identity/recipes';
import { AssetFile } from '../util/atomic-files';
import { typedPath } from '../util/paths';

function describeVm(spec: ClusterSpec, vm: VmSpec & Partial<Pick<NodeSpec, 'kubernetesVersion'>>, deployment: Deployment): DescribedVm {
  const { name, vmName, role, pool, cpus, memoryMiB, diskMiB, image: { os, user } } = vm;
  return {
    ...{ name, vmName, role, pool, cpus, memoryMiB, diskMiB, os, user },
    dataDisks: vm.dataDisks.map(disk => ({ name: disk.name, sizeMiB: disk.sizeMiB })),
    kubernetesVersion: vm.kubernetesVersion?.full,
    takesIngress: takesIngress(spec, vm),
    hostKeyName: `${name}.${spec.dnsDomain}`,
    addresses: [],
    ...deployment.describeVm?.(vm),
  };
}

export function describeCluster(spec: ClusterSpec, nodes: NodeSpec[], deployment: Deployment, assetFolder: string): ClusterDescription {
  const { name, infraId, dnsDomain, apiName, sshAuthorizedKeys, patches: { kubeadm } } = spec;
  const skipsDns = [valueAt(kubeadm?.init ?? {}, 'skipPhases')].flat().some(phase => phase === 'addon' || phase === 'addon/coredns');
  return {
    formatVersion: DESCRIPTION_VERSION,
    ...{ name, infraId, dnsDomain, apiName, sshAuthorizedKeys },
    endpoint: { ...deployment.clientEndpoint, isGiven: spec.apiEndpoint.host !== undefined, bindPort: deployment.bindPort },
    podCidrs: spec.podCidrs.map(String),
    serviceCidrs: spec.serviceCidrs.map(String),
    hasFlannel: spec.flannel !== undefined,
    hasDns: !skipsDns && valueAt(kubeadm?.cluster ?? {}, 'dns.disabled') !== true,
    vms: [...nodes, ...deployment.bastion ? [deployment.bastion] : []].map(vm => describeVm(spec, vm, deployment)),
    platform: deployment.describe(assetFolder),
  };
}

export function descriptionFile(description: ClusterDescription): AssetFile {
  return { path: DESCRIPTION_FILE, content: `${JSON.stringify(description, undefined, 2)}\n` };
}

/** The files that let the user into the cluster and its VMs. */
export function accessFiles({ infraId, apiName, dnsDomain, endpoint, vms }: ClusterDescription, credentials: Credentials): Asset[] {
  const knownHost = ({ hostKeyName, addresses }: DescribedVm): Recipe<string> => ({
    inputs: [hostKeyName, addresses, dnsDomain],
    render: () => `${[hostKeyName, ...addresses].join(',')} ${credentials.sshHostKey(hostKeyName.slice(0, -dnsDomain.length - 1)).publicKey}\n`,
  });
  return [
    {
      path: KUBECONFIG_FILE,
      content: kubeconfig({
        clusterName: infraId,
        userName: 'admin',
        server: `https://${endpoint.host}:${endpoint.port}`,
        tlsServerName: apiName,
        caCertificate: credentials.authority('kubernetes').certificate,
        user: credentials.admin(),
      }),
    },
    { path: SSH_KEY_FILE, content: credentials.sshClientKey.privateKey },
    { path: `${SSH_KEY_FILE}.pub`, content: `${credentials.sshClientKey.publicKey}\n` },
    { path: KNOWN_HOSTS_FILE, parts: [...new Map(vms.map(vm => [vm.hostKeyName, vm])).values()].map(knownHost) },
  ];
}

/** What to run after a deploy. */
export function accessSteps(assetFolder: string): string[] {
  const assets = `--assets ${typedPath(assetFolder)}`;
  return [`npx virt-cluster wait ${assets}`, `npx virt-cluster kubeconfig --merge ${assets}`];
}
