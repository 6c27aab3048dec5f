/* What a second command may do after a first one was interrupted, or has broken a node. */
import fs from 'node:fs';
import path from 'node:path';
import { Order } from './command';
import { createAssetFolder, Description, poolOf } from './description';
import { Simulation } from './simulation';
import { temporaryFolder } from '../support/synth';

const DEPLOY: Order = { verb: 'deploy', allowedLosses: ['controller-disk', 'local-volumes'] };
const SYNC: Order = { verb: 'sync', allowedLosses: [] };

/** Deploys one controller and three workers, and then tells the story. */
function story(tell: (simulation: Simulation, description: Description, folder: string) => Promise<void>) {
  return async () => {
    const folder = createAssetFolder(temporaryFolder());
    const simulation = new Simulation(folder);
    const description = { version: '1.34.0', pools: { controller: poolOf('controller', 1), a: poolOf('a', 3) } };
    await simulation.play(async () => {
      simulation.describe(description);
      await simulation.run(DEPLOY);
      await tell(simulation, description, folder);
    });
  };
}

/** Runs the command, and kills it before the first call at which the condition holds. */
function killedWhen(simulation: Simulation, order: Order, condition: () => boolean) {
  const mishaps = Array.from({ length: 500 }, (_, count) => ({ at: 'call' as const, count }));
  return simulation.run(order, mishaps.map(mishap => ({ ...mishap, happen: command => condition() && command.kill() })));
}

function cordoned({ cluster }: Simulation) {
  return [...cluster.data.nodes].filter(([, node]) => node.isCordoned).map(([name]) => name);
}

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
