/*
 * Controllers that all have new names know nothing of the deployed ones, and would found a second cluster. The API
 * server cannot compare two lists, so the founder stands for them all: a guard holds its name until it has left.
 */

import { CheckedCluster } from '../../../../cluster/read-cluster';

/** The earlier founders that are no controllers any more. `identity.json` gains one only when it loses its founder. */
export function formerFounders({ identity, controllers }: CheckedCluster): string[] {
  const { founder, guarded = [] } = identity.allocations;
  return [...new Set([...guarded, ...founder ? [founder] : []])]
    .filter(name => !controllers.nodes.some(node => node.name === name)).sort();
}
