import { Deployment } from './platform';
import { NodeSpec } from './pools';
import { ClusterSpec } from './spec';
import { AssetFile } from '../identity/atomic-files';
import { Credentials } from '../identity/credentials';
import { kubeconfig } from '../identity/kubeconfig';

export const KUBECONFIG_FILE = 'kubeconfig';

/** The files that let the user into the cluster and its nodes. */
export function accessFiles(spec: ClusterSpec, nodes: NodeSpec[], deployment: Deployment, credentials: Credentials): AssetFile[] {
  const { host, port } = deployment.clientEndpoint;
  const knownHost = ({ name }: NodeSpec): string =>
    `${[`${name}.${spec.dnsDomain}`, ...deployment.addressesOf(name)].join(',')} ${credentials.sshHostKey(name).publicKey}\n`;
  return [
    {
      path: KUBECONFIG_FILE,
      content: kubeconfig({
        clusterName: spec.infraId,
        userName: 'admin',
        server: `https://${host}:${port}`,
        tlsServerName: spec.apiName,
        caCertificate: credentials.authority('kubernetes').certificate,
        user: credentials.admin(),
      }),
    },
    { path: 'ssh/id_ed25519', content: credentials.sshClientKey.privateKey },
    { path: 'ssh/known_hosts', content: nodes.map(knownHost).join('') },
  ];
}
