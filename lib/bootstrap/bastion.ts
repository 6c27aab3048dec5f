import { privateFile, publicFile } from './files';
import { forwards } from './forwards';
import { Nic } from './nics';
import { assignments, downloadVariables } from './node-data';
import { scriptFiles } from './scripts';
import { identityOf, loginFiles, VmSetup } from './vm-setup';
import { BootContext } from './wiring';
import { VmSpec } from '../cluster/pools';
import { Credentials } from '../identity/credentials';

export interface BastionWiring {
  readonly nics: Nic[];
  /** Where SSH may go on to: a range without its host's address, or all that a name resolves to. */
  readonly nodes: { readonly range?: string; readonly except?: string; readonly name?: string };
  /** `host:port` by the bastion's own port. */
  readonly forwards?: Record<number, string>;
  readonly guestAgent?: boolean;
}

/** It knows no node by name, so a new node changes nothing here. */
export function bastionSetup(context: BootContext, vm: VmSpec, wiring: BastionWiring, credentials: Credentials): VmSetup {
  const forwarding = forwards(wiring.forwards ?? {});
  const data = assignments({
    ROLE: vm.role,
    NODES_RANGE: wiring.nodes.range,
    NOT_A_NODE: wiring.nodes.except,
    NODES_NAME: wiring.nodes.name,
    PACKAGES: ['iptables', ...wiring.guestAgent ? ['qemu-guest-agent'] : []],
    ...downloadVariables(context),
  });
  return {
    ...identityOf(vm, credentials),
    nics: wiring.nics,
    units: ['virt-cluster-bastion.service', ...forwarding.units],
    files: [
      ...scriptFiles('bastion'),
      ...loginFiles(context.spec, vm, credentials.sshClientKey.publicKey),
      privateFile('node.env', data),
      publicFile('extra-ca.crt', context.spec.extraCaCertificates),
      ...forwarding.files,
    ],
  };
}
