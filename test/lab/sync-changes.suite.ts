import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { ingress, NODE_NAME } from './harness/description';
import { CONTROLLERS, inLab, Lab, THREE_AND_ONE } from './harness/lab';
import {
  apiServerFlags, configMap, containerIds, diff, expectAsDescribed, processes, releasedSynth, stateOfCluster, syncTo,
  tryCommand,
} from './harness/sync';
import { scriptFiles, SCRIPTS_REVISION } from '../../lib/bootstrap/model/scripts';
import { SEED } from '../support/arbitraries';
import { PUBLIC_KEY } from '../support/keys';
import { attempt, eventually, run, shell } from '../support/process';
import { Description, PLATFORMS } from '../support/synth';
import { hasProgram } from '../support/tools';

const WORKER = 'general-0';
const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } };
const DISK = { name: 'data', size: '1Gi' };

function canLogIn(lab: Lab, key: string) {
  const options = ['-F', 'none', '-i', key, '-oBatchMode=yes', '-oStrictHostKeyChecking=no', '-oUserKnownHostsFile=/dev/null'];
  return attempt(['ssh', ...options, `debian@${lab.addressOf(WORKER)}`, 'true']).then(({ code }) => code === 0);
}

test.each(PLATFORMS)('%s: every kind of change takes effect under a writing client', platform => inLab(platform, async lab => {
  const { kubectl, get } = { kubectl: lab.client.kubectl.bind(lab.client), get: lab.client.get.bind(lab.client) };
  await lab.up({
    controllers: { count: 3 },
    workerPools: {
      general: {
        dataDisks: [DISK],
        nodeLabels: { old: 'yes' },
        taints: [{ key: 'old', effect: 'NoSchedule' }],
        files: [{ path: '/etc/lab/old', content: 'old' }],
      },
    },
    addons: [{ name: 'shop', manifest: [NAMESPACE, configMap('changed', { a: '1', b: '1' }), configMap('removed', {})] }],
    mirrors: {},
    extraCaCertificates: [],
  });
  const writer = lab.startWriting();
  await expectAsDescribed(lab);
  const everyContainer = await containerIds(lab, '--all-namespaces');
  expect(JSON.parse((await tryCommand(lab, 'sync', '--json')).stdout).steps).toEqual([]);
  expect(await containerIds(lab, '--all-namespaces')).toEqual(everyContainer);

  await kubectl(['label', 'node', WORKER, 'theirs=yes']);
  await kubectl(['taint', 'node', WORKER, 'theirs:PreferNoSchedule']);
  await kubectl(['create', 'configmap', 'theirs']);
  const key = path.join(lab.project.root, 'mine');
  await shell('ssh-keygen -q -t ed25519 -N "" -f "$1"', key);
  const withIngress = ingress(NODE_NAME);
  const oomScore = { oom_score: 7 };
  const edited: Description = {
    ...lab.mirror.props(true),
    ...withIngress,
    proxy: { url: 'http://ann:hunter2@proxy.lab.test:3128' },
    controllers: { count: 3 },
    workerPools: {
      general: {
        dataDisks: [{ ...DISK, mountPath: '/srv/data' }],
        nodeLabels: { 'tier': 'web', 'node-role.kubernetes.io/web': '' },
        taints: [{ key: 'new', value: 'yes', effect: 'PreferNoSchedule' }],
        files: [{ path: '/etc/lab/it\'s $new', content: 'hunter2 $(reboot)\n', mode: '0640' }],
      },
    },
    addons: [
      ...withIngress.addons!,
      { name: 'shop', manifest: [configMap('changed', { a: 'hunter2' }), configMap('added', {})] },
    ],
    patches: {
      ...apiServerFlags({ 'audit-log-maxage': '30' }),
      kubelet: { maxPods: 77 },
      kubeProxy: { metricsBindAddress: '127.0.0.1:10349' },
      containerd: oomScore,
    },
    apiEndpoint: { certificateNames: ['k8s.example.test'] },
    sshAuthorizedKeys: [fs.readFileSync(`${key}.pub`, 'utf8')],
    etcdSnapshots: { intervalMinutes: 1, keep: 1 },
  };
  await lab.deploy(edited);
  const found = await diff(lab);
  expect(found.code).toBe(3);
  expect(JSON.stringify(found)).not.toContain('hunter2');
  expect(found.differences).toEqual(expect.arrayContaining([
    {
      prop: 'patches.kubeadm.cluster',
      subject: 'kube-apiserver --audit-log-maxage',
      nodes: CONTROLLERS,
      to: '30',
      cost: 'a restart of kube-apiserver',
    },
    { prop: 'nodeLabels', subject: 'old', nodes: [WORKER], from: 'yes', cost: 'nothing' },
  ]));
  expect((await tryCommand(lab, 'status')).stdout).toMatch(/differences? .*virt-cluster diff/);
  const [snapshot] = fs.readdirSync(lab.node('controller-0').path('/var/lib/virt-cluster/snapshots'));
  const workload = await containerIds(lab, '--selector', 'app=web');

  // The Namespace stays, and is all that differs, until a flag says what becomes of it.
  const first = await tryCommand(lab, 'sync', '--yes');
  expect([first.code, first.stdout]).toEqual([3, expect.stringMatching(/^addons .*\n.*Namespace shop.*\n.*--removed-data.*\n$/)]);
  expect(first.stderr).not.toContain('hunter2');
  expect((await get('namespace', 'shop')).status.phase).toBe('Active');
  await syncTo(lab, edited, '--removed-data', 'delete');
  expect(await kubectl(['get', 'namespaces'])).not.toMatch(/shop +Active/);

  const worker = lab.node(WORKER);
  for (const name of CONTROLLERS) {
    expect(await processes(lab, name, 'kube-apiserver')).toContain('--audit-log-maxage=30');
    const ca = '--cacert /etc/virt-cluster/pki/ca.crt --resolve k8s.example.test:6443:127.0.0.1';
    expect(await lab.node(name).exec(`curl -fsS ${ca} https://k8s.example.test:6443/readyz`)).toBe('ok');
  }
  for (const name of lab.names) {
    await eventually('the new limit of pods', async () => (await get('node', name)).status.capacity.pods === '77', 30);
    expect(await lab.node(name).exec('curl -fsS 127.0.0.1:10349/proxyMode')).toBe('iptables');
    expect(await lab.node(name).exec('cat /proc/$(pgrep --exact containerd)/oom_score_adj')).toBe('7\n');
  }
  const { metadata: { labels }, spec: { taints } } = await get('node', WORKER);
  expect([labels.old, labels.tier, labels.theirs, labels['node-role.kubernetes.io/web']]).toEqual([undefined, 'web', 'yes', '']);
  expect(taints.map(taint => taint.key).sort()).toEqual(['new', 'theirs']);
  expect(await worker.exec('cd /etc/lab; stat -c "%a %n" -- *; cat -- *')).toBe('640 it\'s $new\nhunter2 $(reboot)\n');
  expect(await worker.exec('findmnt -no FSTYPE /srv/data')).toBe('ext4\n');
  expect(await canLogIn(lab, key)).toBe(true);
  const configMaps = (await get('configmaps')).items.filter(({ metadata }) => !/^(write-|kube-root)/.test(metadata.name));
  expect(configMaps.map(({ metadata, data }) => [metadata.name, data]))
    .toEqual([['added', undefined], ['changed', { a: 'hunter2' }], ['theirs', undefined]]);
  expect(await containerIds(lab, '--selector', 'app=web')).toEqual(workload);

  // Only the proxy knows the mirror's name, and only the new CA vouches for it.
  const overrides = '--overrides={"spec":{"nodeName":"general-0"}}';
  await kubectl(['run', 'puller', '--image=registry.lab.test/web:1', '--image-pull-policy=Always', overrides]);
  await eventually('the pull', async () => (await get('pod', 'puller')).status.phase === 'Running', 60);
  expect(lab.mirror.requests).toContainEqual(expect.stringContaining('/v2/registry.lab.test/web/manifests/1'));
  expect([...lab.mirror.proxied]).toContain('behind-proxy.lab.test:443');
  await kubectl(['delete', 'pod', 'puller', '--grace-period=1', '--wait=false']);
  if (platform === 'libvirt') {
    const curl = ['curl', '-sS', '--noproxy', '*', '--max-time', '2', `http://${lab.project.terraform.output.dev_ingress.value}/`];
    expect(await eventually('the ingress', () => run(curl), 60)).toBe(`${WORKER}\n`);
  }
  await eventually('a newer snapshot in place of the first', () => {
    const kept = fs.readdirSync(lab.node('controller-0').path('/var/lib/virt-cluster/snapshots'));
    return kept.length === 1 && kept[0] !== snapshot;
  }, 90);
  await writer.expectNothingLost(lab.client);
}));

test('libvirt: sync installs other components, upgrades Kubernetes, and a later node gets it all', () => inLab('libvirt', async lab => {
  const start: Description = { kubernetesVersion: '1.33.4', workerPools: { general: { count: 1 } } };
  await lab.up(start);
  const edited: Description = {
    ...start,
    kubernetesVersion: '1.34.3',
    components: { containerd: '2.3.4', runc: '1.4.3', cniPlugins: '1.9.1' },
    patches: { ...apiServerFlags({ 'audit-log-maxage': '30' }), kubelet: { maxPods: 77 } },
  };
  await syncTo(lab, edited);
  // A kubelet that has reported while containerd restarted corrects that with its next report.
  await eventually('the runtimes\' versions', async () => !(await lab.client.kubectl(['get', 'nodes', '--output', 'wide'])).includes('://Unknown'), 30);
  for (const { status: { nodeInfo }, spec } of (await lab.client.get('nodes')).items) {
    expect([nodeInfo.kubeletVersion, nodeInfo.containerRuntimeVersion, spec.unschedulable])
      .toEqual([expect.stringMatching(/^v1\.34\.3/), expect.stringMatching(/^containerd:\/\/2\./), undefined]);
  }
  expect(await processes(lab, 'controller-0', 'kube-apiserver')).toContain('--audit-log-maxage=30');
  expect(await lab.node(WORKER).exec('find /opt/bin/runc /opt/cni/bin/bridge -type f | wc -l')).toBe('2\n');

  await lab.deploy({ ...edited, workerPools: { ...start.workerPools, db: { nodeLabels: { 'node-role.kubernetes.io/db': '' } } } });
  await lab.start(['db-0']);
  await lab.working();
  const { status } = await lab.client.get('node', 'db-0');
  expect([status.capacity.pods, status.nodeInfo.containerRuntimeVersion]).toEqual(['77', expect.stringContaining('://2.')]);
  expect((await tryCommand(lab, 'sync', '--yes')).code).toBe(0);
  expect(await lab.client.kubectl(['get', 'node', 'db-0'])).toMatch(/db-0 +Ready +db /);
}));

(hasProgram('flanneld') ? test : test.skip)('libvirt: flannel gets another version and MTU', () => inLab('libvirt', async lab => {
  const workerPools = { general: {} };
  await lab.up({ workerPools });
  const flannelPods = async () => (await lab.client.get('pods', '--namespace', 'kube-flannel')).items;
  expect((await flannelPods()).flatMap(pod => pod.status.containerStatuses.map(({ restartCount }) => restartCount))).toEqual([0, 0, 0, 0]);
  const workload = await containerIds(lab, '--selector', 'app=web');
  const components = { flannel: '0.28.10' };
  await syncTo(lab, { workerPools, components });
  expect((await flannelPods()).map(pod => pod.spec.containers[0].image)).toEqual(lab.names.map(() => 'ghcr.io/flannel-io/flannel:v0.28.10'));
  expect(await containerIds(lab, '--selector', 'app=web')).toEqual(workload);

  const writer = lab.startWriting();
  await syncTo(lab, { workerPools, components, cni: { mtu: 1300 } });
  await lab.working();
  for (const { metadata } of (await lab.client.get('pods', '--selector', 'app=web')).items) {
    expect(await lab.client.kubectl(['exec', metadata.name, '--', 'cat', '/sys/class/net/eth0/mtu'])).toBe('1300\n');
  }
  await writer.expectNothingLost(lab.client);
}));

const optional = <T>(...values: T[]) => fc.constantFrom<T | undefined>(undefined, ...values);
const flag = (name: string, value?: string) => ({ extraArgs: value ? [{ name, value }] : [] });

const descriptions = fc.record({
  api: optional('7', '30'),
  scheduler: optional('3'),
  etcd: optional('5000'),
  maxPods: optional(50, 77),
  syncPeriod: optional('40s'),
  oomScore: optional(3, 7),
  label: optional('a', 'node-role.kubernetes.io/b'),
  taint: optional('a', 'b'),
  file: optional('a', 'b'),
  addon: optional('a', 'b'),
  name: optional('a.example.test', '192.0.2.7'),
  key: optional(PUBLIC_KEY),
  keep: optional(2),
  registry: optional('quay.io'),
}).map((drawn): Description => ({
  patches: {
    kubeadm: {
      cluster: {
        apiServer: flag('audit-log-maxage', drawn.api),
        scheduler: flag('v', drawn.scheduler),
        etcd: { local: flag('snapshot-count', drawn.etcd) },
      },
    },
    kubelet: { maxPods: drawn.maxPods },
    kubeProxy: { iptables: { syncPeriod: drawn.syncPeriod } },
    containerd: { oom_score: drawn.oomScore },
  },
  workerPools: {
    general: {
      nodeLabels: drawn.label ? { [drawn.label]: 'yes' } : {},
      taints: drawn.taint ? [{ key: drawn.taint, effect: 'NoSchedule' }] : [],
      files: drawn.file ? [{ path: `/etc/lab/${drawn.file}`, content: drawn.file }] : [],
    },
  },
  addons: drawn.addon ? [{ name: drawn.addon, manifest: [configMap(drawn.addon, {}), configMap('both', { [drawn.addon]: '1' })] }] : [],
  apiEndpoint: { certificateNames: drawn.name ? [drawn.name] : [] },
  sshAuthorizedKeys: drawn.key ? [drawn.key] : [],
  etcdSnapshots: { keep: drawn.keep },
  registries: drawn.registry ? { [drawn.registry]: { mirrors: ['https://mirror.lab.test'] } } : {},
}));

test.each(PLATFORMS)('%s: a cluster that is synced to a description equals one created from it', platform => inLab(platform, async lab => {
  const [first, ...later] = fc.sample(descriptions, { seed: SEED + PLATFORMS.indexOf(platform), numRuns: 3 });
  await lab.up(first);
  for (const description of later) {
    await syncTo(lab, description);
    const synced = await stateOfCluster(lab);
    for (const name of lab.names) await lab.node(name).wipe();
    await lab.start();
    await lab.working();
    // A controller sets the labels that a node may not give itself, a little after the node has joined.
    await eventually('the new cluster to equal the synced one', async () => {
      expect(await stateOfCluster(lab)).toEqual(synced);
      return true;
    }, 30, 3000);
  }
}));

const RELEASED = PLATFORMS.flatMap(platform => ['65facc4', 'c27188b'].map(release => [platform, release] as const));

test.each(RELEASED)('%s: sync brings a cluster of %s up to date, and restarts no workload', (platform, release) => inLab(platform, async lab => {
  const description = { ...THREE_AND_ONE, addons: [{ name: 'old', manifest: [configMap('old', {})] }] };
  await lab.deploy(description, await releasedSynth(lab, release));
  await lab.start();
  await lab.working();
  const writer = lab.startWriting();
  const before = await containerIds(lab, '--namespace', 'default');
  expect(lab.node(WORKER).read('/etc/virt-cluster/node.env')).not.toContain(`SCRIPTS_REVISION=${SCRIPTS_REVISION}`);

  await syncTo(lab, THREE_AND_ONE);
  for (const script of scriptFiles('node')) expect(lab.node(WORKER).read(script.path)).toBe(script.content);
  expect(await containerIds(lab, '--namespace', 'default')).toEqual(before);
  await expect(lab.client.get('configmap', 'old')).rejects.toThrow('not found');
  await lab.command('node', 'restart', WORKER, '--yes');
  await lab.working();
  await writer.expectNothingLost(lab.client);
}));
