import { NETWORK_FILE, READ_NETWORK_FILE } from './machine';
import { ClusterApiPlan } from './plan';
import { splitConfiguration, SplitConfiguration } from './private-settings';
import { machineFiles, PREPARE_COMMANDS, takesSnapshots } from '../../../bootstrap/machine-setup';
import { perFile } from '../../../bootstrap/model/files';
import { commonScripts } from '../../../bootstrap/model/scripts';
import { BootContext } from '../../../bootstrap/model/wiring';
import { SLOW_CLUSTER, slowTimeouts } from '../../../bootstrap/settings/emulation';
import { controlPlaneSettings, nodeRegistration } from '../../../bootstrap/settings/kubeadm';
import { withOwnMarks } from '../../../bootstrap/settings/marks';
import { apiServerFiles } from '../../../cluster/hardening';
import { valueAt } from '../../../cluster/input/patches';
import { ClusterSpec } from '../../../cluster/spec';
import { programChecksums } from '../../../cluster/spec/checksums';
import { NodeSpec } from '../../../cluster/spec/pools';
import { CONFIG } from '../../../description/node-paths';
import { fingerprintOf } from '../../../identity/cluster-identity';
import { Credentials } from '../../../identity/credentials';
import { digest, shortDigest, slowDigest } from '../../../util/digest';
import { base64 } from '../../../util/encoding';
import { gzip } from '../../../util/gzip';
import { isPlainObject, JsonObject, sortedKeys } from '../../../util/json';
import { applyPatch } from '../../../util/merge';
import { SharedScripts } from '../../kubevirt/constructs/shared-scripts';

/** A file's key in the Secret of files. Its path would not do, because a key cannot hold a slash. */
function keyOf(path: string): string {
  return digest(path).toString('hex', 0, 8);
}

/** A file's content is encoded, because cloud-init would expand `{{ }}` in it as part of a Jinja template. */
const encoded = perFile(({ content }) => base64(gzip(content)));

/** Whether the user's part of a pool's files could hold a password: in a file, a patch, a login or a URL. */
function mayHoldPassword({ mirrors, proxy, bundle, patches, registries }: ClusterSpec, node: NodeSpec): boolean {
  return node.files.length > 0 || patches.containerd !== undefined || JSON.stringify([mirrors, proxy]).includes('@')
    || Object.values(registries).some(({ login, client }) => login ?? client) || /[@?]/.test(bundle?.url ?? '');
}

/**
 * The end of the name of a pool's Secret of files. A new name makes Cluster API replace the pool's machines, so the tag
 * follows what the user gave, and not the library's scripts.
 *
 * The tag is public, and a synth without the secrets must give the same one, so it cannot be keyed. Where the content
 * could hold a password, it is a slow hash that is salted for this cluster.
 *
 * @param given the pool's node as the user described it
 * @param node the same node with the files that the platform adds
 */
export function filesTag({ cluster }: ClusterApiPlan, given: NodeSpec, node: NodeSpec): string {
  const { spec, identity } = cluster;
  const { mirrors, registries, proxy, extraCaCertificates, patches } = spec;
  const pinned = Object.entries(spec.components).filter(([name]) => name !== 'flannel' && name !== 'helm').sort();
  const hasRegistries = Object.keys(registries).length > 0;
  const snapshots = takesSnapshots(spec, node) ? spec.etcdSnapshots : undefined;
  const content = JSON.stringify([
    node.kubernetesVersion.full, node.files, node.dataDisks, mirrors, proxy, extraCaCertificates, patches.containerd,
    ...node.packages, ...node.units, ...pinned, ...hasRegistries ? [registries] : [],
    ...spec.bundle ? [spec.bundle] : [], ...snapshots ? [sortedKeys(snapshots)] : [],
    ...programChecksums(spec, node.image.architecture), ...node.role === 'controller' ? apiServerFiles(spec) : [],
  ]);
  const isPrivate = mayHoldPassword(spec, given) || snapshots?.s3 !== undefined;
  return isPrivate ? slowDigest(content, fingerprintOf(identity)) : shortDigest(content);
}

/** The scripts of all machines. Each is a value of its own. */
export function machineScripts(): SharedScripts {
  const frames = commonScripts('machine').map(file => [keyOf(file.path), { after: encoded(file) }]);
  return new SharedScripts('machines', Object.fromEntries(frames));
}

export function fileValues(
  context: BootContext, node: NodeSpec, credentials: Credentials, leftOut?: SharedScripts,
): Record<string, string> {
  const files = machineFiles(context, node, credentials).filter(({ path }) => !leftOut?.keys.includes(keyOf(path)));
  return Object.fromEntries(files.map(file => [keyOf(file.path), encoded(file)]));
}

/** Cluster API refuses an empty list, object or text, which in a patch asks for nothing. */
function withoutEmpty(patch: JsonObject = {}): JsonObject {
  return Object.fromEntries(Object.entries(patch)
    .map(([key, value]) => [key, isPlainObject(value) ? withoutEmpty(value) : value] as const)
    .filter(([, value]) => !['[]', '{}', '""'].includes(JSON.stringify(value))));
}

function clusterConfiguration(context: BootContext): SplitConfiguration {
  const patch = withoutEmpty(context.spec.patches.kubeadm?.cluster);
  const forEmulation = context.wiring.slow ? SLOW_CLUSTER : undefined;
  return splitConfiguration(applyPatch(controlPlaneSettings(context), forEmulation, patch));
}

/** kubeadm reads one folder of patches, so the library's go where the user's are. */
function patchFolder(patch: JsonObject = {}): string {
  return String(valueAt(patch, 'patches.directory') || `${CONFIG}/pod-patches`);
}

/** The node, with the files that hold what is kept out of its KubeadmConfig. */
export function withPodPatches(context: BootContext, node: NodeSpec): NodeSpec {
  if (node.role !== 'controller') return node;
  const { init, join } = context.spec.patches.kubeadm ?? {};
  const patches = Object.entries(clusterConfiguration(context).podPatches);
  const files = [...new Set([init, join].map(patchFolder))]
    .flatMap(folder => patches.map(([name, content]) => ({ path: `${folder}/${name}`, content, mode: '0600' })));
  return { ...node, files: [...node.files, ...files] };
}

/** The spec of a KubeadmConfig, which names its files' Secret and holds none of their content. */
export function kubeadmConfig(context: BootContext, node: NodeSpec, filesSecret: string): JsonObject {
  const patches = context.spec.patches.kubeadm ?? {};
  const { publicPart, podPatches } = clusterConfiguration(context);
  const hasPodPatches = node.role === 'controller' && Object.keys(podPatches).length > 0;
  const configuration = (patch?: JsonObject): JsonObject => applyPatch(
    { nodeRegistration: nodeRegistration(node), ...hasPodPatches && { patches: { directory: patchFolder(patch) } } },
    context.wiring.slow ? slowTimeouts((name, minutes) => [`${name}Seconds`, minutes * 60]) : undefined,
    withoutEmpty(withOwnMarks(patch, node)),
  );
  const files = new Map(machineFiles(context, node).map(({ path, mode = '0644' }) => [path, mode]));
  return {
    ...node.role === 'controller' && {
      clusterConfiguration: withoutEmpty(publicPart),
      initConfiguration: configuration(patches.init),
    },
    joinConfiguration: configuration(patches.join),
    files: [...files].map(([path, permissions]) => ({
      path,
      permissions,
      encoding: 'gzip+base64',
      contentFrom: { secret: { name: filesSecret, key: keyOf(path) } },
    })),
    // CAPK adds a user of its own. Once any user is listed, cloud-init no longer creates the image's default user.
    users: [{ name: node.image.user, sudo: 'ALL=(ALL) NOPASSWD:ALL', shell: '/bin/bash' }],
    preKubeadmCommands: [...files.has(NETWORK_FILE) ? [READ_NETWORK_FILE] : [], ...PREPARE_COMMANDS],
  };
}
