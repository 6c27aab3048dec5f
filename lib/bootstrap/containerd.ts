import { stringify } from 'smol-toml';
import { NodeFile } from '../cluster/pool-props';
import { ClusterSpec } from '../cluster/spec';
import { CONFIG, PAUSE_IMAGE } from '../description/node-paths';
import { JsonObject } from '../util/json';
import { applyPatch } from '../util/merge';

const HOSTS_FOLDER = '/etc/containerd/certs.d';

const IMAGE_SETTINGS = {
  registry: { config_path: HOSTS_FOLDER },
  // Without it, a power cut soon after a pull leaves an image that is listed but damaged.
  image_pull_with_sync_fs: true,
};
const RUNC = { runtime_type: 'io.containerd.runc.v2', options: { SystemdCgroup: true } };
const RUNTIME_SETTINGS = { containerd: { runtimes: { runc: RUNC } } };

/** The plugins' settings by the version of the file's format: 2 for containerd 1.7, and 3 for containerd 2.x. */
const PLUGINS: Record<number, JsonObject> = {
  2: {
    'io.containerd.grpc.v1.cri': {
      sandbox_image: PAUSE_IMAGE,
      ...IMAGE_SETTINGS,
      ...RUNTIME_SETTINGS,
      cni: { bin_dir: '/opt/cni/bin' },
    },
  },
  3: {
    'io.containerd.cri.v1.images': { pinned_images: { sandbox: PAUSE_IMAGE }, ...IMAGE_SETTINGS },
    'io.containerd.cri.v1.runtime': RUNTIME_SETTINGS,
  },
};

function hostsFile(registry: string, mirror: string): NodeFile {
  // A path with /v2 in it is the whole root of the API; to any other, containerd adds /v2.
  const isApiRoot = /\/v2(\/|$)/.test(new URL(mirror).pathname);
  const settings = { capabilities: ['pull', 'resolve'], override_path: isApiRoot };
  return { path: `${HOSTS_FOLDER}/${registry}/hosts.toml`, content: stringify({ host: { [mirror]: settings } }) };
}

/** Gives containerd's configuration in both formats, of which the node picks one, and the registries' mirrors. */
export function containerdFiles(spec: ClusterSpec): NodeFile[] {
  return [
    ...Object.entries(PLUGINS).map(([format, plugins]) => ({
      path: `${CONFIG}/containerd-${format}.toml`,
      content: stringify(applyPatch({ version: Number(format), plugins }, spec.patches.containerd)),
      mode: '0600',
    })),
    ...Object.entries(spec.mirrors.registries ?? {}).map(([registry, mirror]) => hostsFile(registry, mirror)),
  ];
}
