import { chartAddon, ON_EVERY_NODE } from './presets';
import { CONTROLLER_POOL } from '../../../cluster/spec/pools';
import { AddonSpec } from '../../../description/addons';
import { CONTROL_PLANE_LABEL } from '../../../description/labels';
import { JsonObject } from '../../../util/json';
import { BootContext } from '../../model/wiring';

const CHART = { prop: 'features.ingressController', repository: 'oci://ghcr.io/traefik/helm', chart: 'traefik' };
const GATEWAY_API_RELEASES = 'https://github.com/kubernetes-sigs/gateway-api/releases/download';

/** Nodes have no label for their pool, so Traefik runs on all nodes that have the role of the ingress's pool. */
function onNodesOfRole(pool?: string): JsonObject {
  const operator = pool === CONTROLLER_POOL ? 'Exists' : 'DoesNotExist';
  const matchExpressions = [{ key: CONTROL_PLANE_LABEL, operator }];
  const nodeSelectorTerms = [{ matchExpressions }];
  return { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
}

export function ingressControllerAddons({ spec, wiring }: BootContext): AddonSpec[] {
  const { ingress, features: { ingressController } } = spec;
  if (!ingress || !ingressController) return [];
  // This goes into the status of Ingresses and Gateways. On KubeVirt, synth does not know the address.
  const address: JsonObject = wiring.floating
    ? { ip: wiring.floating.ingress.address }
    : { hostname: `ingress.${spec.appsDomain}` };
  const url = `${GATEWAY_API_RELEASES}/v${ingressController.gatewayApiVersion}/standard-install.yaml`;
  return [
    { name: 'gateway-api', prop: CHART.prop, url },
    chartAddon(CHART, ingressController, {
      deployment: { kind: 'DaemonSet' },
      // A second pod on a node could not have the host ports, so the old one must end first.
      updateStrategy: { rollingUpdate: { maxUnavailable: 1, maxSurge: 0 } },
      affinity: onNodesOfRole(ingress.pool),
      tolerations: ON_EVERY_NODE,
      priorityClassName: 'system-cluster-critical',
      ports: { web: { hostPort: ingress.httpPort }, websecure: { hostPort: ingress.httpsPort } },
      service: { spec: { type: 'ClusterIP' } },
      providers: {
        kubernetesIngress: { publishedService: { enabled: false }, ingressEndpoint: address },
        kubernetesGateway: { enabled: true, statusAddress: { ...address, service: { enabled: false } } },
      },
      gateway: { listeners: { web: { namespacePolicy: { from: 'All' } } } },
      global: { checkNewVersion: false },
    }),
  ];
}
