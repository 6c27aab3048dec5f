import { fileEntry, unitEntry } from './model/entries';
import { publicFile } from './model/files';
import { Nic } from './model/nics';
import { scriptFiles } from './model/scripts';
import { variableEntries } from './model/variables';
import { identityOf, loginFiles, VmSetup } from './model/vm-setup';
import { BootContext } from './model/wiring';
import { forwards } from './settings/forwards';
import { downloadVariables } from './settings/node-data';
import { VmSpec } from '../cluster/spec/pools';
import { Credentials } from '../identity/credentials';

/** What a platform gives the bastion, the VM through which SSH reaches the nodes. */
export interface BastionWiring {
  readonly nics: Nic[];
  /** Where the bastion may open SSH connections: a range except for one address, or the addresses of a DNS name. */
  readonly nodes: { readonly range?: string; readonly except?: string; readonly name?: string };
  /** The `host:port` to which each port of the bastion is forwarded. */
  readonly forwards?: Record<number, string>;
  /** Whether to install QEMU's guest agent. */
  readonly guestAgent?: boolean;
}

/** Describes the bastion's first boot. It names no single node, so adding a node leaves the bastion as it is. */
export function bastionSetup(
  context: BootContext,
  vm: VmSpec,
  wiring: BastionWiring,
  credentials: Credentials,
): VmSetup {
  const variables = variableEntries({
    ROLE: vm.role,
    NODES_RANGE: wiring.nodes.range,
    NOT_A_NODE: wiring.nodes.except,
    NODES_NAME: wiring.nodes.name,
    PACKAGES: ['iptables', ...wiring.guestAgent ? ['qemu-guest-agent'] : []],
    ...downloadVariables(context),
  });
  const files = [
    ...scriptFiles('bastion'),
    ...loginFiles(context.spec, vm, credentials.sshClientKeys),
    publicFile('extra-ca.crt', context.spec.extraCaCertificates),
  ];
  const unit = unitEntry('virt-cluster-bastion.service');
  const entries = [...variables, ...files.map(fileEntry), unit, ...forwards(wiring.forwards ?? {})];
  return { ...identityOf(vm, credentials), nics: wiring.nics, entries };
}
