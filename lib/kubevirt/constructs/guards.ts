import { Construct } from 'constructs';
import { Tenant } from './tenant';
import { remedyFor } from '../../cluster/frozen';
import { CheckedCluster } from '../../cluster/read-cluster';
import { COMPONENT_LABEL, LABEL_DOMAIN } from '../../description/labels';
import { fingerprintOf } from '../../identity/cluster-identity';

/**
 * Adds an immutable ConfigMap for each frozen prop, so that the API server refuses a change and its message names the
 * prop. A single ConfigMap for all props could never take a further key.
 *
 * @param firstNamespace where the guard of the namespace itself goes
 */
export function addGuards(
  { scope, identity }: CheckedCluster, tenant: Tenant, firstNamespace: string, settings: Record<string, string>,
): void {
  const group = new Construct(scope, 'Frozen');
  const values = { ...settings, identity: `CA ${fingerprintOf(identity)}`, namespace: `in ${tenant.namespace}` };
  for (const [prop, value] of Object.entries(values)) {
    const name = tenant.name(`frozen-${prop.replace(/\.|(?=[A-Z])/g, '-').toLowerCase()}`);
    const annotations = {
      [`${LABEL_DOMAIN}/safe-way`]: remedyFor(prop, 'delete this ConfigMap'),
      // Argo CD applies the guards before the rest, so that a refusal stops its sync.
      'argocd.argoproj.io/sync-wave': '-1',
    };
    const metadata = {
      ...tenant.metadata(name, { labels: { [COMPONENT_LABEL]: 'guard' }, annotations }),
      ...prop === 'namespace' && { namespace: firstNamespace },
    };
    const data = { [prop]: value };
    tenant.add(group, prop, { apiVersion: 'v1', kind: 'ConfigMap', metadata, immutable: true, data });
  }
}
