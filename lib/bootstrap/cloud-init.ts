import { gzip, perFile } from './files';
import { netplanConfig } from './nics';
import { nodeSource } from './scripts';
import { VmSetup } from './vm-setup';
import { base64 } from '../util/encoding';
import { applyPatch } from '../util/merge';
import { toYaml } from '../util/yaml';

/** The three files of a NoCloud seed. */
export interface CloudInitSeed {
  readonly format: 'cloud-init';
  readonly userData: string;
  readonly metaData: string;
  readonly networkConfig: string;
}

/** A KubeVirt seed must fit a Secret, and manifests with CRDs shrink to a tenth. */
const COMPRESS_FROM_LENGTH = 64 * 1024;

const fileEntry = perFile(({ path, mode = '0644', content }) => toYaml([{
  path,
  permissions: mode,
  ...content.length < COMPRESS_FROM_LENGTH ? { content } : { encoding: 'gz+b64', content: base64(gzip(content)) },
}]));

export function cloudInitSeed(setup: VmSetup): CloudInitSeed {
  const { write_files: ownFiles, ...fragment } = setup.fragment ?? {};
  const settings = applyPatch({
    hostname: setup.hostname,
    // Debian's own setting would rewrite /etc/hosts at each boot, without the API's name.
    manage_etc_hosts: 'localhost',
    ssh_keys: { ed25519_private: setup.sshHostKey.privateKey, ed25519_public: setup.sshHostKey.publicKey },
    // Mends a network configuration that a power cut has damaged.
    updates: { network: { when: ['boot-new-instance', 'boot'] } },
    bootcmd: [nodeSource('every-boot.sh')],
    runcmd: [['systemctl', 'daemon-reload'], ['systemctl', 'enable', '--now', '--no-block', ...setup.units]],
  }, fragment);
  const entries = [...setup.files.map(fileEntry), ...[ownFiles ?? []].flat().map(entry => toYaml([entry]))];
  return {
    format: 'cloud-init',
    userData: `#cloud-config\n${toYaml(settings)}write_files:\n${entries.join('')}`,
    metaData: toYaml({ 'instance-id': setup.instanceId, 'local-hostname': setup.hostname }),
    networkConfig: netplanConfig(setup.nics),
  };
}
