/* What a libvirt cluster tells the user and the command: Terraform's outputs, `cluster.json` and the next steps. */

import { dnsRecord } from './network';
import { LibvirtNode, LibvirtPlan } from './plan';
import { workingFolder } from './sources';
import { Module } from './terraform';
import { KUBECONFIG_FILE } from '../../../identity/format';
import { relativePath } from '../../../util/paths';
import { LibvirtDescription } from '../description';
import { terraformCommand } from '../terraform-program';

/** @param assetFolder from the project's root */
export function addClusterOutputs(module: Module, plan: LibvirtPlan, assetFolder: string): void {
  const { cluster: { spec }, input, addresses, clientEndpoint: { host, port } } = plan;
  module.output('endpoint', 'The Kubernetes API', `https://${host}:${port}`);
  module.output('kubeconfig', 'The admin kubeconfig, from the project\'s root', `${assetFolder}/${KUBECONFIG_FILE}`);
  const ingress = input.bastion?.address.host ?? addresses.ingress;
  if (spec.ingress) module.output('ingress', `The address for *.${spec.appsDomain}`, ingress);
  if (addresses.isOwn && !input.bastion) return;
  module.output('dns_records', 'For your DNS, if you want names. The cluster needs none of them', [
    ...spec.apiEndpoint.host ? [] : [dnsRecord(spec.apiName, host)],
    ...spec.ingress ? [dnsRecord(`*.${spec.appsDomain}`, ingress)] : [],
  ]);
}

export function addNodeOutputs(module: Module, plan: LibvirtPlan, { spec: { name }, addresses }: LibvirtNode): void {
  module.output(`${name}_address`, `The address of the node ${name}`, addresses[0]);
  if (plan.addresses.isOwn) return;
  const records = addresses.map(address => dnsRecord(`${name}.${plan.cluster.spec.dnsDomain}`, address));
  module.output(`${name}_dns_records`, `For your DNS, if you want a name for ${name}`, records);
}

export function describe({ cluster, input, addresses, hosts }: LibvirtPlan, assetFolder: string): LibvirtDescription {
  const { scope, spec } = cluster;
  const { mode, isOwn, range, gateway, api, ingress } = addresses;
  return {
    kind: 'libvirt',
    hosts: hosts.map(host => ({ ...host, bridge: host.bridge ?? input.bastion?.bridge })),
    accelerator: input.accelerator ?? 'kvm',
    network: { mode, name: isOwn ? spec.infraId : addresses.input.existing, isOwn, cidr: String(range), gateway },
    apiAddress: spec.apiEndpoint.host ? undefined : api,
    ingressAddress: spec.ingress && ingress,
    floatingAddresses: [api, ingress],
    stackFolder: relativePath(assetFolder, workingFolder(scope)),
  };
}

export function deploySteps({ cluster, hosts }: LibvirtPlan): string[] {
  const folder = workingFolder(cluster.scope);
  return [
    `# With access to ${hosts.map(host => host.uri).join(' and ')}, run:`,
    `${terraformCommand(folder, 'init')} && ${terraformCommand(folder, 'apply')}`,
  ];
}
