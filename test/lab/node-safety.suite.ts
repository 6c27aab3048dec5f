import { inLab, Lab } from './harness/lab';
import { PRIVATE_LOGIN, PRIVATE_REGISTRY } from './harness/mirror';
import { expectAsDescribed, syncTo, tryCommand } from './harness/sync';
import { eventually, shell, sleep } from '../support/process';
import { Description } from '../support/synth';

const [CONTROLLER, WORKER] = ['controller-0', 'general-0'];

async function expectUndone(lab: Lab, description: Description, reason: RegExp) {
  await lab.deploy(description);
  const { code, stderr } = await tryCommand(lab, 'sync', '--yes');
  expect([code, stderr.split(`${CONTROLLER} has undone the change`)[1]]).toEqual([1, expect.stringMatching(reason)]);
  expect(stderr).not.toContain('hunter2');
}

test('libvirt: a node gives back the files that it replaced, nests its disks, and keeps its address beside a stranger', () => inLab('libvirt', async lab => {
  const file = (path: string, content = '# mine\n') => ({ path, content, mode: '0604' });
  const disks = (outer?: string) => [{ name: 'fast', size: '1Gi', mountPath: '/srv/data/fast' }, { name: 'slow', size: '1Gi', mountPath: outer }];
  const mask = '/etc/extensions/docker-flatcar.raw';
  const describe = (files: ReturnType<typeof file>[], outer?: string): Description => ({
    controllers: { files, dataDisks: disks(outer) },
    workerPools: { general: { image: { os: 'flatcar' }, files: files.length > 0 ? [file('/etc/issue'), file(mask)] : [] } },
  });
  const atBoot = [file('/etc/nsswitch.conf', 'passwd: files\nhosts: files dns\n'), file('/etc/new'), file('/home/debian/.bashrc')];
  const [lost, lostAndOwn] = [file('/etc/issue.net'), file('/etc/own')];
  await lab.up(describe([...atBoot, lost, lostAndOwn], '/srv/data'));
  const [node, worker] = [lab.node(CONTROLLER), lab.node(WORKER)];
  await shell('install -D -m 0644 <(echo Flatcar) "$1"', worker.path('/usr/share/flatcar/etc/issue'));
  const mounts = () => node.exec('for folder in /srv/data /srv/data/fast; do mountpoint -q $folder && echo $folder; done; cat /srv/data/fast/note');
  await node.exec('echo kept >/srv/data/fast/note');
  expect(await mounts()).toBe('/srv/data\n/srv/data/fast\nkept\n');

  // As on a node of an earlier release.
  await node.exec('cd /var/lib/virt-cluster/originals/etc; rm -r issue.net own');
  await node.exec('cd /etc; echo theirs >target; chown daemon target; chmod 0640 target; ln -s target link; ln -s /dev/null masked');
  const theirs = () => node.exec('cd /etc; stat -c "%N %U %a" target link masked; cat target');
  const before = await theirs();
  await syncTo(lab, describe([...atBoot, lost, lostAndOwn, file('/etc/link'), file('/etc/masked')]));
  expect([await mounts(), node.read('/etc/target'), node.read('/etc/masked')]).toEqual(['/srv/data/fast\nkept\n', '# mine\n', '# mine\n']);

  await lab.deploy(describe([], '/srv/data'));
  const { stdout, stderr } = await tryCommand(lab, 'sync', '--yes');
  expect(stdout + stderr).toMatch(/issue\.net: .*left as it is/);
  await expectAsDescribed(lab);
  expect([await mounts(), await theirs()]).toEqual(['/srv/data\n/srv/data/fast\nkept\n', before]);
  expect(await node.exec(`cmp /etc/nsswitch.conf /usr/share/libc-bin/nsswitch.conf; cmp /etc/skel/.bashrc ~debian/.bashrc
    stat -c "%U %a" /etc/nsswitch.conf ~debian/.bashrc`)).toBe('root 644\ndebian 644\n');
  expect(await worker.exec('cat /etc/issue; readlink "$1"', mask)).toBe('Flatcar\n/dev/null\n');
  expect(['/etc/new', lostAndOwn.path, lost.path].map(path => node.has(path))).toEqual([false, false, true]);

  await lab.kill([CONTROLLER]);
  await lab.start([CONTROLLER]);
  const address = new URL(lab.project.terraform.output.dev_endpoint.value).hostname;
  const holdsAddress = () => node.exec('ip address show to "$1"', address);
  await eventually('the address', holdsAddress);
  // In a container, systemd skips the devices in fstab. Unlike systemd, this depends on their order.
  await node.exec('mount --all');
  expect(await mounts()).toBe('/srv/data\n/srv/data/fast\nkept\n');

  // The worker plays another cluster's controller, with the same id and a higher priority.
  const settings = ['state MASTER', 'interface enp1s0', 'version 3', 'advert_int 0.5', 'priority 254',
    `virtual_router_id ${lab.project.record.defaults['network.routerId']}`, 'virtual_ipaddress {', '192.0.2.2/32', '}'];
  await worker.exec(`printf '%s\\n' 'vrrp_instance other {' "$@" '}' >/run/other.conf
    systemd-run keepalived --dont-fork --vrrp --use-file /run/other.conf`, ...settings);
  await eventually('its address', () => worker.exec('ip address show to 192.0.2.2'));
  await sleep(3000);
  expect(await holdsAddress()).not.toBe('');
  // Without the filter it does take the address away.
  await node.exec('iptables --table raw --flush VIRT-CLUSTER-VRRP');
  await eventually('the address to go', async () => !await holdsAddress(), 20);
}));

test('libvirt: the first node undoes a proxy, mirror, CA or login that does not work, unless nothing worked before', () => inLab('libvirt', async lab => {
  const registries = { [PRIVATE_REGISTRY]: PRIVATE_LOGIN };
  const { mirrors, registries: proxied, proxy } = lab.mirror.props(true);
  const withMirror = (url: string) => ({ registries: { 'registry.k8s.io': { mirrors: [url] } } });
  await lab.up({});
  await expectUndone(lab, { proxy: { url: 'http://ann:hunter2@proxy.lab.test:3129' } }, /the proxy .*3129 cannot be used/);
  await expectUndone(lab, withMirror('https://mirror.lab.test/typo'), /the image registry\.k8s\.io\/\S+ can no longer be pulled/);
  await expectUndone(lab, { extraCaCertificates: [] }, /certificate/);
  await expectUndone(lab, { registries: { [PRIVATE_REGISTRY]: { ...PRIVATE_LOGIN, password: 'hunter2' } } }, /refuses the login/);
  await syncTo(lab, { registries: { ...proxied, ...registries }, mirrors, proxy: { ...proxy!, noProxy: [PRIVATE_REGISTRY] } });

  await lab.mirror.stop();
  await syncTo(lab, { registries: { ...proxied, [PRIVATE_REGISTRY]: { ...PRIVATE_LOGIN, password: 'hunter2' } }, mirrors, extraCaCertificates: [] });
}));
