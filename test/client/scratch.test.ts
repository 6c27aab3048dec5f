import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { standIns } from './programs';
import { command } from '../support/command';
import { eventually } from '../support/process';
import { synthesized, temporaryFolder } from '../support/synth';

jest.setTimeout(120_000);

/** A controller that sends the start of a snapshot, and then stalls. */
const SSH = `case "\${*: -1}" in
  print_stored* | stream_snapshot) echo secret; touch "$HERE/sent"; exec sleep 60 ;;
  report_members) echo 1 voter healthy controller-0 ;;
  list_stored) echo 20260101T000000Z 7 ;;
  *) exit 1 ;;
esac`;

test.each([
  ['SIGINT', 'restore 20260101T000000Z-controller-0 --yes'],
  ['SIGKILL', 'restore 20260101T000000Z-controller-0 --yes'],
  ['SIGKILL', 'snapshot saved/etcd.db'],
])('%s during "etcd %s" leaves nothing of the snapshot behind', async (signal, words) => {
  const [program, ...args] = command('etcd', ...words.split(' '));
  const [{ root }, temporary] = [synthesized('libvirt'), temporaryFolder()];
  const saved = path.join(root, 'saved');
  fs.mkdirSync(saved);
  const programs = standIns({ ssh: SSH });
  const child = spawn(program, args, { cwd: root, detached: true, stdio: 'ignore', env: { PATH: programs, TMPDIR: temporary } });
  await eventually('the download', () => fs.existsSync(path.join(programs, 'sent')), 60, 50);
  expect(fs.readdirSync(temporary, { recursive: true, withFileTypes: true }).filter(entry => !entry.isDirectory())).toEqual([]);
  process.kill(-child.pid!, signal);
  await once(child, 'exit');
  await eventually('the partial file and the sockets\' folder to go', () => [saved, temporary].every(folder => fs.readdirSync(folder).length === 0), 30, 50);
});
