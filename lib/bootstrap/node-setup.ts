import { containerdFiles } from './containerd';
import { privateFile, publicFile } from './files';
import { flannelObjects } from './flannel';
import { floatingAddresses, ingressLeaseObjects, kubeVipFiles } from './floating';
import { forwards } from './forwards';
import { ENCRYPTION_FILE, encryptionConfiguration, initConfiguration, joinConfiguration } from './kubeadm';
import { nodeData } from './node-data';
import { BOOTSTRAP_UNIT, scriptFiles } from './scripts';
import { identityOf, loginFiles, VmSetup } from './vm-setup';
import { BootContext } from './wiring';
import { NodeFile } from '../cluster/pool-props';
import { NodeSpec } from '../cluster/pools';
import { Certified, Credentials } from '../identity/credentials';
import { kubeconfig } from '../identity/kubeconfig';
import { toYaml } from '../util/yaml';

function pemFile(name: string, { certificate, key }: Certified): NodeFile {
  return privateFile(name, certificate + key);
}

function addonFiles({ spec, wiring }: BootContext): NodeFile[] {
  const network = spec.flannel ? [{ name: 'flannel', manifest: toYaml(...flannelObjects(spec, spec.flannel, wiring.api)) }] : [];
  const lease = wiring.floating ? [{ name: 'ingress-lease', manifest: toYaml(...ingressLeaseObjects()) }] : [];
  return [...network, ...spec.addons, ...lease]
    .map(({ name, manifest }, index) => privateFile(`addons/${String(index).padStart(4, '0')}-${name}.yaml`, manifest));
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
    ...addonFiles(context),
  ];
}

/** The floating address has ports 80 and 443, whatever the ingress controller listens on. */
function ingressForwards(context: BootContext, node: NodeSpec): Record<number, string> {
  const { spec: { ingress }, wiring } = context;
  if (!ingress || !floatingAddresses(context, node).ingress) return {};
  const ports = [[80, ingress.httpPort], [443, ingress.httpsPort]].filter(([outer, inner]) => outer !== inner);
  return Object.fromEntries(ports.map(([outer, inner]) => [outer, `${wiring.locate(node).address}:${inner}`]));
}

export function nodeSetup(context: BootContext, node: NodeSpec, credentials: Credentials): VmSetup {
  const { spec, wiring } = context;
  const caCertificate = credentials.authority('kubernetes').certificate;
  const user = credentials.node(node.name);
  const server = `https://${wiring.api.host}:${wiring.api.port}`;
  const forwarding = forwards(ingressForwards(context, node));
  return {
    ...identityOf(node, credentials),
    nics: wiring.locate(node).nics,
    fragment: node.fragment,
    units: [BOOTSTRAP_UNIT, ...forwarding.units],
    files: [
      ...scriptFiles('node'),
      ...loginFiles(spec, node, credentials.sshClientKey.publicKey),
      privateFile('node.env', nodeData(context, node)),
      publicFile('pki/ca.crt', caCertificate),
      publicFile('extra-ca.crt', spec.extraCaCertificates),
      pemFile('node.pem', user),
      privateFile('node.conf', kubeconfig({ clusterName: spec.infraId, userName: node.name, server, caCertificate, user })),
      privateFile('kubeadm-join.yaml', joinConfiguration(context, node)),
      ...containerdFiles(spec),
      ...forwarding.files,
      ...kubeVipFiles(context, node, credentials),
      ...node.role === 'controller' ? controllerFiles(context, node, credentials) : [],
      ...node.files,
    ],
  };
}
