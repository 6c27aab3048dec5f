import { TerraformStack } from 'cdktf';
import { AddressPlan } from './address-plan';
import { stackOf } from './checks';
import { Host } from './hosts';
import { refuseOverlap } from '../../cluster/input/addresses';
import { Field } from '../../cluster/input/faults';
import { Neighbours } from '../../cluster/neighbours';
import { PlatformContext } from '../../cluster/platform';

/** What a cluster takes of its hosts and their LAN. */
export interface Claim {
  readonly stack?: TerraformStack;
  readonly name: string;
  readonly hosts: Host[];
  readonly plan: AddressPlan;
  readonly bastionAddress?: string;
  /** Which node has each PCI device, by host and address. */
  readonly devices: Map<string, string>;
}

const neighbours = new Neighbours<Claim>();

function checkLan({ plan }: Claim, other: AddressPlan, name: string, field: Field): void {
  const offset = (address: string): number => plan.range.offsetOf(address);
  if (offset(plan.api) <= offset(other.lastNode) && offset(other.api) <= offset(plan.lastNode)) {
    field.at('range').refuse(plan.input.range, `it overlaps ${other.api} to ${other.lastNode} of ${name}, so change one of them`);
  }
  if (Math.abs(plan.routerId - other.routerId) < 2) {
    field.at('routerId').report(`its VRRP ids, ${plan.routerId} and the next, meet ${other.routerId} and the next of ${name} on the same network; set others`);
  }
}

/** Checks a cluster against the earlier ones of the app. */
export function checkClaim({ scope }: PlatformContext, claim: Claim, props: Field): void {
  const field = props.at('platform').at('network');
  const { plan } = claim;
  for (const other of neighbours.of(scope)) {
    const name = `the cluster "${other.path}"`;
    const sharesHost = claim.hosts.some(({ uri }) => other.hosts.some(host => host.uri === uri));
    // A range behind NAT is known to its own host alone.
    const meets = sharesHost || (plan.mode !== 'nat' && other.plan.mode !== 'nat');
    if (meets && (plan.isOwn || other.plan.isOwn)) {
      refuseOverlap(plan.range, field.at('cidr'), { [name]: [other.plan.range] });
      if (plan.range6 && other.plan.range6) refuseOverlap(plan.range6, field.at('ipv6Cidr'), { [name]: [other.plan.range6] });
    } else if (meets && plan.range.overlaps(other.plan.range)) {
      checkLan(claim, other.plan, name, field);
    }
    if (claim.bastionAddress && claim.bastionAddress === other.bastionAddress) {
      props.at('platform').at('bastion').at('address').refuse(claim.bastionAddress, `the bastion of ${name} has it too, so choose another`);
    }
    if (other.stack === stackOf(scope) && other.name === claim.name) props.at('name').refuse(claim.name, `"${other.path}" in this stack has it too, so choose another`);
  }
}

export function addClaim({ scope }: PlatformContext, claim: Claim): void {
  neighbours.add(scope, claim);
}

/** After `addClaim`. */
export function claimDevice({ scope }: PlatformContext, own: Claim, { uri }: Host, device: string, node: string, field: Field): void {
  const key = `${device} ${uri}`;
  const holder = neighbours.of(scope).find(({ devices }) => devices.has(key));
  if (holder) field.refuse(device, `${holder.devices.get(key)} of "${holder.path}" has it, and ${node} cannot too, so give devices in platform.nodes`);
  else own.devices.set(key, node);
}
