import { gzipSync } from 'node:zlib';
import { NodeSetup } from './node-setup';
import { nodeSource } from './scripts';
import { NodeFile } from '../cluster/pool-props';
import { base64 } from '../identity/kubeconfig';
import { toYaml } from '../identity/yaml';

/** The three files of a NoCloud seed. */
export interface CloudInitSeed {
  readonly userData: string;
  readonly metaData: string;
  readonly networkConfig: string;
}

/** A KubeVirt seed must fit a Secret, and manifests with CRDs shrink to a tenth. */
const COMPRESS_FROM_LENGTH = 64 * 1024;
const GZIP_SYSTEM_BYTE = 9;

function encoded(content: string): object {
  if (content.length < COMPRESS_FROM_LENGTH) return { content };
  const compressed = gzipSync(content);
  // It would name the system that synth ran on.
  compressed[GZIP_SYSTEM_BYTE] = 0xff;
  return { encoding: 'gz+b64', content: base64(compressed) };
}

const rendered: WeakMap<NodeFile, string> = new WeakMap();

/** An entry of `write_files`. Most are the same on all nodes, and writing YAML is what a large synth spends its time on. */
function fileEntry(file: NodeFile): string {
  const entry = rendered.get(file) ?? toYaml([{ path: file.path, permissions: file.mode ?? '0644', ...encoded(file.content) }]);
  rendered.set(file, entry);
  return entry;
}

const NETWORK_CONFIG = toYaml({
  version: 2,
  ethernets: {
    primary: {
      // Not by MAC, which on KubeVirt changes at each start.
      'match': { name: 'e*' },
      'dhcp4': true,
      // So that a new disk gets the old lease.
      'dhcp-identifier': 'mac',
      // systemd-resolved sends a name in .local to DNS only for a domain that it was given.
      'dhcp4-overrides': { 'use-domains': true },
    },
  },
});

export function cloudInitSeed(setup: NodeSetup): CloudInitSeed {
  const settings = toYaml({
    hostname: setup.hostname,
    // Debian's own setting would rewrite /etc/hosts at each boot, without the API's name.
    manage_etc_hosts: 'localhost',
    ssh_keys: { ed25519_private: setup.sshHostKey.privateKey, ed25519_public: setup.sshHostKey.publicKey },
    ssh_authorized_keys: setup.sshAuthorizedKeys,
    // Mends a network configuration that a power cut has damaged.
    updates: { network: { when: ['boot-new-instance', 'boot'] } },
    bootcmd: [nodeSource('every-boot.sh')],
    runcmd: [['systemctl', 'daemon-reload'], ['systemctl', 'enable', '--now', '--no-block', setup.unit]],
  });
  return {
    userData: `#cloud-config\n${settings}write_files:\n${setup.files.map(fileEntry).join('')}`,
    metaData: toYaml({ 'instance-id': setup.instanceId, 'local-hostname': setup.hostname }),
    networkConfig: NETWORK_CONFIG,
  };
}
