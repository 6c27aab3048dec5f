import { containerdFiles } from './containerd';
import { privateFile, publicFile } from './files';
import { componentConfigurations, ENCRYPTION_FILE, encryptionConfiguration } from './kubeadm';
import { nodeData } from './node-data';
import { CONFIG, KUBERNETES_PKI, SCRIPTS } from './paths';
import { scriptFiles } from './scripts';
import { loginFiles } from './vm-setup';
import { BootContext } from './wiring';
import { NodeFile } from '../cluster/pool-props';
import { NodeSpec } from '../cluster/pools';
import { Credentials } from '../identity/credentials';
import { toYaml } from '../util/yaml';

/** cloud-init runs these and kubeadm as one shell script. */
export const PREPARE_COMMANDS = [`${SCRIPTS}/prepare || exit`, 'export PATH=/opt/bin:$PATH'];

/** A machine's name is not known at synth, so those of a pool share a host key. */
export function poolHostKeyName(pool: string): string {
  return `${pool}.pool`;
}

function describedFiles(context: BootContext, node: NodeSpec): NodeFile[] {
  return [
    privateFile('node.env', nodeData(context, node)),
    publicFile('extra-ca.crt', context.spec.extraCaCertificates),
    ...containerdFiles(context.spec),
    ...node.role === 'controller' ? [privateFile('components.yaml', toYaml(...componentConfigurations(context.spec)))] : [],
    ...node.files,
  ];
}

/** All files of a node that Cluster API takes into its cluster. Without credentials, only the paths and modes are of use. */
export function machineFiles(context: BootContext, node: NodeSpec, credentials?: Credentials): NodeFile[] {
  const encryption = { path: `${KUBERNETES_PKI}/${ENCRYPTION_FILE}`, content: credentials ? encryptionConfiguration(credentials.encryptionKey()) : '', mode: '0600' };
  return [
    ...scriptFiles('machine'),
    ...loginFiles(context.spec, node, credentials?.sshClientKey.publicKey ?? ''),
    // Not in /etc/ssh, where cloud-init would delete it.
    privateFile('ssh_host_key', credentials?.sshHostKey(poolHostKeyName(node.pool)).privateKey ?? ''),
    { path: '/etc/ssh/sshd_config.d/11-virt-cluster-host-key.conf', content: `HostKey ${CONFIG}/ssh_host_key\n` },
    ...node.role === 'controller' ? [encryption] : [],
    ...describedFiles(context, node),
  ];
}
