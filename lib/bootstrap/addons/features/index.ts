import { calicoAddons } from './calico';
import { ciliumAddons } from './cilium';
import { ingressControllerAddons } from './ingress-controller';
import { loadBalancerAddons } from './load-balancer';
import { metricsAddons } from './metrics';
import { networkPolicyAddons } from './network-policy';
import { storageAddons } from './storage';
import { AddonSpec } from '../../../description/addons';
import { BootContext } from '../../model/wiring';

/** The addons of Cilium or Calico, if the cluster has one of them. */
export function chartedPodNetwork(context: BootContext): AddonSpec[] {
  const { overlay } = context.spec;
  if (!overlay?.chart) return [];
  return (overlay.plugin === 'cilium' ? ciliumAddons : calicoAddons)(context, overlay, overlay.chart);
}

/** The addons of the features that are on. */
export function featureAddons(context: BootContext): AddonSpec[] {
  return [networkPolicyAddons, storageAddons, metricsAddons, loadBalancerAddons, ingressControllerAddons]
    .flatMap(addonsOf => addonsOf(context));
}
