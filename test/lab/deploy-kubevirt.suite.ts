/* Each test is one edit and one deploy of the same cluster, with the real kubectl and a real API server as the infra cluster. */
import path from 'node:path';
import { InfraCluster } from './harness/infra-cluster';
import { KubeVirtInfra } from './harness/kubevirt';
import { Lab } from './harness/lab';
import { applyPatch } from '../../lib/util/merge';
import { attempt } from '../support/process';
import { Description } from '../support/synth';

process.env.VIRT_CLUSTER_SCHEMAS ??= path.resolve('../shared/schemas');

const lab = new Lab('kubevirt');
const short = (text: string) => text.replaceAll(`${lab.project.record.infraId}-`, '');
const infra = new InfraCluster(lab.infra as KubeVirtInfra, vm => lab.node(short(vm)));

const FILES = { name: 'files', size: '320Mi', mountPath: '/srv/files' };
const WORKERS = { dataDisks: [FILES, { name: 'raw', size: '320Mi' }] };
let description: Description = {
  ingress: true,
  workerPools: { a: WORKERS },
  kubevirt: { accessMode: 'ReadWriteOnce', volumeMode: 'Block', ssh: { via: 'services' }, csi: { image: 'driver:1' }, cloudProvider: true },
};

async function virtCluster(...args: string[]) {
  const started = Date.now();
  const { code, stdout, stderr } = await attempt(lab.commandLine(...args), { ...lab.commandOptions, env: infra.server.env });
  // Jest reports only when the file has ended.
  process.stderr.write(`virt-cluster ${args.join(' ')} ended with ${code} after ${Math.round((Date.now() - started) / 1000)} s\n${stderr}${stdout}\n`);
  return { code, said: stderr + stdout, events: infra.controllers.events.splice(0).map(short) };
}

/** Makes the edit, in which null removes a prop, and deploys. */
async function deploy(edit: object, ...flags: string[]) {
  description = applyPatch(description as any, edit as any);
  await lab.deploy(description);
  return virtCluster('deploy', '--yes', '--no-synth', '--timeout=3m', ...flags);
}

/** Gives what the deploy did to VMs and disks. */
async function deployed(edit: object, ...flags: string[]) {
  const { code, events } = await deploy(edit, ...flags);
  expect(code).toBe(0);
  return events;
}

async function onInfra(kinds: string) {
  return (await infra.server.get(kinds, '--namespace=tenants')).items.map(({ metadata }) => short(metadata.name));
}

async function nodeNames() {
  return (await lab.client.get('nodes')).items.map(({ metadata, spec }) => metadata.name + (spec.unschedulable ? ' (cordoned)' : ''));
}

// In a block of its own, so that the nodes are gone before the temporary folders are deleted.
describe('kubevirt:', () => {
  beforeAll(async () => {
    await lab.mirror.start();
    await lab.deploy(description);
    await infra.start();
    await deployed({});
    await lab.node('a-0').exec('echo kept >/srv/files/note; echo kept >/dev/disk/by-id/virtio-raw; touch /root/old-disk; sync');
    await lab.client.kubectl(['create', 'configmap', 'kept']);
  });
  afterEach(() => lab.saveLogs());
  afterAll(async () => {
    await infra.stop();
    await lab.close();
  });

  test('workers: more memory restarts the worker alone, its disks grow in place, and features that are turned off go', async () => {
    // No pod runs on the infra cluster, so this does what the CSI driver's pod does first.
    const { data } = await infra.server.get('configmap', `${lab.project.record.infraId}-csi`, '--namespace=tenants');
    await lab.client.kubectl(['apply', '--filename=-'], { input: data['tenant.yaml'] });

    const a = { memory: '5Gi', diskSize: '30Gi', dataDisks: [FILES, { name: 'raw', size: '640Mi' }] };
    expect(await deployed({ ingress: null, kubevirt: { ssh: null, csi: null, cloudProvider: null }, workerPools: { a } }))
      .toEqual(['grow a-0-root to 30Gi', 'grow a-0-data-raw to 640Mi', 'stop a-0', 'start a-0']);
    expect(await lab.node('a-0').exec('cd /dev/disk/by-id; blockdev --getsize64 virtio-raw; head -n 1 virtio-raw')).toBe(`${640 * 2 ** 20}\nkept\n`);
    expect((await onInfra('services,secrets,deployments,configmaps,rolebindings')).filter(name => /ssh|csi|cloud-provider|ingress/.test(name))).toEqual([]);
    expect(await lab.client.kubectl(['get', 'daemonsets,clusterrolebindings,storageclasses', '--all-namespaces', '--output=name'])).not.toMatch(/kubevirt|:csi/);

    const before = description;
    expect(await deploy({ workerPools: { a: { diskSize: '25Gi' } } })).toMatchObject({ code: 1, said: expect.stringContaining('A disk cannot shrink'), events: [] });
    description = before;
  });

  test('workers: another image replaces the node, which keeps its data disks', async () => {
    expect(await deployed({ workerPools: { a: { image: { os: 'debian-13', url: 'https://images.test/new.qcow2' } } } }))
      .toEqual(['stop a-0', 'erase a-0-root', 'start a-0']);
    expect([await lab.node('a-0').exec('cat /srv/files/note'), lab.node('a-0').has('/root/old-disk')]).toEqual(['kept\n', false]);
  });

  test('workers: a renamed pool gets its new node first, and loses its data disks only with the flag', async () => {
    expect(await deploy({ workerPools: { a: null, b: {} } })).toMatchObject({ code: 1, said: expect.stringContaining('--delete-data-disks'), events: [] });
    expect(await deployed({}, '--delete-data-disks')).toEqual(['start b-0', 'stop a-0', 'erase a-0-root', ...Array(2).fill(expect.stringMatching(/^erase a-0-data/))]);
    expect(await nodeNames()).toEqual(['b-0', 'controller-0']);
    expect((await onInfra('virtualmachines,datavolumes,services,secrets')).filter(name => name.startsWith('a-0'))).toEqual([]);
  });

  test('controllers: another cloudInit replaces the only one, with its data', async () => {
    expect(await deployed({ controllers: { cloudInit: { runcmd: ['touch /root/edited'] } } }, '--replace-only-controller'))
      .toEqual(['stop controller-0', 'erase controller-0-root', 'start controller-0']);
    expect(lab.node('controller-0').has('/root/edited')).toBe(true);
    await lab.client.get('configmap', 'kept');
  });

  test('controllers: one joins, and leaves etcd again with its Service', async () => {
    expect(await deployed({ controllers: { count: 2 } })).toEqual(['start controller-1']);
    await lab.expectVoters(['controller-0', 'controller-1']);
    expect(await deployed({ controllers: { count: 1 } })).toEqual(['stop controller-1', 'erase controller-1-root']);
    await lab.expectVoters(['controller-0']);
    expect(await onInfra('services')).not.toContain('controller-1');
  });

  test('the end: stop, start, list and destroy', async () => {
    expect((await virtCluster('deploy', '--dry-run', '--no-synth')).code).toBe(0);
    expect((await virtCluster('stop', '--yes')).events.sort()).toEqual([expect.stringMatching(/^stop [ab]-0/), 'stop controller-0']);
    expect((await virtCluster('start')).code).toBe(0);
    await lab.client.get('configmap', 'kept');
    expect((await virtCluster('list', '--namespace=tenants')).said).toContain(lab.project.record.infraId);
    expect((await virtCluster('destroy', '--yes')).code).toBe(0);
    expect(await virtCluster('leftovers')).toMatchObject({ code: 0, said: expect.stringContaining('Nothing carries') });
    expect(await onInfra('virtualmachines,datavolumes,persistentvolumeclaims,services,secrets,configmaps')).toEqual([]);
  });
});
