/* Each test is one edit and one deploy of the same cluster. */
import { DeployedCluster } from './harness/deployed';

const FILES = { name: 'files', size: '320Mi', mountPath: '/srv/files' };
const cluster = new DeployedCluster({
  ingress: true,
  workerPools: { a: { dataDisks: [FILES, { name: 'raw', size: '320Mi' }] } },
  kubevirt: { accessMode: 'ReadWriteOnce', volumeMode: 'Block', ssh: { via: 'services' }, csi: { image: 'driver:1' }, cloudProvider: true },
});
const { lab } = cluster;

describe('kubevirt:', () => {
  cluster.keepForBlock();
  beforeAll(async () => {
    await lab.node('a-0').exec('echo kept >/srv/files/note; echo kept >/dev/disk/by-id/virtio-raw; touch /root/old-disk; sync');
    await lab.client.kubectl(['create', 'configmap', 'kept']);
  });

  test('workers: more memory restarts the worker alone, its disks grow in place, and features that are turned off go', async () => {
    // No pod runs on the infra cluster, so this does what the CSI driver's pod does first.
    const { data } = await cluster.infra.server.get('configmap', `${lab.project.record.infraId}-csi`, '--namespace=tenants');
    await lab.client.kubectl(['apply', '--filename=-'], { input: data['tenant.yaml'] });

    const a = { memory: '5Gi', diskSize: '30Gi', dataDisks: [FILES, { name: 'raw', size: '640Mi' }] };
    expect(await cluster.deployed({ ingress: null, kubevirt: { ssh: null, csi: null, cloudProvider: null }, workerPools: { a } }))
      .toEqual(['grow a-0-root to 30Gi', 'grow a-0-data-raw to 640Mi', 'stop a-0', 'start a-0']);
    expect(await lab.node('a-0').exec('cd /dev/disk/by-id; blockdev --getsize64 virtio-raw; head -n 1 virtio-raw')).toBe(`${640 * 2 ** 20}\nkept\n`);
    const left = await cluster.onInfra('services,secrets,deployments,configmaps,rolebindings');
    expect(left.filter(name => /ssh|csi|cloud-provider|ingress/.test(name))).toEqual([]);
    const inside = await lab.client.kubectl(['get', 'daemonsets,clusterrolebindings,storageclasses', '--all-namespaces', '--output=name']);
    expect(inside).not.toMatch(/kubevirt|:csi/);

    const before = cluster.description;
    expect(await cluster.deploy({ workerPools: { a: { diskSize: '25Gi' } } }))
      .toMatchObject({ code: 1, said: expect.stringContaining('A disk cannot shrink'), events: [] });
    cluster.description = before;
  });

  test('workers: another image replaces the node, which keeps its data disks', async () => {
    expect(await cluster.deployed({ workerPools: { a: { image: { os: 'debian-13', url: 'https://images.test/new.qcow2' } } } }))
      .toEqual(['stop a-0', 'erase a-0-root', 'start a-0']);
    expect([await lab.node('a-0').exec('cat /srv/files/note'), lab.node('a-0').has('/root/old-disk')]).toEqual(['kept\n', false]);
  });

  test('workers: a renamed pool gets its new node first, and loses its data disks only with the flag', async () => {
    expect(await cluster.deploy({ workerPools: { a: null, b: {} } }))
      .toMatchObject({ code: 1, said: expect.stringContaining('--delete-data-disks'), events: [] });
    expect(await cluster.deployed({}, '--delete-data-disks'))
      .toEqual(['start b-0', 'stop a-0', 'erase a-0-root', ...Array(2).fill(expect.stringMatching(/^erase a-0-data/))]);
    expect(await cluster.nodeNames()).toEqual(['b-0', 'controller-0']);
    expect((await cluster.onInfra('virtualmachines,datavolumes,services,secrets')).filter(name => name.startsWith('a-0'))).toEqual([]);
  });

  test('controllers: another cloudInit replaces the only one, with its data', async () => {
    expect(await cluster.deployed({ controllers: { cloudInit: { runcmd: ['touch /root/edited'] } } }, '--replace-only-controller'))
      .toEqual(['stop controller-0', 'erase controller-0-root', 'start controller-0']);
    expect(lab.node('controller-0').has('/root/edited')).toBe(true);
    await lab.client.get('configmap', 'kept');
  });

  test('controllers: one joins, and leaves etcd again with its Service', async () => {
    expect(await cluster.deployed({ controllers: { count: 2 } })).toEqual(['start controller-1']);
    await lab.expectVoters(['controller-0', 'controller-1']);
    expect(await cluster.deployed({ controllers: { count: 1 } })).toEqual(['stop controller-1', 'erase controller-1-root']);
    await lab.expectVoters(['controller-0']);
    expect(await cluster.onInfra('services')).not.toContain('controller-1');
  });

  test('the end: stop, start, list and destroy', async () => {
    expect((await cluster.command('deploy', '--dry-run', '--no-synth')).code).toBe(0);
    expect((await cluster.command('stop', '--yes')).events.sort()).toEqual([expect.stringMatching(/^stop [ab]-0/), 'stop controller-0']);
    expect((await cluster.command('start')).code).toBe(0);
    await lab.client.get('configmap', 'kept');
    expect((await cluster.command('list', '--namespace=tenants')).said).toContain(lab.project.record.infraId);
    expect((await cluster.command('destroy', '--yes')).code).toBe(0);
    expect(await cluster.command('destroy', '--dry-run')).toMatchObject({ code: 0, said: expect.stringContaining('Nothing carries') });
    expect(await cluster.onInfra('virtualmachines,datavolumes,persistentvolumeclaims,services,secrets,configmaps')).toEqual([]);
  });
});
