import { isIP } from 'node:net';
import { chartAddon } from './presets';
import { ChartPreset, OverlaySpec } from '../../../cluster/spec/features';
import { AddonSpec } from '../../../description/addons';
import { JsonObject } from '../../../util/json';
import { toYaml } from '../../../util/yaml';
import { BootContext } from '../../model/wiring';

const CHART = {
  prop: 'cni',
  repository: 'https://docs.tigera.io/calico/charts',
  chart: 'tigera-operator',
  namespace: 'tigera-operator',
};

/** The SHA-256 of `operator-crds.yaml` at the publisher's tag, by release. */
const CRD_CHECKSUMS: Record<string, string> = {
  '3.32.1': '192f8b2d934ef24b62e86b7e1a6e1762d1c8af26a916f78057bc13fa5ed60f71',
};

/**
 * Calico's operator looks names up in the cluster's DNS, which runs only after Calico does. So it is told the API's
 * address only where that is an IP address, and otherwise goes through the API's Service.
 */
function apiEndpoint({ wiring: { api, floating }, founder }: BootContext): JsonObject {
  const host = floating?.api?.address ?? api.host;
  return founder && isIP(host) ? { kubernetesServiceEndpoint: { host, port: String(api.port) } } : {};
}

export function calicoAddons(context: BootContext, { port, mtu }: OverlaySpec, preset: ChartPreset): AddonSpec[] {
  const { podCidrs, dualStack } = context.spec;
  // By default Calico takes the first address that it finds, which can be a floating one.
  const fromNode = { kubernetes: 'NodeInternalIP' };
  const namespace = { name: CHART.namespace, labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } };
  return [
    {
      name: 'calico-crds',
      prop: CHART.prop,
      url: `https://github.com/projectcalico/calico/raw/v${preset.version}/manifests/operator-crds.yaml`,
      sha256: CRD_CHECKSUMS[preset.version],
    },
    {
      name: 'calico-namespace',
      prop: CHART.prop,
      manifest: toYaml({ apiVersion: 'v1', kind: 'Namespace', metadata: namespace }),
    },
    chartAddon({ ...CHART, version: `v${preset.version}` }, preset, {
      ...apiEndpoint(context),
      installation: {
        // The default folder is below /usr, which is read-only on Flatcar and Fedora CoreOS.
        flexVolumePath: 'None',
        calicoNetwork: {
          bgp: 'Disabled',
          ipPools: podCidrs.map(range => ({ cidr: String(range), encapsulation: 'VXLAN', natOutgoing: 'Enabled' })),
          nodeAddressAutodetectionV4: fromNode,
          ...dualStack && { nodeAddressAutodetectionV6: fromNode },
          ...mtu && { mtu },
        },
      },
      defaultFelixConfiguration: { enabled: true, vxlanPort: port },
      // These two collect flow logs and show them.
      goldmane: { enabled: false },
      whisker: { enabled: false },
    }),
  ];
}
