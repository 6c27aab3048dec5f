/* The addresses that MetalLB gives to Services. No node may have one of them. */

import { AddressPlan } from './address-plan';
import { Field } from '../../../cluster/input/faults';
import { LoadBalancerRange } from '../../../cluster/props/features';
import { ClusterSpec } from '../../../cluster/spec';
import { NodePlan } from '../../../synth/platform-stages';
import { Cidr } from '../../../util/cidr';

/** By default, Services get this part of a network that the cluster creates. Nodes fill it from the other end. */
const DEFAULT_SHARE = 1 / 8;

/** Whether an address of the network lies in the range. */
export function holds(network: Cidr, { first, last }: LoadBalancerRange, address: string): boolean {
  const offset = network.offsetOf(address);
  return network.offsetOf(first) <= offset && offset <= network.offsetOf(last);
}

export function rangeField(props: Field): Field {
  return props.at('features').at('loadBalancer').at('range');
}

/** Says why Services cannot have the range, or gives undefined if they can. */
function objectionTo(range: LoadBalancerRange, plan: AddressPlan): string | undefined {
  const network = plan.range;
  const [first, last] = [range.first, range.last].map(address => network.offsetOf(address));
  if (first < 1 || last > network.size - 2 || first > last) {
    return `give addresses from ${network.at(1)} to ${network.at(network.size - 2)}, the lower one first`;
  }
  const ofNodes = plan.input.range;
  if (ofNodes && (holds(network, ofNodes, range.first) || holds(network, range, ofNodes.first))) {
    return 'it overlaps platform.network.range, so change one of them';
  }
  const { gateway, api, ingress, isOwn, bastion } = plan;
  const taken = { gateway, API: api, ingress, ...isOwn && { bastion: bastion.ip } };
  const clash = Object.entries(taken).find(([, address]) => holds(network, range, address));
  return clash && `it holds the ${clash[0]}'s address, ${clash[1]}, so leave that out`;
}

/** The Services' IPv4 addresses. Undefined if the feature is off, or a fault has been reported. */
export function planLoadBalancer(spec: ClusterSpec, plan: AddressPlan, props: Field): LoadBalancerRange | undefined {
  if (!spec.features.loadBalancer) return undefined;
  const { range } = spec.features.loadBalancer;
  if (range) {
    const objection = objectionTo(range, plan);
    return objection ? rangeField(props).refuse(range, objection) : range;
  }
  if (!plan.isOwn) {
    return rangeField(props).report('is required on a bridge or an existing network; give addresses outside '
      + 'platform.network.range that nothing else uses, as { first, last }');
  }
  const { size } = plan.range;
  return { first: plan.range.at(size - 1 - size * DEFAULT_SHARE), last: plan.range.at(size - 2) };
}

/** The range as MetalLB writes it, and for dual stack the same positions in the IPv6 network. */
export function poolRanges(spec: ClusterSpec, plan: AddressPlan, { first, last }: LoadBalancerRange): string[] {
  const networks = spec.dualStack ? [plan.range, plan.range6!] : [plan.range];
  return networks.map(network => [first, last].map(address => network.at(plan.range.offsetOf(address))).join('-'));
}

/** Reports the first of these nodes whose IPv4 address is one of the Services'. */
export function refuseNodesIn(
  range: LoadBalancerRange, plan: AddressPlan, nodes: NodePlan[], props: Field,
): void {
  const node = nodes.find(({ wiring }) => holds(plan.range, range, wiring.address!));
  if (!node) return;
  rangeField(props).refuse(range, `it holds ${node.wiring.address}, the address of ${node.spec.name}, so give another`);
}
