import { PUBLIC_KEY } from '../support/keys';
import { seedOf } from '../support/seed';
import { faultsOf, synthesized } from '../support/synth';

const node = (os: string, props: object) => ({ image: { os, url: 'https://a.test/b' }, controllers: props });
const file = (os: string, path: string, content = '') => node(os, { files: [{ path, content }] });
const cloudInit = (config: object) => node('debian-13', { cloudInit: config });
const ignition = (config: object, os = 'flatcar') => node(os, { ignition: { ignition: { version: '3.3.0' }, ...config } });
const DISK = { name: 'data', size: '1Gi', mountPath: '/var/data' };

test.each<[string, object]>([
  ['put programs in /opt/bin', file('flatcar', '/usr/local/bin/tool')],
  ['read-only on Flatcar, so use /etc', file('flatcar', '/lib/systemd/system/a.service')],
  ['is mounted over this folder', file('flatcar', '/tmp/a')],
  ['put programs in /usr/local/bin', file('fedora-coreos', '/usr/bin/tool')],
  ['Fedora CoreOS can write only below', file('fedora-coreos', '/data/a')],
  ['Fedora CoreOS can write only below', node('fedora-coreos', { dataDisks: [{ ...DISK, mountPath: '/data' }] })],
  ['/etc/systemd/resolved.conf.d', file('ubuntu-24.04', '/etc/resolv.conf')],
  ['cloud-init deletes such keys', file('debian-13', '/etc/ssh/ssh_host_rsa_key')],
  ['kubeadm overwrites this file', file('debian-13', '/var/lib/kubelet/config.yaml')],
  ['that is a folder on the node', file('debian-13', '/etc/systemd')],
  ['at most 255 bytes', file('debian-13', `/etc/${'é'.repeat(128)}`)],
  ['/a/b needs a folder of this name', node('debian-13', { files: ['/a', '/a/b'].map(path => ({ path, content: '' })) })],
  ['the data disk "data" is mounted over it', node('debian-13', { dataDisks: [DISK], files: [{ path: '/var/data/a', content: '' }] })],
  ['put programs in /opt/bin',
    { controllers: { count: 2, files: [{ path: '/usr/bin/a', content: '' }], overrides: { 'controller-1': { image: { os: 'flatcar' } } } } }],
  ['start it with "Include', file('debian-13', '/etc/ssh/sshd_config', 'PermitRootLogin no\n')],
  ['add /etc/ssh/virt-cluster/%u', file('debian-13', '/etc/ssh/sshd_config.d/00-mine.conf', 'AuthorizedKeysFile .ssh/keys\n')],
  ['did you mean "packages"?', cloudInit({ package: ['a'] })],
  ['no network settings from user data', cloudInit({ network: { version: 2 } })],
  ['would run no command at all', cloudInit({ runcmd: [{ 'echo a': 'b' }] })],
  ['it would never stay up', cloudInit({ runcmd: [['systemctl', 'reboot']] })],
  ['would switch the node off', cloudInit({ power_state: { mode: 'poweroff' } })],
  ['the node needs scripts_user', cloudInit({ cloud_final_modules: ['package-update-upgrade-install'] })],
  ['a disk at /var would hide', cloudInit({ mounts: [['/dev/vdb', '/var']] })],
  ['needs sudo without a password', cloudInit({ users: [{ name: 'debian', sudo: false }] })],
  ['set expire to false', cloudInit({ chpasswd: { list: 'debian:secret' } })],
  ['once a group has that name', cloudInit({ groups: ['debian'] })],
  ['the node manages this path itself', cloudInit({ write_files: [{ path: '/etc/containerd/config.toml' }] })],
  ['that is a decimal number', cloudInit({ write_files: [{ path: '/a', permissions: 644 }] })],
  ['Ignition has no such version', ignition({ ignition: { version: '3.3.1' } })],
  ['it is a key of Butane', ignition({ storage: { files: [{ path: '/a', contents: { inline: 'a' } }] } })],
  ['did you mean "sshAuthorizedKeys"?', ignition({ passwd: { users: [{ name: 'ops', ssh_authorized_keys: [] }] } })],
  ['put programs in /opt/bin', ignition({ storage: { links: [{ path: '/usr/bin/a', target: '/b' }] } })],
  ['the node manages kubelet.service itself', ignition({ systemd: { units: [{ name: 'kubelet.service', contents: '[Unit]' }] } })],
  ['the node masks docker.service', ignition({ systemd: { units: [{ name: 'docker.service', enabled: true }] } }, 'fedora-coreos')],
  ['keep that user and its shell', ignition({ passwd: { users: [{ name: 'core', shouldExist: false }] } })],
])('says: %s', (message, props) => {
  expect(faultsOf('kubevirt', props)).toContain(message);
});

test.each<[object]>([
  [file('fedora-coreos', '/usr/local/bin/tool')],
  [file('debian-13', '/etc/kubernetes/manifests/mine.yaml')],
  [file('debian-13', '/var/lib/kubelet/config.json')],
  [file('debian-13', '/etc/ssh/sshd_config', 'Include /etc/ssh/sshd_config.d/*.conf\nAuthorizedKeysFile .ssh/keys\n')],
  [cloudInit({
    write_files: [{ path: '/tmp/setup', permissions: 0o755 }],
    runcmd: ['test -e /a || { touch /a; reboot; }', 'shutdown -r +10'],
    cloud_final_modules: [['scripts-user', 'always']],
  })],
  [cloudInit({ mounts: [['tmpfs', '/dev/shm', 'tmpfs'], ['/dev/vdb', '/home'], ['proc', '/proc', 'proc', 'hidepid=2'], ['swap', null]] })],
  [ignition({ systemd: { units: [{ name: 'containerd.service', enabled: true, dropins: [{ name: '20-mine.conf', contents: '' }] }] } })],
  [ignition({ storage: { filesystems: [{ device: '/dev/disk/by-label/boot', path: '/boot', format: 'ext4' }], files: [{ path: '/boot/grub2/user.cfg' }] } },
    'fedora-coreos')],
])('accepts %j with no warning', props => {
  expect(synthesized('kubevirt', props).printed).not.toContain('Warning');
});

test.each<[string, object]>([
  ['file-not-kept', file('debian-13', '/tmp/a')],
  ['cloud-init-unknown-key', cloudInit({ something_new: 1 })],
])('warns with %s', (id, props) => {
  expect(synthesized('kubevirt', props).printed).toContain(`acknowledgeWarning('${id}')`);
});

test('the user core keeps its sudo beside the groups that Ignition is given for it', () => {
  const { config } = seedOf(synthesized('kubevirt', ignition({ passwd: { users: [{ name: 'core', groups: ['adm'] }] } })), 'controller-0');
  expect(config.passwd).toEqual({ users: [{ name: 'core', groups: ['sudo'] }] });
});

describe('a bundle of certificates', () => {
  const { etcd: first, kubernetes: second } = synthesized('libvirt').record.certificates;
  const bundle = first + second;
  const read = (text: string) => seedOf(synthesized('kubevirt', { extraCaCertificates: [text] }), 'controller-0').files['/etc/virt-cluster/extra-ca.crt'];

  test.each([
    ['from Windows', `\ufeff${bundle.replaceAll('\n', ' \r\n')}`],
    ['with names in it', `subject=CN = first\n${first}\n# The second - of two\n${second}---\n`],
    ['joined with no line break', first.trim() + second],
    ['on one line', bundle.replaceAll('\n', ' ')],
    ['from a variable', JSON.stringify(bundle)],
    ['from a Secret', btoa(bundle)],
  ])('is read %s', (_, text) => expect(read(text)).toBe(bundle));

  test.each([
    ['at its end', bundle.slice(0, -200)],
    ['in its first line', first + second.slice(0, 15)],
    ['in its middle', first + second.replace(/\n.{64}\n.{64}/, '')],
    ['at its start', first + second.slice(28)],
    ['before a third', first + second.slice(0, 200) + first],
  ])('is refused if the second is cut short %s', (_, text) => {
    expect(faultsOf('kubevirt', { extraCaCertificates: [text] })).toMatch(/extraCaCertificates\[0\]: its certificate number 2, after "CN=/);
  });
});

describe('an SSH key', () => {
  test.each([
    ['from Windows', `\ufeff${PUBLIC_KEY}\r\n`],
    ['from a variable', JSON.stringify(`${PUBLIC_KEY}\n`)],
  ])('is read %s', (_, text) => {
    expect(JSON.parse(synthesized('kubevirt', { sshAuthorizedKeys: [text] }).asset('cluster.json')).sshAuthorizedKeys).toEqual([PUBLIC_KEY]);
  });

  test.each([
    ['sshd skips a key that has this in front of it', `- ${PUBLIC_KEY}`],
    ['cut short or damaged', PUBLIC_KEY.replace(/.{40}/, '$&\n')],
    ['two keys on one line', `${PUBLIC_KEY} me${PUBLIC_KEY}`],
    ['ssh-keygen -i', '-----BEGIN PUBLIC KEY-----\nMCow\n-----END PUBLIC KEY-----'],
  ])('says: %s', (message, text) => expect(faultsOf('kubevirt', { sshAuthorizedKeys: [text] })).toContain(message));
});
