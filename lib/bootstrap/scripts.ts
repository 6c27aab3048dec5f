import fs from 'node:fs';
import path from 'node:path';
import { SCRIPTS } from './paths';
import { NodeFile } from '../cluster/pool-props';

/** The same folder from lib/ and from build/: the package ships the scripts where they are written. */
const SOURCES = path.join(__dirname, '../../lib/bootstrap/node');
const UNITS = '/etc/systemd/system';

export const BOOTSTRAP_UNIT = 'virt-cluster-bootstrap.service';

export function nodeSource(name: string): string {
  return fs.readFileSync(path.join(SOURCES, name), 'utf8');
}

function file(name: string, target: string, mode?: string): NodeFile {
  return { path: target, content: nodeSource(name), mode };
}

let files: NodeFile[] | undefined;

/** The scripts and units, which are the same on every node. */
export function scriptFiles(): NodeFile[] {
  const namesIn = (folder: string, ending: string): string[] => fs.readdirSync(path.join(SOURCES, folder)).filter(name => name.endsWith(ending)).sort();
  return files ??= [
    ...['bootstrap', 'launch', 'maintain'].map(name => file(name, `${SCRIPTS}/${name}`, '0755')),
    ...['keepalived.conf', ...namesIn('lib', '.sh').map(name => `lib/${name}`)].map(name => file(name, `${SCRIPTS}/${name}`)),
    ...namesIn('units', '.service').map(name => file(`units/${name}`, `${UNITS}/${name}`)),
    file('units/10-kubeadm.conf', `${UNITS}/kubelet.service.d/10-kubeadm.conf`),
    file('sysctl.conf', '/etc/sysctl.d/90-virt-cluster.conf'),
    file('profile.sh', '/etc/profile.d/virt-cluster.sh'),
  ];
}
