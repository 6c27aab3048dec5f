import { spawn } from 'node:child_process';
import fc from 'fast-check';
import { CONTROLLERS, inLab, Lab, THREE_AND_ONE } from './harness/lab';
import { apiServerFlags, configMap, diff, expectAsDescribed, processes, syncTo, tryCommand } from './harness/sync';
import { SEED } from '../support/arbitraries';
import { eventually, sleep } from '../support/process';
import { Description, PLATFORMS } from '../support/synth';

const WORKER = 'general-0';
const UNKNOWN_FLAG = { patches: apiServerFlags({ 'no-such-flag': 'true' }) };

/** In a process group of its own, as at a terminal, so that its ssh dies with it. */
function startSync(lab: Lab) {
  const [program, ...args] = lab.commandLine('sync', '--yes');
  const child = spawn(program, args, { ...lab.commandOptions, detached: true, stdio: 'ignore' });
  return () => child.exitCode === null && process.kill(-child.pid!, 'SIGKILL');
}

function changeReaches(lab: Lab, node: string, state: string) {
  return eventually(`the change to be ${state}`, () => lab.node(node).has(`/var/lib/virt-cluster/change/state.${state}`), 300, 100);
}

test.each(PLATFORMS)('%s: a change that breaks a node is undone, and reaches no other', platform => inLab(platform, async lab => {
  await lab.up(THREE_AND_ONE);
  const writer = lab.startWriting();
  const untouched = await processes(lab, 'controller-1', 'kube-apiserver');
  const bad: [Description, RegExp][] = [
    [UNKNOWN_FLAG, /unknown flag: --no-such-flag/],
    [{ patches: { kubelet: { featureGates: { NoSuchGate: true } } } }, /unrecognized feature gate: NoSuchGate/],
    [{ patches: { containerd: { stream_processors: { broken: { path: 1 } } } } }, /containerd: .*TOML/],
    [{ patches: { kubeProxy: { featureGates: { NoSuchGate: true } } } }, /unrecognized feature gate: NoSuchGate/],
  ];
  for (const [edit, ownError] of bad) {
    await lab.deploy({ ...THREE_AND_ONE, ...edit });
    const { code, stderr } = await tryCommand(lab, 'sync', '--yes');
    expect([code, stderr]).toEqual([1, expect.stringContaining('controller-0 has undone the change')]);
    expect(stderr.split('has undone')[1]).toMatch(ownError);
    await lab.deploy(THREE_AND_ONE);
    await expectAsDescribed(lab);
  }
  expect(await processes(lab, 'controller-1', 'kube-apiserver')).toBe(untouched);
  expect((await tryCommand(lab, 'status')).code).toBe(0);
  await writer.expectNothingLost(lab.client);
}));

test('libvirt: the only controller undoes a change by itself, after the command has died or the power was cut', () => inLab('libvirt', async lab => {
  const [name] = CONTROLLERS;
  // The addon has a typo, so the bootstrap never finishes, and only sync can correct that.
  await lab.deploy({ addons: [{ name: 'typo', manifest: [{ ...configMap('typo', {}), apiVersion: 'example.test/v1', kind: 'ConfigMop' }] }] });
  await lab.start();
  await lab.says(name, /ConfigMop/);
  await syncTo(lab, { addons: [{ name: 'typo', manifest: [configMap('typo', {})] }] });
  await syncTo(lab, {});
  await lab.working();
  const writer = lab.startWriting();

  for (const cutsPower of [false, true]) {
    await lab.deploy(UNKNOWN_FLAG);
    const kill = startSync(lab);
    await eventually('the new manifest', () => lab.node(name).read('/etc/kubernetes/manifests/kube-apiserver.yaml').includes('no-such'));
    kill();
    if (cutsPower) await lab.kill().then(() => lab.start());
    await changeReaches(lab, name, 'undone');
    await writer.resumes();
  }

  // This one leaves the node healthy, but shuts the command out.
  const files = [{ path: '/etc/ssh/sshd_config.d/00-deny.conf', content: 'DenyUsers debian\n' }];
  await lab.deploy({ controllers: { files } });
  const { code, stderr } = await tryCommand(lab, 'sync', '--yes');
  expect([code, stderr]).toEqual([1, expect.stringContaining('did not log in and confirm')]);
  await lab.deploy({});
  await expectAsDescribed(lab);

  // An edit by hand has stopped the API, and sync mends it.
  await lab.node(name).exec('sed -i "s/--allow-privileged/--allow-anything/" /etc/kubernetes/manifests/kube-apiserver.yaml');
  await eventually('the API to stop', () => lab.client.get('nodes').then(() => false, () => true));
  expect((await diff(lab)).differences).toContainEqual(expect.objectContaining({ subject: 'kube-apiserver --allow-anything', from: 'true' }));
  await syncTo(lab, {});
  await writer.expectNothingLost(lab.client);
}));

test('libvirt: an etcd that hangs instead of ending does not hold up its change', () => inLab('libvirt', async lab => {
  const [name] = CONTROLLERS;
  const path = '/etc/kubernetes/pki/etcd/note';
  const withEtcd = (maxPods: number, content: string): Description => ({
    controllers: { files: [{ path, content }] },
    patches: {
      kubelet: { maxPods },
      kubeadm: { cluster: { etcd: { local: { extraEnvs: [{ name: 'NOTE', value: path }], extraArgs: { 'snapshot-count': `${maxPods}00` } } } } },
    },
  });
  await lab.up(withEtcd(100, 'first'));
  const writer = lab.startWriting();
  // First the kubelet restarts too. Then only a file changes, so the kubelet has no part in stopping etcd.
  for (const description of [withEtcd(99, 'first'), withEtcd(99, 'second')]) {
    const before = await processes(lab, name, 'etcd');
    await lab.deploy(description);
    await lab.node(name).exec('rm -f /var/lib/virt-cluster/change/state.kept');
    const freeze = lab.node(name).exec(`until compgen -G '/var/lib/virt-cluster/change/state.*'; do sleep 0.01; done
      pkill --signal STOP --exact etcd`);
    const [{ code }] = await Promise.all([tryCommand(lab, 'sync', '--yes'), freeze]);
    expect(code).toBe(0);
    expect(await processes(lab, name, 'etcd')).toMatch(/^.*--snapshot-count=9900.*\n$/);
    expect(await processes(lab, name, 'etcd')).not.toBe(before);
  }
  await writer.expectNothingLost(lab.client);
}));

test('libvirt: a node whose disk fills up during a bad change undoes it once there is room', () => inLab('libvirt', async lab => {
  await lab.deploy({ workerPools: { general: {} } });
  const worker = Object.assign(lab.node(WORKER), { hasOwnDisk: true });
  await lab.start();
  await lab.working();
  const hasEdit = () => worker.read('/etc/motd.d/note').includes('new');
  const withNote = (content: string, ...more: object[]) =>
    ({ workerPools: { general: { files: [{ path: '/etc/motd.d/note', content }, ...more] } } }) as Description;
  await syncTo(lab, withNote('old\n'.repeat(10_000)));

  await lab.deploy(withNote('new\n', { path: '/etc/ssh/sshd_config.d/00-deny.conf', content: 'DenyUsers debian\n' }));
  const kill = startSync(lab);
  await eventually('the new file', hasEdit, 60, 50);
  kill();
  await changeReaches(lab, WORKER, 'healthy');
  await worker.fillDisk();
  await changeReaches(lab, WORKER, 'undoing');
  await lab.stays(8, () => expect([hasEdit(), worker.has('/var/lib/virt-cluster/change/state.undoing')]).toEqual([true, true]));
  worker.freeDisk();
  await changeReaches(lab, WORKER, 'undone');
  expect(hasEdit()).toBe(false);
}));

test('libvirt: sync skips a node that is off, catches it up, and refuses what is frozen or newer', () => inLab('libvirt', async lab => {
  await lab.up(THREE_AND_ONE);
  const edited = { ...THREE_AND_ONE, patches: { kubelet: { maxPods: 77 } } };
  const maxPods = () => lab.names.map(name => /maxPods: (\d+)/.exec(lab.node(name).read('/var/lib/kubelet/config.yaml'))?.[1]);
  await lab.kill(['controller-2']);
  await eventually('the API', () => lab.client.get('nodes'));
  await lab.deploy(edited);
  const { code, stdout } = await tryCommand(lab, 'sync', '--yes');
  expect([code, stdout]).toEqual([3, expect.stringMatching(/Skipped controller-2: it does not answer[^]*Skipped controller-0: .*another controller/)]);
  expect(maxPods()).toEqual([undefined, undefined, undefined, '77']);

  await lab.start(['controller-2']);
  expect((await tryCommand(lab, 'sync', '--dry-run', '--wait', '2m')).stdout).toMatch(/\d\. Changing controller-2, with a restart of the kubelet/);
  expect((await tryCommand(lab, 'sync', '--yes', '--node', 'controller-1')).code).toBe(0);
  expect(maxPods()).toEqual([undefined, '77', undefined, '77']);
  await syncTo(lab, edited);
  expect(maxPods()).toEqual(['77', '77', '77', '77']);

  await lab.client.kubectl(['patch', 'service', 'web', '--patch', '{"spec":{"selector":{"app":"other"}}}']);
  await lab.node(WORKER).exec('echo "# mine" >>/opt/virt-cluster/approve');
  expect((await diff(lab)).differences.map(({ subject, from, nodes }) => [subject, from, nodes])).toEqual([
    ['/opt/virt-cluster/approve', 'other content', [WORKER]],
    ['web: Service default/web spec.selector.app', 'other', []],
  ]);
  await syncTo(lab, edited);

  await lab.deploy({ ...edited, serviceCidrs: ['10.99.0.0/16'] });
  expect((await tryCommand(lab, 'sync', '--yes')).stderr).toMatch(/Nothing was changed.\nserviceCidrs: /);
  await lab.deploy(THREE_AND_ONE);
  await lab.node(WORKER).exec('sed -i "s/^SCRIPTS_REVISION=/&99/" /etc/virt-cluster/node.env');
  expect((await tryCommand(lab, 'sync', '--yes')).stderr).toMatch(/Nothing was changed.\n.*A newer release/);
  expect(maxPods()).toEqual(['77', '77', '77', '77']);
}));

test.each(PLATFORMS)('%s: sync is killed at random moments, and finishes when it is run again', platform => inLab(platform, async lab => {
  await lab.up({ ...THREE_AND_ONE, addons: [{ name: 'old', manifest: [configMap('old', {})] }] });
  const writer = lab.startWriting();
  const edited: Description = {
    controllers: { count: 3 },
    workerPools: { general: { nodeLabels: { tier: 'web' } } },
    patches: { ...apiServerFlags({ 'audit-log-maxage': '30' }), kubelet: { maxPods: 77 }, kubeProxy: { oomScoreAdj: 7 } },
    addons: [{ name: 'new', manifest: [configMap('new', {})] }],
  };
  await lab.deploy(edited);
  for (const milliseconds of fc.sample(fc.noBias(fc.integer({ min: 4000, max: 25_000 })), { seed: SEED + PLATFORMS.indexOf(platform), numRuns: 7 })) {
    const kill = startSync(lab);
    await sleep(milliseconds);
    kill();
    await sleep(1000);
  }
  await syncTo(lab, edited);
  for (const name of CONTROLLERS) expect(await processes(lab, name, 'kube-apiserver')).toContain('--audit-log-maxage=30');
  for (const name of lab.names) expect(await lab.node(name).exec('cat /proc/$(pgrep --exact kube-proxy)/oom_score_adj')).toBe('7\n');
  expect(await lab.client.kubectl(['get', 'configmaps', '--selector', 'from=addon', '--output', 'name'])).toBe('configmap/new\n');
  await lab.working();
  await writer.expectNothingLost(lab.client);
}));
