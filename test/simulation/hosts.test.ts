/* A host is drained and resumed, or is gone for good. */
import { Order } from './command';
import { Simulation } from './simulation';
import { cordoned, DEPLOY, killedWhen, story, SYNC } from './story';

const order = (verb: Order['verb'], node?: string): Order => ({ verb, node, allowedLosses: [] });
const ON_X = ['controller-0', 'a-0', 'a-1'];

/** Puts these nodes on the host x, and the others on y. */
function place({ cluster }: Simulation, names = ON_X) {
  for (const [name, { vm }] of cluster.seeds) Object.assign(vm, { host: names.includes(name) ? 'x' : 'y' });
}

const off = ({ cluster }: Simulation) => [...cluster.machines.values()].filter(({ power }) => power === 'off').map(({ name }) => name);
const errorOf = async (simulation: Simulation, given: Order) => (await simulation.run(given)).error;

/** The host x dies, and the user takes it out of the description. */
async function lose(simulation: Simulation, names = ON_X) {
  const { cluster } = simulation;
  for (const name of names) simulation.strike(name, 'dies');
  for (const name of names) cluster.machines.delete(name);
  cluster.stranded = names.map(name => cluster.seeds.get(name)!.vm);
  await cluster.clock.sleep(60);
}

test('a drained host stays off under repair, deploy and sync, until it is resumed', story(async (simulation, description) => {
  place(simulation);
  simulation.cluster.data.nodes.get('a-1')!.isCordoned = true;
  await killedWhen(simulation, order('drain', 'x'), () => off(simulation).length > 0);
  expect(await errorOf(simulation, order('drain', 'x'))).toBeUndefined();
  expect(await errorOf(simulation, order('repair'))).toMatch(/^controller-0: Its host is drained, until "virt-cluster host resume x"/);
  expect(await errorOf(simulation, DEPLOY)).toContain('The host x is drained');
  description.pools.a.settings.kubelet = 'second';
  simulation.describe(description);
  place(simulation);
  expect((await simulation.run(SYNC)).command.acts.join()).toContain('a-2');
  expect([off(simulation), cordoned(simulation).sort()]).toEqual([ON_X, ON_X.toSorted()]);

  await killedWhen(simulation, order('resume', 'x'), () => off(simulation).length < 3);
  expect(await errorOf(simulation, order('resume', 'x'))).toBeUndefined();
  expect([off(simulation), cordoned(simulation)]).toEqual([[], ['a-1']]);
}, 3));

test.each([
  ['it has most of the controllers', 'y', 'lose its quorum without y'],
  ['another controller is down', 'x', 'the other hosts have 1 that work'],
  ['its name is mistyped', 'z', 'No node is on a host "z"'],
])('a host is not drained if %s', (_, host, message) => story(async simulation => {
  place(simulation);
  if (host === 'x') simulation.strike('controller-2', 'dies');
  const { error, command } = await simulation.run(order('drain', host));
  expect([error, command.acts]).toEqual([expect.stringContaining(message), []]);
}, 3)());

test('repair leaves a drained host alone when the API is down too', story(async simulation => {
  place(simulation);
  await simulation.run(order('drain', 'x'));
  simulation.strike('controller-1', 'dies');
  await simulation.run(order('repair'));
  expect(off(simulation)).toEqual(ON_X);
}, 3));

test('start leaves a drained host alone, and waits for the other nodes only', story(async simulation => {
  const { cluster } = simulation;
  place(simulation);
  await simulation.run(order('drain', 'x'));
  for (const name of ['controller-1', 'controller-2', 'a-2']) simulation.strike(name, 'dies');
  expect(await errorOf(simulation, order('start'))).toBeUndefined();
  expect([off(simulation), cluster.faultsOf(cluster.machines.get('a-2')!)]).toEqual([ON_X, []]);
}, 3));

test('the nodes of a dead host are created anew once their volumes may be lost, also after a kill', story(async simulation => {
  const { cluster } = simulation;
  cluster.volumes.add(cluster.machines.get('a-0')!);
  await lose(simulation);
  expect(await errorOf(simulation, order('deploy'))).toMatch(/the local volume a-0 on a-0.*--delete-local-volumes/);
  await killedWhen(simulation, DEPLOY, () => cluster.members.length < 3);
  expect(await errorOf(simulation, DEPLOY)).toBeUndefined();
  expect([cluster.stranded, cluster.members.length, [...cluster.machines.values()].flatMap(one => cluster.faultsOf(one))]).toEqual([undefined, 3, []]);
}, 3));

test('a node that still runs is not given up', story(async simulation => {
  simulation.cluster.stranded = [simulation.cluster.seeds.get('a-0')!.vm];
  expect(await errorOf(simulation, DEPLOY)).toContain('a-0 seems to run');
}));

test.each([[1, ['controller-0']], [3, ['controller-0', 'controller-1']]])('of %i controllers, the loss of %j is that of etcd', (count, names) =>
  story(async simulation => {
    await lose(simulation, names);
    expect(await errorOf(simulation, order('deploy'))).toMatch(/etcd's data, which has no quorum.*--replace-only-controller/);
  }, count)());
