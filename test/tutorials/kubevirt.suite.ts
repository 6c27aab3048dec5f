import { ChildProcess, spawn } from 'node:child_process';
import { Reader } from './reader';
import { InfraCluster } from '../lab/harness/infra-cluster';
import { KubeVirtInfra } from '../lab/harness/kubevirt';
import { Machine } from '../lab/harness/machine';
import { Network } from '../lab/harness/network';
import { eventually, shell } from '../support/process';
import { BASE, temporaryFolder } from '../support/synth';

test('the tutorial for KubeVirt leads to a running pod, a third worker, and back to nothing', async () => {
  const folder = temporaryFolder();
  const network = new Network(folder);
  const pods = new KubeVirtInfra(network);
  const guests = new Map<string, Machine>();
  const infra = new InfraCluster(pods, vm =>
    guests.get(vm) ?? guests.set(vm, Object.assign(new Machine(vm, folder), { installed: BASE.kubernetesVersion })).get(vm)!);
  const reader = new Reader('kubevirt', infra.server.env);
  // The stand-in for KubeVirt forwards no ports.
  const [deploy, tunnel, runPod, takeAway, ...more] = reader.steps.map(step => step.replaceAll('npx virt-cluster', '$& --via direct'));
  expect(more).toEqual([]);

  reader.dropFeatures();
  reader.adaptToLab();
  // The lab's network needs to know the namespace before any VM exists.
  await reader.type('npx tsx main.ts');
  await pods.apply(reader.project);
  let terminal: ChildProcess | undefined;
  try {
    await infra.start();
    expect(await reader.type(deploy)).toContain('is up and as described');
    terminal = spawn('bash', ['-c', tunnel], { cwd: reader.project.root, env: { ...process.env, ...reader.env }, stdio: 'ignore', detached: true });
    await eventually('the tunnel', () => shell('ss -Htl sport = 16443'), 60);
    expect(await reader.type(runPod)).toMatch(/pod\/hello condition met\n.*load average/);
    reader.edit('count: 2', 'count: 3');
    await reader.type(deploy);
    expect(await reader.type('npx virt-cluster status --via direct')).toMatch(/^general-2 .* done +yes/m);
    await reader.type(takeAway);
    expect(await reader.type('npx virt-cluster destroy --dry-run')).toContain('Nothing carries the infra-id');
    expect([...guests.values()].map(({ running }) => running)).toEqual([false, false, false, false]);
  } finally {
    // The tunnel can have ended with its controller.
    if (terminal?.exitCode === null) process.kill(-terminal.pid!, 'SIGINT');
    await infra.stop();
    await Promise.all([...guests.values()].map(guest => guest.destroy()));
    await pods.stop();
    await network.stop();
  }
});
