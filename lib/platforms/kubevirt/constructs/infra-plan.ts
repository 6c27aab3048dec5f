/* Checks the props that both platforms on KubeVirt share. Nothing here creates an object. */

import { Construct } from 'constructs';
import { PUBLISHED_CSI_IMAGE } from './csi-image';
import { Disks } from './disks';
import { planIngress } from './ingress';
import { TenantInput, VmInput } from './input';
import { checkPolicyOptions } from './policies';
import { checkSecretOptions } from './secrets';
import { Tenant } from './tenant';
import { checkVm } from './virtual-machine';
import { refuseOverlap } from '../../../cluster/input/addresses';
import { domain } from '../../../cluster/input/names';
import { accepts } from '../../../cluster/input/readers';
import { CheckedCluster } from '../../../cluster/read-cluster';
import { Defaults } from '../../../cluster/spec/defaults';
import { Layers } from '../../../cluster/spec/layers';
import { NodeSpec } from '../../../cluster/spec/pools';
import { VXLAN_OVERHEAD } from '../../../description/ports';

/** The usual ports of VXLAN and Geneve. An infra cluster's own overlay may swallow packets to them. */
const INFRA_OVERLAY_PORTS = [4789, 6081, 8472];

/** What was decided for the namespace that the VMs run in. */
export interface InfraPlan {
  readonly cluster: CheckedCluster;
  readonly input: TenantInput;
  readonly tenant: Tenant;
  readonly disks: Disks;
  readonly addIngress: (scope: Construct) => void;
}

export function infraDomainOf(input: TenantInput, defaults: Defaults): string {
  return input.infraClusterDomain ?? defaults.get('infraClusterDomain', 'cluster.local', accepts(domain));
}

function checkNetwork({ spec, props }: CheckedCluster, input: TenantInput): void {
  const { overlay, podCidrs, serviceCidrs } = spec;
  for (const range of input.infraCidrs ?? []) {
    refuseOverlap(range, props.at('platform').at('infraCidrs'), { podCidrs, serviceCidrs });
  }
  if (overlay && INFRA_OVERLAY_PORTS.includes(overlay.port)) {
    const remedy = 'the infra cluster\'s own overlay is likely to use it, so choose another';
    props.at('cni').at('port').refuse(overlay.port, remedy);
  }
  if (input.mtu && overlay?.mtu && overlay.mtu + VXLAN_OVERHEAD > input.mtu) {
    const remedy = `platform.mtu leaves room for ${input.mtu - VXLAN_OVERHEAD} inside VXLAN, so give at most that`;
    props.at('cni').at('mtu').refuse(overlay.mtu, remedy);
  }
  if (spec.dualStack) {
    props.at('podCidrs').report('dual stack cannot work on KubeVirt, whose bridge binding gives a VM no IPv6 address; '
      + 'leave the IPv6 ranges out of podCidrs and serviceCidrs');
  }
}

export function planInfra(cluster: CheckedCluster, tenant: Tenant, input: TenantInput, defaults: Defaults): InfraPlan {
  const { spec, identity } = cluster;
  const field = cluster.props.at('platform');
  checkNetwork(cluster, input);
  checkSecretOptions(input, identity, field);
  checkPolicyOptions(input, spec, field);
  const addIngress = planIngress(tenant, spec, input, field);
  // An older cluster keeps what it had, because its disks cannot change.
  const cacheAccessMode = defaults.getIfNew<string>('imageCache.accessMode', 'disks', 'profile');
  const disks = new Disks(tenant, spec, input.imageCache, cacheAccessMode === 'disks');
  return { cluster, input, tenant, disks, addIngress };
}

/** Reports a node's settings that KubeVirt or CDI cannot follow. */
export function checkNode({ disks, input: { csi } }: InfraPlan, node: NodeSpec, layers: Layers<VmInput>): void {
  disks.check(node);
  checkVm(node, layers);
  if (csi && csi.image.startsWith(PUBLISHED_CSI_IMAGE) && node.image.architecture !== 'amd64') {
    const remedy = 'the CSI driver is published for amd64 alone, so give platform.csi.image a build of yours';
    node.origin('image').at('architecture').refuse(node.image.architecture, remedy);
  }
}
