import { Order } from './command';
import { createAssetFolder, Pool, poolOf } from './description';
import { Simulation } from './simulation';
import { temporaryFolder } from '../support/synth';

/** The calls to nodes and to the platform with which the command brings an edit to all workers. */
async function callsFor(workers: number, verb: Order['verb'], edit: (pool: Pool) => unknown) {
  const simulation = new Simulation(createAssetFolder(temporaryFolder()));
  const description = { version: '1.34.0', pools: { controller: poolOf('controller', 3), a: poolOf('a', workers, 10) } };
  let calls = 0;
  await simulation.play(async () => {
    simulation.describe(description);
    await simulation.run({ verb: 'deploy', allowedLosses: [] });
    edit(description.pools.a);
    simulation.describe(description);
    const { command, error } = await simulation.run({ verb, allowedLosses: [] });
    expect(error).toBeUndefined();
    expect(command.acts.filter(act => /^(confirm|start) a-/.test(act))).toHaveLength(workers);
    calls = command.calls;
  });
  return calls;
}

test.each([
  ['a sync', 'sync', (pool: Pool) => pool.settings.kubelet = 'second'],
  ['a rolling restart', 'deploy', (pool: Pool) => pool.memoryMiB *= 2],
] as const)('%s of ten times the nodes makes at most ten times the calls', async (_, verb, edit) => {
  const [few, many] = [await callsFor(50, verb, edit), await callsFor(500, verb, edit)];
  expect(many).toBeLessThanOrEqual(10 * few);
}, 120_000);
