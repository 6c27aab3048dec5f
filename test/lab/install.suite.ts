import { inLab, Lab, THREE_AND_ONE } from './harness/lab';
import { eventually } from '../support/process';
import { PLATFORMS } from '../support/synth';

const KUBELET = '/kubernetes/release/v1.34.3/bin/linux/amd64/kubelet';

function useStockImage(lab: Lab, name: string, { needsPackages = false } = {}) {
  Object.assign(lab.node(name), { installed: undefined, writableUsr: needsPackages });
}

test('libvirt: stock nodes install everything through a proxy, from mirrors with a CA of their own', () => inLab('libvirt', async lab => {
  await lab.deploy({ ...lab.mirror.props(true), workerPools: { general: { count: 1 } } });
  useStockImage(lab, 'controller-0', { needsPackages: true });
  useStockImage(lab, 'general-0');
  await lab.start();
  await lab.working();

  const { items } = await lab.client.get('nodes');
  expect(items.map(({ status }) => status.nodeInfo.containerRuntimeVersion)).toEqual(Array(2).fill(expect.stringMatching(/^containerd:\/\/2\./)));
  for (const path of [KUBELET, '/containerd-2.3.4-', '/runc.amd64', '/cni-plugins-', '/keepalived_', '/v2/registry.k8s.io/kube-apiserver/blobs/']) {
    expect(lab.mirror.requests).toContainEqual(expect.stringContaining(path));
  }
  // Nothing for the cluster's own addresses, and nothing for a publisher.
  expect([...lab.mirror.proxied]).toEqual(['behind-proxy.lab.test:443']);
}));

test('kubevirt: a wrong checksum stops a node, which says so', () => inLab('kubevirt', async lab => {
  lab.mirror.forged.set(KUBELET, '#!/bin/sh\necho Kubernetes v1.34.3\n');
  await lab.deploy({});
  useStockImage(lab, 'controller-0');
  await lab.start();
  await lab.says('controller-0', /wrong checksum: https:\S+\/kubelet has SHA-256 \w{64}, but \S+kubelet.sha256 gives \w{64}\. It was not installed/);
  const node = lab.node('controller-0');
  expect(node.status.phase).toBe('install');
  expect([node.has('/opt/bin/kubeadm'), node.has('/opt/bin/kubelet')]).toEqual([true, false]);
}));

test.each(PLATFORMS)('%s: scenario 9, a node waits for DNS, a mirror and the package manager, and says so', platform => inLab(platform, async lab => {
  await lab.deploy(THREE_AND_ONE);
  const writer = lab.startWriting();
  // Only a controller on libvirt installs a package.
  useStockImage(lab, 'controller-0', { needsPackages: platform === 'libvirt' });
  const node = lab.node('controller-0');
  lab.network.setDns(false);
  lab.mirror.down = true;
  await lab.start();
  await lab.says('controller-0', platform === 'kubevirt' ? /Service: \S+ does not resolve/ : /downloads: .*Could not resolve host: mirror.lab.test/);

  lab.network.setDns(true);
  await lab.says('controller-0', /downloads: https:\S+ curl: .* 503/);
  if (platform === 'libvirt') {
    const hold = 'import fcntl, time; lock = open("/var/lib/dpkg/lock-frontend", "w"); fcntl.lockf(lock, fcntl.LOCK_EX); time.sleep(600)';
    await node.exec('systemd-run --unit other-installer python3 -c "$1"', hold);
    lab.mirror.down = false;
    await lab.says('controller-0', /the package keepalived: E: .*lock/);
    await node.exec('systemctl stop other-installer');
  }

  // A power cut in the middle of the downloads, or of the package's installation.
  lab.mirror.down = false;
  await eventually('the installation to be under way', () => node.has(platform === 'libvirt' ? '/usr/sbin/keepalived' : '/opt/bin/runc'), 120, 20);
  await lab.kill(['controller-0']);
  await lab.start(['controller-0']);
  await lab.working();
  expect(node.status).toMatchObject({ waitingFor: '', lastError: '' });
  await writer.expectNothingLost(lab.client);
}));
