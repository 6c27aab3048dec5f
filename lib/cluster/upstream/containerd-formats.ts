/*
 * containerd 1.7 reads format 2 of config.toml, and containerd 2 reads format 3, in which the CRI plugin is split into
 * three. A node picks its format at boot, so a patch in either format is translated into both.
 */

import { registryName, serverOf } from './registries';
import { isPlainObject, JsonObject, JsonValue } from '../../util/json';
import { applyPatch } from '../../util/merge';

export type Format = 2 | 3;

/** In format 2 this plugin has all CRI settings, and in format 3 only those of the streaming server. */
export const CRI = 'io.containerd.grpc.v1.cri';
export const CRI_IMAGES = 'io.containerd.cri.v1.images';
export const CRI_RUNTIME = 'io.containerd.cri.v1.runtime';
export const CRI_PLUGINS = [CRI, CRI_IMAGES, CRI_RUNTIME];
export const RUNC_SHIM = 'io.containerd.runc.v2';
export const CNI_PROGRAMS = '/opt/cni/bin';

/** One value of a patch. A list and an empty table count as values. */
export interface Setting {
  readonly path: readonly string[];
  readonly value: JsonValue;
}

/** Two paths of one setting, with spaces between their keys. A `*` stands for any key. */
type Move = readonly [older: string, newer: string];

/** The names that plugins had in format 1, which old guides still use. */
const SHORT_NAMES = new Map(Object.entries({
  cri: CRI,
  cgroups: 'io.containerd.monitor.v1.cgroups',
  restart: 'io.containerd.internal.v1.restart',
  opt: 'io.containerd.internal.v1.opt',
  scheduler: 'io.containerd.gc.v1.scheduler',
  bolt: 'io.containerd.metadata.v1.bolt',
  ...Object.fromEntries(['aufs', 'btrfs', 'devmapper', 'native', 'overlayfs', 'zfs']
    .map(name => [name, `io.containerd.snapshotter.v1.${name}`])),
}));

const MOVED_PLUGINS: Move[] = [
  ['plugins io.containerd.internal.v1.restart', 'plugins io.containerd.monitor.container.v1.restart'],
  ['plugins io.containerd.monitor.v1.cgroups', 'plugins io.containerd.monitor.task.v1.cgroups'],
];

/** containerd 2.3 has a format 4, which makes plugins of these tables. It still reads them where they were. */
const MOVED_IN_FORMAT_4: Move[] = [
  ...['grpc', 'ttrpc', 'debug', 'metrics'].map((name): Move => [name, `plugins io.containerd.server.v1.${name}`]),
  ...['address', 'tls_ca', 'tls_cert', 'tls_key', 'tls_common_name']
    .map((key): Move => [`grpc tcp_${key}`, `plugins io.containerd.server.v1.grpc-tcp ${key}`]),
  ['metrics', 'plugins io.containerd.metrics.v1.grpc-prometheus'],
];

/** The paths of this list and the next two start below a CRI plugin. */
const MOVED_IN_CRI: Move[] = [
  ['sandbox_image', 'pinned_images sandbox'],
  ...['snapshotter', 'disable_snapshot_annotations', 'discard_unpacked_layers']
    .map((key): Move => [`containerd ${key}`, key]),
  ['containerd runtimes * sandbox_mode', 'containerd runtimes * sandboxer'],
  ['cni bin_dir', 'cni bin_dirs'],
];

/** containerd 2 has dropped these, and both formats have what replaces them. */
const REPLACED_IN_CRI: Move[] = [
  ['containerd untrusted_workload_runtime', 'containerd runtimes untrusted'],
  ['containerd default_runtime', 'containerd runtimes default'],
  ['containerd runtimes * runtime_engine', 'containerd runtimes * options BinaryName'],
  ['containerd runtimes * runtime_root', 'containerd runtimes * options Root'],
  ['containerd no_pivot', 'containerd runtimes runc options NoPivotRoot'],
  ['systemd_cgroup', 'containerd runtimes runc options SystemdCgroup'],
];

const ONLY_IN_FORMAT: Record<Format, string[]> = {
  2: ['disable_cgroup', 'registry configs * tls'],
  3: [
    'pinned_images', 'runtime_platforms', 'concurrent_layer_fetch_buffer', 'use_local_image_pull', 'enable_criu',
    'stats_retention_period', 'cni use_internal_loopback',
    ...['cgroup_writable', 'io_type', 'disable_pause_image_pull'].map(key => `containerd runtimes * ${key}`),
  ],
};

/** The keys that these two plugins have in format 3. The runtime's plugin has all others. */
const KEYS_OF_PLUGIN = {
  [CRI]: [
    'disable_tcp_service', 'stream_server_address', 'stream_server_port', 'stream_idle_timeout', 'enable_tls_streaming',
    'x509_key_pair_streaming',
  ],
  [CRI_IMAGES]: [
    'snapshotter', 'disable_snapshot_annotations', 'discard_unpacked_layers', 'pinned_images', 'runtime_platforms',
    'registry', 'image_decryption', 'max_concurrent_downloads', 'concurrent_layer_fetch_buffer',
    'image_pull_progress_timeout', 'image_pull_with_sync_fs', 'stats_collect_period', 'use_local_image_pull',
  ],
};

export function settingsOf(value: JsonValue, path: string[] = []): Setting[] {
  if (!isPlainObject(value) || Object.keys(value).length === 0) return path.length > 0 ? [{ path, value }] : [];
  return Object.entries(value).flatMap(([key, entry]) => settingsOf(entry, [...path, key]));
}

export function startsWith(path: readonly string[], pattern: string): boolean {
  return pattern.split(' ').every((key, index) => index < path.length && (key === '*' || key === path[index]));
}

function moved(path: readonly string[], moves: Move[], towards: 'older' | 'newer'): readonly string[] {
  return moves.reduce((current, move) => {
    const [from, to] = towards === 'newer' ? move : [move[1], move[0]];
    if (!startsWith(current, from)) return current;
    const start = to.split(' ').map((key, index) => key === '*' ? current[index] : key);
    return [...start, ...current.slice(from.split(' ').length)];
  }, path);
}

export function fullPluginName(name: string): string {
  return SHORT_NAMES.get(name) ?? name;
}

/** The rest of a path that leads into a CRI plugin. Undefined for any other. */
export function criPath([table, plugin, ...rest]: readonly string[]): string[] | undefined {
  return table === 'plugins' && CRI_PLUGINS.includes(fullPluginName(plugin)) ? rest : undefined;
}

/** A pasted `containerd config default` is full of such values, which ask for nothing. */
export function isBlank(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

/** containerd looks a login up by the host that it dials, and guides also give a URL or "docker.io". */
function withLoginHost(path: readonly string[]): readonly string[] {
  if (!startsWith(path, 'registry configs *') && !startsWith(path, 'registry auths *')) return path;
  const [, table, key, ...rest] = path;
  const host = serverOf(registryName(key.replace(/^https?:\/\/([^/]+).*/, '$1')));
  return ['registry', 'configs', host, ...table === 'auths' ? ['auth'] : [], ...rest];
}

function criValue(path: readonly string[], value: JsonValue): JsonValue {
  const key = path.at(-1);
  // The pod network puts its own program in CNI_PROGRAMS, wherever the others are.
  if (key === 'bin_dirs' && typeof value === 'string') return [...new Set([value, CNI_PROGRAMS])];
  if (key === 'bin_dir' && Array.isArray(value)) return value.includes(CNI_PROGRAMS) ? CNI_PROGRAMS : value[0];
  if (key === 'stream_server_port' && typeof value === 'number') return String(value);
  const isRemovedShim = value === 'io.containerd.runtime.v1.linux' || value === 'io.containerd.runc.v1';
  return key === 'runtime_type' && isRemovedShim ? RUNC_SHIM : value;
}

function criSettings({ path: given, value }: Setting, format: Format): Setting[] {
  const below = withLoginHost(given);
  const mayBeBlank = ['cni bin_dir', 'cni bin_dirs', ...REPLACED_IN_CRI.map(([older]) => older)];
  if (value !== null && isBlank(value) && mayBeBlank.some(pattern => startsWith(below, pattern))) return [];
  const path = moved(moved(below, REPLACED_IN_CRI, 'newer'), MOVED_IN_CRI, format === 2 ? 'older' : 'newer');
  // From containerd 2.3 on, the runtime's plugin has a duration under the name of this number.
  const isDuration = path[0] === 'stats_collect_period' && typeof value === 'string';
  const isForeign = ONLY_IN_FORMAT[format === 2 ? 3 : 2].some(pattern => startsWith(path, pattern));
  if (path.length === 0 || isForeign || (isDuration && format === 2)) return [];
  const owner = Object.entries(KEYS_OF_PLUGIN)
    .find(([, keys]) => keys.includes(path[0].toLowerCase()) && !isDuration)?.[0];
  const plugin = ['plugins', format === 2 ? CRI : owner ?? CRI_RUNTIME];
  const choosesDefault = startsWith(below, 'containerd default_runtime runtime_type');
  return [
    { path: [...plugin, ...path], value: criValue(path, value) },
    ...choosesDefault ? [{ path: [...plugin, 'containerd', 'default_runtime_name'], value: 'default' }] : [],
  ];
}

function translated({ path, value }: Setting, format: Format): Setting[] {
  const inCri = criPath(path);
  if (inCri) return criSettings({ path: inCri, value }, format);
  if (path[0] === 'version') return [];
  const inFormat = (given: readonly string[]): readonly string[] => {
    const named = given.map((key, index) => index === 1 && given[0] === 'plugins' ? fullPluginName(key) : key);
    return moved(moved(named, MOVED_IN_FORMAT_4, 'older'), MOVED_PLUGINS, format === 2 ? 'older' : 'newer');
  };
  const listsPlugins = ['disabled_plugins', 'required_plugins'].includes(path[0]) && Array.isArray(value);
  const pluginName = (name: JsonValue): string => inFormat(['plugins', String(name)])[1] ?? String(name);
  return [{ path: inFormat(path), value: listsPlugins ? value.map(pluginName) : value }];
}

/** The patch as one format spells it. Where it has a setting in both spellings, that format's own counts. */
export function patchInFormat(patch: JsonObject, format: Format): JsonObject[] {
  const byPath = new Map<string, Setting>();
  for (const given of settingsOf(patch)) {
    for (const setting of translated(given, format)) {
      const key = JSON.stringify(setting.path);
      if (!byPath.has(key) || key === JSON.stringify(given.path)) byPath.set(key, setting);
    }
  }
  const nested = ({ path, value }: Setting): JsonValue => path.reduceRight((inner, key) => ({ [key]: inner }), value);
  return [...byPath.values()].map(nested) as JsonObject[];
}

/** What a configuration has at a path. The keys are given one by one, because a plugin's name has dots. */
export function settingAt(config: JsonValue | undefined, ...path: string[]): JsonValue | undefined {
  return path.reduce((value, key) => isPlainObject(value) ? value[key] : undefined, config);
}

/** The patch alone as a configuration of one format. */
export function configInFormat(patch: JsonObject, format: Format): JsonObject {
  return applyPatch({}, ...patchInFormat(patch, format));
}

/** How runc manages cgroups under this patch, in the kubelet's words. The two must agree, or pods keep restarting. */
export function cgroupDriverOf(patch: JsonObject = {}): 'systemd' | 'cgroupfs' {
  const runc = settingAt(configInFormat(patch, 3), 'plugins', CRI_RUNTIME, 'containerd', 'runtimes', 'runc');
  return settingAt(runc, 'options', 'SystemdCgroup') === false ? 'cgroupfs' : 'systemd';
}
