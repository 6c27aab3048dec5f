/*
 * A guard that moved along with the `namespace` prop could never notice that change. So the guard of the namespace
 * stays in the one that the cluster was first synthesized for.
 */

import fs from 'node:fs';
import path from 'node:path';
import { dnsLabel } from '../../../cluster/input/names';
import { accepts } from '../../../cluster/input/readers';
import { CheckedCluster } from '../../../cluster/read-cluster';
import { warn } from '../../../cluster/warnings';
import { DESCRIPTION_FILE } from '../../../description/cluster';
import { ClusterIdentity } from '../../../identity/cluster-identity';
import { Allocations, RECORD_FILE } from '../../../identity/format';

/** An older `identity.json` has no namespace and must not gain one, so the last synth's `cluster.json` serves. */
function namespaceOfLastSynth(assetFolder: string): string | undefined {
  try {
    const { platform } = JSON.parse(fs.readFileSync(path.join(assetFolder, DESCRIPTION_FILE), 'utf8'));
    return [platform.firstNamespace ?? platform.managementNamespace ?? platform.namespace].find(accepts(dnsLabel));
  } catch {
    // A new checkout has no such file, and synth rewrites a damaged one.
    return undefined;
  }
}

/** Returns the namespace that the cluster was first synthesized for, and warns if that is not the present one. */
export function firstNamespaceOf({ scope, identity }: CheckedCluster, namespace: string): string {
  const { folder, allocations: { namespace: recorded } } = identity;
  const first = recorded ?? (folder && namespaceOfLastSynth(folder)) ?? namespace;
  if (first === namespace) return first;
  const howToForget = recorded ? `set "namespace" in ${RECORD_FILE} to "${namespace}"` : `delete ${DESCRIPTION_FILE}`;
  warn(scope, 'kubevirt-namespace', `platform.namespace: the cluster was first synthesized for "${first}", and is now `
    + `wanted in "${namespace}". VMs do not move, so one ConfigMap stays in "${first}", and applying is refused if `
    + `the cluster is deployed there. If it is not, ${howToForget} in ${folder} and synthesize again.`);
  return first;
}

/** Returns the allocations with the namespace recorded, if the identity is new. */
export function withNamespace(allocations: Allocations, identity: ClusterIdentity, namespace: string): Allocations {
  return identity.isNew ? { ...allocations, namespace } : allocations;
}
