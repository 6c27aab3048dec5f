import { Construct } from 'constructs';
import { Tenant } from './tenant';
import { CheckedCluster } from '../../../cluster/read-cluster';
import { remedyFor } from '../../../cluster/spec/frozen';
import { COMPONENT_LABEL, LABEL_DOMAIN, NODE_LABEL } from '../../../description/labels';
import { fingerprintOf } from '../../../identity/cluster-identity';

/** Only Cluster API freezes these. What they made can be changed inside the cluster. */
const READ_ONCE = ['cni', 'patches'];
const BY_HAND = 'A cluster reads it only when it forms. Set it back, or make the change in the running cluster '
  + 'yourself and then delete this ConfigMap.';
const OF_FOUNDER = 'This controller is no longer described, and new controllers alone would found a second cluster. '
  + 'Keep at least one deployed controller, and use "virt-cluster deploy", or take this one out with "virt-cluster '
  + 'node remove" first. If you put it back, also set "founder" in identity.json back.';

function safeWayFor(prop: string): string {
  if (prop === 'founder') return OF_FOUNDER;
  return READ_ONCE.includes(prop) ? BY_HAND : remedyFor(prop);
}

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
      [`${LABEL_DOMAIN}/safe-way`]: safeWayFor(prop),
      // Argo CD applies the guards before the rest, so that a refusal stops its sync.
      'argocd.argoproj.io/sync-wave': '-1',
    };
    // The founder's guard is deleted with the founder's other objects.
    const labels = { [COMPONENT_LABEL]: 'guard', ...prop === 'founder' && { [NODE_LABEL]: value } };
    const metadata = {
      ...tenant.metadata(name, { labels, annotations }),
      ...prop === 'namespace' && { namespace: firstNamespace },
    };
    const data = { [prop]: value };
    tenant.add(group, prop, { apiVersion: 'v1', kind: 'ConfigMap', metadata, immutable: true, data });
  }
}
