import { createAssetFolder } from './description';
import { Schedule } from './schedule';
import { Simulation } from './simulation';
import { temporaryFolder } from '../support/synth';

const [first, last = first] = (process.env.SIMULATION_SEEDS ?? '1-1000').split('-').map(Number);
const SHOWN_FAILURES = 3;
const SECONDS_FOR_EACH = 1;

test(`the invariants hold under the schedules ${first} to ${last}`, async () => {
  const folder = createAssetFolder(temporaryFolder());
  const failures: string[] = [];
  // Stacks take time, and are of use only with a single seed.
  if (last > first) jest.replaceProperty(Error, 'stackTraceLimit', 0);
  for (let seed = first; seed <= last && failures.length < SHOWN_FAILURES; seed++) {
    const simulation = new Simulation(folder);
    await simulation.play(() => new Schedule(simulation, seed).play()).catch(error => failures.push(`SIMULATION_SEEDS=${seed}: ${error.message}`));
  }
  if (failures.length > 0) throw new Error(failures.join('\n\n'));
}, Math.min((last - first + 60) * SECONDS_FOR_EACH * 1000, 2 ** 31 - 1));

test.each([
  [35072, 'a second deploy saves no snapshot of the empty cluster while the only controller is replaced'],
  [21595, 'a deploy goes on when another has restored its snapshot'],
  [10383, 'a broken controller is replaced with the release that the others run, and upgraded after that'],
  [1087, 'a deploy upgrades the control plane before it waits for a worker that is too new to join'],
  [1415, 'a deploy that has started a controller upgrades the control plane before new controllers join'],
  [12367, 'a deploy waits for a controller that is booting'],
  [8526, 'a deploy that has brought the API back deletes a Node that has no VM'],
  [8525, 'a sync tries a change on one worker while a new controller has not joined'],
  [23537, 'a deploy wipes the unjoined nodes before they can join'],
  [47334, 'a controller that dies right after its turn is not held against the deploy'],
  [54105, 'a deploy stops when another command has taken the lock on its new controller'],
  [4753, 'a second repair does not restart the controller that the first has just restarted'],
  [16379, 'a deploy gives new disks to all controllers that do not boot, while the data is in a snapshot'],
  [16782, 'a deploy restores the snapshot and upgrades the control plane before it replaces a worker'],
  [18606, 'a deploy waits for a restarted controller, and upgrades before it adds another'],
  [23041, 'a deploy restores the snapshot before it adds a controller'],
  [23517, 'a deploy waits for a controller that a killed one has started, and upgrades before it adds a worker'],
  [25336, 'a deploy starts the only controller, although a worker still has the note of a restored snapshot'],
  [36102, 'a deploy waits for the API of two controllers, and upgrades before it replaces one'],
  [41742, 'a deploy waits for a restarted controller, and upgrades before it adds a worker'],
  [50336, 'a deploy waits for the API of two controllers, and upgrades before it adds a worker'],
])('the schedule %d: %s', async seed => {
  const simulation = new Simulation(createAssetFolder(temporaryFolder()));
  await expect(simulation.play(() => new Schedule(simulation, seed).play())).resolves.toBeUndefined();
});
