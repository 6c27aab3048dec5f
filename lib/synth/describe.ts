import { IdentityPlan } from './identity-plan';
import { ClusterSpec, takesIngress } from '../cluster/spec';
import { hasCoreDns } from '../cluster/spec/kubeadm-addons';
import { NodeSpec, VmSpec } from '../cluster/spec/pools';
import { ClusterDescription, DescribedVm, DESCRIPTION_VERSION } from '../description/cluster';

type NodeOrBastion = VmSpec & Partial<Pick<NodeSpec, 'kubernetesVersion' | 'maxUnavailable'>>;

function describeVm(spec: ClusterSpec, vm: NodeOrBastion, fromPlatform?: Partial<DescribedVm>): DescribedVm {
  const { name, vmName, role, pool, cpus, memoryMiB, diskMiB, image: { os, user } } = vm;
  return {
    ...{ name, vmName, role, pool, cpus, memoryMiB, diskMiB, os, user },
    dataDisks: vm.dataDisks.map(disk => ({ name: disk.name, sizeMiB: disk.sizeMiB })),
    kubernetesVersion: vm.kubernetesVersion?.full,
    maxUnavailable: vm.maxUnavailable,
    takesIngress: takesIngress(spec, vm),
    hostKeyName: `${name}.${spec.dnsDomain}`,
    addresses: [],
    ...fromPlatform,
  };
}

/** Cilium and Calico, which are charts, enforce policies. A load balancer with no chart is the platform's. */
function featuresInside({ features, overlay }: ClusterSpec): string[] {
  const networkPolicy = features.networkPolicy ?? overlay?.chart;
  const inside = { ...features, loadBalancer: features.loadBalancer?.chart, networkPolicy };
  return Object.entries(inside).filter(([, feature]) => feature).map(([name]) => name).sort();
}

function describeOidc({ oidc, extraCaCertificates }: ClusterSpec): ClusterDescription['oidc'] {
  return oidc && {
    issuerUrl: oidc.issuerUrl,
    clientId: [oidc.clientId].flat()[0],
    caCertificate: oidc.caCertificate ?? (extraCaCertificates || undefined),
    usernameClaim: oidc.usernameClaim,
  };
}

/** The content of `cluster.json`. */
export function describeCluster(plan: IdentityPlan, platform: ClusterDescription['platform']): ClusterDescription {
  const { cluster: { spec }, platform: { clientEndpoint, wiring, bastion } } = plan;
  const { name, infraId, dnsDomain, apiName, sshAuthorizedKeys } = spec;
  return {
    formatVersion: DESCRIPTION_VERSION,
    ...{ name, infraId, dnsDomain, apiName, sshAuthorizedKeys },
    endpoint: { ...clientEndpoint, isGiven: spec.apiEndpoint.host !== undefined, bindPort: wiring.bindPort },
    podCidrs: spec.podCidrs.map(String),
    serviceCidrs: spec.serviceCidrs.map(String),
    hasFlannel: spec.flannel !== undefined,
    hasDns: hasCoreDns(spec),
    clusterDomain: spec.clusterDomain,
    features: featuresInside(spec),
    ingressPort: spec.ingress?.httpPort,
    isSlow: wiring.slow,
    hasSnapshotBucket: spec.etcdSnapshots.s3 !== undefined,
    oidc: describeOidc(spec),
    vms: [
      ...plan.nodes.map(node => describeVm(spec, node.spec, node.described)),
      ...bastion ? [describeVm(spec, bastion.vm, bastion.described)] : [],
    ],
    platform,
  };
}
