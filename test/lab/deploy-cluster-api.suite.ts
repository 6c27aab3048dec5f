/* One cluster's life under the real managers of Cluster API and CAPK. Each test leaves it for the next. */
import path from 'node:path';
import { DeployedCluster } from './harness/deployed';
import { labImages } from './harness/description';
import { ApiServer } from '../support/api-server';
import { eventually, run } from '../support/process';
import { CACHE, hasProgram } from '../support/tools';

const CONTROLLERS = 'node-role.kubernetes.io/control-plane';
const NOTE = { path: '/etc/note', content: '{{ x }} {# y\n' };
const cluster = new DeployedCluster({
  kubernetesVersion: '1.33.4',
  workerPools: { a: { nodeLabels: { 'tier': 'db', 'node-role.kubernetes.io/db': '' }, files: [NOTE] } },
  patches: { kubelet: { maxPods: 77 } },
  clusterApi: { namespace: 'tenants', accessMode: 'ReadWriteOnce', pools: { a: { healthCheck: false } } },
}, 'cluster-api');
const { lab } = cluster;

/** The kubeconfig names the API's Service, which only the infra cluster's DNS knows. */
async function inside(...args: string[]) {
  const { spec } = await cluster.infra.server.get('service', `${lab.project.record.infraId}-lb`, '--namespace=tenants');
  return lab.client.kubectl([`--server=https://${spec.clusterIP}:6443`, ...args]);
}

async function nodes(selector = '') {
  return JSON.parse(await inside('get', 'nodes', `--selector=${selector}`, '--output=json')).items;
}

/** What happened to the VMs, with the pool in place of each machine's name. */
function switched(events: string[]) {
  return events.flatMap(event => /^(start|stop) [a-z]+/.exec(event)?.[0] ?? []);
}

async function succeeds(...args: string[]) {
  const { code, events } = await cluster.command(...args);
  expect(code).toBe(0);
  return switched(events);
}

(hasProgram('capk') ? describe : describe.skip)('cluster-api:', () => {
  cluster.keepForBlock();
  beforeAll(() => inside('create', 'secret', 'generic', 'kept', '--from-literal=a=b'));

  test('the first deploy gives a working cluster as described, and leaves nothing to change', async () => {
    const [{ metadata, status }] = await nodes('tier=db,node-role.kubernetes.io/db');
    expect([status.capacity.pods, lab.machineOf(metadata.name).read(NOTE.path)]).toEqual(['77', NOTE.content]);
    await succeeds('deploy', '--dry-run', '--no-synth');
    await succeeds('verify');
  });

  test('a Secret comes back from a snapshot by the documented steps', async () => {
    const [{ metadata }] = await nodes(CONTROLLERS);
    const apart = new ApiServer('127.0.0.2', [`--encryption-provider-config=${lab.machineOf(metadata.name).path('/etc/kubernetes/pki/encryption.yaml')}`]);
    await succeeds('etcd', 'snapshot', `${apart.folder}/saved.db`);
    await run([path.join(CACHE, 'etcd/usr/bin/etcdutl'), 'snapshot', 'restore', 'saved.db', '--data-dir=default.etcd'], { cwd: apart.folder });
    try {
      await apart.start();
      expect((await apart.get('secret', 'kept')).data).toEqual({ a: btoa('b') });
    } finally {
      await apart.stop();
    }
  });

  test('a further worker and a further addon replace no machine', async () => {
    const note = { name: 'note', manifest: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'note', namespace: 'default' } }] };
    const addons = [...labImages().addons!, note];
    expect(switched(await cluster.deployed({ workerPools: { a: { count: 2 } }, addons }))).toEqual(['start a']);
    expect(await nodes('tier=db')).toHaveLength(2);
    await inside('get', 'configmap', 'note');
  });

  test('a worker and an addon go again', async () => {
    expect(switched(await cluster.deployed({ workerPools: { a: { count: 1 } }, addons: null }))).toEqual(['stop a']);
    expect(await inside('get', 'configmap', 'note', '--ignore-not-found')).toBe('');
  });

  test('an upgrade replaces the controller and then the worker, and deletes the old templates', async () => {
    expect(switched(await cluster.deployed({ kubernetesVersion: '1.34.3' })).filter(event => event.startsWith('start')))
      .toEqual(['start controllers', 'start a']);
    expect((await nodes()).map(({ status }) => status.nodeInfo.kubeletVersion)).toEqual(Array(2).fill(expect.stringContaining('1.34.3')));
    expect((await cluster.onInfra('secrets')).filter(name => name.includes('-files-'))).toHaveLength(2);
    await inside('get', 'secret', 'kept');
  });

  test.each([
    ['a worker that has no health check', 'tier=db', 'start a'],
    ['the only controller, with its data', CONTROLLERS, 'start controllers'],
  ])('node replace replaces %s', async (_, selector, start) => {
    const [{ metadata: { name } }] = await nodes(selector);
    expect((await succeeds('node', 'replace', name, '--yes')).filter(event => event.startsWith('start'))).toEqual([start]);
    // KubeVirt keeps a deleted VM until its guest is off, and the stand-in does not.
    await eventually('the old guest to be off', async () => !lab.machineOf(name).running);
    expect((await nodes(selector)).map(({ metadata }) => metadata.name)).toEqual([expect.not.stringContaining(name)]);
    await inside('get', 'secret', 'kept');
    await succeeds('deploy', '--dry-run', '--no-synth');
  });

  test('destroy leaves nothing, also of what the managers have made', async () => {
    await succeeds('destroy', '--yes');
    const { server } = cluster.infra;
    const kinds = (await server.kubectl(['api-resources', '--namespaced', '--verbs=list', '--output=name'])).trim().split('\n');
    expect(await cluster.onInfra(kinds.filter(kind => !kind.startsWith('events')).join())).toEqual(['default']);
  });
});
