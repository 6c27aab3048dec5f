import { App, TerraformStack } from 'cdktf';
import { Construct } from 'constructs';
import { AddressPlan } from './address-plan';
import { Cidr, refuseOverlap } from '../cluster/cidr';
import { Field } from '../cluster/input/faults';
import { isWithinDomain } from '../cluster/input/names';
import { Neighbours } from '../cluster/neighbours';
import { PlatformContext } from '../cluster/platform';
import { NodeSpec } from '../cluster/pools';
import { ClusterSpec } from '../cluster/spec';

interface Claim {
  readonly stack?: TerraformStack;
  readonly name: string;
  readonly uri: string;
  readonly range: Cidr;
}

const neighbours = new Neighbours<Claim>();

function stackOf(scope: Construct): TerraformStack | undefined {
  return scope.node.scopes.findLast(TerraformStack.isStack);
}

function checkStack(scope: Construct, field: Field): void {
  const stack = stackOf(scope);
  if (!stack) {
    field.report('LibvirtPlatform needs the Cluster to be inside a cdktf TerraformStack');
  } else if (App.of(stack).skipValidation) {
    field.report('the seeds are written when the app is validated; take skipValidation off the App');
  }
}

/** The network's DNS answers for the whole domain, and knows the nodes and the API alone. */
function checkDownloadHosts({ mirrors: { registries, ...mirrors }, proxy, dnsDomain, apiEndpoint }: ClusterSpec, props: Field): void {
  if (apiEndpoint.host) return;
  const hosts = [...Object.values(mirrors), ...Object.values(registries ?? {}), proxy?.url ?? []].flat().map(url => new URL(url).hostname);
  for (const host of hosts.filter(name => isWithinDomain(name, dnsDomain))) {
    props.at('dnsDomain').refuse(dnsDomain, `the nodes could not resolve ${host} inside it, so give the cluster a subdomain of its own`);
  }
}

export function checkCluster({ scope, spec }: PlatformContext, uri: string, { range }: AddressPlan, props: Field): void {
  const field = props.at('platform');
  const rangeField = field.at('network').at('cidr');
  checkStack(scope, field);
  checkDownloadHosts(spec, props);
  refuseOverlap(range, rangeField, { podCidrs: spec.podCidrs, serviceCidrs: spec.serviceCidrs });
  for (const other of neighbours.of(scope)) {
    if (other.uri === uri) refuseOverlap(range, rangeField, { [`the cluster "${other.path}"`]: [other.range] });
    if (other.stack === stackOf(scope) && other.name === spec.name) props.at('name').refuse(spec.name, `"${other.path}" in this stack has it too, so choose another`);
  }
}

/** Keeps later clusters of the app from taking the same range or logical ids. */
export function claimHost({ scope, spec }: PlatformContext, uri: string, { range }: AddressPlan): void {
  neighbours.add(scope, { stack: stackOf(scope), name: spec.name, uri, range });
}

export function checkImage(node: NodeSpec): void {
  const { url } = node.image;
  const field = node.origin('image').at('url');
  if (/^[a-z][a-z0-9+.-]+:\/\//i.test(url) && !/^(https?:\/\/|file:\/\/\/)/.test(url)) field.refuse(url, 'libvirt takes an http:// or https:// URL, or a path');
  else if (/\.(xz|gz|bz2|zst|zip)$/.test(url)) field.refuse(url, 'the provider does not decompress, so unpack the image and give its path');
}
