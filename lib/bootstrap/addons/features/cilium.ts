import { chartAddon } from './presets';
import { ChartPreset, OverlaySpec } from '../../../cluster/spec/features';
import { AddonSpec } from '../../../description/addons';
import { VXLAN_OVERHEAD } from '../../../description/ports';
import { BootContext } from '../../model/wiring';

const CHART = { prop: 'cni', repository: 'oci://quay.io/cilium/charts', chart: 'cilium' };

export function ciliumAddons(context: BootContext, { port, mtu }: OverlaySpec, preset: ChartPreset): AddonSpec[] {
  const { spec, wiring: { api }, founder } = context;
  return [chartAddon(CHART, preset, {
    // Each node takes its part of `podCidrs` from its Node. Cilium's own pool, 10.0.0.0/8, would cover the nodes.
    ipam: { mode: 'kubernetes' },
    ipv6: { enabled: spec.dualStack },
    // Under Cluster API, the API's address is not known at synth, and Cilium goes through its Service.
    ...founder && { k8sServiceHost: api.host, k8sServicePort: api.port },
    routingMode: 'tunnel',
    tunnelProtocol: 'vxlan',
    tunnelPort: port,
    // Cilium is told the MTU of the network below the tunnel.
    ...mtu && { MTU: mtu + VXLAN_OVERHEAD },
    // Beside kube-proxy, Cilium leaves host ports to this plugin, and an ingress controller needs them.
    cni: { chainingMode: 'portmap' },
    hubble: { peerService: { clusterDomain: spec.clusterDomain } },
    // Two replicas need two nodes.
    operator: { replicas: 1, rollOutPods: true },
    rollOutCiliumPods: true,
  })];
}
