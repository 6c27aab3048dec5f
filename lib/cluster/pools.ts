import { Hypervisor, Image, ImageInput, refuseSmallDisk, resolveImage } from './images';
import { Field } from './input/faults';
import { NodeInput, PoolInput } from './input/pool';
import { JsonObject } from '../util/json';
import { suggest } from '../util/suggest';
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

export interface DataDiskSpec {
  readonly name: string;
  readonly sizeMiB: number;
  readonly mountPath?: string;
  readonly filesystem: 'ext4' | 'xfs';
}

/** A node, or the bastion. */
export interface VmSpec {
  readonly name: string;
  readonly role: NodeRole | 'bastion';
  readonly pool?: string;
  /** Its name on the infra side. */
  readonly vmName: string;
  readonly cpus: number;
  readonly memoryMiB: number;
  readonly diskMiB: number;
  readonly dataDisks: DataDiskSpec[];
  readonly image: Image;
  /** The prop that a setting came from, to report a fault there. */
  origin(setting: keyof NodeInput): Field;
}

/** A node with its pool's settings, its overrides and every default filled in. */
export interface NodeSpec extends VmSpec {
  readonly role: NodeRole;
  readonly pool: string;
  readonly kubernetesVersion: KubernetesVersion;
  readonly labels: Record<string, string>;
  readonly taints: Taint[];
  readonly files: NodeFile[];
  /** The user's own cloud-config or Ignition configuration. */
  readonly fragment?: JsonObject;
  isGiven(setting: keyof NodeInput): boolean;
}

export interface Pool {
  readonly name: string;
  readonly nodes: NodeSpec[];
  /** What a node without overrides is like, also where the pool has none. */
  readonly template: NodeSpec;
  readonly input: PoolInput;
  readonly field: Field;
}

/** What a pool inherits. */
export interface PoolContext {
  readonly identity: ClusterIdentity;
  readonly hypervisor: Hypervisor;
  readonly image?: ImageInput;
  readonly kubernetesVersion: KubernetesVersion;
}

export const CONTROLLER_POOL = 'controllers';
const CONTROL_PLANE_TAINT: Taint = { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' };
/** What kubeadm insists on, with room for what the guest's kernel keeps. */
const CONTROLLER_LEAST = { cpus: 2, memoryMiB: 2048 };

/** As a flag takes them. */
export function taintList({ taints }: NodeSpec): string {
  return taints.map(({ key, value = '', effect }) => `${key}=${value}:${effect}`).join(',');
}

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
  const origin: NodeSpec['origin'] = setting => (setting in own ? poolField.at('overrides').at(node.name) : setting in pool ? poolField : props).at(setting);
  const image = resolveImage(settings.image ?? context.image, identity, context.hypervisor, origin('image'));
  const diskMiB = settings.diskSize ?? identity.recorded('diskSizeMiB', 20 * 1024);
  if (image.isPublishers) refuseSmallDisk(diskMiB, image.sizeMiB, origin('diskSize'));
  const [fragment, foreign] = image.provisioner === 'ignition' ? ['ignition', 'cloudInit'] as const : ['cloudInit', 'ignition'] as const;
  if (settings[foreign]) origin(foreign).report(`${image.os} does not read it; use ${fragment}`);
  return {
    ...node,
    vmName: `${identity.infraId}-${node.name}`,
    cpus: settings.cpus ?? identity.recorded('cpus', 2),
    memoryMiB: settings.memory ?? identity.recorded('memoryMiB', 4 * 1024),
    diskMiB,
    dataDisks: (settings.dataDisks ?? []).map(({ size, filesystem = 'ext4', ...disk }) => ({ ...disk, sizeMiB: size, filesystem })),
    image,
    kubernetesVersion: settings.kubernetesVersion ?? context.kubernetesVersion,
    labels: { ...pool.nodeLabels, ...own.nodeLabels },
    taints: settings.taints ?? (node.role === 'controller' ? [CONTROL_PLANE_TAINT] : []),
    files: [...new Map([...pool.files ?? [], ...own.files ?? []].map(file => [file.path, file])).values()],
    fragment: settings[fragment],
    origin,
    isGiven: setting => setting in settings,
  };
}

function resolvePool(name: string, role: NodeRole, input: PoolInput, context: PoolContext, field: Field, props: Field): Pool {
  const resolve = (node: string, settings: PoolInput): NodeSpec => resolveNode({ name: node, role, pool: name }, settings, context, field, props);
  return {
    name,
    input,
    field,
    nodes: nodeNames(role === 'controller' ? role : name, input, field).map(node => resolve(node, input)),
    // On demand, because it records the defaults that it relies on.
    get template() {
      return resolve(name, { ...input, overrides: {} });
    },
  };
}

export function resolveWorkers(name: string, input: PoolInput, context: PoolContext, props: Field): Pool {
  return resolvePool(name, 'worker', input, context, props.at('workerPools').at(name), props);
}

export function resolveControllers(input: PoolInput, context: PoolContext, props: Field): Pool {
  const pool = resolvePool(CONTROLLER_POOL, 'controller', input, context, props.at('controllers'), props);
  const { nodes, field } = pool;
  if (nodes.length === 0) field.at(input.names ? 'names' : 'count').refuse(input.names ?? input.count, 'a cluster needs at least one controller');
  for (const node of nodes) {
    if (node.cpus < CONTROLLER_LEAST.cpus) node.origin('cpus').refuse(node.cpus, `a controller needs at least ${CONTROLLER_LEAST.cpus}`);
    if (node.memoryMiB < CONTROLLER_LEAST.memoryMiB) {
      node.origin('memory').refuse(quantity(node.memoryMiB), `a controller needs at least ${quantity(CONTROLLER_LEAST.memoryMiB)}`);
    }
  }
  return pool;
}

/** A small VM that only forwards. It needs cloud-init, which gives it a current seed at each start. */
export function resolveBastion(given: ImageInput | undefined, { identity, hypervisor, image: inherited }: PoolContext, field: Field): VmSpec {
  const resolve = (input?: ImageInput): Image => resolveImage(input, identity, hypervisor, field.at('image'));
  const isIgnition = inherited?.os === 'flatcar' || inherited?.os === 'fedora-coreos';
  const image = resolve(given ?? (isIgnition ? { os: 'debian-13', architecture: inherited.architecture } : inherited));
  if (image.provisioner === 'ignition') field.at('image').at('os').refuse(image.os, 'the bastion needs cloud-init, so use Debian or Ubuntu');
  const name = 'bastion';
  return { name, role: name, vmName: `${identity.infraId}-${name}`, cpus: 1, memoryMiB: 512, diskMiB: 10 * 1024, dataDisks: [], image, origin: setting => field.at(setting) };
}
