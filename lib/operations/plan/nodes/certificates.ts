import { X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import { Action } from '../../../description/desired-state';
import { KUBERNETES_PKI } from '../../../description/node-paths';
import { Cidr } from '../../../util/cidr';
import { documentsOf } from '../../kube/fields';
import { NodeFacts } from '../../observe/inspect';
import { Edit } from '../difference';

/** The fields of kubeadm's InitConfiguration and ClusterConfiguration that end up in certificates. */
interface KubeadmSettings {
  nodeRegistration: { name: string };
  localAPIEndpoint: { advertiseAddress: string };
  controlPlaneEndpoint: string;
  networking: { dnsDomain: string; serviceSubnet: string };
  apiServer?: { certSANs?: string[] };
  etcd?: { local?: { serverCertSANs?: string[]; peerCertSANs?: string[] } };
}

interface ServingCertificate {
  readonly file: string;
  readonly prop: string;
  readonly action: Action;
  /** The names that kubeadm adds by itself. */
  readonly builtIn: string[];
  readonly described?: string[];
}

function certificatesOf(settings: KubeadmSettings): ServingCertificate[] {
  const { nodeRegistration, localAPIEndpoint, controlPlaneEndpoint, networking, apiServer, etcd } = settings;
  const own = [nodeRegistration.name, localAPIEndpoint.advertiseAddress];
  const service = ['', '.default', '.default.svc', `.default.svc.${networking.dnsDomain}`]
    .map(end => `kubernetes${end}`);
  const serviceAddress = new Cidr(networking.serviceSubnet.split(',')[0]).at(1);
  const ofEtcd = { prop: 'patches.kubeadm.cluster', builtIn: [...own, 'localhost', '127.0.0.1', '::1'] };
  return [
    {
      file: 'apiserver.crt',
      prop: 'apiEndpoint.certificateNames',
      action: 'issue-apiserver',
      builtIn: [...own, ...service, serviceAddress, controlPlaneEndpoint.replace(/:\d+$/, '')],
      described: apiServer?.certSANs,
    },
    { ...ofEtcd, file: 'etcd/server.crt', action: 'issue-etcd-server', described: etcd?.local?.serverCertSANs },
    { ...ofEtcd, file: 'etcd/peer.crt', action: 'issue-etcd-peer', described: etcd?.local?.peerCertSANs },
  ];
}

function canonical(name: string): string {
  return isIP(name) ? new Cidr(name).at(0) : name;
}

/** A certificate that is missing or damaged has no names. */
function namesIn(pem: string = ''): string[] {
  try {
    return new X509Certificate(pem).subjectAltName!.split(', ').map(entry => canonical(entry.replace(/^[^:]*:/, '')));
  } catch {
    return [];
  }
}

/** The API server and etcd take up a new certificate without a restart. */
export function compareCertificates(facts: NodeFacts): Edit[] {
  const [init, cluster] = documentsOf<KubeadmSettings>(facts.get('rendered', 'kubeadm.yaml'));
  const settings = { ...init, ...cluster };
  return certificatesOf(settings).flatMap(({ file, prop, action, builtIn, described = [] }) => {
    const present = namesIn(facts.get('text', `${KUBERNETES_PKI}/${file}`));
    const wanted = described.map(canonical);
    const edit = { prop, subject: `name in ${file}`, actions: [action] };
    return [
      ...present.filter(name => !wanted.includes(name) && !builtIn.includes(name)).map(from => ({ ...edit, from })),
      ...wanted.filter(name => !present.includes(name)).map(to => ({ ...edit, to })),
    ];
  });
}
