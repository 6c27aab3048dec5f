/* The command's calls to a node, through the real OpenSSH to an sshd on this network namespace's own address. */
import { ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Assets } from '../../lib/operations/session/assets';
import { Driver } from '../../lib/operations/session/driver';
import { CallOptions } from '../../lib/operations/session/nodes';
import { Ssh } from '../../lib/operations/session/ssh';
import { eventually, shell, stop } from '../support/process';
import { synthesized, temporaryFolder } from '../support/synth';

const PORT = 2222;
const [assets, folder] = [new Assets(synthesized('libvirt').assets), temporaryFolder()];
const vm = { ...assets.description.vms[0], user: 'root' };
const driver = { route: async () => ({ via: 'direct', host: '127.0.0.1', port: PORT }) } as unknown as Driver;
const [keys, log] = ['keys', 'log'].map(name => path.join(folder, name));
let [sshd, ssh]: [ChildProcess?, Ssh?] = [];

const call = (words: string[], options?: CallOptions) => ssh!.call(vm, 'ask.sh', [words], options);
const logins = () => fs.readFileSync(log, 'utf8').match(/Accepted publickey/g)!.length;
/** The process of sshd that serves the connection of a call. */
const server = async () => Number(await call(['eval', 'echo $PPID']));

beforeAll(async () => {
  fs.writeFileSync(path.join(folder, 'sudo'), '#!/bin/sh\nshift; exec "$@"', { mode: 0o755 });
  await shell('mkdir -p /run/sshd; ssh-keygen -q -t ed25519 -N "" -f "$1/host"; echo "$2 $(<"$1/host.pub")" >"$3"',
    folder, vm.hostKeyName, assets.existing('ssh/known_hosts'));
  const settings = [`AuthorizedKeysFile=${keys}`, `SetEnv=PATH=${folder}:/usr/bin`, 'StrictModes=no', 'UsePAM=yes', 'PidFile=none', 'MaxStartups=100'];
  const args = ['-D', '-f/dev/null', `-E${log}`, `-h${folder}/host`, `-oListenAddress=127.0.0.1:${PORT}`, ...settings.map(text => `-o${text}`)];
  sshd = spawn('/usr/sbin/sshd', args, { stdio: 'ignore' });
  await eventually('sshd', () => fs.readFileSync(log, 'utf8').includes('listening'), 20, 50);
});
beforeEach(() => {
  fs.copyFileSync(assets.existing('ssh/id_ed25519.pub'), keys);
  fs.truncateSync(log);
  ssh = new Ssh(assets, driver, []);
});
afterAll(() => stop(sshd!));

test('calls share one login, and get their arguments and their input whole', async () => {
  const [argument, input] = ['it\'s $(é)\n'.repeat(50_000), 'ü\0'.repeat(500_000)];
  const answers = await Promise.all([call(['printf', '%s', argument]), call(['cat'], { input }), call(['answer'])]);
  expect(answers.map((answer, index) => answer === [argument, input, ''][index])).toEqual([true, true, true]);
  await expect(call(['eval', 'echo no >&2; exit 3'])).rejects.toMatchObject({ code: 3, message: 'no' });
  expect(logins()).toBe(1);
});

test('a new login shows that the key has been taken away', async () => {
  await call(['rm', keys]);
  expect(await call(['answer'])).toBe('');
  await expect(call(['answer'], { isNewLogin: true })).rejects.toMatchObject({ code: 255, message: expect.stringContaining('Permission denied') });
});

test('calls beyond the sessions that sshd allows log in by themselves', async () => {
  const meeting = temporaryFolder();
  const meet = `touch ${meeting}/$$; until (($(ls ${meeting} | wc -l) == 12)); do sleep 0.2; done`;
  await Promise.all(Array.from({ length: 12 }, () => call(['eval', meet])));
  expect(logins()).toBe(4);
});

test.each(['SIGKILL', 'SIGSTOP'])('a login whose server has got %s gives way to a new one', async signal => {
  const first = await server();
  process.kill(first, signal);
  expect(await server()).not.toBe(first);
  if (signal === 'SIGSTOP') process.kill(first, 'SIGKILL');
});

test('a call that takes too long is given up, and the login stays', async () => {
  await expect(call(['sleep', '20'], { timeoutSeconds: 3 })).rejects.toMatchObject({ kind: 'pending' });
  expect([await call(['answer']), logins()]).toEqual(['', 1]);
});
