import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { standIns } from './programs';
import { shortfallOf } from '../../lib/operations/kube/workloads';
import { scriptCalling, syncScript } from '../../lib/operations/session/node-scripts';
import { run } from '../support/process';
import { synthesized } from '../support/synth';
import { ClusterClient } from 'cdk-virt-cluster/client';

jest.setTimeout(60_000);

const project = synthesized('libvirt', {
  cni: 'none',
  patches: { kubeadm: { cluster: { dns: { disabled: true } } } },
  workerPools: { general: { count: 1 } },
  addons: [{ name: 'shop', manifest: [{ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name: 'web' } }] }],
});
const client = new ClusterClient({ assets: project.assets });

const DONE = 'status {"phase":"done"}\nfinished';
const NO_SSH = 'echo "ssh: connect to host: Connection refused" >&2; exit 255';
const RUNNING = `printf ' 1 %s running\\n' ${client.description.vms.map(vm => vm.vmName).join(' ')}`;

/** A cluster that gives these answers: by a node's name its report, and by a kind what the API lists. */
function answering(answers: Record<string, string | object[]>, programs: Record<string, string> = { virsh: RUNNING }) {
  const folder = standIns({
    ...programs,
    ssh: `command=\${*: -1}; case $command in
      *members) cat "$HERE/members" ;;
      *kubectl*) kind=\${command#* get }; kind=\${kind%%[ ,]*}; echo "$kind" >>"$HERE/questions"; cat "$HERE/$kind" ;;
      *) cat "$HERE/\${*: -2:1}" ;;
    esac`,
  });
  const healthy = { 'controller-0': DONE, 'general-0': DONE, 'members': '1 voter healthy controller-0' };
  for (const [name, answer] of Object.entries({ ...healthy, 'nodes': [], 'daemonsets': [], 'secrets': [], '--filename=-': '', ...answers })) {
    fs.writeFileSync(path.join(folder, name), typeof answer === 'string' ? answer : JSON.stringify({ items: answer }));
  }
  return folder;
}

describe('what waiting cannot cure', () => {
  test.each([
    [{}, 'virsh is not installed'],
    [{ virsh: 'echo "error: failed to connect to the hypervisor" >&2; exit 1' }, 'failed to connect to the hypervisor'],
  ])('with the platform %j and no node that answers, wait fails at once', async (programs, cause) => {
    standIns({ ssh: NO_SSH, ...programs });
    await expect(client.wait()).rejects.toMatchObject({ kind: 'failed', message: expect.stringContaining(cause) });
  });

  test('a missing SSH key is an error at once', async () => {
    const own = synthesized('libvirt');
    fs.rmSync(path.join(own.assets, 'ssh/id_ed25519'));
    answering({});
    await expect(new ClusterClient({ assets: own.assets }).wait()).rejects.toThrow('id_ed25519 is missing');
  });

  test('who cannot ask the platform can still ask the nodes', async () => {
    answering({}, {});
    expect(await client.status()).toMatchObject({ isReady: true, nodes: [{ vm: 'unknown' }, { vm: 'unknown' }] });
  });

  test('who may not ask the platform can still wait for the first boot', async () => {
    standIns({ ssh: NO_SSH, virsh: 'echo "error: Permission denied" >&2; exit 1' });
    expect((await client.status()).nodes[0].waitingFor).toMatch(/^its first boot or SSH .*Connection refused/);
  });
});

test('an overview asks the API each question once, and compares no cluster that is off', async () => {
  const folder = answering({});
  expect(await client.overview()).toMatchObject({ status: { isReady: true }, diff: expect.anything() });
  const questions = fs.readFileSync(path.join(folder, 'questions'), 'utf8').split('\n');
  expect(['nodes', 'daemonsets'].map(kind => questions.filter(one => one === kind).length)).toEqual([1, 1]);
  standIns({ ssh: NO_SSH, virsh: RUNNING });
  expect(await client.overview()).toMatchObject({ status: { isReady: false }, diff: undefined });
});

test('a full disk is named, although it has cut the status file short', async () => {
  answering({ 'controller-0': 'status {"pha\nfinished\nfault disk: / is full' });
  expect(await client.status()).toMatchObject({
    isReady: false,
    nodes: [{ phase: 'done', waitingFor: 'disk: / is full' }, { isReady: true }],
  });
});

test('wait asks a worker again before it says that the cluster is up', async () => {
  answering({ 'controller-0': 'status {"phase":"init"}' });
  const stopKubelet = () => answering({ 'general-0': `${DONE}\nfault kubelet: its service is inactive` });
  await expect(client.wait(1, stopKubelet)).rejects.toThrow('still waits for general-0');
});

test('a member of etcd that is down is a fault, although it is no longer described', async () => {
  answering({ members: '1 voter healthy controller-0\n2 voter down former' });
  expect((await client.status()).waitingFor).toEqual(['the etcd member former, which is down']);
});

test('an addon is judged by its own workloads, and is no fault before it is applied', async () => {
  const deployment = (name: string, manager: string) => ({
    kind: 'Deployment',
    metadata: { name, namespace: 'default', managedFields: [{ manager }] },
    spec: { selector: { matchLabels: { name } } },
    status: {},
  });
  const waiting = { reason: 'ErrImagePull', message: 'not found' };
  const pods = [{ kind: 'Pod', status: { containerStatuses: [{ state: { waiting } }] } }];
  answering({ pods, daemonsets: [deployment('foreign', 'kubectl')] });
  expect(await client.status()).toMatchObject({ isReady: true, addons: [{ name: 'shop', state: 'absent' }] });
  answering({ pods, daemonsets: [deployment('ours', 'virt-cluster'), deployment('web', 'manager')] });
  const fault = (name: string) => `Deployment default/${name}, which has 0 of 1 pods ready (ErrImagePull: not found)`;
  expect((await client.status()).waitingFor).toEqual([`the addon shop: ${fault('web')}`]);

  // The first release wrote no desired state, so the workloads are known by their field manager.
  const released = synthesized('libvirt', { cni: 'none', patches: { kubeadm: { cluster: { dns: { disabled: true } } } } });
  fs.rmSync(path.join(released.assets, 'desired-state.json'));
  expect((await new ClusterClient({ assets: released.assets }).status()).waitingFor).toEqual([fault('ours')]);
});

test.each([
  ['Deployment', { replicas: 0 }, {}, undefined],
  ['Deployment', {}, { replicas: 2, updatedReplicas: 1, readyReplicas: 1 }, 'is still rolling out'],
  ['Deployment', { paused: true }, { replicas: 1, readyReplicas: 1 }, undefined],
  ['StatefulSet', { replicas: 3 }, { readyReplicas: 2 }, 'has 2 of 3 pods ready'],
  ['DaemonSet', {}, { desiredNumberScheduled: 0 }, undefined],
  ['DaemonSet', { updateStrategy: { type: 'RollingUpdate' } }, { desiredNumberScheduled: 1, numberReady: 1 }, 'is still rolling out'],
  ['DaemonSet', { updateStrategy: { type: 'OnDelete' } }, { desiredNumberScheduled: 1, numberReady: 1 }, undefined],
  ['DaemonSet', {}, { observedGeneration: 1 }, 'has only just been applied'],
  ['Job', {}, { ready: 1 }, undefined],
  ['Job', {}, { ready: 0 }, 'does not run'],
  ['Job', {}, { conditions: [{ type: 'Complete', status: 'True' }] }, undefined],
  ['Job', {}, { conditions: [{ type: 'Failed', status: 'True' }] }, 'has failed'],
  ['Pod', {}, { phase: 'Succeeded' }, undefined],
])('a %s with %j and %j: %s', (kind, spec, status, shortfall) => {
  const workload = { kind, metadata: { generation: 2 }, spec, status: { observedGeneration: 2, ...status } };
  expect(shortfallOf(workload as any)).toBe(shortfall);
});

test('node_reaches tells a port that is open but silent, as that of DNS is, from a closed one', async () => {
  const server = net.createServer(socket => socket.resume()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const call = ['node_reaches', '127.0.0.1', String((server.address() as net.AddressInfo).port)];
  const reaches = () => run(['bash', '-eu'], { input: scriptCalling('health.sh', call) });
  expect(await reaches().finally(() => server.close())).toBe('yes\n');
  expect(await reaches()).toBe('');
});

test('the reason of a Node that is not Ready is given whole, with its quotes', async () => {
  const message = 'nodes "general-0" not found';
  const nodeInfo = { bootID: fs.readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim() };
  const node = JSON.stringify({ status: { conditions: [{ type: 'Ready', status: 'False', message }], nodeInfo } });
  const script = `${syncScript('health.sh')}\nhealth_get_as_kubelet() { echo "$NODE"; }; health_of_node_object`;
  expect(await run(['bash'], { input: script, env: { NODE: node } })).toBe(`Node: it is not Ready (${message})\n`);
});
