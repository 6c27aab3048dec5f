import { addonFile } from './addon-files';
import { chartedPodNetwork, featureAddons } from './features';
import { flannelObjects } from './flannel';
import { AddonSpec } from '../../description/addons';
import { DesiredAddon } from '../../description/desired-state';
import { LIBRARY } from '../../description/file-effects';
import { toYaml } from '../../util/yaml';
import { BootContext } from '../model/wiring';
import { ingressLeaseObjects } from '../settings/floating';

function podNetwork({ spec, wiring, founder }: BootContext): AddonSpec[] {
  // Under Cluster API, the API's address is not known at synth.
  const flannel = spec.flannel && flannelObjects(spec, spec.flannel, founder ? wiring.api : undefined);
  return flannel ? [{ name: 'flannel', prop: 'cni', manifest: toYaml(...flannel) }] : [];
}

function ingressLease({ wiring }: BootContext): AddonSpec[] {
  return wiring.floating ? [{ name: 'ingress-lease', prop: LIBRARY, manifest: toYaml(...ingressLeaseObjects()) }] : [];
}

/**
 * All that is installed in the cluster, in order. No addon waits for the pods of an earlier one, except through a
 * chart's hooks. One that is refused, such as for want of a CRD or a webhook, is tried again until it is accepted.
 */
export function clusterAddons(context: BootContext): AddonSpec[] {
  return [
    ...podNetwork(context),
    ...chartedPodNetwork(context),
    ...featureAddons(context),
    ...context.spec.addons,
    ...ingressLease(context),
  ];
}

export function desiredAddons(context: BootContext): DesiredAddon[] {
  return clusterAddons(context)
    .map(addon => ({ name: addon.name, prop: addon.prop, file: addonFile(context.spec, addon) }));
}
