import fs from 'node:fs';
import path from 'node:path';
import { SCRIPTS } from './paths';
import { NodeFile } from '../cluster/pool-props';

/** The same folder from lib/ and from build/: the package ships the scripts where they are written. */
const SOURCES = path.join(__dirname, '../../lib/bootstrap/node');
const UNITS = '/etc/systemd/system';

export const BOOTSTRAP_UNIT = 'virt-cluster-bootstrap.service';

const FORWARDING = ['virt-cluster-forward@.socket', 'virt-cluster-forward@.service'];
const KUBERNETES = ['containerd.service', 'kubelet.service'];
const OPERATED = ['common', 'host', 'install', 'disks', 'api', 'kubeadm', 'etcd', 'certificates', 'snapshots', 'restore', 'upgrade'];

/** What each kind of VM gets. A `machine` is a node that Cluster API takes into its cluster. */
const KINDS = {
  node: {
    programs: ['bootstrap', 'launch', 'maintain', 'operate'],
    libraries: [...OPERATED, 'controller', 'addons'],
    units: [BOOTSTRAP_UNIT, ...['blank', 'floating-address', 'maintain'].map(name => `virt-cluster-${name}.service`), ...KUBERNETES, ...FORWARDING],
  },
  machine: { programs: ['prepare', 'launch', 'operate'], libraries: OPERATED, units: KUBERNETES },
  bastion: { programs: ['bastion'], libraries: ['common', 'install'], units: ['virt-cluster-bastion.service', ...FORWARDING] },
};

const sources: Map<string, string> = new Map();

export function nodeSource(name: string): string {
  return sources.get(name) ?? sources.set(name, fs.readFileSync(path.join(SOURCES, name), 'utf8')).get(name)!;
}

function file(name: string, target: string, mode?: string): NodeFile {
  return { path: target, content: nodeSource(name), mode };
}

const filesByKind: Partial<Record<keyof typeof KINDS, NodeFile[]>> = {};

/** The scripts and units, which are the same on every VM of a kind. */
export function scriptFiles(kind: keyof typeof KINDS): NodeFile[] {
  const { programs, libraries, units } = KINDS[kind];
  return filesByKind[kind] ??= [
    ...programs.map(name => file(name, `${SCRIPTS}/${name}`, '0755')),
    ...libraries.map(name => file(`lib/${name}.sh`, `${SCRIPTS}/lib/${name}.sh`)),
    ...units.map(name => file(`units/${name}`, `${UNITS}/${name}`)),
    ...kind === 'node' ? ['keepalived.conf', 'keepalived-instance.conf'].map(name => file(name, `${SCRIPTS}/${name}`)) : [],
    ...kind === 'bastion' ? [] : [
      file('units/10-kubeadm.conf', `${UNITS}/kubelet.service.d/10-kubeadm.conf`),
      file('sysctl.conf', '/etc/sysctl.d/90-virt-cluster.conf'),
      file('profile.sh', '/etc/profile.d/virt-cluster.sh'),
    ],
  ];
}
