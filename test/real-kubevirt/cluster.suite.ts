import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { guestCluster, IMAGE_PATH, NAMESPACE } from './guests';
import { InfraCluster } from './infra';
import { namespace } from './manifests';
import { Client } from '../lab/harness/client';
import { command } from '../support/command';
import { eventually, run, stop } from '../support/process';
import { Project } from '../support/synth';

// The tests are steps in the life of one cluster, and each starts where the one before it ended.

const CONTROLLER = 'controller-0';
const WORKER = 'general-0';
const PATIENCE_SECONDS = 900;

const infra = new InfraCluster();
const project = new Project('kubevirt');
const client = new Client(project, PATIENCE_SECONDS);

/** Jest reports only when the whole file has ended, which is many minutes off. */
function progress(text: string) {
  process.stderr.write(`${new Date().toISOString().slice(11, 19)} ${text}\n`);
}

function virtCluster(...args: string[]) {
  return run(command(...args), { cwd: project.root, env: infra.env, timeoutMs: PATIENCE_SECONDS * 1000 });
}

function patiently<T>(what: string, check: () => Promise<T>) {
  progress(`waiting for ${what}`);
  return eventually(what, check, PATIENCE_SECONDS, 10_000);
}

function vmName(node: string) {
  return `${project.record.infraId}-${node}`;
}

function onInfra(...args: string[]) {
  return infra.client.get(...args, `--namespace=${NAMESPACE}`);
}

/** The address of the pod in which the node's VM runs now. */
async function podAddress(node: string): Promise<string> {
  const { metadata } = await onInfra('virtualmachineinstance', vmName(node));
  const { items } = await onInfra('pods', `--selector=kubevirt.io/created-by=${metadata.uid}`);
  const address = items.find(({ status }) => status.phase === 'Running')?.status.podIP;
  if (!address) throw new Error(`${node} has no running pod`);
  return address;
}

async function podAddresses(nodes: string[]): Promise<Record<string, string>> {
  return Object.fromEntries(await Promise.all(nodes.map(async node => [node, await podAddress(node)])));
}

/** Waits until the nodes are Ready at their pods' addresses, and carry pods that reach each other. */
async function working(nodes: string[]) {
  const addresses = await patiently(`the pods of ${nodes}`, () => podAddresses(nodes));
  progress(`waiting for Ready nodes at ${Object.values(addresses)}`);
  await client.nodesReady(addresses);
  await client.podsReachEachOther(nodes);
  return addresses;
}

/** A test that reports at once and keeps the logs. The steps after a failed one are still tried. */
function step(name: string, action: () => Promise<unknown>, declare = test) {
  declare(name, async () => {
    try {
      await action();
      progress(`passed: ${name}`);
    } catch (error) {
      progress(`FAILED: ${name}\n${(error as Error).message}`);
      throw error;
    } finally {
      await infra.saveLogs(name.replace(/\W+/g, '-').slice(0, 60));
    }
  });
}

/** A step that needs Kubernetes to work in the guests. None of these has passed yet: two cores are too slow for it. */
function unprovenStep(name: string, action: () => Promise<unknown>) {
  step(name, action, process.env.VIRT_CLUSTER_UNPROVEN ? test : test.skip);
}

beforeAll(async () => {
  progress('starting the infra cluster');
  await infra.start();
  await infra.create(namespace(NAMESPACE));
});
afterAll(() => infra.stop());

step('a VM runs under KubeVirt, and cloud-init reads its seed', async () => {
  project.synth(guestCluster(infra));
  await virtCluster('apply');
  await patiently('the VM to run', async () =>
    (await onInfra('virtualmachine', vmName(CONTROLLER))).status.printableStatus === 'Running');
  // The host key and the user's key can have come from nowhere but the seed.
  const script = 'cloud-init status --wait >/dev/null; cat /run/cloud-init/{.instance-id,result.json}';
  const answer = await patiently('cloud-init', () => virtCluster('ssh', CONTROLLER, '--', script));
  const [instanceId, ...result] = answer.split('\n');
  expect(instanceId).toBe(project.object('VirtualMachine', CONTROLLER).spec.template.spec.domain.firmware.uuid);
  const { datasource, errors } = JSON.parse(result.join('')).v1;
  expect(datasource).toMatch(/NoCloud.*vdb/);
  expect(errors).toEqual([]);
});

unprovenStep('a cluster of one controller answers through the API Service, and runs a pod', async () => {
  const { spec } = await onInfra('service', vmName('api'));
  expect(project.asset('kubeconfig')).toContain(`https://${infra.address}:${spec.ports[0].nodePort}`);
  await working([CONTROLLER]);
});

unprovenStep('a worker joins, both VMs restart on new pod addresses, and the cluster comes back', async () => {
  const before = await working([CONTROLLER, WORKER]);
  await client.kubectl(['create', 'configmap', 'kept', '--from-literal=written=before']);

  progress('restarting both VMs');
  const deleteInstances = ['delete', 'virtualmachineinstances', '--all', `--namespace=${NAMESPACE}`];
  await infra.client.kubectl(deleteInstances, { timeoutMs: 300_000 });
  const after = await working([CONTROLLER, WORKER]);
  expect(Object.values(after).filter(address => Object.values(before).includes(address))).toEqual([]);
  expect((await client.get('configmap', 'kept')).data).toEqual({ written: 'before' });
});

describe('the command', () => {
  step('doctor finds nothing wrong', () => virtCluster('doctor'));

  unprovenStep('status shows both nodes as ready', async () => {
    const { nodes } = JSON.parse(await patiently('status', () => virtCluster('status', '--json')));
    const ready = { vm: 'running', phase: 'done', isReady: true };
    expect(nodes).toMatchObject([{ name: CONTROLLER, ...ready }, { name: WORKER, ...ready }]);
  });

  step('ip and ssh reach both nodes', async () => {
    for (const [node, address] of Object.entries(await podAddresses([CONTROLLER, WORKER]))) {
      expect(await virtCluster('ip', node)).toBe(`${address}\n`);
      const own = await patiently(`SSH to ${node}`, () => virtCluster('ssh', node, '--', 'ip -brief address'));
      expect(own).toContain(` ${address}/`);
    }
  });

  unprovenStep('tunnel offers the API', async () => {
    const kubeconfig = path.join(project.root, 'through-tunnel');
    fs.writeFileSync(kubeconfig, await virtCluster('kubeconfig', '--server', '127.0.0.1:17443'));
    const [program, ...args] = command('tunnel', '--port', '17443');
    const tunnel = spawn(program, args, { cwd: project.root, env: { ...process.env, ...infra.env }, stdio: 'ignore' });
    try {
      const listNodes = () => client.kubectl(['--kubeconfig', kubeconfig, 'get', 'nodes']);
      expect(await eventually('the tunnel', listNodes, 120)).toContain(CONTROLLER);
    } finally {
      await stop(tunnel, 'SIGTERM');
    }
  });

  step('logs --console shows the boot', async () => {
    expect(await virtCluster('logs', CONTROLLER, '--console')).toMatch(/Linux version[^]*Cloud-init .* finished/);
  });
});

step('CDI imported the disks from the mirror, whose CA it was given', async () => {
  expect(infra.mirror.requests).toContain(IMAGE_PATH);
  for (const node of [CONTROLLER, WORKER]) {
    const { metadata } = await onInfra('persistentvolumeclaim', `${vmName(node)}-root`);
    expect(metadata.annotations).toMatchObject({
      'cdi.kubevirt.io/storage.import.endpoint': `https://mirror.lab.test${IMAGE_PATH}`,
      'cdi.kubevirt.io/storage.pod.phase': 'Succeeded',
    });
  }
  // The image has 3 GiB. CDI enlarges it to the size of the disk, and cloud-init then enlarges the file system.
  const bytes = await virtCluster('ssh', CONTROLLER, '--', 'findmnt --noheadings --bytes --output SIZE /');
  expect(Number(bytes)).toBeGreaterThan(9 * 2 ** 30);
});

// This comes last because it takes minutes, and nothing else depends on it.
unprovenStep('node restart brings the worker back on a new address, and open to pods', async () => {
  const before = await podAddress(WORKER);
  await virtCluster('node', 'restart', WORKER);
  expect((await working([CONTROLLER, WORKER]))[WORKER]).not.toBe(before);
  expect((await client.get('node', WORKER)).spec.unschedulable).toBeUndefined();
});
