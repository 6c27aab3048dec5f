import { checkFirstBoot } from './first-boot';
import { checkKubelets } from './kubelet';
import { Field } from '../input/faults';
import { MOST_NODES } from '../input/pool';
import { givesNodesRanges, nodePrefix } from '../patches/pod-ranges';
import { CheckedCluster } from '../read-cluster';
import { ClusterSpec } from '../spec';
import { CONTROLLER_POOL, Pool } from '../spec/pools';
import { KUBELET_SKEW } from '../upstream/versions';

/** Names of other things in the cluster's domain, or on its platform. */
const RESERVED_NAMES = ['api', 'apps', 'bastion', 'ingress', 'localhost', 'nodes'];
/** A DNS label, less room for the suffixes of a node's disks and seed. */
const LONGEST_VM_NAME = 57;

function checkNames(pools: Pool[], added: Pool[]): void {
  const poolNames = new Set<string>();
  const poolOfNode = new Map<string, string>();
  for (const pool of pools) {
    if (poolNames.has(pool.name)) {
      const holder = pool.name === CONTROLLER_POOL ? 'the controllers have' : 'another pool has';
      pool.field.report(`${holder} this name; choose another`);
      continue;
    }
    poolNames.add(pool.name);
    for (const { name } of pool.nodes) {
      const other = poolOfNode.get(name);
      if (other) pool.field.report(`its node "${name}" is in the pool "${other}" too; rename one`);
      poolOfNode.set(name, pool.name);
    }
  }
  for (const { nodes, field } of added) {
    for (const { name } of nodes.filter(node => RESERVED_NAMES.includes(node.name))) {
      field.at('names').refuse(name, 'the cluster uses this name itself, so choose another');
    }
    const long = nodes.find(node => node.vmName.length > LONGEST_VM_NAME);
    if (!long) continue;
    field.report(`the VM name "${long.vmName}" is over ${LONGEST_VM_NAME} characters; `
      + 'shorten the name of the node, its pool or the cluster');
  }
}

function checkVersions(controllers: Pool, added: Pool[]): void {
  const server = controllers.nodes[0]?.kubernetesVersion;
  if (!server) return;
  for (const node of added.flatMap(pool => pool.nodes)) {
    const behind = server.minor - node.kubernetesVersion.minor;
    const allowed = node.role === 'controller' ? 0 : KUBELET_SKEW;
    if (behind < 0 || behind > allowed) {
      const range = allowed ? `from 1.${server.minor - allowed} to 1.${server.minor}` : `of 1.${server.minor}`;
      node.origin('kubernetesVersion')
        .refuse(node.kubernetesVersion.full, `the control plane runs ${server.full}, so use a release ${range}`);
    }
  }
}

function checkRoom(spec: ClusterSpec, pools: Pool[]): void {
  const count = pools.reduce((sum, pool) => sum + pool.nodes.length, 0);
  const { field } = pools.at(-1)!;
  if (count > MOST_NODES) field.report(`with it the cluster has ${count} nodes; the most is ${MOST_NODES}`);
  for (const range of count > MOST_NODES || !givesNodesRanges(spec) ? [] : spec.podCidrs) {
    const perNode = nodePrefix(spec, range.family);
    const room = 2 ** (perNode - range.prefix);
    // A range that is too small for even one node has been reported already.
    if (count <= room || room < 1) continue;
    field.report(`with it the cluster has ${count} nodes, but podCidrs (${range}) has a /${perNode} for only ${room}; `
      + 'widen podCidrs');
  }
}

/** Checks pools that are about to be added against each other and the earlier ones. The controllers come first. */
export function checkPools(cluster: CheckedCluster, earlier: Pool[], added: Pool[]): void {
  const { spec } = cluster;
  const pools = [...earlier, ...added];
  checkNames(pools, added);
  checkVersions(pools[0], added);
  added.forEach(checkFirstBoot);
  checkRoom(spec, pools);
  checkKubelets(cluster, pools, added);
}

/** Reports an ingress that has no pool to go to. Call it when every pool has been added. */
export function checkIngress(spec: ClusterSpec, pools: Pool[], props: Field): void {
  if (!spec.ingress) return;
  const { pool: name } = spec.ingress;
  const field = props.at('ingress');
  if (name && !pools.some(pool => pool.name === name)) {
    field.at('pool').refuse(name, `use one of: ${pools.map(pool => pool.name).join(', ')}`);
  } else if (!name && pools.length === 1) {
    field.report(`the cluster has no workers to take it; add a pool, or set ingress.pool to "${CONTROLLER_POOL}"`);
  }
}
