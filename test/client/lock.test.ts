import fs from 'node:fs';
import path from 'node:path';
import { standIns } from './programs';
import { openSession } from '../../lib/client/drivers';
import { Plan, runSteps, StepOptions } from '../../lib/operations/session/steps';
import { eventually } from '../support/process';
import { synthesized } from '../support/synth';

jest.setTimeout(60_000);

const three = synthesized('libvirt', { controllers: { count: 3 } });

/** Runs the real lock.sh with the real flock. Each controller is a folder, and is off while that is missing. */
const SSH = `node=$HERE/\${*: -2:1} command=\${*: -1}
[[ -d $node ]] || { echo 'No route to host' >&2; exit 255; }
echo $$ >"$node/pid"
command=\${command//\\/run\\//$node/}
command=\${command//\\/var\\/lib\\/virt-cluster\\//$node/}
eval "exec \${command#sudo -n }"`;

function controllersOn(...numbers: number[]) {
  const folder = standIns({ ssh: SSH, systemctl: 'echo running' });
  const folderOf = (number: number) => path.join(folder, `controller-${number}`);
  numbers.forEach(number => fs.mkdirSync(folderOf(number)));
  return folderOf;
}

function operation(name: string, plan: () => Promise<Plan>, options?: StepOptions, reported: string[] = []) {
  return runSteps(openSession({ assets: three.assets, onProgress: line => reported.push(line) }), name, plan, options);
}

const nothing = async () => [];

test('only the steps that are needed run, each judged when its turn comes, and a dry run takes no lock', async () => {
  const ran: string[] = [];
  const plan = async () => ['a', 'b', 'c'].map(title => ({
    title,
    isNeeded: async () => title !== 'b' || !ran.includes('a'),
    run: async () => ran.push(title),
  }));
  controllersOn();
  expect([await operation('dry', plan, { dryRun: true }), ran]).toEqual([['a', 'b', 'c'], []]);
  controllersOn(0, 1, 2);
  const reported: string[] = [];
  expect([await operation('real', plan, {}, reported), ran, reported]).toEqual(Array(3).fill(['a', 'c']));
});

test('with a controller off, a second command is told of the first and plans nothing', async () => {
  controllersOn(1, 2);
  const plan = jest.fn(nothing);
  await operation('it\'s $(first)', async () => {
    await expect(operation('second', plan, { isLockOptional: true })).rejects.toMatchObject({
      kind: 'pending',
      message: expect.stringContaining(`(process ${process.pid}) has held its lock for "it's $(first)" since 20`),
    });
    return [];
  });
  expect(plan).not.toHaveBeenCalled();
});

test('a step that fails frees the lock', async () => {
  controllersOn(0, 1, 2);
  const failing = async () => [{ title: 'fail', run: () => Promise.reject(new Error('broken')) }];
  await expect(operation('first', failing)).rejects.toThrow('broken');
  expect(await operation('second', nothing)).toEqual([]);
});

test('commands that start together never run together', async () => {
  controllersOn(0, 1, 2);
  const events: string[] = [];
  const plan = async () => ['start', 'end'].map(title => ({ title, run: async () => events.push(title) }));
  await Promise.allSettled(['a', 'b', 'c'].map(name => operation(name, plan)));
  expect(events.join()).toMatch(/^start,end(,start,end)*$/);
});

test('with every controller off, only an operation that can do without the lock runs', async () => {
  controllersOn();
  const plan = async () => [{ title: 'repair', run: nothing }];
  await expect(operation('upgrade', plan)).rejects.toThrow(/No controller can be reached.*controller-2: No route/);
  expect(await operation('node replace', plan, { isLockOptional: true })).toEqual(['repair']);
});

test.each([
  ['is taken again', '', 'after'],
  ['stops the operation if another command has had it', '{"operation":"other"}', 'another has had it since'],
])('a lock whose connection was lost %s', async (_, inBetween, outcome) => {
  const node = controllersOn(0)(0);
  const loseConnection = async () => {
    const pid = fs.readFileSync(`${node}/pid`, 'utf8');
    fs.writeFileSync(`${node}/virt-cluster.lock`, inBetween);
    process.kill(Number(pid));
    await eventually('a new session', () => fs.readFileSync(`${node}/pid`, 'utf8') !== pid, 20, 50);
  };
  const steps = async () => [{ title: 'before', run: loseConnection }, { title: 'after', run: nothing }];
  for (const plan of [steps, async () => [{ title: 'a group', steps }]]) {
    const reported: string[] = [];
    expect(await operation('first', plan, {}, reported).then(() => reported.at(-1), String)).toContain(outcome);
  }
});
