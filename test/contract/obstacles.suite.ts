import { standIns } from '../client/programs';
import { ApiServer } from '../support/api-server';
import { eventually } from '../support/process';
import { stored } from '../support/synth';
import { kubernetesProgram } from '../support/tools';
import { ClusterClient } from 'cdk-virt-cluster/client';

const server = new ApiServer('127.0.0.1', ['--disable-admission-plugins=ServiceAccount,TaintNodesByCondition']);
const project = stored('libvirt');
const INSIDE = { skipPlatform: true };
beforeAll(() => server.start());
afterAll(() => server.stop());

/** The controller runs the real kubectl against the real API server. Its disk has nothing to compare. */
function clientFor(manifest: object[], flags = '') {
  project.synth({ cni: 'none', workerPools: { general: { count: 1 } }, addons: [{ name: 'shop', manifest }] });
  const client = new ClusterClient({ assets: project.assets });
  standIns({
    virsh: `printf ' 1 %s running\\n' ${client.description.vms.map(vm => vm.vmName).join(' ')}`,
    ssh: `command=\${*: -1}; case $command in
      *hold_lock*) echo held; while read -r; do echo held; done ;;
      admin_kubectl*) HOME=${server.folder} KUBECONFIG=${server.env.KUBECONFIG} bash -c "${kubernetesProgram('kubectl')} ${flags} \${command#admin_kubectl }" ;;
    esac`,
  });
  return client;
}

const settings = (name: string, value: string) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'default' }, data: { value } });
const URL = { url: 'https://127.0.0.1:9/' };

function webhook(clientConfig: object, resource = 'configmaps', failurePolicy = 'Fail') {
  const rules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['*'], resources: [resource] }];
  const webhooks = [{ name: 'down.example.test', admissionReviewVersions: ['v1'], sideEffects: 'None', clientConfig, failurePolicy, rules }];
  return { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration', metadata: { name: 'down' }, webhooks };
}

test.each<[string, object, object[]]>([
  ['removes', URL, []],
  ['mends', { service: { namespace: 'default', name: 'gone' } }, [webhook(URL, 'configmaps', 'Ignore')]],
])('a sync that %s a webhook that is down gets through, with the changes that it blocks', async (verb, clientConfig, mended) => {
  await clientFor([settings('kept', 'old'), webhook(clientConfig)]).sync(INSIDE);
  await eventually('the webhook to count', () => server.kubectl(['create', 'configmap', 'tried', '--dry-run=server']).then(() => false, () => true));
  const client = clientFor([settings('kept', verb), settings(verb, 'new'), ...mended]);
  const { differences, skipped } = await client.diff(INSIDE);
  expect(skipped.map(({ name }) => name)).not.toContain('cluster');
  expect(differences).toContainEqual(expect.objectContaining({ obstacle: expect.stringContaining('webhook down.example.test does not answer') }));
  expect((await client.sync(INSIDE)).remaining.differences).toEqual([]);
  expect([(await server.get('configmap', 'kept')).data, (await server.get('configmap', verb)).data]).toEqual([{ value: verb }, { value: 'new' }]);
  await server.kubectl(['delete', 'configmap', verb]);
});

test('an API server that is down is still told as that', async () => {
  const { skipped } = await clientFor([settings('kept', 'old')], '--server=https://127.0.0.1:9').diff(INSIDE);
  expect(skipped).toContainEqual({ name: 'cluster', reason: expect.stringMatching(/does not answer \(No controller answers.*refused/) });
});

describe('a drain that could never end is refused before the node is cordoned', () => {
  const READY = { conditions: [{ type: 'Ready', status: 'True' }] };
  const owner = (kind: string) => [{ apiVersion: 'apps/v1', kind, name: 'web', uid: '1', controller: true }];
  const pod = (name: string, ownerReferences?: object[]) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, labels: { app: 'web' }, ownerReferences },
    spec: { nodeName: 'general-0', containers: [{ name: 'web', image: 'web' }] },
    status: { phase: 'Running', ...READY },
  });
  const budget = (name: string, expectedPods: number, desiredHealthy: number) => ({
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name },
    spec: { minAvailable: desiredHealthy, selector: { matchExpressions: [{ key: 'app', operator: 'In', values: ['web'] }] } },
    status: { expectedPods, desiredHealthy, currentHealthy: expectedPods, disruptionsAllowed: expectedPods - desiredHealthy },
  });
  const node = (name: string, ...taints: object[]) => ({ apiVersion: 'v1', kind: 'Node', metadata: { name }, spec: { taints }, status: READY });
  const replicas = ['a', 'b'].map(name => pod(name, owner('ReplicaSet')));
  beforeAll(() => server.create(node('general-0'), node('controller-0', { key: 'node-role.kubernetes.io/control-plane', effect: 'NoSchedule' })));

  test.each<[string, any[]]>([
    ['The pod default/alone has no owner', [pod('alone')]],
    ['default/all does not allow evicting a, b, even when all its pods are healthy', [...replicas, budget('all', 2, 2)]],
    ['default/one does not allow evicting a, b, because no other node can run them', [...replicas, budget('one', 2, 1)]],
    ['the pod default/a, because several PodDisruptionBudgets select it', [replicas[0], budget('one', 3, 1), budget('two', 3, 1)]],
  ])('%s', async (reason, objects) => {
    await server.kubectl(['delete', 'pods,poddisruptionbudgets', '--all', '--force']);
    await server.create(...objects);
    for (const { kind, metadata, status } of objects) {
      await server.kubectl(['patch', kind, metadata.name, '--subresource=status', '--type=merge', `--patch=${JSON.stringify({ status })}`]);
    }
    const before = await server.get('node', 'general-0');
    await expect(clientFor([settings('kept', 'old')]).restartNode('general-0')).rejects.toMatchObject({
      kind: 'failed',
      message: expect.stringContaining(reason),
    });
    expect(await server.get('node', 'general-0')).toEqual(before);
  });
});
