import { chartAddon, ON_CONTROLLERS_TOO, ON_EVERY_NODE, PRESET_NAMESPACE } from './presets';
import { AddonSpec } from '../../../description/addons';
import { CONTROL_PLANE_LABEL } from '../../../description/labels';
import { toYaml } from '../../../util/yaml';
import { BootContext } from '../../model/wiring';

const CHART = { prop: 'features.loadBalancer', repository: 'oci://quay.io/metallb/chart', chart: 'metallb' };

export function loadBalancerAddons({ spec, wiring, controllers }: BootContext): AddonSpec[] {
  const preset = spec.features.loadBalancer?.chart;
  if (!preset) return [];
  const common = { apiVersion: 'metallb.io/v1beta1', metadata: { name: 'default', namespace: PRESET_NAMESPACE } };
  const pool = toYaml(
    { ...common, kind: 'IPAddressPool', spec: { addresses: wiring.loadBalancerRanges } },
    { ...common, kind: 'L2Advertisement', spec: { ipAddressPools: [common.metadata.name] } },
  );
  // kubeadm labels controllers as not for load balancers. Where they run workloads, there may be no other node.
  const controllersRunWorkloads =
    controllers.some(({ taints }) => taints.every(({ key }) => key !== CONTROL_PLANE_LABEL));
  return [
    chartAddon(CHART, preset, {
      controller: { tolerations: ON_CONTROLLERS_TOO },
      speaker: { tolerations: ON_EVERY_NODE, ignoreExcludeLB: controllersRunWorkloads },
      // FRR is a router for BGP, and the addresses are announced with ARP.
      frrk8s: { enabled: false },
    }),
    { name: 'metallb-addresses', prop: CHART.prop, manifest: pool },
  ];
}
