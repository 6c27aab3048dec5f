/* "virt-cluster deploy" against the real provider and libvirtd. The tests of a cluster build on each other. */

import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { AddressInfo } from 'node:net';
import path from 'node:path';
import { blankImage, Deployment } from './deployment';
import { Guests } from './guests';
import { localHost } from './host';
import { scriptCalling } from '../../lib/operations/session/node-scripts';
import { applyPatch } from '../../lib/util/merge';
import { Client } from '../lab/harness/client';
import { onContainers } from '../lab/harness/description';
import { eventually } from '../support/process';

const host = localHost();
const DISK = { name: 'db', size: '320Mi', mountPath: '/srv/db' };
const XFS = { ...DISK, filesystem: 'xfs' };
/** Kubernetes' own defaults. With those for emulated VMs, a controller that restarts does nothing for two minutes. */
const LEASES = { extraArgs: { 'leader-elect-lease-duration': '15s', 'leader-elect-renew-deadline': '10s', 'leader-elect-retry-period': '2s' } };

/** A cluster for the tests of one `describe`. */
function clusterWith(first: object) {
  const deployment = new Deployment('terraform');
  const client = new Client(deployment.project);
  let description: any;
  let guests: Guests;
  beforeAll(async () => {
    const image = { os: 'debian-13', url: await blankImage() };
    const libvirt = { accelerator: 'tcg', network: { cidr: '10.77.0.0/24' } };
    const patches = { kubeadm: { cluster: { controllerManager: LEASES, scheduler: LEASES } } };
    description = applyPatch(onContainers() as any, { infraId: 'dev', image, controllers: { memory: '2Gi' }, libvirt, patches }, first as any);
    deployment.writeApp(description);
    guests = new Guests(host);
  });
  afterAll(async () => {
    await guests.end();
    await deployment.virtCluster('destroy', '--yes');
  });
  const start = (...flags: string[]) => deployment.start('deploy', '--yes', '--no-synth', '--timeout=150s', ...flags);
  return {
    deployment,
    client,
    start,
    /** Also in the app, for the commands that synthesize by themselves. */
    edit(change: object) {
      deployment.writeApp(description = applyPatch(description, change as any));
      deployment.project.synth(description);
    },
    node: (name: string) => guests.machine(`dev-${name}`),
    attempt: (...flags: string[]) => start(...flags).ended,
    create: (...objects: object[]) => client.kubectl(['create', '-f', '-'], { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }) }),
    /** Each Node's name, with "!" if it is cordoned. */
    nodes: async () => (await client.get('nodes')).items.map(({ metadata, spec }) => metadata.name + (spec.unschedulable ? '!' : '')),
    /** Runs a command that must succeed, and gives what has happened to the VMs meanwhile. */
    async eventsOf(begin: () => ReturnType<typeof start> = start) {
      const before = guests.events.length;
      const { code, said } = await begin().ended;
      expect(code === 0 || said).toBe(true);
      return guests.events.slice(before).map(event => event.replace('dev-', ''));
    },
  };
}

function podOn(node: string, name: string) {
  const labels = { app: name };
  const spec = { nodeSelector: { 'kubernetes.io/hostname': node }, terminationGracePeriodSeconds: 0, containers: [{ name, image: 'registry.lab.test/web:1' }] };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

function localVolume(name: string, node: string, folder: string) {
  const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [node] }] }] } };
  const spec = {
    capacity: { storage: '1Mi' },
    accessModes: ['ReadWriteOnce'],
    local: { path: folder },
    claimRef: { namespace: 'default', name },
    nodeAffinity,
  };
  return { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec };
}

const restart = (name: string) => [`stop ${name}`, `start ${name}`];
const creation = (name: string) => [`blank ${name}`, `start ${name}`];
const replacement = (name: string) => [`stop ${name}`, ...creation(name)];

describe('workers', () => {
  const cluster = clusterWith({ workerPools: { w: { count: 2, memory: '1Gi', overrides: { 'w-0': { dataDisks: [XFS] } } } }, libvirt: { syncOnDeploy: true } });
  const { deployment, client } = cluster;
  const pool = (change: object) => cluster.edit({ workerPools: { w: change } });
  // npx must find the command, for syncOnDeploy.
  beforeAll(() => deployment.installCommand());

  test('a first deploy synthesizes, is killed with its Terraform, and is finished by the next', async () => {
    const first = deployment.start('deploy', '--yes');
    await first.until(/libvirt_volume.dev_w-1_root: Creation complete/);
    expect((await first.kill()).said).toMatch(/\+ create controller-0, w-0, w-1\n/);
    const { code, said, stdout } = await cluster.attempt();
    expect(code === 0 || said).toBe(true);
    expect(said).toMatch(/^w-1: phase /m);
    expect(stdout).toMatch(/is up, and matches the last synth[^]*kubeconfig --merge/);
    await client.podsReachEachOther(['controller-0', 'w-0', 'w-1']);
    expect(await deployment.plan()).toEqual([]);
  });

  test('a drain that a budget blocks names it, and leaves the node usable', async () => {
    const spec = { minAvailable: 1, selector: { matchLabels: { app: 'shop' } } };
    // A second pod, which has no node yet, makes this a block that could pass.
    await cluster.create({ ...podOn('elsewhere', 'shop'), metadata: { name: 'spare' } });
    await cluster.create(podOn('w-0', 'shop'), { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: 'keep-shop' }, spec });
    await eventually('the pod', async () => (await client.get('deployment', 'shop')).status.readyReplicas, 60);
    await cluster.node('w-0').exec('echo kept >/srv/db/file');
    pool({ memory: '1536Mi', diskSize: '21Gi', nodeLabels: { tier: 'web' }, overrides: { 'w-0': { dataDisks: null } } });
    pool({ overrides: { 'w-0': { dataDisks: [{ ...XFS, size: '640Mi' }] } } });
    const { code, said } = await cluster.attempt('--timeout=8s');
    expect(said).toMatch(/~ restart w-0: memory 1Gi -> 1536Mi.*\n +~ restart w-1: memory 1Gi -> 1536Mi[^]*\+ tier: web/);
    expect(said).toMatch(/The PodDisruptionBudget default\/keep-shop does not allow evicting shop-/);
    expect([code, await cluster.nodes()]).toEqual([3, ['controller-0', 'w-0', 'w-1']]);
  });

  test('more memory restarts the nodes in turn, and larger disks grow in place', async () => {
    await client.kubectl(['delete', 'pdb,deployment', '--all']);
    expect(await cluster.eventsOf()).toEqual(['w-0', 'w-1'].flatMap(restart));
    expect(await host.virsh('dominfo', 'dev-w-1')).toMatch(/Max memory: +1572864 KiB/);
    expect(await host.virsh('domblkinfo', 'dev-w-1', 'vda')).toContain(String(21 * 2 ** 30));
    const [size, content] = (await cluster.node('w-0').exec('df -m --output=size /srv/db | tail -1; cat /srv/db/file')).trim().split('\n');
    expect([Number(size) > 500, content, await cluster.nodes()]).toEqual([true, 'kept', ['controller-0', 'w-0', 'w-1']]);
  });

  test('a smaller disk is refused', async () => {
    pool({ diskSize: '20Gi' });
    const { code, said } = await cluster.attempt();
    pool({ diskSize: '21Gi' });
    expect([code, said]).toEqual([1, expect.stringMatching(/diskSize of w-0 is deployed as "21Gi", and is now wanted as "20Gi".*nothing can shrink/)]);
  });

  test('a renamed pool gets its new node first, and its data goes only with the flags', async () => {
    await cluster.create(localVolume('cache', 'w-1', '/var/cache/app'));
    cluster.edit({ workerPools: { w: null, v: { memory: '1Gi' } } });
    const { code, stdout } = await cluster.attempt('--json');
    expect([code, JSON.parse(stdout).plan.refusals]).toEqual([1, [
      'This would destroy the data disk db of w-0. To allow that, give --delete-data-disks.',
      'This would destroy the local volume cache on w-1, of the claim default/cache. To allow that, give --delete-local-volumes.',
    ]]);
    expect(await cluster.eventsOf(() => cluster.start('--delete-data-disks', '--delete-local-volumes')))
      .toEqual([...creation('v-0'), 'stop w-0', 'stop w-1']);
    expect([await cluster.nodes(), (await host.contents()).filter(name => name.includes('-w-'))]).toEqual([['controller-0', 'v-0'], []]);
    expect((await cluster.attempt()).said).toContain('There is nothing to change.');
  });
});

describe('images', () => {
  const cluster = clusterWith({ workerPools: { w: { memory: '1Gi', dataDisks: [DISK] } } });
  const { deployment, client } = cluster;
  const images = async () => (await host.contents()).filter(name => name.includes('-image.'));
  const snapshots = () => fs.readdirSync(path.join(deployment.project.assets, 'snapshots'));

  test('an image that cannot be had takes no node down', async () => {
    cluster.edit({});
    await cluster.eventsOf();
    const server = http.createServer((_, response) => response.writeHead(404).end()).listen(0, '127.0.0.1').unref();
    await once(server, 'listening');
    cluster.edit({ image: { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mistyped.qcow2` } });
    const { code, said } = await cluster.attempt('--replace-only-controller');
    server.close();
    expect([code, said]).toEqual([1, expect.stringMatching(/^libvirt_volume.dev_image.*404/m)]);
    expect([await host.domains(), await cluster.nodes()]).toEqual([['dev-controller-0', 'dev-w-0'], ['controller-0', 'w-0']]);
  });

  test('another image replaces the only controller through a snapshot, also if that is interrupted, and then the worker', async () => {
    await client.kubectl(['create', 'secret', 'generic', 'kept', '--from-literal', 'a=b']);
    await cluster.create(localVolume('on-data-disk', 'w-0', '/srv/db/app'));
    await cluster.node('w-0').exec('echo kept >/srv/db/file; sync /srv/db/file');
    cluster.edit({ image: { url: await blankImage('new.qcow2') } });
    const { code, stdout } = await cluster.attempt('--dry-run');
    expect([code, stdout.match(/give --[\w-]+/g)]).toEqual([1, ['give --replace-only-controller']]);

    const first = cluster.start('--replace-only-controller');
    await first.until(/^Creating controller-0 again/m);
    await first.kill();
    const second = cluster.start('--replace-only-controller');
    const events = cluster.eventsOf(() => second);
    await second.until(/^Replacing w-0/m);
    // A container would not notice that its VM's disk has lost its base.
    expect(await images()).toHaveLength(2);
    expect((await events).slice(-5)).toEqual([...creation('controller-0'), ...replacement('w-0')]);
    expect((await client.get('secret', 'kept')).data).toEqual({ a: btoa('b') });
    expect(await cluster.node('w-0').exec('cat /srv/db/file')).toBe('kept\n');
    expect(await host.virsh('vol-dumpxml', '--pool', 'dev', 'dev-w-0.qcow2')).toContain((await images()).join());
    expect(snapshots()).toEqual([expect.stringMatching(/^before-replace-/)]);
    expect(await cluster.nodes()).toEqual(['controller-0', 'w-0']);
  });

  test('a rotation uploads new seeds and restarts no VM, and the next test boots from one', async () => {
    const before = deployment.project.record.certificates.kubernetes;
    expect(await cluster.eventsOf(() => deployment.start('rotate', '--yes'))).toEqual([]);
    expect(deployment.project.record.certificates.kubernetes).not.toBe(before);
    expect((await client.get('secret', 'kept')).data).toEqual({ a: btoa('b') });
    expect(await deployment.plan()).toEqual([]);
  });

  test('another cloudInit replaces the node', async () => {
    cluster.edit({ workerPools: { w: { cloudInit: { runcmd: ['touch /var/lib/new'] } } } });
    expect(await cluster.eventsOf()).toEqual(replacement('w-0'));
    expect(await cluster.node('w-0').exec('ls /var/lib/new; cat /srv/db/file')).toBe('/var/lib/new\nkept\n');
  });

  test('a local volume is not taken for safe below a data disk that is not mounted yet', async () => {
    await cluster.create(localVolume('on-root-disk', 'w-0', '/srv/new/app'));
    const dataDisks = [DISK, { ...DISK, name: 'new', mountPath: '/srv/new' }];
    cluster.edit({ workerPools: { w: { dataDisks, cloudInit: { runcmd: ['true'] } } } });
    expect(JSON.parse((await cluster.attempt('--dry-run', '--json')).stdout).plan.refusals)
      .toEqual(['This would destroy the local volume on-root-disk on w-0, of the claim default/on-root-disk. To allow that, give --delete-local-volumes.']);
  });

  test('"node remove" leaves nothing of a node that is no longer described', async () => {
    cluster.edit({ workerPools: null });
    expect((await deployment.start('node', 'remove', 'w-0', '--yes', '--delete-data-disks', '--delete-local-volumes').ended).stdout).toBe('w-0 is gone.\n');
    expect([await cluster.nodes(), (await host.contents()).filter(name => name.includes('-w-'))]).toEqual([['controller-0'], []]);
    expect((await deployment.plan()).filter(line => line.includes('.'))).toEqual([]);
  });

  test('"node replace" carries the data of the only controller over', async () => {
    await client.kubectl(['create', 'configmap', 'later']);
    expect(await cluster.eventsOf(() => deployment.start('node', 'replace', 'controller-0', '--yes', '--replace-only-controller', '--timeout=150s')))
      .toEqual(replacement('controller-0'));
    expect(await client.kubectl(['get', 'secret/kept', 'configmap/later', '--output=name'])).toBe('secret/kept\nconfigmap/later\n');
    expect([await cluster.nodes(), snapshots()]).toEqual([['controller-0'], Array(2).fill(expect.stringMatching(/^before-replace-/))]);
    await client.podsReachEachOther(['controller-0']);
  });
});

describe('controllers', () => {
  const cluster = clusterWith({});
  const { deployment, client } = cluster;
  const NAMES = ['controller-0', 'controller-1', 'controller-2'];
  const report = () => cluster.node('controller-0').exec('eval "$1"', scriptCalling('operate.sh', ['report_members']));
  const members = async () => (await report()).trim().split('\n').map(line => line.slice(line.indexOf(' ') + 1)).sort();

  test('a first boot that cannot finish is mended by an edit and a second deploy', async () => {
    // The image lacks this release, and the host serves none.
    cluster.edit({ kubernetesVersion: '1.34.99', mirrors: { kubernetes: 'https://10.77.0.1' } });
    const first = cluster.start();
    await first.until(/^controller-0: phase install/m);
    await first.kill();
    cluster.edit({ kubernetesVersion: null, mirrors: null });
    expect(await cluster.eventsOf()).toEqual(restart('controller-0'));
  });

  test('more controllers join before the first is restarted', async () => {
    cluster.edit({ controllers: { count: 3, cpus: 3 } });
    const events = await cluster.eventsOf();
    expect([events.slice(0, 4).sort(), events.slice(4)]).toEqual([NAMES.slice(1).flatMap(creation).sort(), restart('controller-0')]);
    expect(await members()).toEqual(NAMES.map(name => `voter healthy ${name}`));
  });

  test('"node replace" finishes by itself', async () => {
    expect(await cluster.eventsOf(() => deployment.start('node', 'replace', 'controller-1', '--yes', '--timeout=150s'))).toEqual(replacement('controller-1'));
    expect(await members()).toEqual(NAMES.map(name => `voter healthy ${name}`));
  });

  test('fewer controllers leave etcd, also if that is interrupted', async () => {
    cluster.edit({ controllers: { count: 1 } });
    const first = cluster.start();
    await first.until(/^Deleting the Node controller-1/m);
    await first.kill();
    await cluster.eventsOf();
    expect([await members(), await cluster.nodes()]).toEqual([['voter healthy controller-0'], ['controller-0']]);
    await client.podsReachEachOther(['controller-0']);
    expect(await deployment.plan()).toEqual([]);
  });
});
