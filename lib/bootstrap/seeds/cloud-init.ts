import { aptAccess, fittedConfig, mustWaitForUsers } from './cloud-config';
import { entriesOf } from '../../description/desired-state';
import { STATE } from '../../description/node-paths';
import { TextFile } from '../../description/text-file';
import { base64 } from '../../util/encoding';
import { gzip } from '../../util/gzip';
import { JsonValue, objectsIn } from '../../util/json';
import { applyPatch } from '../../util/merge';
import { shellQuote } from '../../util/shell';
import { toYaml } from '../../util/yaml';
import { filesOf, unitsOf } from '../model/entries';
import { perFile } from '../model/files';
import { netplanSettings } from '../model/nics';
import { nodeSource, withoutComments } from '../model/scripts';
import { VmSetup } from '../model/vm-setup';

/** The three files of a NoCloud seed. */
export interface CloudInitSeed {
  readonly format: 'cloud-init';
  readonly userData: string;
  readonly metaData: string;
  readonly networkConfig: string;
}

/** Files this long are compressed. On KubeVirt a seed must fit in a Secret, and CRDs shrink to a tenth. */
const COMPRESS_FROM_LENGTH = 64 * 1024;

/** Renders one entry of cloud-init's `write_files`. */
const fileEntry = perFile(({ path, mode = '0644', content }) => toYaml([{
  path,
  permissions: mode,
  ...mustWaitForUsers(path) && { defer: true },
  ...content.length < COMPRESS_FROM_LENGTH ? { content } : { encoding: 'gz+b64', content: base64(gzip(content)) },
}]));

/** Text that adds the files to any user data that it is appended to, because that ends in `write_files`. */
export function furtherFiles(files: TextFile[]): string {
  return files.map(fileEntry).join('');
}

/** `bootcmd` runs before `write_files`, and so still finds what the user's files replace. */
function keepOriginals({ entries }: VmSetup): string[] {
  const paths = entriesOf(entries, 'file').filter(({ prop }) => prop === 'files').map(({ path }) => shellQuote(path));
  const call = `[ -e ${STATE}/joined ] || keep_originals ${paths.join(' ')}\n`;
  return paths.length > 0 ? [withoutComments(nodeSource('sync/originals.sh')) + call] : [];
}

/** Renders a VM's setup for cloud-init, with the user's own cloud-config merged in. */
export function cloudInitSeed(setup: VmSetup, imageUser: string): CloudInitSeed {
  const fitted = fittedConfig(imageUser, setup.fragment ?? {});
  const { write_files: userFiles, runcmd: userCommands = [], ...fragment } = fitted;
  const apt = aptAccess(setup.downloads ?? {}, fragment);
  const start = ['systemctl', 'enable', '--now', '--no-block', ...unitsOf(setup.entries)];
  const settings = applyPatch({
    hostname: setup.hostname,
    // Debian's own setting would rewrite /etc/hosts at each boot, without the API's name.
    manage_etc_hosts: 'localhost',
    ssh_keys: { ed25519_private: setup.sshHostKey.privateKey, ed25519_public: setup.sshHostKey.publicKey },
    // Write the network configuration at every boot, in case a power cut has damaged it.
    updates: { network: { when: ['boot-new-instance', 'boot'] } },
    bootcmd: [...keepOriginals(setup), nodeSource('every-boot.sh')],
    runcmd: [['systemctl', 'daemon-reload'], start, ...apt.commands, ...userCommands as JsonValue[]],
  }, fragment);
  const entries = [
    ...[...apt.files, ...filesOf(setup.entries)].map(fileEntry),
    ...objectsIn(userFiles).map(entry => toYaml([entry])),
  ];
  return {
    format: 'cloud-init',
    userData: `#cloud-config\n${toYaml(settings)}write_files:\n${entries.join('')}`,
    metaData: toYaml({ 'instance-id': setup.instanceId, 'local-hostname': setup.hostname }),
    networkConfig: toYaml(netplanSettings(setup.nics)),
  };
}
