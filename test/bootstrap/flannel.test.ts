import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { eventually, sleep } from '../support/process';
import { seedOf } from '../support/seed';
import { synthesized, temporaryFolder } from '../support/synth';

test('flannel\'s CNI configuration is installed only once the node has its subnet, and by no probe', async () => {
  const objects = seedOf(synthesized('libvirt'), 'controller-0').documents('addons/0000-flannel.yaml');
  const { containers } = objects.find(({ kind }) => kind === 'DaemonSet').spec.template.spec;
  expect(JSON.stringify(containers)).not.toContain('"exec"');

  // A folder stands in for the container's root, and cp for flannel's install-conf.
  const root = temporaryFolder();
  for (const folder of ['run/flannel', 'etc/kube-flannel', 'etc/cni/net.d']) {
    fs.mkdirSync(`${root}/${folder}`, { recursive: true });
  }
  fs.writeFileSync(`${root}/etc/kube-flannel/cni-conf.json`, '{}');
  const script = containers[1].command[2].replace('/opt/bin/install-conf', 'cp').replaceAll(' /', ' ./');
  const container = spawn('sh', ['-c', script], { cwd: root, detached: true, stdio: 'ignore' });
  const ended = once(container, 'exit');
  const isInstalled = () => fs.existsSync(`${root}/etc/cni/net.d/10-flannel.conflist`);
  try {
    await sleep(300);
    expect(isInstalled()).toBe(false);
    fs.writeFileSync(`${root}/run/flannel/subnet.env`, '');
    await eventually('the configuration', isInstalled, 20, 50);
    await sleep(100);
    expect(container.exitCode).toBeNull();
  } finally {
    process.kill(-container.pid!, 'SIGTERM');
    await ended;
  }
}, 30_000);
