import fs from 'node:fs';
import path from 'node:path';
import { run } from '../support/process';
import { temporaryFolder } from '../support/synth';

const SCRIPT = path.join(__dirname, '../../lib/node/lib/snapshots.sh');

test('snapshots go on after one with a date in the future, which pushes out no other', async () => {
  const state = temporaryFolder();
  const folder = path.join(state, 'snapshots');
  fs.mkdirSync(folder);
  const [oldest, older, future] = [-2, -1, 400].map(days => {
    const time = new Date(Date.now() + days * 24 * 3600 * 1000);
    const name = `etcd-${time.toISOString().replace(/[-:]|\.\d+/g, '')}.db`;
    fs.writeFileSync(path.join(folder, name), '');
    fs.utimesSync(path.join(folder, name), time, time);
    return name;
  });
  const taken = await run(['bash', '-uo', 'pipefail', '-c', `STATE=${state} SNAPSHOTS_KEPT=2 SNAPSHOT_MINUTES=60; source ${SCRIPT}
    stream_snapshot() { :; }; snapshot_is_whole() { echo taken; }
    snapshot_if_due; snapshot_if_due`]);
  const names = fs.readdirSync(folder).sort();
  expect([taken, names, names.includes(oldest)]).toEqual(['taken\n', [older, expect.any(String), future], false]);
});
