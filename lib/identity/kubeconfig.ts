import { Certified } from './credentials';
import { base64 } from '../util/encoding';
import { toYaml } from '../util/yaml';

export interface KubeconfigOptions {
  readonly clusterName: string;
  readonly userName: string;
  readonly server: string;
  readonly tlsServerName?: string;
  readonly caCertificate: string;
  readonly user: Certified;
}

export function kubeconfig(options: KubeconfigOptions): string {
  const { clusterName, userName, server, tlsServerName, caCertificate, user } = options;
  const cluster = { server, 'tls-server-name': tlsServerName, 'certificate-authority-data': base64(caCertificate) };
  const credentials = { 'client-certificate-data': base64(user.certificate), 'client-key-data': base64(user.key) };
  // Unique across clusters, so that kubeconfigs can be merged.
  const name = `${userName}@${clusterName}`;
  return toYaml({
    'apiVersion': 'v1',
    'kind': 'Config',
    'clusters': [{ name: clusterName, cluster }],
    'users': [{ name, user: credentials }],
    'contexts': [{ name, context: { cluster: clusterName, user: name } }],
    'current-context': name,
  });
}
