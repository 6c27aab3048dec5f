import { DebianNode } from './debian-node';
import { sending } from '../../lib/operations/session/node-scripts';
import { publishPackages } from '../support/packages';
import { attempt } from '../support/process';
import { useRustTools } from '../support/rust-tools';

test('packages come with what they depend on, and leave with only that', async () => {
  const node = await DebianNode.create({ files: [{ path: '/etc/tool.conf', content: 'mine' }] });
  for (const suite of ['trixie', 'trixie-updates']) node.write(`/mirror/dists/${suite}/main/binary-amd64/Packages`, '');
  node.write('/etc/apt/sources.list.d/own.list', 'deb [trusted=yes] file:///own ./\n');
  await publishPackages(node.path('/own'), {
    'tool': {
      control: 'Depends: tool-part\nProvides: any-tool\nConflicts: old-tool',
      files: { '/etc/tool.conf': 'theirs', '/DEBIAN/conffiles': '/etc/tool.conf\n' },
    },
    'tool-part': {},
    'old-tool': {},
    'broken': { files: { '/DEBIAN/postinst': '#!/bin/sh\nexit 1\n' } },
  });
  await node.attempt('sh', '-c', 'rm -r /var/lib/apt/lists/*; dpkg --install /own/old-tool.deb');
  const apply = async (names: string) => {
    const { stdout, stderr } = await node.call(`source /opt/virt-cluster/lib/additions.sh; USER_PACKAGES=(${names}) APT_MIRROR='[trusted=yes] file:///mirror'
      apply_packages || echo failed; missing_packages | sed 's/^/no-/'; present_packages | grep -xE '(old-)?tool.*|broken|curl' | sort -u`);
    return `${stdout.trim().replaceAll('\n', ' ')}${stderr && `: ${stderr}`}`;
  };
  expect(await apply('any-tool curl')).toBe('curl tool tool-part');
  expect(node.read('/etc/tool.conf')).toBe('mine');
  expect(await apply('tool-part')).toBe('curl old-tool tool-part');
  expect(await apply('tol.')).toMatch(/^failed no-tol\. curl old-tool tool-part: the package tol\.: .*Unable to locate/);
  expect(await apply('broken')).toMatch(/^failed no-broken broken curl old-tool tool-part: the package broken: E: /);
  expect(await apply('')).toBe('curl old-tool');
  expect(node.read('/etc/tool.conf')).toBe('mine');
});

test('a unit counts as running once it has done its one job', async () => {
  const node = await DebianNode.create();
  const states = {
    'LoadState=not-found ActiveState=inactive': 'missing',
    'ActiveState=active': 'running',
    'ActiveState=activating SubState=auto-restart': 'failed',
    'ActiveState=inactive Job=7': 'starting',
    'ActiveState=inactive Type=oneshot ConditionResult=no ConditionTimestampMonotonic=0': 'stopped',
    'ActiveState=inactive Type=oneshot ConditionResult=yes ConditionTimestampMonotonic=9': 'running',
    'ActiveState=inactive Type=simple ConditionResult=yes ConditionTimestampMonotonic=9': 'stopped',
  };
  const { stdout } = await node.call(`source /opt/virt-cluster/lib/additions.sh; systemctl() { printf '%s\\n' $2; }
    ${Object.keys(states).map(properties => `unit_state '${properties}'`).join('\n')}`);
  expect(stdout.trim().split('\n')).toEqual(Object.values(states));
});

test('a restart of systemd-networkd keeps the addresses, routes and rules that others have added', async () => {
  const node = await DebianNode.create();
  // The peer has the DHCP server.
  node.write('/etc/systemd/network/00-peer.network', '[Match]\nName=peer\n[Network]\nAddress=10.9.0.1/24\nDHCPServer=yes\n[DHCPServer]\nPersistLeases=no\n');
  const script = `mount -t sysfs -o ro sysfs /sys; mount -t tmpfs run /run; systemd-machine-id-setup
    install -d -o systemd-network -g systemd-network /run/systemd/netif
    mac=$(grep -oE '(..:){5}..' /etc/virt-cluster/netplan.yaml)
    install -m 0600 /etc/virt-cluster/netplan.yaml /etc/netplan/; /usr/libexec/netplan/generate
    sed -i s/^PermanentMAC/MAC/ /run/systemd/network/*.network
    ip link add eth0 address "$mac" type veth peer name peer
    start() { /usr/lib/systemd/systemd-networkd 2>/run/log & timeout 30 sh -c 'until grep -q "eth0: DHCPv4 address" /run/log; do sleep 0.1; done'; }
    start
    ip address add 10.9.0.250/32 dev eth0; ip route add 10.208.1.0/24 via 10.9.0.7 dev eth0; ip rule add fwmark 7 table 100
    kill -USR2 $!; wait; start; kill -KILL $!
    { ip -4 address && ip route && ip rule; } | grep -oE '10.9.0.250/32|10.208.1.0/24|fwmark 0x7' || true`;
  const kept = async () => {
    const { code, stdout, stderr } = await attempt(['unshare', '--net', '--mount', 'chroot', node.path(''), 'bash', '-ec', script]);
    expect({ code, stderr }).toMatchObject({ code: 0 });
    return stdout.split('\n').filter(Boolean);
  };
  expect(await kept()).toEqual(['10.9.0.250/32', '10.208.1.0/24', 'fwmark 0x7']);
  await node.attempt('sh', '-c', 'rm -r /etc/systemd/networkd.conf.d /etc/systemd/network/*.d');
  expect(await kept()).toEqual([]);
});

test('unattended-upgrades and needrestart are told to leave containerd and the kubelet alone', async () => {
  const node = await DebianNode.create();
  const spared = await node.attempt('perl', '-e', `do "/etc/needrestart/conf.d/virt-cluster.conf" // die;
    while (($pattern, $restarts) = each %{$nrconf{override_rc}}) { print "$_ " for grep { /$pattern/ && !$restarts } @ARGV }`,
  'containerd.service', 'ssh.service', 'kubelet.service');
  expect(spared.stdout).toBe('containerd.service kubelet.service ');
  const { stdout } = await node.attempt('apt-config', 'dump', '--format', '%v ', 'Unattended-Upgrade::Package-Blacklist');
  expect(stdout.trim()).toBe('containerd kubelet$ kubeadm$');
});

test('the command\'s scripts arrive through sudo-rs, and find with uutils what they find with GNU\'s programs', async () => {
  const node = await DebianNode.create({ files: [{ path: '/etc/issue', content: 'mine' }, { path: '/etc/a b\\c', content: '' }] });
  await node.attempt('sh', '-c', 'useradd ubuntu; umask 337; echo "ubuntu ALL=(ALL) NOPASSWD:ALL" >/etc/sudoers.d/90-cloud-init-users');
  const calls = [['report_files', '/etc/missing'], ['report_originals'], ['report_disks', 'data:/bin/../srv'], ['report_settings']] as const;
  const { command, input } = sending('inspect.sh', calls);
  const inspect = () => attempt(['chroot', '--userspec', 'ubuntu:ubuntu', node.path(''), 'sudo', '-n', ...command], { input });
  const expiry = async () => (await node.call('end_of /etc/virt-cluster/pki/ca.crt')).stdout;
  const [{ stdout }, end] = [await inspect(), await expiry()];
  expect(end).toMatch(/^\d{10}\n$/);
  expect(stdout).toContain(['mode', '/etc/a b\\c', '0755'].join('\0'));
  await useRustTools(node.path(''));
  expect((await node.attempt('sh', '-c', 'sudo --version 2>&1; realpath /usr/bin/stat')).stdout).toMatch(/^sudo-rs .*\n.*coreutils\n$/);
  expect(await inspect()).toMatchObject({ code: 0, stdout });
  expect(await expiry()).toBe(end);
});

test.each(['GNU', 'uutils'])('with %s, the certificates are read only after a change, and come due by the clock', async programs => {
  const node = await DebianNode.create();
  if (programs === 'uutils') await useRustTools(node.path(''));
  const { stdout } = await node.call(`mkdir -p "$RUN"; CONTROL_PLANE_CERTIFICATES=(/tmp/{long,short}.crt); unset EPOCHSECONDS
    issue() { command openssl req -x509 -newkey ed25519 -nodes -keyout /tmp/key -subj /CN=a -days "$2" -out "/tmp/$1.crt"; }
    openssl() { echo >>/tmp/reads; command openssl "$@"; }
    on_day() {
      : >/tmp/reads; EPOCHSECONDS=$(($(date +%s) + $1 * 86400))
      echo "$(any_certificate_is_due && echo due || echo fine) $(wc -l </tmp/reads)"
    }
    issue long 300; issue short 30; on_day 0; on_day 19; on_day 21
    issue short 90; on_day 21; on_day 61
    echo damaged >/tmp/long.crt; on_day 59; on_day 61`);
  expect(stdout.trim().split('\n')).toEqual(['fine 2', 'fine 0', 'due 0', 'fine 2', 'due 0', 'fine 2', 'due 2']);
});
