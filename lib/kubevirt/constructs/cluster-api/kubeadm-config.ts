import { NETWORK_FILE } from './machine';
import { gzip, perFile } from '../../../bootstrap/files';
import { controlPlaneSettings, nodeRegistration } from '../../../bootstrap/kubeadm';
import { machineFiles, PREPARE_COMMANDS } from '../../../bootstrap/machine-setup';
import { BootContext } from '../../../bootstrap/wiring';
import { NodeSpec } from '../../../cluster/pools';
import { Credentials } from '../../../identity/credentials';
import { digest, shortDigest } from '../../../util/digest';
import { base64 } from '../../../util/encoding';
import { JsonObject } from '../../../util/json';
import { applyPatch } from '../../../util/merge';

function keyOf(path: string): string {
  return digest(path).toString('hex', 0, 8);
}

/** Encoded, because cloud-init reads Cluster API's cloud-config as a Jinja template. */
const encoded = perFile(({ content }) => base64(gzip(content)));

/** Follows what the user gave and not the library's scripts, so that a newer library replaces no machine. */
export function filesTag({ spec }: BootContext, node: NodeSpec): string {
  const { mirrors, proxy, extraCaCertificates, patches } = spec;
  return shortDigest(JSON.stringify([node.kubernetesVersion.full, node.files, node.dataDisks, mirrors, proxy, extraCaCertificates, patches.containerd]));
}

export function fileValues(context: BootContext, node: NodeSpec, credentials: Credentials): Record<string, string> {
  return Object.fromEntries(machineFiles(context, node, credentials).map(file => [keyOf(file.path), encoded(file)]));
}

/** The spec of a KubeadmConfig, which names its files' Secret and holds none of their content. */
export function kubeadmConfig(context: BootContext, node: NodeSpec, filesSecret: string): JsonObject {
  const patches = context.spec.patches.kubeadm ?? {};
  const configuration = (patch?: JsonObject): JsonObject => applyPatch({ nodeRegistration: nodeRegistration(node) }, patch);
  const files = new Map(machineFiles(context, node).map(({ path, mode = '0644' }) => [path, mode]));
  return {
    ...node.role === 'controller' && {
      clusterConfiguration: applyPatch(controlPlaneSettings(context), patches.cluster),
      initConfiguration: configuration(patches.init),
    },
    joinConfiguration: configuration(patches.join),
    files: [...files].map(([path, permissions]) => ({ path, permissions, encoding: 'gzip+base64', contentFrom: { secret: { name: filesSecret, key: keyOf(path) } } })),
    // CAPK adds a user of its own, and with any listed, cloud-init leaves out the image's.
    users: [{ name: node.image.user, sudo: 'ALL=(ALL) NOPASSWD:ALL', shell: '/bin/bash' }],
    preKubeadmCommands: [...files.has(NETWORK_FILE) ? ['networkctl reload'] : [], ...PREPARE_COMMANDS],
  };
}
