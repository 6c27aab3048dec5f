/* What a second command may do after a first one was interrupted, or has broken a node. */
import fs from 'node:fs';
import path from 'node:path';
import { Order } from './command';
import { cordoned, DEPLOY, killedWhen, story, SYNC } from './story';

test('a healthy node does not go down while a dead one uses up its pool\'s room', story(async (simulation, description) => {
  simulation.strike('a-0', 'dies');
  description.pools.a.settings.cpus = 'new';
  simulation.describe(description);
  for (const order of [SYNC, { ...SYNC, verb: 'restart' as const, node: 'a-1' }]) {
    expect((await simulation.run(order)).error).toContain('the pool a may have 1 of its nodes down, and a-0 is down already');
  }
  expect(cordoned(simulation)).toEqual([]);
}));

test('a node that an interrupted run has left drained takes pods again before the next one goes down', story(async simulation => {
  const restart = (node: string): Order => ({ ...SYNC, verb: 'restart', node });
  await killedWhen(simulation, restart('a-0'), () => cordoned(simulation).includes('a-0'));
  await killedWhen(simulation, restart('a-1'), () => cordoned(simulation).includes('a-1'));
  expect(cordoned(simulation)).toEqual(['a-1']);
}));

test('a second sync goes no further than the node that broke during the first', story(async (simulation, description) => {
  const changed = () => [...simulation.cluster.machines.values()].filter(({ files }) => [...files.values()].includes('new'));
  description.pools.a.settings.kubelet = 'new';
  simulation.describe(description);
  const breakIt = () => changed().forEach(({ name }) => simulation.strike(name, 'breaks'));
  await simulation.run(SYNC, Array.from({ length: 500 }, (_, count) => ({ at: 'call', count, happen: breakIt })));
  expect(cordoned(simulation)).toEqual(['a-0']);
  expect((await simulation.run(SYNC)).error).toContain('a-0');
  expect(changed()).toEqual([]);
}));

test('a checkout that lacks the only controller\'s snapshot founds no empty cluster', story(async (simulation, description, folder) => {
  const { cluster, cluster: { data: { uid } } } = simulation;
  const [snapshots, elsewhere] = [path.join(folder, 'snapshots'), path.join(folder, 'elsewhere')];
  description.pools.controller.image = 'new';
  simulation.describe(description);
  await killedWhen(simulation, DEPLOY, () => !cluster.machines.has('controller-0'));
  fs.renameSync(snapshots, elsewhere);
  for (const order of [DEPLOY, { ...DEPLOY, verb: 'replace' as const, node: 'controller-0' }]) {
    expect((await simulation.run(order)).error).toMatch(/data may be only in .*to-restore-/);
  }
  fs.renameSync(elsewhere, snapshots);
  expect((await simulation.run(DEPLOY)).error).toBeUndefined();
  expect([cluster.data.uid, cluster.machines.get('a-0')!.carriedSnapshot]).toEqual([uid, undefined]);
}));

test('such a checkout starts a new controller that is off, and stops at its empty cluster', story(async (simulation, description, folder) => {
  const { cluster, cluster: { data: { uid } } } = simulation;
  description.pools.controller.image = 'new';
  simulation.describe(description);
  await killedWhen(simulation, DEPLOY, () => cluster.data.uid !== uid);
  simulation.strike('controller-0', 'dies');
  fs.rmSync(path.join(folder, 'snapshots'), { recursive: true });
  const { error, command } = await simulation.run(DEPLOY);
  expect([error, command.acts]).toEqual([expect.stringMatching(/data may be only in .*to-restore-/), ['create controller-0']]);
}));

test.each([1, 2])('a controller that hangs is restarted without a drain, where a cluster of %d has no API without it', count => story(async simulation => {
  simulation.strike('controller-0', 'hangs');
  const { error, command } = await simulation.run({ ...SYNC, verb: 'restart', node: 'controller-0' });
  expect([error, command.acts]).toEqual([undefined, ['stop controller-0', 'start controller-0']]);
}, count)());

test('a controller is not restarted while another runs that cannot be reached, and may be serving', story(async simulation => {
  for (const name of ['controller-0', 'controller-1']) simulation.strike(name, 'hangs');
  const { error, command } = await simulation.run({ ...SYNC, verb: 'restart', node: 'controller-0' });
  expect([error, command.acts]).toEqual([expect.stringContaining('No controller could do it'), []]);
}, 3));

test('a dead controller gets no release with which it could not join, because the upgrade would wait for it', story(async (simulation, description) => {
  simulation.strike('controller-2', 'dies');
  await simulation.clock.sleep(60);
  simulation.describe({ ...description, version: '1.35.0' });
  const { error, command } = await simulation.run({ ...DEPLOY, verb: 'replace', node: 'controller-2' });
  expect([error, command.acts]).toEqual([expect.stringContaining('the controllers run 1.34.0. Set kubernetesVersion back'), []]);
}, 3));

test('a node that has joined since the plan does not lose its disk without a drain', story(async (simulation, description) => {
  const { cluster } = simulation;
  description.pools.a.names.push('a-3');
  simulation.describe(description);
  await killedWhen(simulation, DEPLOY, () => cluster.machines.has('a-3'));
  simulation.strike('controller-0', 'dies');
  await simulation.clock.sleep(10);
  Object.assign(description.pools.a, { image: 'new', diskMiB: 20_000 });
  simulation.describe(description);
  cluster.machines.get('controller-0')!.switchOn();
  const { error, command } = await simulation.run(DEPLOY);
  expect(error).toContain('a-3 has joined since the plan was made');
  expect(command.acts).not.toContain('wipe a-3');
}));

test('a command that is suspended between two steps while another runs begins no further step', story(async simulation => {
  const restart = (node: string): Order => ({ ...SYNC, verb: 'restart', node });
  const { error, command } = await simulation.run(restart('a-0'), [{ at: 'step', count: 2, happen: own => own.sleepUntil(simulation.run(restart('a-1'))) }]);
  expect([error, command.acts]).toEqual([expect.stringContaining('another has had it since'), []]);
}));

test.each([[false, 600], [true, 1800]])('with emulation %s, a node has %i s to come back', (isEmulated, seconds) => story(async (simulation, description) => {
  simulation.timeoutSeconds = undefined;
  simulation.describe({ ...description, isEmulated });
  simulation.strike('a-0', 'breaks');
  expect((await simulation.run({ ...SYNC, verb: 'restart', node: 'a-0' })).error).toContain(`Waited ${seconds} s in vain for a-0 to be healthy`);
})());
