import { IdentityPlan } from './identity-plan';
import { DesiredCluster } from './platform-stages';
import { bastionSetup } from '../bootstrap/bastion';
import { BootContext, managedBootContext } from '../bootstrap/model/wiring';
import { nodeSetup } from '../bootstrap/node-setup';
import { trustsTwoAuthorities } from '../bootstrap/settings/keys';

export function bootContextOf({ cluster, platform, pools, nodes, allocations }: IdentityPlan): BootContext {
  if (cluster.traits.managesMachines) return managedBootContext(cluster.spec, platform.wiring);
  const wiringByName = new Map(nodes.map(node => [node.spec.name, node.wiring]));
  return {
    spec: cluster.spec,
    wiring: { ...platform.wiring, locate: node => wiringByName.get(node.name)! },
    controllers: cluster.controllers.nodes,
    pools,
    founder: allocations.founder,
  };
}

/** The third stage of synth: the desired state of every VM. It needs the cluster's secrets. */
export function desiredCluster(plan: IdentityPlan): DesiredCluster {
  const { cluster: { identity, traits }, platform: { bastion } } = plan;
  const credentials = identity.credentials();
  const context = { ...bootContextOf(plan), trustsTwoAuthorities: trustsTwoAuthorities(credentials) };
  const nodes = traits.managesMachines ? [] : plan.nodes.map(node => node.spec);
  const states = new Map(nodes.map(node => [node.name, nodeSetup(context, node, credentials)]));
  if (bastion) states.set(bastion.vm.name, bastionSetup(context, bastion.vm, bastion.wiring, credentials));
  return { context, credentials, pools: plan.pools, nodes, bastion: bastion?.vm, states };
}
