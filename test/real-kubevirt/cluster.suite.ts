/* The tests are steps in the life of one cluster that `apply` has created, and each starts where the one before it ended. */

import { spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { guestCluster, IMAGE_PATH, NAMESPACE } from './guests';
import {
  client, CONTROLLER, infra, onInfra, patiently, podAddress, podAddresses, progress, project, startInfraFirst, step, virtCluster, vmName, WORKER, working,
} from './harness';
import { command } from '../support/command';
import { eventually, stop } from '../support/process';

startInfraFirst();

step('a VM runs under KubeVirt, and cloud-init reads its seed', async () => {
  project.synth(guestCluster(infra));
  await virtCluster('apply', '--no-synth');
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

step('a cluster of one controller answers through the API Service, and runs a pod', async () => {
  const { spec } = await onInfra('service', vmName('api'));
  expect(project.asset('kubeconfig')).toContain(`https://${infra.address}:${spec.ports[0].nodePort}`);
  await working([CONTROLLER]);
});

step('a worker joins, both VMs restart on new pod addresses, and the cluster comes back', async () => {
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

  step('status shows both nodes as ready', async () => {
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

  step('tunnel offers the API', async () => {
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
step('node restart brings the worker back on a new address, and open to pods', async () => {
  const before = await podAddress(WORKER);
  await virtCluster('node', 'restart', WORKER, '--yes', '--timeout=15m');
  expect((await working([CONTROLLER, WORKER]))[WORKER]).not.toBe(before);
  expect((await client.get('node', WORKER)).spec.unschedulable).toBeUndefined();
});
