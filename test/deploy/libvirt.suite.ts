import fs from 'node:fs';
import path from 'node:path';
import { Deployment } from './deployment';
import { LibvirtHost } from './host';
import { Client } from '../lab/harness/client';
import { labImages } from '../lab/harness/description';
import { Mirror } from '../lab/harness/mirror';
import { eventually, run } from '../support/process';
import { Description, temporaryFolder } from '../support/synth';
import { CACHE } from '../support/tools';

const host = new LibvirtHost();
beforeAll(() => host.start());
afterAll(() => host.stop());

test.each(['terraform', 'tofu'] as const)('%s: blank VMs apply, plan empty, scale, take new seeds while running, and are destroyed', async tool => {
  const deployment = new Deployment(tool);
  const { project } = deployment;
  await run(['qemu-img', 'create', '-f', 'qcow2', path.join(project.root, 'blank ${x}.qcow2'), '1M']);
  const base: Description = {
    libvirt: { accelerator: 'tcg' },
    image: { os: 'debian-13', url: 'blank ${x}.qcow2' },
    assetDir: 'my "assets" ${x}',
    apiEndpoint: tool === 'tofu' ? { host: 'lb.example.test' } : {},
  };
  deployment.describe(base);
  await deployment.deploy();
  expect(await deployment.plan()).toEqual([]);
  expect(deployment.state).not.toMatch(/PRIVATE KEY|cloud-config/);

  deployment.describe({ ...base, workerPools: { w: { memory: '512Mi' } } });
  expect((await deployment.plan()).filter(line => !/^create .*dev_w-0_/.test(line))).toEqual([]);

  const [founder] = (await host.virsh('list', '--name')).split('\n');
  const runId = await host.virsh('domid', founder);
  deployment.describe({ ...base, controllers: { count: 2 } });
  expect((await deployment.plan()).filter(line => !/^create .*dev_controller-1_/.test(line)))
    .toEqual(['delete+create libvirt_volume.dev_controller-0_seed', 'delete+create terraform_data.dev_controller-0_seed_content']);
  await deployment.terraform('apply', 'plan');
  expect(await host.virsh('domid', founder)).toBe(runId);
  const attached = /vdb\s+(\S+)/.exec(await host.virsh('domblklist', founder))![1];
  expect(fs.readFileSync(attached, 'latin1')).toContain('PEER_NAMES=(controller-1)');
  expect(await deployment.plan()).toEqual([]);

  fs.rmSync(path.join(project.root, base.assetDir!, 'seeds'), { recursive: true });
  await expect(deployment.terraform('plan', '-no-color')).rejects.toThrow('The seed of controller-0 is missing');
  await deployment.terraform('destroy', '-auto-approve');
  expect(await host.contents()).toEqual([]);
});

test('cdktf deploy takes a stock image in a real VM to a working cluster, plans empty, and destroy leaves nothing', async () => {
  const mirror = new Mirror(temporaryFolder());
  await mirror.start();
  const deployment = new Deployment('terraform');
  const { project } = deployment;
  deployment.describe({
    ...labImages(),
    ...mirror.props(),
    libvirt: { accelerator: 'tcg' },
    image: { os: 'debian-13', url: path.join(CACHE, 'stock-disk/disk.qcow2') },
    controllers: { taints: [] },
  });
  try {
    await deployment.deploy();
    const address = await deployment.terraform('output', '-raw', 'dev_controller-0_address');
    const ssh = (command: string) => run(['ssh', '-F', 'none', '-i', 'ssh/id_ed25519', '-oUserKnownHostsFile=ssh/known_hosts', '-oStrictHostKeyChecking=yes',
      '-oBatchMode=yes', `debian@${address}`, command], { cwd: project.assets });
    await eventually('the bootstrap', async () => {
      const status = await ssh('cat /var/lib/virt-cluster/status.json');
      process.stderr.write(status);
      return JSON.parse(status).phase === 'done';
    }, 1500, 30_000);
    const client = new Client(project, 900);
    await client.nodesReady({ 'controller-0': address });
    await client.podsReachEachOther(['controller-0']);
    expect(await ssh('cloud-init status --wait; stat -fc %T /sys/fs/cgroup')).toBe('status: done\ncgroup2fs\n');
    // The rest is quicker with the guest's CPUs stopped.
    await host.virsh('destroy', `${project.record.infraId}-controller-0`);
    expect(await deployment.plan()).toEqual([]);
  } finally {
    await mirror.stop();
    await deployment.cdktf('destroy', '--auto-approve');
  }
  expect(await host.contents()).toEqual([]);
}, 3_000_000);
