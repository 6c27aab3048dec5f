/* What "node replace", "node remove" and "node restart" do to data and to dead nodes, with scripts in the place of ssh, virsh and kubectl. */
import fs from 'node:fs';
import path from 'node:path';
import { standIns } from './programs';
import { synthesized } from '../support/synth';
import { ChangePlan, ClusterClient, LossKind } from 'cdk-virt-cluster/client';

jest.setTimeout(30_000);

const POOL = { workerPools: { w: { count: 2, dataDisks: [{ name: 'db', size: '1Gi', mountPath: '/srv/db' }] } } };
const project = synthesized('libvirt', POOL);
const client = new ClusterClient({ assets: project.assets });
const { infraId } = project.record;

function node(name: string, labels = {}) {
  const status = { conditions: [{ type: 'Ready', status: 'True' }], nodeInfo: { kubeletVersion: 'v1.34.3' } };
  return { kind: 'Node', metadata: { name, labels: { 'kubernetes.io/hostname': name, ...labels } }, spec: {}, status };
}
const NODES = [node('controller-0'), node('w-0', { 'disk': 'a', 'zone': 'one', 'lvm.test/id': 'x7' }), node('w-1', { disk: 'b', zone: 'one' })];

function volume(source: object, key?: string, operator = 'In', ...values: string[]) {
  const nodeAffinity = key && { required: { nodeSelectorTerms: [{ matchExpressions: [{ key, operator, values }] }] } };
  return { kind: 'PersistentVolume', metadata: { name: 'pv' }, spec: { ...source, claimRef: { namespace: 'shop', name: 'db' }, nodeAffinity } };
}

function pod(folder: string, { owner = 'ReplicaSet', readOnly = false, place = { nodeName: 'w-0' } as object } = {}) {
  const spec = { ...place, containers: [{ volumeMounts: [{ name: 'a', readOnly }] }], volumes: [{ name: 'a', hostPath: { path: folder } }] };
  return { kind: 'Pod', metadata: { name: 'app', namespace: 'shop', ownerReferences: [{ kind: owner }] }, spec };
}

/** A cluster with these objects, whose scripts `cases` can overrule. Returns a function that gives the changes made since. */
function cluster(items: object[], cases = '', state = 'running', more = {}) {
  const folder = standIns({
    ssh: `case \${*: -1} in ${cases}
      *lock*) exit 255 ;;
      *persistentvolumes*) cat "$HERE/items" ;;
      *'get nodes'*) cat "$HERE/nodes" ;;
      *'kubectl get'*) echo '{}' ;;
      *list_mounted*) echo /srv/db ;;
      *members*) echo 1 voter healthy controller-0 ;;
      *kubectl*) grep -oP 'kubectl \\K\\w+' <<<"\${*: -1}" >>"$HERE/changes" ;;
    esac`,
    virsh: `case $4 in
      list) [[ -e $HERE/off ]] && now='shut off'; for vm in controller-0 w-0 w-1; do echo " - ${infraId}-$vm \${now:-${state}}"; done ;;
      *-list) ;;
      shutdown) touch "$HERE/off" ;;
      *) echo "$4" >>"$HERE/changes" ;;
    esac`,
    ...more,
  });
  const files = { items: JSON.stringify({ items: [...NODES, ...items] }), nodes: JSON.stringify({ items: NODES }), changes: '' };
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
  return () => fs.readFileSync(path.join(folder, 'changes'), 'utf8').split('\n').filter(Boolean);
}

const HOST_PATH = { hostPath: { path: '/srv/database' } };

test.each<[string, object]>([
  ['a volume that is pinned to it', volume({ local: { path: '/srv/x' } }, 'kubernetes.io/hostname', 'In', 'w-0')],
  ['a hostPath volume with no affinity', volume(HOST_PATH)],
  ['a volume that is tied to its label', volume(HOST_PATH, 'disk', 'In', 'a')],
  ['a hostPath volume of several nodes', volume(HOST_PATH, 'zone', 'Exists')],
  ['a volume with an affinity that is not understood', volume(HOST_PATH, 'rack', 'Gt', '1')],
  ['a driver\'s volume that no other node reaches', volume({ csi: {} }, 'lvm.test/id', 'In', 'x7')],
  ['a pod\'s hostPath', pod('/var/lib/postgres')],
  ['a DaemonSet\'s folder of data', pod('/data', { owner: 'DaemonSet' })],
  ['the hostPath of a pod that waits for it', pod('/data', { place: { nodeSelector: { 'kubernetes.io/hostname': 'w-0' } } })],
])('a node with %s is neither replaced nor removed without the flag', async (_, item) => {
  const changes = cluster([item]);
  const refusal = /^Nothing was changed.\nThis would destroy .*w-0.* shop\/(db|app)\. To allow that, give --delete-local-volumes\.$/;
  await expect(client.replaceNode('w-0', { allowedLosses: ['data-disks', 'controller-disk'] })).rejects.toThrow(refusal);
  await expect(client.removeNode('w-0', { deleteDataDisks: true })).rejects.toThrow(refusal);
  expect(changes()).toEqual([]);
});

test('data that lies elsewhere, on a mounted data disk or in the system\'s folders needs no flag', async () => {
  const changes = cluster([
    volume(HOST_PATH, 'disk', 'In', 'b'), volume({ csi: {} }, 'zone', 'In', 'one'), volume({ nfs: {} }), volume({ hostPath: { path: '/srv/db/a' } }),
    pod('/var/log/pods'), pod('/data', { readOnly: true }), pod('/var/lib/calico', { owner: 'DaemonSet' }), pod('/data', { place: { nodeName: 'w-1' } }),
  ]);
  await client.replaceNode('w-0');
  expect(changes()).toEqual(expect.arrayContaining(['drain', 'undefine']));
});

test.each([
  ['a folder below a data disk that the node does not show', '*list_mounted*) exit 255 ;;', 'what w-0 has in /srv/db/a'],
  ['volumes that cannot be listed', '*persistentvolumes*) echo Forbidden >&2; exit 1 ;;', 'cannot be asked which there are (Forbidden)'],
])('%s: refused, and named when the flag allows it', async (_, cases, named) => {
  const changes = cluster([volume({ hostPath: { path: '/srv/db/a' } })], cases);
  await expect(client.replaceNode('w-0')).rejects.toThrow(named);
  const expected = [{ action: 'replace', nodes: ['w-0'] }, { destroys: 'local-volumes', subject: expect.stringContaining(named) }];
  const onPlan = jest.fn((plan: ChangePlan) => expect([plan.differences, changes()]).toMatchObject([expected, []]));
  await client.replaceNode('w-0', { allowedLosses: ['local-volumes'], onPlan });
  expect([onPlan.mock.calls.length, changes()]).toEqual([1, expect.arrayContaining(['undefine'])]);
});

test.each(['restartNode', 'replaceNode', 'removeNode'] as const)('%s changes nothing if onPlan throws', async method => {
  const changes = cluster([]);
  const onPlan = ({ steps }: ChangePlan) => Promise.reject(new Error(steps.join()));
  await expect(client[method]('w-0', { onPlan })).rejects.toThrow('Draining w-0');
  expect(changes()).toEqual([]);
});

test('a volume that comes while the user is asked needs its flag too', async () => {
  cluster([]);
  const onPlan = () => void cluster([volume(HOST_PATH)]);
  await expect(client.replaceNode('w-0', { onPlan })).rejects.toThrow('give --delete-local-volumes');
});

test('a node is not replaced by one that would be too new to join', async () => {
  const newer = synthesized('libvirt', { ...POOL, kubernetesVersion: '1.35.0' });
  const changes = cluster([], '*\'raw /version\'*) echo \'{"gitVersion": "v1.34.3"}\' ;;');
  await expect(new ClusterClient({ assets: newer.assets }).replaceNode('w-0')).rejects.toThrow('the controllers run 1.34.3');
  expect(changes()).toEqual([]);
});

test('the only controller is replaced only with its flag', async () => {
  const state = { resources: [{ mode: 'managed', type: 'terraform_data', name: 'dev__cluster_guard', instances: [{ attributes: {} }] }] };
  const changes = cluster([], '', 'running', { terraform: `echo '${JSON.stringify(state)}'` });
  await expect(client.replaceNode('controller-0', { allowedLosses: ['local-volumes'] })).rejects.toThrow('give --replace-only-controller');
  expect(changes()).toEqual([]);
});

describe('under Cluster API', () => {
  const managed = synthesized('cluster-api', POOL);
  const replace = (name: string, ...allowedLosses: LossKind[]) =>
    new ClusterClient({ assets: managed.assets }).replaceNode(name, { allowedLosses, timeoutSeconds: 0 });

  /** A cluster with these machines, each named after its pool, on which Cluster API does nothing. */
  function withMachines(names: string[], hasHealthCheck: boolean, items: object[] = [], vmGoes = false) {
    const vms = names.map(name => {
      const { metadata, spec } = managed.manifests.filter(({ kind }) => kind === 'KubevirtMachineTemplate')
        .map(template => template.spec.template.spec.virtualMachineTemplate)
        .find(vm => name.startsWith(vm.metadata.labels['cdk-virt-cluster.io/pool']));
      return { metadata: { ...metadata, name, creationTimestamp: '2027-01-01T00:00:00Z' }, spec };
    });
    const machines = vms.map(({ metadata }) => ({ metadata, spec: { infrastructureRef: { name: metadata.name } }, status: { nodeRef: {} } }));
    const kubectl = `case "$2 $3 $4" in
      'get virtualmachines.kubevirt.io ${names[0]}') echo '${JSON.stringify(vms[0])}' ;;
      'get virtualmachines'*) [ "${vmGoes}" = true -a -e "$HERE/asked" ] && echo '{"items": []}' || echo '${JSON.stringify({ items: vms })}' ;;
      'get machines'*) echo '${JSON.stringify({ items: machines })}' ;;
      'get machinehealthchecks'*) echo '${hasHealthCheck ? '{}' : ''}' ;;
      annotate* | delete*) echo "$2" >>"$HERE/changes"; : >"$HERE/asked" ;;
      patch*) echo "$6" >>"$HERE/changes" ;;
    esac`;
    return cluster(items, '', 'running', { kubectl });
  }

  test('a machine goes with its data disks and all its volumes, so each needs its flag', async () => {
    const changes = withMachines(['w-0', 'controllers-0'], true, [volume({ local: { path: '/srv/db/a' } }, 'kubernetes.io/hostname', 'In', 'w-0')]);
    await expect(replace('w-0')).rejects.toThrow(/the data disk db of w-0.*--delete-data-disks.\n.*the local volume pv on w-0.*--delete-local-volumes/);
    await expect(replace('w-0', 'data-disks', 'local-volumes')).rejects.toThrow('w-0 to be drained and deleted, a new machine of w to be ready');
    expect(changes()).toEqual(['annotate']);
  });

  test('a machine whose VM is gone is still waited for, since its Node goes last', async () => {
    withMachines(['w-0', 'controllers-0'], true, [], true);
    await expect(replace('w-0', 'data-disks')).rejects.toThrow('w-0 to be drained and deleted');
  });

  test.each([
    ['a worker without a health check is deleted', ['w-0', 'controllers-0'], false, 'still waits', ['delete']],
    ['the only controller is rolled', ['controllers-0'], true, 'still waits', ['--patch={"spec":{"rollout":{"after":"2027-01-01T00:00:01.000Z"}}}']],
    ['one of several controllers is remediated', ['controllers-0', 'controllers-1'], true, 'still waits', ['annotate']],
    ['without a health check that is refused', ['controllers-0', 'controllers-1'], false, 'Turn healthCheck on', []],
  ])('%s', async (_, names, hasHealthCheck, message, expected) => {
    const changes = withMachines(names, hasHealthCheck);
    await expect(replace(names[0], 'data-disks')).rejects.toThrow(message);
    expect(changes()).toEqual(expected);
  });
});

test.each([
  ['is refused ends at once', 'cannot delete Pods that declare no controller', undefined, 'failed'],
  ['takes too long ends at its limit', 'global timeout reached', 1, 'pending'],
])('a drain that %s, and the VM stays', async (_, error, timeoutSeconds, kind) => {
  const changes = cluster([], `*kubectl?drain*) echo ${error} >&2; exit 1 ;;`);
  await expect(client.removeNode('w-0', { timeoutSeconds })).rejects.toMatchObject({ kind, message: expect.stringContaining(error) });
  expect(changes()).toEqual(['patch']);
});

describe('a node whose Node still says Ready', () => {
  test.each(['w-0', 'controller-0'])('is started with no drain if the VM of %s is off', async name => {
    const changes = cluster([], '*members*) exit 255 ;;', 'shut off');
    await client.restartNode(name);
    expect(changes()).toEqual(['start']);
  });

  test('is removed with no drain if its VM is off', async () => {
    const changes = cluster([], '', 'shut off');
    await client.removeNode('w-0');
    expect(changes()).toEqual(['patch', 'apply', 'undefine', 'delete']);
  });

  test('is waited for no longer once it has died during its drain', async () => {
    const changes = cluster([], '*kubectl?drain*) sed -i s/True/Unknown/g "$HERE/nodes"; echo global timeout reached >&2; exit 1 ;;');
    await client.removeNode('w-0');
    expect(changes()).toContain('undefine');
  });
});
