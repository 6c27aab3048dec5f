import { publicFile } from './files';
import { Nic } from './nics';
import { nodeSource } from './scripts';
import { NodeFile } from '../cluster/pool-props';
import { VmSpec } from '../cluster/pools';
import { ClusterSpec } from '../cluster/spec';
import { Credentials } from '../identity/credentials';
import { authorizedKeys, SshKeyPair } from '../identity/ssh';
import { JsonObject } from '../util/json';

/** What a VM needs at its first boot, in no provisioner's format yet. */
export interface VmSetup {
  readonly hostname: string;
  readonly instanceId: string;
  readonly sshHostKey: SshKeyPair;
  readonly nics: Nic[];
  readonly files: NodeFile[];
  /** To enable and start. They do the rest. */
  readonly units: string[];
  /** The user's own cloud-config or Ignition configuration. */
  readonly fragment?: JsonObject;
}

const SSHD_CONFIG = '/etc/ssh/sshd_config.d/10-virt-cluster.conf';

export function identityOf(vm: VmSpec, credentials: Credentials): Pick<VmSetup, 'hostname' | 'instanceId' | 'sshHostKey'> {
  return { hostname: vm.name, instanceId: vm.vmName, sshHostKey: credentials.sshHostKey(vm.name) };
}

/** Not in the user's own file, which the user and KubeVirt's agent are free to replace. */
export function loginFiles(spec: ClusterSpec, vm: VmSpec, clientKey: string): NodeFile[] {
  const content = authorizedKeys(spec.sshAuthorizedKeys, clientKey);
  // The bastion puts its keys in place itself, once it is fenced in.
  if (vm.role === 'bastion') return [{ path: SSHD_CONFIG, content: nodeSource('sshd/bastion.conf') }, publicFile('authorized_keys', content)];
  return [{ path: SSHD_CONFIG, content: nodeSource('sshd/node.conf') }, { path: `/etc/ssh/virt-cluster/${vm.image.user}`, content }];
}
