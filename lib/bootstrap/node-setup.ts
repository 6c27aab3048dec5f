import { containerdFiles } from './containerd';
import { flannelObjects } from './flannel';
import { ENCRYPTION_FILE, encryptionConfiguration, initConfiguration, joinConfiguration } from './kubeadm';
import { nodeData } from './node-data';
import { CONFIG } from './paths';
import { BOOTSTRAP_UNIT, scriptFiles } from './scripts';
import { BootContext } from './wiring';
import { NodeFile } from '../cluster/pool-props';
import { NodeSpec } from '../cluster/pools';
import { ClusterSpec } from '../cluster/spec';
import { Certified, Credentials } from '../identity/credentials';
import { kubeconfig } from '../identity/kubeconfig';
import { SshKeyPair } from '../identity/ssh';
import { toYaml } from '../identity/yaml';

/** What a node needs at its first boot, in no provisioner's format yet. */
export interface NodeSetup {
  readonly hostname: string;
  readonly instanceId: string;
  readonly sshHostKey: SshKeyPair;
  readonly sshAuthorizedKeys: string[];
  readonly files: NodeFile[];
  /** To enable and start. It does the rest. */
  readonly unit: string;
}

function publicFile(name: string, content: string): NodeFile {
  return { path: `${CONFIG}/${name}`, content };
}

function privateFile(name: string, content: string): NodeFile {
  return { ...publicFile(name, content), mode: '0600' };
}

function pemFile(name: string, { certificate, key }: Certified): NodeFile {
  return privateFile(name, certificate + key);
}

function addonFiles(spec: ClusterSpec): NodeFile[] {
  const network = spec.flannel ? [{ name: 'flannel', manifest: toYaml(...flannelObjects(spec, spec.flannel)) }] : [];
  return [...network, ...spec.addons].map(({ name, manifest }, index) => privateFile(`addons/${String(index).padStart(4, '0')}-${name}.yaml`, manifest));
}

function controllerFiles(context: BootContext, node: NodeSpec, credentials: Credentials): NodeFile[] {
  const [etcd, frontProxy, serviceAccount] = [credentials.authority('etcd'), credentials.authority('frontProxy'), credentials.serviceAccount()];
  return [
    privateFile('pki/ca.key', credentials.authority('kubernetes').key),
    publicFile('pki/etcd/ca.crt', etcd.certificate),
    privateFile('pki/etcd/ca.key', etcd.key),
    publicFile('pki/front-proxy-ca.crt', frontProxy.certificate),
    privateFile('pki/front-proxy-ca.key', frontProxy.key),
    publicFile('pki/sa.pub', serviceAccount.publicKey),
    privateFile('pki/sa.key', serviceAccount.key),
    privateFile(`pki/${ENCRYPTION_FILE}`, encryptionConfiguration(credentials.encryptionKey())),
    pemFile('admin.pem', credentials.controllerAdmin(node.name)),
    pemFile('etcd-client.pem', credentials.etcdClient(node.name)),
    pemFile('blank.pem', credentials.blankServer(node.name)),
    privateFile('kubeadm-init.yaml', initConfiguration(context, node)),
    ...addonFiles(context.spec),
  ];
}

export function nodeSetup(context: BootContext, node: NodeSpec, credentials: Credentials): NodeSetup {
  const { spec, wiring: { api } } = context;
  const caCertificate = credentials.authority('kubernetes').certificate;
  const user = credentials.node(node.name);
  return {
    hostname: node.name,
    instanceId: node.vmName,
    sshHostKey: credentials.sshHostKey(node.name),
    sshAuthorizedKeys: [...spec.sshAuthorizedKeys, `${credentials.sshClientKey.publicKey} virt-cluster`],
    unit: BOOTSTRAP_UNIT,
    files: [
      ...scriptFiles(),
      privateFile('node.env', nodeData(context, node)),
      publicFile('pki/ca.crt', caCertificate),
      publicFile('extra-ca.crt', spec.extraCaCertificates),
      pemFile('node.pem', user),
      privateFile('node.conf', kubeconfig({ clusterName: spec.infraId, userName: node.name, server: `https://${api.host}:${api.port}`, caCertificate, user })),
      privateFile('kubeadm-join.yaml', joinConfiguration(context, node)),
      ...containerdFiles(spec),
      ...node.role === 'controller' ? controllerFiles(context, node, credentials) : [],
      ...node.files,
    ],
  };
}
