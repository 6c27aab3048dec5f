import { spawn } from 'node:child_process';
import { Reader } from './reader';
import { infraCluster, KUBEVIRT_CONTROLLER } from '../controllers/install';
import { KubeVirtInfra } from '../lab/harness/kubevirt';
import { Network } from '../lab/harness/network';
import { eventually, shell } from '../support/process';
import { temporaryFolder } from '../support/synth';

const server = infraCluster('tutorial');

test('the tutorial for KubeVirt leads to a running pod, a third worker, and back to nothing', async () => {
  const reader = new Reader('kubevirt', server.env);
  const network = new Network(temporaryFolder());
  const infra = new KubeVirtInfra(network);
  const [deploy, tunnel, runPod, takeAway, ...more] = reader.steps;
  expect(more).toEqual([]);

  const launched = async () => (await server.get('pods')).items.map(({ metadata }) => metadata.ownerReferences[0].name);
  // What virt-handler would do and report.
  const powerOn = async (vm: string) => {
    await infra.apply(reader.project);
    const hardware = await infra.powerOn(vm);
    const status = { phase: 'Running', interfaces: [{ name: 'default', ipAddress: infra.addressOf(vm) }] };
    await server.kubectl(['patch', 'virtualmachineinstance', vm, `--token=${KUBEVIRT_CONTROLLER}`, '--type=merge', `--patch=${JSON.stringify({ status })}`]);
    return hardware;
  };

  const annotations = { 'storageclass.kubernetes.io/is-default-class': 'true' };
  await server.create({ apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name: 'standard', annotations }, provisioner: 'example.test/none' });
  reader.adaptToLab();
  await reader.type('npx tsx main.ts; npx virt-cluster doctor');
  let terminal: number | undefined;
  try {
    expect(await reader.typeWhileBooting(deploy, launched, powerOn)).toContain('The cluster is up');
    terminal = spawn('bash', ['-c', tunnel], { cwd: reader.project.root, env: { ...process.env, ...reader.env }, stdio: 'ignore', detached: true }).pid;
    await eventually('the tunnel', () => shell('ss -Htl sport = 16443'), 60);
    expect(await reader.type(runPod)).toMatch(/pod\/hello condition met\n.*load average/);
    reader.edit('count: 2', 'count: 3');
    expect(await reader.typeWhileBooting(`npx cdk8s synth\n${deploy}`, launched, powerOn)).toMatch(/^general-2 .* done +yes/m);
  } finally {
    if (terminal) process.kill(-terminal, 'SIGINT');
    await reader.endGuests();
    await infra.stop();
    await network.stop();
  }
  await reader.type(takeAway);
  expect(await reader.type('npx virt-cluster leftovers')).toContain('Nothing carries the infra-id');
  await eventually('the pods to go', async () => (await launched()).length === 0, 60);
});
