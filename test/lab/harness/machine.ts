import { ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { ignite } from '../../support/ignition';
import { attempt, eventually, run, shell, stop } from '../../support/process';
import { CACHE, PROGRAMS } from '../../support/tools';

export const FLAVOUR = PROGRAMS ? '-by-hand' : '';

export interface Hardware {
  /** A NoCloud seed, by file name. */
  seed?: Record<string, string | Buffer>;
  ignition?: string;
  /** With `hairpin`, the bridge sends a packet back to the node that it came from. */
  nics: { mac: string; bridge: string; hairpin?: boolean }[];
  /** The serials of its data disks. */
  disks: string[];
}

/** A node that is `isolated` reaches all but the other isolated nodes. */
export type Cable = 'plugged' | 'unplugged' | 'isolated';

/** The kubelet reports it, and a container would have that of the machine that it runs on. */
const OWN_BOOT_ID = 'cat /proc/sys/kernel/random/uuid >/run/boot-id; mount --bind /run/boot-id /proc/sys/kernel/random/boot_id';

/** netplan matches a MAC as the permanent one, which a VM's interface has and a veth lacks. */
const MATCH_ANY_MAC = '[Service]\nExecStartPre=-+/bin/sh -c "sed -i s/^PermanentMAC/MAC/ /run/systemd/network/*.network"\n';

/**
 * Under this machine's cgroup v1, systemd can move a new container's process out of its devices cgroup. A containerd
 * that restarts then finds the container empty, and kills it. This puts the processes back first.
 */
const REPAIR_CGROUPS = {
  '/etc/systemd/system/containerd.service.d/lab.conf': '[Service]\nExecStartPre=-/bin/bash /etc/repair-cgroups\n',
  '/etc/repair-cgroups': `cd /sys/fs/cgroup/systemd || exit
    find . -type d -name 'cri-containerd-*' | while read -r scope; do
      mkdir -p "../devices/$scope"
      for pid in $(cat "$scope/cgroup.procs"); do echo "$pid" >"../devices/$scope/cgroup.procs"; done
    done`,
};

/** They act on the kernel or the devices, which a container shares with the machine that it runs on. */
const MASKED_UNITS = ['systemd-udevd', 'systemd-udev-trigger', 'systemd-sysctl', 'systemd-modules-load', 'systemd-binfmt', 'getty@tty1', 'console-getty'];
const WITHHELD_CAPABILITIES = ['SYS_TIME', 'SYS_MODULE', 'SYS_RAWIO'];

/** The kubelet writes these unless they hold these values. It is shown files that do. */
const KUBELET_SYSCTLS = {
  'vm/overcommit_memory': 1,
  'vm/panic_on_oom': 0,
  'kernel/panic': 10,
  'kernel/panic_on_oops': 1,
  'kernel/keys/root_maxkeys': 1000000,
  'kernel/keys/root_maxbytes': 25000000,
};

async function capabilities() {
  const held = /^Bounding set =(.*)$/m.exec(await run(['capsh', '--print']))![1].toUpperCase().split(',');
  return held.filter(name => !WITHHELD_CAPABILITIES.includes(name.replace('CAP_', '')));
}

const BALLAST = '/ballast';

let machinesMade = 0;

/** Stands in for a VM: a container with systemd as its first process, real cloud-init, and a disk that outlives it. */
export class Machine {
  /** What the node has written to its console. */
  console = '';
  running = false;
  /** The Kubernetes release that its image has. Without one, the image is a stock Debian. */
  installed?: string;
  /** Off, to prove that the bootstrap writes nothing there, unless the node has packages to install. */
  writableUsr = false;
  /** Whether its next disk is a file system of its own, which can be filled. containerd's folder is never on that. */
  hasOwnDisk = false;
  private cable: Cable = 'plugged';
  /** The last start, kill or wipe. They wait for each other, because a test and a platform may both switch a node. */
  private switching: Promise<unknown> = Promise.resolve();
  private readonly id = `lab${machinesMade++}`;
  private readonly folder: string;
  private terminal?: ChildProcess;
  private links: { link: string; bridge: string; hairpin?: boolean }[] = [];
  /** The loop device of each data disk, by serial. */
  private readonly disks = new Map<string, string>();

  constructor(readonly name: string, private readonly labFolder: string) {
    this.folder = path.join(labFolder, name);
  }

  /** The path on this machine of one on the node's disk. */
  path(onNode: string) {
    return path.join(this.folder, onNode.startsWith('/var/lib/kubelet') ? onNode.replace('/var/lib', '') : `root${onNode}`);
  }

  has(onNode: string) {
    return fs.existsSync(this.path(onNode));
  }

  read(onNode: string) {
    return fs.readFileSync(this.path(onNode), 'utf8');
  }

  get status(): { phase?: string; waitingFor?: string; lastError?: string } {
    return this.has('/var/lib/virt-cluster/status.json') ? JSON.parse(this.read('/var/lib/virt-cluster/status.json')) : {};
  }

  /** The script gets the arguments as $1, $2 and so on. */
  exec(script: string, ...args: string[]) {
    return run(this.runc('exec', '--env', 'PATH=/opt/bin:/usr/sbin:/usr/bin', this.id, 'bash', '-euc', script, 'exec', ...args));
  }

  async journal(...options: string[]) {
    return (await attempt(['chroot', this.path(''), 'journalctl', '--directory', '/var/log/journal', '--no-pager', ...options])).stdout;
  }

  start(hardware: Hardware) {
    return this.inTurn(() => this.boot(hardware));
  }

  /** No process gets to say goodbye, to its disk or to a peer. */
  kill() {
    return this.inTurn(() => this.cutPower());
  }

  wipe() {
    return this.inTurn(async () => {
      await this.cutPower();
      if (fs.existsSync(this.folder)) await shell('umount "$1/root"; [ ! -d "$1/disk" ] || umount "$1/disk"; rm -rf --one-file-system "$1"', this.folder);
      this.console = '';
    });
  }

  /** This outlasts a restart. The node sees no change of its link, only that packets are lost. */
  setCable(cable: Cable) {
    return this.inTurn(async () => {
      this.cable = cable;
      if (this.running) await this.connect();
    });
  }

  /** Takes every free block of the node's disk. */
  async fillDisk() {
    if (!fs.existsSync(path.join(this.folder, 'disk'))) throw new Error(`${this.name} has no disk of its own to fill. Set hasOwnDisk before its first start.`);
    await shell(`free=$(df --block-size 1M --output=avail "$1" | tail -n 1)
      fallocate --length "$((free - 8))M" "$1$2"; ! dd if=/dev/zero bs=4k >>"$1$2"`, this.path(''), BALLAST);
  }

  freeDisk() {
    fs.rmSync(this.path(BALLAST), { force: true });
  }

  /** A killed container keeps its page cache, and a VM does not. This empties what a first boot may not have flushed yet. */
  async loseUnflushedFiles() {
    const folders = ['/etc/kubernetes', '/etc/virt-cluster', '/opt/virt-cluster', '/etc/netplan', '/var/lib/kubelet/pki'].map(folder => this.path(folder));
    const files = ['/var/lib/kubelet/config.yaml', '/var/lib/kubelet/kubeadm-flags.env', '/etc/systemd/system/kubelet.service'].map(file => this.path(file));
    const present = [...folders, ...files].filter(fs.existsSync);
    // Without a path, find would take the current folder.
    if (present.length > 0) await run(['find', ...present, '-type', 'f', '-exec', 'truncate', '--size=0', '{}', '+']);
  }

  /** The node sees the new size at once. */
  async growDisk(serial: string, mebibytes: number) {
    await shell('truncate --size "$3M" "$1"; losetup --set-capacity "$2"', `${this.folder}.${serial}`, this.disks.get(serial)!, String(mebibytes));
  }

  /** With its data disks too. */
  async destroy() {
    await this.wipe();
    for (const device of this.disks.values()) await run(['losetup', '--detach', device]);
  }

  private inTurn(action: () => Promise<void>) {
    const done = this.switching.then(action);
    this.switching = done.catch(() => {});
    return done;
  }

  private async connect() {
    const onOrOff = (isOn?: boolean) => isOn ? 'on' : 'off';
    for (const { link, bridge, hairpin } of this.links) {
      const settings = [link, bridge, onOrOff(this.cable === 'isolated'), onOrOff(hairpin)];
      if (this.cable === 'unplugged') await run(['ip', 'link', 'set', link, 'nomaster', 'up']);
      else await shell('ip link set "$1" master "$2" up; bridge link set dev "$1" isolated "$3" hairpin "$4"', ...settings);
    }
  }

  private async boot({ seed, ignition, nics, disks }: Hardware) {
    if (!fs.existsSync(this.folder)) {
      await this.createDisk();
      if (ignition) await this.ignite(ignition);
    }
    if (seed) await this.insertSeed(seed);
    await run(['ip', 'netns', 'add', this.id]);
    this.links = nics.map((nic, index) => ({ ...nic, link: `${this.id}-${index}` }));
    for (const [index, { mac }] of nics.entries()) {
      await run(['ip', 'link', 'add', this.links[index].link, 'type', 'veth', 'peer', 'name', `enp${index + 1}s0`, 'address', mac, 'netns', this.id]);
    }
    await this.connect();
    for (const serial of disks.filter(name => !this.disks.has(name))) {
      this.disks.set(serial, (await shell('truncate --size 320M "$1"; losetup --find --show "$1"', `${this.folder}.${serial}`)).trim());
    }

    await this.openConsole();
    fs.writeFileSync(path.join(this.folder, 'config.json'), JSON.stringify(await this.containerConfig()));
    const log = fs.openSync(path.join(this.folder, 'runc.log'), 'a');
    const [program, ...args] = this.runc('run', '--detach', '--bundle', this.folder, this.id);
    const code = await new Promise(resolve =>
      spawn(program, args, { stdio: ['ignore', log, log], timeout: 120_000, killSignal: 'SIGKILL' }).on('exit', resolve));
    fs.closeSync(log);
    this.running = true;
    if (code !== 0) throw new Error(fs.readFileSync(path.join(this.folder, 'runc.log'), 'utf8'));
  }

  private async cutPower() {
    if (!this.running) return;
    this.running = false;
    for (const { link } of this.links) await run(['ip', 'link', 'set', link, 'nomaster']);
    await attempt(this.runc('kill', this.id, 'KILL'));
    // Under cgroup v1, the node's own runc freezes a container for a moment, and a frozen process cannot die.
    const thaw = 'find /sys/fs/cgroup/freezer/ -path "*/virt-cluster-$1/*" -name freezer.state 2>/dev/null | while read -r file; do echo THAWED >"$file"; done';
    await eventually(`${this.name} to stop`, async () => {
      await attempt(['bash', '-c', thaw, 'thaw', this.id]);
      return (await attempt(this.runc('delete', '--force', this.id))).code === 0;
    }, 60, 200);
    await shell('for link in "${@:2}"; do ip link delete "$link"; done; ip netns delete "$1"', this.id, ...this.links.map(({ link }) => link));
    await stop(this.terminal!, 'SIGTERM');
  }

  private async insertSeed(seed: NonNullable<Hardware['seed']>) {
    const seedFolder = this.path('/var/lib/cloud/seed/nocloud');
    // A VM's seed is not on its disk, and needs no room there.
    const isFull = this.has(BALLAST);
    this.freeDisk();
    fs.mkdirSync(seedFolder, { recursive: true });
    Object.entries(seed).forEach(([name, content]) => fs.writeFileSync(path.join(seedFolder, name), content));
    // cloud-init reads a seed disk at every boot, but a seed folder only while it has no cache.
    await shell('rm -f "$1"/*/obj.pkl', this.path('/var/lib/cloud/instances'));
    if (isFull) await this.fillDisk();
  }

  /** Gives Debian what Flatcar has: the user core, networkd, no cloud-init, and a first boot that enables what Ignition's presets name. */
  private async ignite(config: string) {
    await shell(`cd "$1"; touch etc/cloud/cloud-init.disabled; chroot . useradd --create-home --shell /bin/bash --password '*' core
      echo 'core ALL=(ALL) NOPASSWD:ALL' >etc/sudoers.d/core; chroot . systemctl --quiet enable systemd-networkd`, this.path(''));
    // For an instance of a unit, Ignition asks a running systemd for its version, and there is none yet.
    const parsed = JSON.parse(config);
    const instances = parsed.systemd.units.filter(({ name }) => name.includes('@'));
    parsed.systemd.units = parsed.systemd.units.filter(unit => !instances.includes(unit));
    await ignite(this.path(''), instances.length > 0 ? JSON.stringify(parsed) : config);
    await shell(`cd "$1"; echo 'disable *' >etc/systemd/system-preset/30-default.preset
      chroot . systemctl --quiet --root / preset-all --preset-mode enable-only
      for unit in "\${@:2}"; do chroot . systemctl --quiet --root / enable "$unit"; done`, this.path(''), ...instances.map(({ name }) => name));
  }

  private runc(...args: string[]) {
    return ['runc', '--root', path.join(this.labFolder, 'runc'), ...args];
  }

  /** The journal writes to a console only if it is a terminal. */
  private async openConsole() {
    this.terminal = spawn('socat', ['-u', 'PTY,link=console,rawer', 'STDOUT'], { cwd: this.folder });
    this.terminal.stdout!.on('data', text => this.console += text);
    await eventually('a terminal', () => fs.existsSync(path.join(this.folder, 'console')), 30, 20);
  }

  private async createDisk() {
    const layers = (this.installed ? [`layer-${this.installed}`, 'installed'] : ['stock']).map(layer => path.join(CACHE, layer));
    const ownDisk = `truncate --size 2G disk.img; mkfs.ext4 -q -m 0 -O ^has_journal disk.img; mkdir disk; mount -o loop,nobarrier disk.img disk
      mkdir disk/{upper,work,kubelet}; ln -s disk/* .; rm lost+found`;
    await shell(`mkdir "$1"; cd "$1"; mkdir root containerd
      ${this.hasOwnDisk ? ownDisk : 'mkdir upper work kubelet'}
      mount -t overlay overlay -o "lowerdir=$2,upperdir=upper,workdir=work" root
      : >root/etc/fstab; mkdir -p root/var/log/journal root/usr/lib/modules
      for unit in $3; do ln -s /dev/null "root/etc/systemd/system/$unit.service"; done
      install -D -m 0644 <(echo "$4") root/etc/systemd/system/systemd-networkd.service.d/lab.conf`,
    this.folder, layers.join(':'), MASKED_UNITS.join(' '), MATCH_ANY_MAC);
    for (const [file, content] of Object.entries(REPAIR_CGROUPS)) {
      fs.mkdirSync(path.dirname(this.path(file)), { recursive: true });
      fs.writeFileSync(this.path(file), content);
    }
    // containerd's overlays cannot lie on another. The images' files are shared by hard links, and only the databases are copied.
    if (this.installed) {
      await shell('cp -al "$1/." "$2"; cd "$1"; find . -name \'*.db\' -exec cp --remove-destination {} "$2/{}" \';\'',
        path.join(CACHE, `store${FLAVOUR}`), path.join(this.folder, 'containerd'));
    }
  }

  private async containerConfig() {
    const held = await capabilities();
    const mount = (destination: string, type: string, ...options: string[]) => ({ destination, type, source: type, options });
    const bind = (destination: string, source: string) => ({ destination, type: 'bind', source: path.resolve(this.folder, source), options: ['rbind'] });
    const sysctls = Object.entries(KUBELET_SYSCTLS)
      .map(([name, value], index) => `echo ${value} >/run/sysctl${index}; mount --bind /run/sysctl${index} /proc/sys/${name}`);
    const diskLinks = [...this.disks].map(([serial, device]) => `mkdir -p /dev/disk/by-id; mknod /dev/disk/by-id/virtio-${serial} b 7 ${/\d+$/.exec(device)}`);
    return {
      ociVersion: '1.0.2',
      root: { path: 'root' },
      hostname: 'localhost',
      mounts: [
        mount('/proc', 'proc'),
        mount('/dev', 'tmpfs', 'mode=755'),
        mount('/dev/pts', 'devpts', 'newinstance', 'ptmxmode=0666'),
        mount('/dev/shm', 'tmpfs'),
        mount('/sys', 'sysfs', 'ro'),
        mount('/sys/fs/cgroup', 'cgroup', 'rw'),
        mount('/run', 'tmpfs', 'mode=755'),
        bind('/dev/kmsg', '/dev/null'),
        bind('/dev/console', 'console'),
        bind('/var/lib/containerd', 'containerd'),
        bind('/var/lib/kubelet', 'kubelet'),
      ],
      process: {
        args: ['/bin/sh', '-ec', [...sysctls, ...diskLinks, OWN_BOOT_ID, 'mount --make-rshared /',
          'exec /sbin/init SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1'].join('\n')],
        env: ['container=oci', 'PATH=/usr/sbin:/usr/bin'],
        cwd: '/',
        user: { uid: 0, gid: 0 },
        capabilities: { bounding: held, effective: held, permitted: held },
      },
      linux: {
        cgroupsPath: `virt-cluster-${this.id}`,
        resources: { devices: [{ allow: true, access: 'rwm' }] },
        readonlyPaths: ['/proc/sys/kernel', '/proc/sys/vm', '/proc/sys/fs', '/proc/sysrq-trigger', ...this.writableUsr ? [] : ['/usr']],
        namespaces: [...['pid', 'ipc', 'uts', 'mount', 'cgroup'].map(type => ({ type })), { type: 'network', path: `/run/netns/${this.id}` }],
      },
    };
  }
}
