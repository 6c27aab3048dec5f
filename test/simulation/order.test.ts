import { createAssetFolder, Description, poolOf } from './description';
import { Simulation } from './simulation';
import { temporaryFolder } from '../support/synth';

/** What a deploy does to a running cluster after this edit or mishap, as far as it matches the pattern. */
async function actsAfter(pattern: RegExp, edit: (description: Description, simulation: Simulation) => unknown) {
  const simulation = new Simulation(createAssetFolder(temporaryFolder()));
  const description = { version: '1.34.0', pools: { controller: poolOf('controller', 3), a: poolOf('a', 2) } };
  const deploy = () => {
    simulation.describe(description);
    return simulation.run({ verb: 'deploy', allowedLosses: [] });
  };
  let acts: string[] = [];
  await simulation.play(async () => {
    await deploy();
    await edit(description, simulation);
    const { error, command } = await deploy();
    expect(error).toBeUndefined();
    acts = command.acts.filter(act => pattern.test(act));
  });
  return acts;
}

test('running nodes change first, new ones come next, old ones go after that, and restarts come last', async () => {
  const acts = await actsAfter(/^(grow|change|create|wipe|stop) .*a-/, ({ pools: { a } }) => {
    Object.assign(a, { names: ['a-0', 'a-2'], memoryMiB: 4096, diskMiB: 20_000 });
    a.settings.kubelet = 'second';
  });
  expect(acts).toEqual(['grow a-0', 'change a-0', 'create a-2', 'wipe a-1', 'stop a-0', 'grow the file system of a-0']);
});

test('a VM that is off takes its new settings without a drain', async () => {
  const acts = await actsAfter(/^(drain|start) /, ({ pools }, simulation) => {
    pools.a.memoryMiB = 4096;
    simulation.strike('a-1', 'dies');
  });
  expect(acts).toEqual(['start a-1', 'drain a-0', 'start a-0']);
});

test('a worker that is off is replaced first, and is neither started nor drained for that', async () => {
  const acts = await actsAfter(/^(drain|wipe|create) /, ({ pools }, simulation) => {
    pools.a.image = 'second';
    simulation.strike('a-1', 'dies');
  });
  expect(acts).toEqual(['wipe a-1', 'create a-1', 'drain a-0', 'wipe a-0', 'create a-0']);
});

test('a controller that is off is started before it is replaced, for its vote', async () => {
  const acts = await actsAfter(/^(wipe|create) controller-2/, ({ pools }, simulation) => {
    pools.controller.image = 'second';
    simulation.strike('controller-2', 'dies');
  });
  expect(acts).toEqual(['create controller-2', 'wipe controller-2', 'create controller-2']);
});

test('nodes that could not join boot again with their new seed, although there is no API to drain them', async () => {
  const simulation = new Simulation(createAssetFolder(temporaryFolder()));
  const controller = poolOf('controller', 1);
  const deployWith = (kubelet: string) => {
    controller.settings.kubelet = kubelet;
    simulation.describe({ version: '1.34.0', pools: { controller } });
    return simulation.run({ verb: 'deploy', allowedLosses: [] });
  };
  await simulation.play(async () => {
    expect((await deployWith('bad')).error).toMatch(/in vain/);
    const { error, command } = await deployWith('good');
    expect([error, ...command.acts.slice(0, 2)]).toEqual([undefined, 'stop controller-0', 'start controller-0']);
  });
});

test('with nothing to change, a deploy changes nothing', async () => {
  expect(await actsAfter(/./, () => {})).toEqual([]);
});
