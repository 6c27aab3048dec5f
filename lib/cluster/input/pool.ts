import path from 'node:path';
import { isWithinDomain, labelValue, name, qualifiedName } from './names';
import { integer, list, matching, object, oneOf, Output, Reader, record, refine, secret, Shape, text, unique, whole } from './readers';
import { size } from './sizes';
import { image } from '../images';
import { NodeFile, NodeOptions, PoolProps, Taint } from '../pool-props';
import { kubernetesVersion } from '../versions';

export const MOST_NODES = 4000;
export const LONGEST_NODE_NAME = 48;
const LARGEST_FILE_BYTES = 16 * 1024 * 1024;

/** The labels in Kubernetes' own namespaces that the API server lets a kubelet give itself. */
const SELF_ASSIGNABLE = /^(([^/]+\.)?(kubelet|node)\.kubernetes\.io\/.*|topology\.kubernetes\.io\/(region|zone))$/;

/** What the bootstrap writes itself, and what does not survive a boot. */
const RESERVED_PATHS = [
  /^\/(etc|opt|var\/lib)\/virt-cluster(\/|$)/,
  /^\/etc\/systemd\/system\/(virt-cluster-.*|(kubelet|containerd)\.service|kubelet\.service\.d\/10-kubeadm\.conf)$/,
  /^\/etc\/containerd\/config\.toml$/,
  /^\/(dev|proc|sys)(\/|$)/,
];

const nodeLabelKey: Reader<string> = refine(qualifiedName, (key, field) => {
  const prefix = key.includes('/') ? key.split('/')[0] : '';
  return ['kubernetes.io', 'k8s.io'].some(reserved => isWithinDomain(prefix, reserved)) && !SELF_ASSIGNABLE.test(key)
    ? field.refuse(key, 'a node may not give itself this label, so use a prefix of your own, or set it later with "kubectl label node"')
    : key;
});

const taint = whole({
  key: qualifiedName,
  value: labelValue,
  effect: oneOf('NoSchedule', 'PreferNoSchedule', 'NoExecute'),
} satisfies Shape<Taint>, 'key', 'effect');

const filePath: Reader<string> = refine(text, (value, field) => {
  if (!/^(\/[^/\p{Cc}\u2028\u2029]+)+$/u.test(value) || path.posix.normalize(value) !== value) {
    return field.refuse(value, 'give the absolute path of a file, with no "." or ".." in it');
  }
  return RESERVED_PATHS.some(reserved => reserved.test(value))
    ? field.refuse(value, 'the node manages this path itself, so use another, a systemd drop-in or the patches prop')
    : value;
});

const file = whole({
  path: filePath,
  content: secret(refine(text, (content, field) => Buffer.byteLength(content) > LARGEST_FILE_BYTES ? field.report('is over 16 MiB; put it into the image') : content)),
  mode: (value, field) => typeof value === 'number'
    ? field.refuse(value, 'give the octal digits as a string, such as "0644"')
    : matching(/^[0-7]{3,4}$/, 'give octal digits, such as "0644"')(value, field)?.padStart(4, '0'),
} satisfies Shape<NodeFile>, 'path', 'content');

const nodeShape = {
  cpus: integer(1, 1024),
  memory: size(512),
  diskSize: size(4 * 1024),
  image,
  kubernetesVersion,
  nodeLabels: record(nodeLabelKey, labelValue),
  taints: unique(list(taint), ({ key, effect }) => `${key}:${effect}`),
  files: unique(list(file), entry => entry.path),
} satisfies Shape<NodeOptions>;

const nodeOptions = object(nodeShape);

export const pool = object({
  ...nodeShape,
  count: integer(0, MOST_NODES),
  names: unique(list(name(LONGEST_NODE_NAME)), entry => entry),
  overrides: record(text, nodeOptions),
} satisfies Shape<PoolProps>);

/** Leaves room for a node's number. */
export const poolName: Reader<string> = name(LONGEST_NODE_NAME - 5);

export type NodeInput = Output<typeof nodeOptions>;
export type PoolInput = Output<typeof pool>;
