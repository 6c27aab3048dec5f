import { stringify } from 'smol-toml';
import { CONFIG } from './paths';
import { NodeFile } from '../cluster/pool-props';
import { ClusterSpec } from '../cluster/spec';
import { JsonObject } from '../util/json';
import { applyPatch } from '../util/merge';

const HOSTS_FOLDER = '/etc/containerd/certs.d';
/** The node fills it in. */
const PAUSE_IMAGE = '__PAUSE_IMAGE__';

const IMAGES = {
  registry: { config_path: HOSTS_FOLDER },
  // Without it, a power cut soon after a pull leaves an image that is listed but damaged.
  image_pull_with_sync_fs: true,
};
const RUNTIME = { containerd: { runtimes: { runc: { runtime_type: 'io.containerd.runc.v2', options: { SystemdCgroup: true } } } } };

/** By format: 2 for an image's own containerd 1.7, and 3 for all of 2.x. */
const PLUGINS: Record<number, JsonObject> = {
  2: { 'io.containerd.grpc.v1.cri': { sandbox_image: PAUSE_IMAGE, ...IMAGES, ...RUNTIME, cni: { bin_dir: '/opt/cni/bin' } } },
  3: {
    'io.containerd.cri.v1.images': { pinned_images: { sandbox: PAUSE_IMAGE }, ...IMAGES },
    'io.containerd.cri.v1.runtime': RUNTIME,
  },
};

function hostsFile(registry: string, mirror: string): NodeFile {
  // A path with /v2 in it is the whole root of the API; to any other, containerd adds /v2.
  const settings = { capabilities: ['pull', 'resolve'], override_path: /\/v2(\/|$)/.test(new URL(mirror).pathname) };
  return { path: `${HOSTS_FOLDER}/${registry}/hosts.toml`, content: stringify({ host: { [mirror]: settings } }) };
}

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
