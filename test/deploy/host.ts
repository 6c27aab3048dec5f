import { ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { OUTSIDE, OUTSIDE_NAMES } from '../lab/harness/network';
import { eventually, run, shell, stop } from '../support/process';
import { temporaryFolder } from '../support/synth';

/** As root with no security driver, because the suite's namespaces have no systemd and no AppArmor. */
const QEMU_CONF = `
security_driver = "none"
user = "root"
group = "root"
namespaces = []
cgroup_controllers = []
remember_owner = 0
stdio_handler = "file"
max_core = 0
`;

/** A real libvirtd. Its folders are mounted over, in the suite's own mount namespace, so the machine's stay as they are. */
export class LibvirtHost {
  private daemon?: ChildProcess;

  async start() {
    await shell(`cd "$1"
      for folder in /etc/libvirt /var/lib/libvirt /var/log/libvirt /var/cache/libvirt; do mkdir -p ".$folder"; mount --bind ".$folder" "$folder"; done
      mkdir /var/lib/libvirt/images; echo "$2" >/etc/libvirt/qemu.conf
      printf '127.0.0.1 localhost\\n%s\\n' "$3" >hosts; mount --bind hosts /etc/hosts
      : >resolv.conf; mount --bind resolv.conf /etc/resolv.conf`, temporaryFolder(), QEMU_CONF, `${OUTSIDE} ${OUTSIDE_NAMES.join(' ')}`);
    this.daemon = spawn('libvirtd', { stdio: 'ignore' });
    await eventually('libvirtd', () => this.virsh('version'), 60);
  }

  virsh(...args: string[]) {
    return run(['virsh', '--connect', 'qemu:///system', '--quiet', ...args]);
  }

  /** The names of all that exists on the host. */
  async contents() {
    const lists = await Promise.all(['list', 'net-list', 'pool-list'].map(command => this.virsh(command, '--all', '--name')));
    const files = fs.readdirSync('/var/lib/libvirt/images', { recursive: true, encoding: 'utf8' }).map(name => path.basename(name));
    return [...lists.join(' ').split(/\s+/).filter(Boolean), ...files].sort();
  }

  async stop() {
    if (this.daemon) await stop(this.daemon, 'SIGTERM');
  }
}
