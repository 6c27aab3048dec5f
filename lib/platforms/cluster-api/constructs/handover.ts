/* What Cluster API is handed for the whole cluster: its CAs and the key for service accounts. */

import { Construct } from 'constructs';
import { clusterMetadata, CORE } from './objects';
import { Certified, Credentials } from '../../../identity/credentials';
import { Secrets } from '../../kubevirt/constructs/secrets';
import { Tenant } from '../../kubevirt/constructs/tenant';

/** The key pairs, by the suffix of their Secret's name. Cluster API makes its own only if it finds no such Secret. */
const AUTHORITIES: Record<string, (credentials: Credentials) => Certified> = {
  ca: credentials => credentials.authority('kubernetes'),
  etcd: credentials => credentials.authority('etcd'),
  proxy: credentials => credentials.authority('frontProxy'),
  sa: credentials => ({ certificate: credentials.serviceAccount().publicKey, key: credentials.serviceAccount().key }),
};

export function addAuthorities(scope: Construct, tenant: Tenant, secrets: Secrets): void {
  const group = new Construct(scope, 'Authorities');
  for (const [suffix, read] of Object.entries(AUTHORITIES)) {
    secrets.add(group, suffix, {
      metadata: clusterMetadata(tenant, tenant.name(suffix)),
      type: `${CORE}/secret`,
      what: `The ${suffix} Secret`,
      values: ({ credentials }) => ({ 'tls.crt': read(credentials).certificate, 'tls.key': read(credentials).key }),
    });
  }
}
