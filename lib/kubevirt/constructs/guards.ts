import { Construct } from 'constructs';
import { Tenant } from './tenant';
import { remedyFor } from '../../cluster/frozen';
import { CheckedCluster } from '../../cluster/read-cluster';
import { COMPONENT_LABEL, LABEL_DOMAIN } from '../../description/labels';
import { fingerprintOf } from '../../identity/cluster-identity';

/** Only Cluster API freezes these. What they made can be changed inside the cluster. */
const READ_ONCE = ['cni', 'patches'];
const BY_HAND = 'A cluster reads it only when it forms. Set it back, or make the change in the running cluster '
  + 'yourself and then delete this ConfigMap.';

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
      [`${LABEL_DOMAIN}/safe-way`]: READ_ONCE.includes(prop) ? BY_HAND : remedyFor(prop),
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
