import { Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { Tenant } from './tenant';
import { wayThrough } from '../../cluster/frozen';
import { COMPONENT_LABEL, LABEL_DOMAIN } from '../../description/labels';
import { ClusterIdentity } from '../../identity/cluster-identity';

/**
 * An immutable ConfigMap for each frozen prop, so that the API server refuses a change and its message names the prop.
 * One for all could never take a further key.
 */
export function addGuards(scope: Construct, tenant: Tenant, identity: ClusterIdentity, settings: Record<string, string>): void {
  const group = new Construct(scope, 'Frozen');
  // Lazy, because a first synth's identity is settled only when it is saved.
  const values = { ...settings, identity: Lazy.any({ produce: () => `CA ${identity.fingerprint}` }) };
  for (const [prop, value] of Object.entries(values)) {
    const name = tenant.name(`frozen-${prop.replace(/\.|(?=[A-Z])/g, '-').toLowerCase()}`);
    const annotations = {
      [`${LABEL_DOMAIN}/safe-way`]: wayThrough(prop, 'delete this ConfigMap'),
      // Before the rest, so that a refusal stops Argo CD's sync.
      'argocd.argoproj.io/sync-wave': '-1',
    };
    const metadata = tenant.metadata(name, { labels: { [COMPONENT_LABEL]: 'guard' }, annotations });
    tenant.add(group, prop, { apiVersion: 'v1', kind: 'ConfigMap', metadata, immutable: true, data: { [prop]: value } });
  }
}
