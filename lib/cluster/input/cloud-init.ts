/* Checks the user's cloud-config for what would undo the library's own, or keep cloud-init from running it. */

import { Field } from './faults';
import { BootingNode, checkNumericMode, checkSshdSettings, obstacleTo, refuseIfAlsoInFiles } from './file-paths';
import { all, checkKeys, Keys, Program } from './known-keys';
import { MANAGED, patchExcept } from './patches';
import { Reader, refine } from './readers';
import { contentAt, runnable } from './scripts';
import { isPlainObject, JsonObject, JsonValue, objectsIn } from '../../util/json';
import { defaultUserOf, usersOf } from '../upstream/cloud-init-users';

const KEYS: Keys = {
  ...all('anything', `allow_public_ssh_keys ansible apk_repos apt apt_pipelining apt_reboot_if_required apt_update
    apt_upgrade authkey_hash autoinstall bootcmd byobu_by_default ca-certs ca_certs chef chpasswd cloud_config_modules
    cloud_final_modules cloud_init_modules create_hostname_file device_aliases disable_ec2_metadata disable_root
    disable_root_opts disk_setup drivers fan final_message fqdn fs_setup groups growpart grub-dpkg grub_dpkg hostname
    keyboard landscape launch-index locale locale_configfile lxd manage_etc_hosts manage_resolv_conf mcollective
    merge_how merge_type migrate mount_default_fields mounts no_ssh_fingerprints ntp output package_reboot_if_required
    package_update package_upgrade packages password phone_home power_state prefer_fqdn_over_hostname preserve_hostname
    puppet random_seed reporting resize_rootfs resolv_conf rh_subscription rsyslog runcmd salt_minion snap spacewalk ssh
    ssh_authorized_keys ssh_deletekeys ssh_fp_console_blacklist ssh_genkeytypes ssh_import_id ssh_key_console_blacklist
    ssh_keys ssh_publish_hostkeys ssh_pwauth ssh_quiet_keygen swap system_info timezone ubuntu_advantage ubuntu_pro
    updates user users vendor_data version wireguard yum_repo_dir yum_repos zypper`),
  write_files: [{
    ...all('string', 'path content owner encoding'),
    ...all('anything', 'permissions append defer source'),
  }],
};

const CLOUD_INIT: Program = {
  name: 'cloud-init',
  remedyFor: key => ['network', 'ethernets'].includes(key)
    ? 'it reads no network settings from user data, so use the platform\'s props, or files in /etc/netplan'
    : undefined,
};

/** A list of modules replaces the image's. These are the modules that carry out the library's part. */
const NEEDED_MODULES = {
  cloud_init_modules: ['bootcmd', 'write_files', 'users_groups', 'ssh'],
  cloud_config_modules: ['runcmd'],
  cloud_final_modules: ['scripts_user'],
};

/** cloud-init mounts its disks after it has written the node's files. */
const FOLDERS_OF_OUR_FILES = /^\/((etc|opt|var\/lib)(\/virt-cluster)?|var|usr)$/;
/** A command that does nothing but stop the system at once. */
const RESTART = /^(sudo )?(\S*\/)?((systemctl )?(reboot|poweroff|halt)( -\S+| now)*|shutdown( -\S+)* (now|\+?0))$/;

function checkCommands(commands: JsonValue[], field: Field): void {
  commands.forEach((command, index) => {
    if (command !== null && typeof command !== 'string' && !Array.isArray(command)) {
      field.at(index).report('cloud-init would run no command at all, so the node would not start; '
        + 'give a string or a list, and in YAML quote a command that has ": " in it');
    } else if (RESTART.test([command].flat().join(' ').trim())) {
      field.at(index).report('commands run at every boot until the node has joined, so it would never stay up; '
        + 'use power_state with the mode "reboot", which acts once');
    }
  });
}

function checkModules(config: JsonObject, field: Field): void {
  const nameOf = (entry: JsonValue): string =>
    String(isPlainObject(entry) ? entry.name : [entry].flat()[0]).replaceAll('-', '_').replace(/^cc_/, '');
  const given = Object.keys(NEEDED_MODULES).flatMap(key => [config[key] ?? []].flat()).map(nameOf);
  for (const [key, needed] of Object.entries(NEEDED_MODULES).filter(([name]) => config[name])) {
    const missing = needed.filter(name => !given.includes(name));
    if (missing.length === 0) continue;
    field.at(key).report(`it replaces the image's list, and the node needs ${missing.join(', ')} to start; add that`);
  }
}

function checkDisks(config: JsonObject, field: Field): void {
  for (const [index, mount] of [config.mounts ?? []].flat().entries()) {
    const folder = Array.isArray(mount) ? String(mount[1]).replace(/\/$/, '') : '';
    if (!FOLDERS_OF_OUR_FILES.test(folder)) continue;
    field.at('mounts').at(index).report(`a disk at ${folder} would hide the node's files; use a folder of its own`);
  }
  const growth = isPlainObject(config.growpart) ? config.growpart.mode : undefined;
  if (config.resize_rootfs === false || growth === false || growth === 'off') {
    field.warn('root-not-grown', 'keeps the root file system at the size of the image, whatever diskSize says.');
  }
}

/** Mends the commands and the scripts that come from Windows. */
function withRunnableScripts(config: JsonObject): JsonObject {
  const command = (entry: JsonValue): JsonValue => typeof entry === 'string' ? runnable(entry) : entry;
  const file = (entry: JsonValue): JsonValue => isPlainObject(entry) && typeof entry.content === 'string'
    ? { ...entry, content: contentAt(String(entry.path), entry.content) }
    : entry;
  const lists = Object.entries({ bootcmd: command, runcmd: command, write_files: file })
    .flatMap(([key, mend]) => Array.isArray(config[key]) ? [[key, config[key].map(mend)]] : []);
  return { ...config, ...Object.fromEntries(lists) };
}

const MANAGED_KEYS = { hostname: MANAGED, fqdn: MANAGED, manage_etc_hosts: MANAGED, ssh_keys: MANAGED };

export const cloudInit: Reader<JsonObject> = refine(patchExcept(MANAGED_KEYS), (config, field) => {
  const replaced = ['write_files', 'bootcmd', 'runcmd'].find(key => key in config && !Array.isArray(config[key]));
  if (replaced) return field.at(replaced).report('give a list, which is appended to the generated one');
  checkKeys(config, KEYS, CLOUD_INIT, field);
  for (const key of ['bootcmd', 'runcmd']) checkCommands([config[key] ?? []].flat(), field.at(key));
  checkModules(config, field);
  checkDisks(config, field);
  const { mode, condition = true } = isPlainObject(config.power_state) ? config.power_state : {} as JsonObject;
  if ((mode === 'poweroff' || mode === 'halt') && condition === true) {
    field.at('power_state').report('it would switch the node off before it has joined; use the mode "reboot"');
  }
  return withRunnableScripts(config);
});

function checkWrittenFiles(node: BootingNode, config: JsonObject, parent: Field): void {
  objectsIn(config.write_files).forEach(({ path, content, permissions, append, encoding }, index) => {
    const field = parent.at(index);
    if (typeof path !== 'string') return field.at('path').report('is required');
    const obstacle = obstacleTo(node, path);
    if (obstacle) field.at('path').report(`${path}: ${obstacle}`);
    refuseIfAlsoInFiles(node, path, field);
    if (!append && !encoding) checkSshdSettings(path, String(content ?? ''), field);
    return checkNumericMode(permissions, field.at('permissions'));
  });
}

/** The names of the accounts that get a password which cloud-init then marks as expired. */
function expiringAccounts(config: JsonObject, defaultUser: string): string[] {
  const { expire, users, list } = isPlainObject(config.chpasswd) ? config.chpasswd : {} as JsonObject;
  if (expire === false) return [];
  const lines = [list ?? []].flat().join('\n').split('\n');
  return [
    ...objectsIn(users).filter(({ type = 'hash' }) => type !== 'hash').map(({ name }) => String(name)),
    ...lines.filter(line => !/:\$\w+\$/.test(line)).map(line => line.split(':')[0].trim()),
    // Where nothing else is said, the seed keeps this password from expiring.
    ...config.password && expire ? [defaultUser] : [],
  ];
}

function checkLogin({ image: { user } }: BootingNode, config: JsonObject, field: Field): void {
  const why = `virt-cluster logs in as "${user}"`;
  const [users, defaultUser] = [usersOf(config), defaultUserOf(config, user)];
  const isDefault = defaultUser.name === user;
  // The image's settings for its user win over those in "users", and those in "user" win over the image's.
  const keepsDefaults = isDefault && users.some(({ name }) => name === 'default');
  const own = { ...!keepsDefaults && users.find(({ name }) => name === user), ...isDefault && defaultUser };
  if (own.sudo !== undefined && !/NOPASSWD: *ALL/.test(String(own.sudo))) {
    field.report(`${why}, and needs sudo without a password; leave that user's sudo out, and restrict another user`);
  }
  if (/nologin$|false$/.test(String(own.shell ?? ''))) field.report(`${why}, so leave that user a shell`);
  if (expiringAccounts(config, String(defaultUser.name)).includes(user)) {
    field.at('chpasswd').report(`${why}, which sshd refuses while the password has expired; set expire to false`);
  }
  const groups = [config.groups ?? []].flat()
    .flatMap(group => isPlainObject(group) ? Object.keys(group) : String(group).split(/[\s,]+/));
  if (groups.includes(user) && !own.primary_group) {
    field.at('groups').report(`${why}, whom useradd cannot create once a group has that name; leave the group out`);
  }
}

/** The key of a cloud-config that gives the node swap. */
export function swapKeyOf({ swap, mounts }: JsonObject): string | undefined {
  if (isPlainObject(swap) && swap.size) return 'swap';
  return [mounts ?? []].flat().some(mount => Array.isArray(mount) && mount[2] === 'swap') ? 'mounts' : undefined;
}

/** Checks what depends on the node's system and on its other props. */
export function checkCloudInit(node: BootingNode, config: JsonObject): void {
  const field = node.origin('cloudInit').secret();
  checkWrittenFiles(node, config, field.at('write_files'));
  checkLogin(node, config, field);
  const partitioned = Object.keys(isPlainObject(config.disk_setup) ? config.disk_setup : {});
  for (const { name, mountPath } of node.dataDisks) {
    if (!mountPath || !partitioned.includes(`/dev/disk/by-id/virtio-${name}`)) continue;
    field.at('disk_setup').report(`the node mounts all of the disk "${name}"; leave this or its mountPath out`);
  }
}
