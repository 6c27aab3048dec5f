import fs from 'node:fs';
import path from 'node:path';
import { SCRIPTS, UNITS } from '../../description/node-paths';
import { TextFile } from '../../description/text-file';

/** This path works from both lib/ and build/, because the package ships the scripts in lib/. */
const SOURCES = path.join(__dirname, '../../../lib/node');

/** Goes up with every release that changes a script or a unit, so that sync never puts older ones over newer ones. */
export const SCRIPTS_REVISION = 2;

export const BOOTSTRAP_UNIT = 'virt-cluster-bootstrap.service';

const FORWARDING_UNITS = ['virt-cluster-forward@.socket', 'virt-cluster-forward@.service'];
const KUBERNETES_UNITS = ['containerd.service', 'kubelet.service'];
const KEEPALIVED_TEMPLATES = ['keepalived.conf', 'keepalived-instance.conf'];
const SHARED_LIBRARIES = [
  'common', 'host', 'fetch', 'install', 'images', 'disks', 'api', 'kubeadm', 'etcd', 'certificates', 'snapshots',
];

/** What each kind of VM gets. A `machine` is a node that Cluster API takes into its cluster. */
const KINDS = {
  node: {
    programs: ['approve', 'bootstrap', 'keepalived-filter', 'launch', 'maintain'],
    libraries: [...SHARED_LIBRARIES, 'additions', 'controller', 'turns', 'serving', 'addons', 'helm'],
    units: [
      BOOTSTRAP_UNIT,
      'virt-cluster-blank.service',
      'virt-cluster-floating-address.service',
      'virt-cluster-maintain.service',
      ...KUBERNETES_UNITS,
      ...FORWARDING_UNITS,
    ],
  },
  machine: { programs: ['prepare', 'launch'], libraries: SHARED_LIBRARIES, units: KUBERNETES_UNITS },
  // What a Cluster API controller gets in addition, if it must approve the kubelets' serving certificates.
  approver: { programs: ['approve'], libraries: ['serving'], units: ['virt-cluster-approve.service'] },
  // What every Cluster API controller gets in addition.
  installer: { programs: ['follow-addons'], libraries: ['addons', 'helm'], units: ['virt-cluster-addons.service'] },
  // What a Cluster API machine gets in addition, if it has `packages` or `units`.
  additions: { programs: [], libraries: ['additions'], units: [] },
  // What a Cluster API controller gets in addition, if the cluster has `etcdSnapshots`.
  snapshots: { programs: ['snapshot'], libraries: [], units: ['virt-cluster-snapshots.service'] },
  watchdog: { programs: [], libraries: [], units: ['virt-cluster-watchdog.service'] },
  // What a controller gets in addition, if it sends its snapshots to a bucket.
  bucket: { programs: ['bucket'], libraries: [], units: [] },
  // What every node gets in addition under `hardening`.
  hardened: { programs: ['harden'], libraries: [], units: ['kubelet.service.d/virt-cluster-hardening.conf'] },
  // What a node gets in addition, if cloud-init sets it up.
  netplan: {
    programs: [],
    libraries: [],
    units: ['virt-cluster-network.service', 'cloud-init-local.service.d/virt-cluster.conf'],
  },
  bastion: {
    programs: ['bastion'],
    libraries: ['common', 'install'],
    units: ['virt-cluster-bastion.service', ...FORWARDING_UNITS],
  },
};

const sources: Map<string, string> = new Map();

/** Reads a file of the folder node/, once. */
export function nodeSource(name: string): string {
  if (!sources.has(name)) sources.set(name, fs.readFileSync(path.join(SOURCES, name), 'utf8'));
  return sources.get(name)!;
}

function file(name: string, target: string): TextFile {
  return { path: target, content: nodeSource(name) };
}

/** Leaves out the lines of comment, which are a quarter of a compressed seed. */
export function withoutComments(source: string): string {
  return source.replace(/^ *#(?!!).*\n/gm, '');
}

function script(name: string, mode?: string): TextFile {
  return { path: `${SCRIPTS}/${name}`, content: withoutComments(nodeSource(name)), mode };
}

const filesByKind: Partial<Record<keyof typeof KINDS, TextFile[]>> = {};

/** The scripts and units, which are the same on every VM of a kind. */
export function scriptFiles(kind: keyof typeof KINDS): TextFile[] {
  const { programs, libraries, units } = KINDS[kind];
  return filesByKind[kind] ??= [
    ...programs.map(name => script(name, '0755')),
    ...libraries.map(name => script(`lib/${name}.sh`)),
    ...units.map(name => file(`units/${name}`, `${UNITS}/${name}`)),
    ...kind === 'node' ? KEEPALIVED_TEMPLATES.map(name => file(name, `${SCRIPTS}/${name}`)) : [],
    ...kind !== 'node' && kind !== 'machine' ? [] : [
      file('units/10-kubeadm.conf', `${UNITS}/kubelet.service.d/10-kubeadm.conf`),
      file('sysctl.conf', '/etc/sysctl.d/90-virt-cluster.conf'),
      file('profile.sh', '/etc/profile.d/virt-cluster.sh'),
      { ...file('sudoers', '/etc/sudoers.d/10-virt-cluster'), mode: '0440' },
    ],
  ];
}

/** The scripts that every VM of the kind has, and that no file of the user's can replace. */
export function commonScripts(kind: 'node' | 'machine'): TextFile[] {
  return scriptFiles(kind).filter(({ path: target }) => target.startsWith(`${SCRIPTS}/`));
}
