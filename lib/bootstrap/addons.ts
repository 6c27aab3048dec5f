import { flannelObjects } from './flannel';
import { ingressLeaseObjects } from './floating';
import { BootContext } from './wiring';
import { DesiredAddon } from '../description/desired-state';
import { LIBRARY } from '../description/file-effects';
import { toYaml } from '../util/yaml';

/** All that is applied to the cluster, in order: the pod network, the user's addons, and the library's own. */
export function desiredAddons({ spec, wiring, founder }: BootContext): DesiredAddon[] {
  // Under Cluster API, the API's address is not known at synth.
  const flannel = spec.flannel && flannelObjects(spec, spec.flannel, founder ? wiring.api : undefined);
  const lease = wiring.floating && ingressLeaseObjects();
  return [
    ...flannel ? [{ name: 'flannel', prop: 'cni', manifest: toYaml(...flannel) }] : [],
    ...spec.addons.map(({ name, manifest }) => ({ name, prop: 'addons', manifest })),
    ...lease ? [{ name: 'ingress-lease', prop: LIBRARY, manifest: toYaml(...lease) }] : [],
  ];
}
