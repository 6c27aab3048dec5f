import { Image, resolveImage } from './images';
import { ClusterInput } from './input/cluster';
import { Field } from './input/faults';
import { NodeInput, PoolInput } from './input/pool';
import { suggest } from './input/readers';
import { quantity } from './input/sizes';
import { NodeFile, Taint } from './pool-props';
import { KubernetesVersion } from './versions';
import { ClusterIdentity } from '../identity/cluster-identity';

/** What a node does. */
export type NodeRole = 'controller' | 'worker';

/** A VM of the cluster. */
export interface ClusterNode {
  /** Its host name and the name of its Node. The VM is `<infraId>-<name>`. */
  readonly name: string;

  /** Whether it runs the control plane. */
  readonly role: NodeRole;

  /** The name of its pool, which is `controllers` for a controller. */
  readonly pool: string;
}

/** A node with its pool's settings, its overrides and every default filled in. */
export interface NodeSpec extends ClusterNode {
  /** Its name on the infra side. */
  readonly vmName: string;
  readonly cpus: number;
  readonly memoryMiB: number;
  readonly diskMiB: number;
  readonly image: Image;
  readonly kubernetesVersion: KubernetesVersion;
  readonly labels: Record<string, string>;
  readonly taints: Taint[];
  readonly files: NodeFile[];
  /** The prop that a setting came from, to report a fault there. */
  origin(setting: keyof NodeInput): Field;
}

export interface Pool {
  readonly name: string;
  readonly nodes: NodeSpec[];
  readonly field: Field;
}

/** What a pool inherits. */
export interface PoolContext {
  readonly identity: ClusterIdentity;
  readonly image: ClusterInput['image'];
  readonly kubernetesVersion: KubernetesVersion;
}

export const CONTROLLER_POOL = 'controllers';
const CONTROL_PLANE_TAINT: Taint = { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' };
/** What kubeadm insists on, with room for what the guest's kernel keeps. */
const CONTROLLER_LEAST = { cpus: 2, memoryMiB: 2048 };

function nodeNames(prefix: string, input: PoolInput, field: Field): string[] {
  if (input.names && input.count !== undefined) field.at('count').refuse(input.count, 'names is set too, so leave one of them out');
  const names = input.names ?? Array.from({ length: input.count ?? 1 }, (_, index) => `${prefix}-${index}`);
  for (const name of Object.keys(input.overrides ?? {}).filter(key => !names.includes(key))) {
    field.at('overrides').at(name).report(`the pool has no such node; ${names.length > 0 ? suggest(name, names.slice(0, 50)) : 'remove it'}`);
  }
  return names;
}

function resolveNode(node: ClusterNode, pool: PoolInput, context: PoolContext, poolField: Field, props: Field): NodeSpec {
  const { identity } = context;
  const own = pool.overrides && Object.hasOwn(pool.overrides, node.name) ? pool.overrides[node.name] : {};
  const settings = { ...pool, ...own };
  return {
    ...node,
    vmName: `${identity.infraId}-${node.name}`,
    cpus: settings.cpus ?? identity.recorded('cpus', 2),
    memoryMiB: settings.memory ?? identity.recorded('memoryMiB', 4 * 1024),
    diskMiB: settings.diskSize ?? identity.recorded('diskSizeMiB', 20 * 1024),
    image: resolveImage(settings.image ?? context.image, identity),
    kubernetesVersion: settings.kubernetesVersion ?? context.kubernetesVersion,
    labels: { ...pool.nodeLabels, ...own.nodeLabels },
    taints: settings.taints ?? (node.role === 'controller' ? [CONTROL_PLANE_TAINT] : []),
    files: [...new Map([...pool.files ?? [], ...own.files ?? []].map(file => [file.path, file])).values()],
    origin: setting => (setting in own ? poolField.at('overrides').at(node.name) : setting in pool ? poolField : props).at(setting),
  };
}

export function resolveWorkers(name: string, input: PoolInput, context: PoolContext, props: Field): Pool {
  const field = props.at('workerPools').at(name);
  const nodes = nodeNames(name, input, field).map(node => resolveNode({ name: node, role: 'worker', pool: name }, input, context, field, props));
  return { name, nodes, field };
}

export function resolveControllers(input: PoolInput, context: PoolContext, props: Field): Pool {
  const field = props.at('controllers');
  const nodes = nodeNames('controller', input, field)
    .map(name => resolveNode({ name, role: 'controller', pool: CONTROLLER_POOL }, input, context, field, props));
  if (nodes.length === 0) field.at(input.names ? 'names' : 'count').refuse(input.names ?? input.count, 'a cluster needs at least one controller');
  for (const node of nodes) {
    if (node.cpus < CONTROLLER_LEAST.cpus) node.origin('cpus').refuse(node.cpus, `a controller needs at least ${CONTROLLER_LEAST.cpus}`);
    if (node.memoryMiB < CONTROLLER_LEAST.memoryMiB) {
      node.origin('memory').refuse(quantity(node.memoryMiB), `a controller needs at least ${quantity(CONTROLLER_LEAST.memoryMiB)}`);
    }
  }
  return { name: CONTROLLER_POOL, nodes, field };
}
