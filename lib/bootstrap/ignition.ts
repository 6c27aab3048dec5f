import { gzip, perFile } from './files';
import { networkdFile, networkManagerFile, Nic } from './nics';
import { VmSetup } from './vm-setup';
import { NodeFile, OperatingSystem } from '../cluster/pool-props';
import { base64 } from '../util/encoding';

export interface IgnitionSeed {
  readonly format: 'ignition';
  readonly config: string;
}

interface Adaptations {
  readonly networkFile: (nic: Nic) => NodeFile;
  readonly files: NodeFile[];
  readonly masked: string[];
  /** Paths to point at /dev/null. */
  readonly hidden: string[];
}

/** Both would reboot after an update, each node when it likes, and that can cost etcd its quorum. */
const FLATCAR: Adaptations = {
  networkFile: networkdFile,
  files: [],
  masked: ['locksmithd.service'],
  // Its own containerd comes with units that would replace ours.
  hidden: ['containerd', 'docker'].map(name => `/etc/extensions/${name}-flatcar.raw`),
};
const FEDORA_COREOS: Adaptations = {
  networkFile: networkManagerFile,
  files: [
    { path: '/etc/zincati/config.d/90-virt-cluster.toml', content: '[updates]\nenabled = false\n' },
    { path: '/etc/systemd/zram-generator.conf', content: '# No swap: the kubelet refuses to run with it.\n' },
  ],
  masked: ['docker.service', 'docker.socket'],
  hidden: [],
};

function resource(content: string): object {
  return { compression: 'gzip', source: `data:;base64,${base64(gzip(content))}` };
}

// Overwriting lets Ignition run again after a power cut.
const fileEntry = perFile(({ path, mode = '0644', content }) => ({ path, mode: parseInt(mode, 8), overwrite: true, contents: resource(content) }));

export function ignitionSeed(setup: VmSetup, os: OperatingSystem): IgnitionSeed {
  const { networkFile, files: systemFiles, masked, hidden } = os === 'flatcar' ? FLATCAR : FEDORA_COREOS;
  const files = [
    { path: '/etc/hostname', content: `${setup.hostname}\n` },
    { path: '/etc/ssh/ssh_host_ed25519_key', content: setup.sshHostKey.privateKey, mode: '0600' },
    { path: '/etc/ssh/ssh_host_ed25519_key.pub', content: `${setup.sshHostKey.publicKey}\n` },
    ...setup.nics.map(networkFile),
    ...systemFiles,
    ...setup.files,
  ];
  const config = {
    ignition: { version: '3.3.0', config: setup.fragment && { merge: [resource(JSON.stringify(setup.fragment))] } },
    storage: {
      // Ignition refuses a path that is listed twice. The user's files come last, and win.
      files: [...new Map(files.map(file => [file.path, file])).values()].map(fileEntry),
      links: hidden.map(path => ({ path, target: '/dev/null', overwrite: true })),
    },
    systemd: { units: [...setup.units.map(name => ({ name, enabled: true })), ...masked.map(name => ({ name, mask: true }))] },
  };
  return { format: 'ignition', config: `${JSON.stringify(config)}\n` };
}
