import { valueAt } from '../../cluster/input/patches';
import { Architecture } from '../../cluster/props/pools';
import { Image } from '../../cluster/upstream/images';
import { entriesOf } from '../../description/desired-state';
import { STATE } from '../../description/node-paths';
import { TextFile } from '../../description/text-file';
import { base64 } from '../../util/encoding';
import { gzip } from '../../util/gzip';
import { JsonObject, objectsIn } from '../../util/json';
import { filesOf, unitsOf } from '../model/entries';
import { perFile } from '../model/files';
import { networkdFile, networkManagerFile, Nic } from '../model/nics';
import { VmSetup } from '../model/vm-setup';

export interface IgnitionSeed {
  readonly format: 'ignition';
  readonly config: string;
}

/** What one operating system needs besides the node's own files. */
interface SystemSettings {
  readonly networkFile: (nic: Nic) => TextFile;
  readonly files: TextFile[];
  readonly maskedUnits: string[];
  /** Paths that become links to /dev/null, which hides the system's own file of that name. */
  readonly maskedPaths: string[];
}

// Both systems would reboot after an update, each node when it likes, and that can cost etcd its quorum.
// That is why Flatcar's locksmithd and Fedora CoreOS's Zincati are turned off.
const FLATCAR: SystemSettings = {
  networkFile: networkdFile,
  files: [],
  maskedUnits: ['locksmithd.service'],
  maskedPaths: [
    // Flatcar's own containerd comes with units that would replace ours.
    '/etc/extensions/containerd-flatcar.raw',
    '/etc/extensions/docker-flatcar.raw',
    // The QEMU image boots with flatcar.autologin, which gives anybody at the console a shell with sudo.
    // Removing that kernel argument instead would cost a second boot.
    '/etc/systemd/system-generators/flatcar-autologin-generator',
  ],
};
const NO_SWAP: TextFile = {
  path: '/etc/systemd/zram-generator.conf',
  content: '# No swap: the kubelet refuses to run with it.\n',
};
const FEDORA_COREOS: SystemSettings = {
  networkFile: networkManagerFile,
  files: [{ path: '/etc/zincati/config.d/90-virt-cluster.toml', content: '[updates]\nenabled = false\n' }, NO_SWAP],
  maskedUnits: ['docker.service', 'docker.socket'],
  maskedPaths: [],
};

const VERSION = '3.3.0';
const ORIGINALS = `${STATE}/originals`;

const SERIAL_PORTS: Record<Architecture, string> = { amd64: '/dev/ttyS0', arm64: '/dev/ttyAMA0' };

/** The platforms record the serial port, but /dev/console is the screen on Flatcar, and on Fedora CoreOS's KubeVirt. */
function serialConsoleFile(architecture: Architecture): TextFile {
  return {
    path: '/etc/systemd/journald.conf.d/90-virt-cluster.conf',
    content: `[Journal]\nTTYPath=${SERIAL_PORTS[architecture]}\n`,
  };
}

/** Ignition drops the setuid, setgid and sticky bits. So systemd sets them, once, and leaves later modes to sync. */
function specialModesFile(files: TextFile[]): TextFile[] {
  const path = '/etc/tmpfiles.d/virt-cluster-modes.conf';
  const lines = files.filter(({ mode }) => mode && !mode.startsWith('0'))
    .map(file => `f ${JSON.stringify(file.path.replaceAll('%', '%%'))} ${file.mode}\n`);
  return lines.length > 0 ? [{ path, content: `${lines.join('')}r! ${path}\n` }] : [];
}

function resource(content: string): object {
  return { compression: 'gzip', source: `data:;base64,${base64(gzip(content))}` };
}

function fileEntry({ path, mode = '0644' }: TextFile, contents: object): object {
  // Overwriting lets Ignition run again after a power cut.
  return { path, mode: parseInt(mode, 8), overwrite: true, contents };
}

const compressedFile = perFile(file => fileEntry(file, resource(file.content)));

/** Text compresses well when the whole configuration is compressed, and base64 does not. */
const plainFile = perFile(file =>
  fileEntry(file, { source: `data:,${encodeURI(file.content).replace(/[#?]/g, encodeURIComponent)}` }));

/** Lets Ignition reach the URLs in the user's configuration as the node reaches its downloads. */
function downloadAccess({ fragment, downloads: { proxy, caBundle } = {} }: VmSetup): object {
  if (!/"source":"https?:/.test(JSON.stringify(fragment ?? {}))) return {};
  return {
    proxy: proxy && { httpProxy: proxy.url, httpsProxy: proxy.url, noProxy: proxy.exceptions },
    security: caBundle ? { tls: { certificateAuthorities: [resource(caBundle)] } } : undefined,
  };
}

/** Ignition merges two files of one path field by field, so the user's content would be taken to be compressed too. */
function pathsWithOwnContent(fragment: JsonObject): unknown[] {
  const files = objectsIn(valueAt(fragment, 'storage.files'));
  return files.filter(file => valueAt(file, 'contents.source')).map(({ path }) => path);
}

/** A list of groups replaces those that the account has, and the command needs its sudo. Ignition merges the lists. */
function keptSudo(fragment: JsonObject, user: string): object | undefined {
  const hasGroups = objectsIn(valueAt(fragment, 'passwd.users')).some(({ name, groups }) => name === user && groups);
  return hasGroups ? { users: [{ name: user, groups: ['sudo'] }] } : undefined;
}

/** Text that adds the files to any configuration which stands, in base64, between its two parts. */
export function aroundConfig(files: TextFile[]): { before: string; after: string } {
  const own = resource(JSON.stringify({ ignition: { version: VERSION }, storage: { files: files.map(plainFile) } }));
  const merge = [own, { source: 'data:;base64,*' }];
  const [before, after] = JSON.stringify({ ignition: { version: VERSION, config: { merge } } }).split('*');
  return { before, after };
}

/**
 * Renders a VM's setup as an Ignition configuration, for Flatcar or Fedora CoreOS.
 * @param isPacked whether to compress the configuration as a whole, which is smaller than each file by itself
 */
export function ignitionSeed(setup: VmSetup, image: Image, isPacked: boolean): IgnitionSeed {
  const system = image.os === 'flatcar' ? FLATCAR : FEDORA_COREOS;
  const allowsSwap = entriesOf(setup.entries, 'kubeadm').some(({ document }) => document.failSwapOn === false);
  const systemFiles = [
    { path: '/etc/hostname', content: `${setup.hostname}\n` },
    { path: '/etc/ssh/ssh_host_ed25519_key', content: setup.sshHostKey.privateKey, mode: '0600' },
    { path: '/etc/ssh/ssh_host_ed25519_key.pub', content: `${setup.sshHostKey.publicKey}\n` },
    ...setup.nics.map(system.networkFile),
    serialConsoleFile(image.architecture),
    ...system.files.filter(file => file !== NO_SWAP || !allowsSwap),
  ];
  const given = filesOf(setup.entries);
  const described = [...given, ...specialModesFile(given)];
  // The user's files win. What one of them replaces goes to where sync finds it when that file is removed.
  const placeOf = (path: string): string => described.some(file => file.path === path) ? ORIGINALS + path : path;
  const files = [...systemFiles.map(file => ({ ...file, path: placeOf(file.path) })), ...described];
  const links = system.maskedPaths.map(path => ({ path: placeOf(path), target: '/dev/null', overwrite: true }));
  const units = [
    ...unitsOf(setup.entries).map(name => ({ name, enabled: true })),
    ...system.maskedUnits.map(name => ({ name, mask: true })),
  ];
  const { fragment } = setup;
  const replaced = pathsWithOwnContent(fragment ?? {});
  const entries = files
    .map(file => isPacked || replaced.includes(file.path) ? plainFile(file) : compressedFile(file));
  const config = {
    ignition: {
      version: VERSION,
      config: fragment && { merge: [resource(JSON.stringify(fragment))] },
      ...downloadAccess(setup),
    },
    passwd: keptSudo(fragment ?? {}, image.user),
    storage: { files: entries, links },
    systemd: { units },
  };
  const outermost = isPacked
    ? { ignition: { version: VERSION, config: { replace: resource(JSON.stringify(config)) } } }
    : config;
  return { format: 'ignition', config: `${JSON.stringify(outermost)}\n` };
}
