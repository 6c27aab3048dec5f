/* The plain lines that a pipe gets. */
import { NodeStatus } from '../../lib/client';
import { addonActivity, nodeActivity } from '../../lib/operations/observe/progress';
import { Activity, activityLog, waits } from '../../lib/operations/session/activity';
import { ClientError } from '../../lib/operations/session/errors';
import { until } from '../../lib/operations/session/process';
import { Clock } from '../simulation/clock';
import { withStandIns } from '../simulation/stand-ins';

const node = (status: Partial<NodeStatus>) => nodeActivity({ name: 'w-0', role: 'worker', vm: 'running', isReady: false, ...status });
const addon = (reason: string) => addonActivity({ name: 'shop', state: 'waiting', reason });
const NO_SSH = node({ waitingFor: 'SSH (No route to host)' });

function linesOf(...timeline: [seconds: number, Activity][]) {
  const lines: string[] = [];
  const [track, now] = [activityLog(line => lines.push(line)), jest.spyOn(Date, 'now')];
  for (const [seconds, activity] of timeline) {
    now.mockReturnValue(seconds * 1000);
    track(activity);
  }
  now.mockRestore();
  return lines;
}

test('a healthy first boot gives a line for each phase, and no error', () => {
  const discover = node({ phase: 'discover', waitingFor: 'the API: curl: (7)' });
  expect(linesOf([0, NO_SSH], [60, NO_SSH], [70, node({ phase: 'install' })], [100, discover], [250, discover],
    [255, node({ phase: 'done' })], [260, node({ isReady: true })]))
    .toEqual(['w-0: booting', 'w-0: phase install', 'w-0: phase discover', 'w-0: not Ready', 'w-0: Ready']);
});

test('a reason is told once when it has lasted too long', () => {
  expect(linesOf([0, NO_SSH], [121, NO_SSH], [200, NO_SSH])).toEqual(['w-0: booting', 'w-0: booting, waiting for SSH (No route to host)']);
});

test('what is never normal is told at once', () => {
  expect(linesOf([0, addon('ContainerCreating')], [1, addon('ImagePullBackOff')], [2, node({ phase: 'install', lastError: 'no space' })]))
    .toEqual(['The addon shop: waiting', 'The addon shop: waiting, ImagePullBackOff', 'w-0: phase install, last error: no space']);
});

test('a wait does not repeat what a node\'s line says', () => {
  const wait: Activity = { kind: 'wait', name: 'w-0 to be healthy', reason: 'No route to host', normalSeconds: 30 };
  expect(linesOf([0, NO_SSH], [0, wait], [60, wait])).toEqual(['w-0: booting']);
});

test.each([[10, []], [300, ['Still waiting for the API: 1 of 3 answer']]])('a wait of %i s tells %j', async (seconds, expected) => {
  const lines: string[] = [];
  const track = activityLog(line => lines.push(line));
  waits.on('activity', track);
  await withStandIns(new Clock(), [], () => until('the API', seconds, () => Promise.reject(new ClientError('1 of 3 answer'))).catch(() => {}));
  waits.off('activity', track);
  expect(lines).toEqual(expected);
});

test.each([
  ['a quick check is repeated every 2 s', 0.5, 600, 2],
  ['a slow check delays no short wait', 10, 30, 2],
  ['a slow check adds a twentieth at most', 10, 200, 10],
  ['a slow check leaves the node three quarters of a long wait', 5, 600, 15],
  ['no pause is over 30 s', 60, 1500, 30],
])('%s', async (_, checkSeconds, afterSeconds, pauseSeconds) => {
  const clock = new Clock();
  let lastEnd = 0;
  const { pause } = await withStandIns(clock, [], () => until('the node', 3600, async () => {
    if (lastEnd >= afterSeconds * 1000) return { pause: (clock.now - lastEnd) / 1000 };
    await clock.sleep(checkSeconds);
    lastEnd = clock.now;
    return false;
  }));
  expect(Math.floor(pause)).toBe(pauseSeconds);
});
