/* What the user describes, and the small asset folder that stands for its synth. */
import fs from 'node:fs';
import path from 'node:path';
import { Keys, KEYS_FILE } from './keys';
import { DescribedVm, DESCRIPTION_FILE, DESCRIPTION_VERSION } from '../../lib/description/cluster';
import { Action, DESIRED_STATE_FILE, Entry, packState } from '../../lib/description/desired-state';
import { DOWNLOADS_FILE } from '../../lib/description/downloads';
import { IDENTITY } from '../../lib/description/file-effects';
import { CONFIG } from '../../lib/description/node-paths';
import { keysRevisionOf, RECORD_FILE } from '../../lib/identity/format';

/** Each setting is a file of this name, whose change costs this. */
export const SETTINGS = {
  motd: [],
  kubelet: ['restart-kubelet'],
  cpus: ['drain', 'restart-kubelet'],
  etcd: ['restart-etcd'],
} satisfies Record<string, Action[]>;
export type Setting = keyof typeof SETTINGS;

/** A setting or an image that starts with "bad" breaks a node, and so does less memory than this. */
export const LEAST_MEMORY = 2048;

export interface Pool {
  names: string[];
  maxUnavailable: number;
  memoryMiB: number;
  diskMiB: number;
  image: string;
  hasDataDisk: boolean;
  label: string;
  settings: Partial<Record<Setting, string>>;
}

/** The pool `controller` comes first. */
export interface Description {
  isEmulated?: boolean;
  version: string;
  pools: Record<string, Pool>;
}

/** All that the platform gives a VM. */
export interface Seed {
  readonly vm: DescribedVm;
  readonly entries: readonly Entry[];
  readonly controllers: readonly string[];
  /** Differs whenever the entries do. */
  readonly digest: string;
}

export function poolOf(name: string, count: number, maxUnavailable = 1): Pool {
  const names = Array.from({ length: count }, (_, index) => `${name}-${index}`);
  const settings = { motd: 'first', kubelet: 'first', cpus: 'first', ...name === 'controller' && { etcd: 'first' } };
  return { names, maxUnavailable, memoryMiB: LEAST_MEMORY, diskMiB: 10_000, image: 'first', hasDataDisk: false, label: 'first', settings };
}

export function settingFile(setting: string) {
  return `/etc/settings/${setting}`;
}

function entriesFor({ settings, hasDataDisk, label }: Pool, keys: Keys): Entry[] {
  const file = (name: string, content: string, onChange: Action[], prop = 'files'): Entry =>
    ({ kind: 'file', path: name, content, mode: '0644', prop, onChange });
  return [
    file(`${CONFIG}/extra-ca.crt`, '', []),
    file(KEYS_FILE, keys.text, settings.etcd ? SETTINGS.etcd : SETTINGS.kubelet, IDENTITY),
    ...Object.entries(settings).map(([name, value]) => file(settingFile(name), value, SETTINGS[name])),
    ...hasDataDisk ? [{ kind: 'mount', disk: 'db', folder: '/db', filesystem: 'ext4' } as const] : [],
    { kind: 'variable', name: 'CONTAINERD_VERSION', value: '2.1.0', prop: 'versions', onChange: [] },
    { kind: 'label', key: 'tier', value: label },
    { kind: 'kubeadm', document: { kind: 'ClusterConfiguration' } },
  ];
}

function seedsOf({ version, pools }: Description, keys: Keys): Seed[] {
  return Object.entries(pools).flatMap(([pool, own]) => {
    const { maxUnavailable, memoryMiB, diskMiB, image, hasDataDisk } = own;
    const entries = entriesFor(own, keys);
    const shared = { entries, controllers: [...pools.controller.names], digest: JSON.stringify([entries, version]) };
    return own.names.map((name): Seed => ({
      ...shared,
      vm: {
        ...{ name, vmName: `sim-${name}`, hostKeyName: name, user: 'ubuntu', addresses: [], cpus: 2, takesIngress: false },
        ...{ pool, maxUnavailable, memoryMiB, diskMiB, os: image, kubernetesVersion: version },
        role: pool === 'controller' ? 'controller' : 'worker',
        dataDisks: hasDataDisk ? [{ name: 'db', sizeMiB: 1000 }] : [],
      },
    }));
  });
}

/** The folder only has to have these files. Their content is read from `synthesize`. */
export function createAssetFolder(folder: string) {
  [RECORD_FILE, DESIRED_STATE_FILE].forEach(name => fs.writeFileSync(path.join(folder, name), ''));
  return folder;
}

/** Returns the seeds by node, and what a synth writes by file. */
export function synthesize(description: Description, keys: Keys) {
  const seeds = seedsOf(description, keys);
  const nodes = new Map(seeds.map(({ vm, entries }) => [vm.name, entries]));
  const files: Record<string, object> = {
    [DOWNLOADS_FILE]: {},
    [DESIRED_STATE_FILE]: packState({ nodes, addons: [], helmProgram: [], keysRevision: keysRevisionOf(keys.record) }),
    [DESCRIPTION_FILE]: {
      ...{ formatVersion: DESCRIPTION_VERSION, name: 'sim', infraId: 'sim', dnsDomain: 'sim.test', apiName: 'api.sim.test' },
      ...{ podCidrs: [], serviceCidrs: [], hasFlannel: false, hasDns: false, sshAuthorizedKeys: [], platform: { kind: 'simulated' } },
      endpoint: { host: 'api.sim.test', port: 6443, isGiven: false, bindPort: 6443 },
      isSlow: description.isEmulated,
      vms: seeds.map(({ vm }) => vm),
    },
  };
  return { files, seeds: new Map(seeds.map(seed => [seed.vm.name, seed])) };
}
