/* Checks the user's Ignition configuration. A fault in it stops the boot, and Ignition runs only once. */

import { Field } from './faults';
import { BootingNode, checkNumericMode, obstacleOfSystem, obstacleTo, refuseIfAlsoInFiles } from './file-paths';
import { all, checkKeys, Keys, Program } from './known-keys';
import { valueAt } from './patches';
import { jsonObject, Reader, refine } from './readers';
import { JsonObject, objectsIn } from '../../util/json';

/** The keys below are those of this minor version of Ignition's specification. */
const NEWEST_MINOR = 6;

const RESOURCE: Keys = {
  ...all('string', 'source compression'),
  httpHeaders: [all('string', 'name value')],
  verification: { hash: 'string' },
};
const OWNER: Keys = { id: 'integer', name: 'string' };
const ENTRY: Keys = { path: 'string', overwrite: 'boolean', user: OWNER, group: OWNER };

const KEYS: Keys = {
  ignition: {
    version: 'string',
    config: { merge: [RESOURCE], replace: RESOURCE },
    proxy: { ...all('string', 'httpProxy httpsProxy'), noProxy: 'strings' },
    security: { tls: { certificateAuthorities: [RESOURCE] } },
    timeouts: all('integer', 'httpResponseHeaders httpTotal'),
  },
  kernelArguments: all('strings', 'shouldExist shouldNotExist'),
  passwd: {
    users: [{
      ...all('string', 'name gecos homeDir passwordHash primaryGroup shell'),
      ...all('boolean', 'noCreateHome noLogInit noUserGroup shouldExist system'),
      ...all('strings', 'groups sshAuthorizedKeys'),
      uid: 'integer',
    }],
    groups: [{ ...all('string', 'name passwordHash'), ...all('boolean', 'shouldExist system'), gid: 'integer' }],
  },
  storage: {
    files: [{ ...ENTRY, mode: 'integer', contents: RESOURCE, append: [RESOURCE] }],
    directories: [{ ...ENTRY, mode: 'integer' }],
    links: [{ ...ENTRY, target: 'string', hard: 'boolean' }],
    filesystems: [{
      ...all('string', 'device format label path uuid'),
      ...all('strings', 'mountOptions options'),
      wipeFilesystem: 'boolean',
    }],
    disks: [{
      device: 'string',
      wipeTable: 'boolean',
      partitions: [{
        ...all('string', 'guid label typeGuid'),
        ...all('integer', 'number sizeMiB startMiB'),
        ...all('boolean', 'resize shouldExist wipePartitionEntry'),
      }],
    }],
    ...all('anything', 'luks raid'),
  },
  systemd: {
    units: [{
      ...all('string', 'name contents'),
      ...all('boolean', 'enabled mask'),
      dropins: [all('string', 'name contents')],
    }],
  },
};

const IGNITION: Program = {
  name: 'Ignition',
  ignoresCase: true,
  remedyFor: key => {
    if (key === 'networkd') return 'put such files in /etc/systemd/network';
    const isButane = /^(inline|local|trees|variant|with_mount_unit|boot_device|grub)$|_local$/.test(key);
    return isButane ? 'it is a key of Butane, so translate the file with butane first' : undefined;
  },
};

export const ignition: Reader<JsonObject> = refine(jsonObject, (config, field) => {
  const [, minor, patch] = /^3\.(\d+)\.(\d+)$/.exec(String(valueAt(config, 'ignition.version'))) ?? [];
  if (!minor) {
    return field.report('needs ignition.version, such as "3.3.0"; a Butane file must first be translated with butane');
  }
  const version = field.at('ignition').at('version');
  if (patch !== '0') version.report(`Ignition has no such version; use "3.${minor}.0"`);
  if (Number(minor) > NEWEST_MINOR) {
    version.warn('ignition-version', 'may be too new for the image, which then does not boot.');
  }
  if (config.kernelArguments && Number(minor) < 3) version.report('kernelArguments needs "3.3.0" or later');
  checkKeys(config, KEYS, IGNITION, field);
  return config;
});

function checkStorage(node: BootingNode, config: JsonObject, storage: Field): void {
  // Ignition mounts these while it writes, so what is below them lands on that file system.
  const mounted = objectsIn(valueAt(config, 'storage.filesystems')).flatMap(({ path }) => path ? [`${path}/`] : []);
  for (const kind of ['files', 'links', 'directories']) {
    const entries = objectsIn(valueAt(config, `storage.${kind}`));
    entries.forEach(({ path, mode, contents, overwrite }, index) => {
      const field = storage.at(kind).at(index);
      if (typeof path !== 'string' || !path.startsWith('/')) return field.at('path').report('give an absolute path');
      const obstacle = kind === 'directories' ? obstacleOfSystem(node, `${path}/`) : obstacleTo(node, path);
      if (obstacle && !mounted.some(folder => `${path}/`.startsWith(folder))) field.report(`${path}: ${obstacle}`);
      if (entries.findIndex(other => other.path === path) < index) field.report(`${path} is listed twice; remove one`);
      refuseIfAlsoInFiles(node, path, field);
      const source = valueAt({ contents }, 'contents.source');
      if (source && !/^(data|https?|tftp|s3|arn|gs):/.test(String(source))) {
        field.at('contents').at('source').report('give a URL, such as "data:,text", or put the file in the files prop');
      } else if (kind === 'files' && overwrite && !source) {
        field.at('overwrite').report('Ignition refuses it without contents.source; add that, or leave it out');
      }
      return checkNumericMode(mode, field.at('mode'));
    });
  }
}

function checkUnits({ image: { os } }: BootingNode, config: JsonObject, units: Field): void {
  objectsIn(valueAt(config, 'systemd.units')).forEach(({ name, contents, mask, enabled, dropins }, index) => {
    const [unit, field] = [String(name), units.at(index)];
    const replacesOurs = contents || mask || (enabled === false && unit.startsWith('virt-cluster-'))
      || objectsIn(dropins).some(dropin => dropin.name === '10-kubeadm.conf');
    const isDocker = /^docker\.(service|socket)$/.test(unit);
    const isMasked = os === 'flatcar' ? unit === 'locksmithd.service' : isDocker;
    if (!/.\.(service|socket|device|(auto)?mount|swap|target|path|timer|slice|scope)$/.test(unit)) {
      field.at('name').report('give a unit\'s whole name, such as "iscsid.service"');
    } else if (/^(virt-cluster-.*|(kubelet|containerd)\.service)$/.test(unit) && replacesOurs) {
      field.report(`the node manages ${unit} itself; give a drop-in under a name of your own`);
    } else if (enabled && isMasked && mask !== false) {
      field.report(`the node masks ${unit}, so it would not start; set mask to false if you need it`);
    } else if (enabled && isDocker && os === 'flatcar' && !contents && !valueAt(config, 'storage.links')) {
      field.report('the node turns off Flatcar\'s Docker, whose containerd would replace its own; leave it out');
    }
  });
}

/** Checks what depends on the node's system and on its other props. */
export function checkIgnition(node: BootingNode, config: JsonObject): void {
  const field = node.origin('ignition').secret();
  checkStorage(node, config, field.at('storage'));
  checkUnits(node, config, field.at('systemd').at('units'));
  const own = objectsIn(valueAt(config, 'passwd.users')).find(({ name }) => name === node.image.user);
  if (own?.shouldExist === false || /nologin$|false$/.test(String(own?.shell ?? ''))) {
    field.at('passwd').at('users').report(`virt-cluster logs in as "${own!.name}", so keep that user and its shell`);
  }
}
