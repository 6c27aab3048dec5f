import { InfraCluster } from './harness/infra-cluster';
import { KubeVirtInfra } from './harness/kubevirt';
import { inLab } from './harness/lab';
import { diff, releasedSynth, syncTo, tryCommand } from './harness/sync';
import { command } from '../support/command';
import { attempt } from '../support/process';

const FILES = ['a', 'b', 'c', 'd', 'e', 'f'].map(name => ({ path: `/home/ann/${name}`, owner: 'root', content: name }));
const BOOTED = { timezone: 'UTC', users: ['default', { name: 'ann', shell: '/bin/sh' }], runcmd: ['true'], write_files: FILES };
const REORDERED = { write_files: FILES.map(({ content, ...rest }) => ({ content, ...rest })), runcmd: ['true'], users: BOOTED.users, timezone: 'UTC' };

test('libvirt: nodes of earlier releases need a new disk for an edit of cloudInit, and none for another order of keys', () => inLab('libvirt', async lab => {
  const both = (cloudInit: Record<string, unknown>) => ({ controllers: { cloudInit }, workerPools: { general: { cloudInit } } });
  await lab.deploy({ controllers: { cloudInit: BOOTED } }, await releasedSynth(lab));
  await lab.start();
  await lab.done();
  await lab.deploy(both(BOOTED), await releasedSynth(lab, 'c27188b'));
  await lab.start(['general-0']);
  await lab.working();
  const replacedFor = async (cloudInit: Record<string, unknown>) => {
    await lab.deploy(both(cloudInit));
    return (await diff(lab)).differences.filter(({ cost, to }) => cost === 'a new disk' || to?.includes('node replace')).flatMap(({ nodes }) => nodes);
  };

  expect(await replacedFor(BOOTED)).toEqual([]);
  expect(await replacedFor(REORDERED)).toEqual([]);
  expect(await replacedFor({ ...BOOTED, runcmd: ['false'] })).toEqual(lab.names);
  expect((await tryCommand(lab, 'sync', '--yes')).code).toBe(3);
  await syncTo(lab, both(REORDERED));
  expect(await replacedFor({ ...BOOTED, write_files: FILES.slice(1) })).toEqual(lab.names);
}));

test('kubevirt: diff, sync and status do not vouch for an app that was edited', () => inLab('kubevirt', async lab => {
  const infra = new InfraCluster(lab.infra as KubeVirtInfra, vm => lab.node(vm.replace(`${lab.project.record.infraId}-`, '')));
  // With the platform, which the lab's own command line leaves out.
  const run = (...args: string[]) => attempt(command(...args, '--via=direct'), { ...lab.commandOptions, env: infra.server.env });
  await lab.deploy({ kubevirt: { accessMode: 'ReadWriteOnce', volumeMode: 'Block', ssh: { via: 'services' } } });
  lab.writeApp();
  await infra.start();
  try {
    expect(await run('deploy', '--yes', '--timeout=3m')).toMatchObject({ code: 0 });
    expect(await run('diff')).toMatchObject({ code: 0, stdout: 'The cluster is as described.\n' });
    lab.writeApp({ controllers: { memory: '5Gi' } });
    for (const args of [['status'], ['diff', '--no-synth']]) {
      expect(await run(...args)).toMatchObject({ code: 0, stdout: expect.stringContaining('the last synth') });
    }
    for (const args of [['diff'], ['sync', '--yes']]) {
      expect(await run(...args)).toMatchObject({ code: 3, stdout: expect.stringMatching(/^VMs:\n  ~ restart controller-0: memory 4Gi -> 5Gi/) });
    }
    lab.writeApp({ controllers: { nodeLabels: { tier: 'web' } } });
    expect(await run('sync', '--yes')).toMatchObject({ code: 0, stdout: expect.stringContaining('~ update') });
    expect((await lab.client.get('node', 'controller-0')).metadata.labels.tier).toBe('web');
  } finally {
    await infra.stop();
  }
}));
