/* Runs a controller's decision to restart its API server against TLS servers that stand in for the three API servers. */
import { once } from 'node:events';
import fs from 'node:fs';
import https from 'node:https';
import { AddressInfo } from 'node:net';
import path from 'node:path';
import tls from 'node:tls';
import { openSession } from '../../lib/client/drivers';
import { runSteps } from '../../lib/operations/session/steps';
import { standIns } from '../client/programs';
import { run, shell } from '../support/process';
import { synthesized, temporaryFolder } from '../support/synth';

jest.setTimeout(60_000);

const LIBRARIES = path.join(__dirname, '../../lib/node/lib');
const LOOPBACK = 'apiserver-loopback-client';
const keys = temporaryFolder();
const pem = (name: string) => fs.readFileSync(path.join(keys, name));

/** By controller: the days for which its loopback certificate lasts from now, and whether it is ready. */
let servers: { days?: number; isReady: boolean }[];
let listeners: https.Server[];
let port = 0;

beforeAll(async () => {
  await shell(`cd "$1"; openssl ecparam -name prime256v1 -genkey -out key
    openssl req -x509 -key key -days 2 -subj /CN=api -addext subjectAltName=IP:127.0.0.1,IP:127.0.0.2,IP:127.0.0.3 -out ca.crt
    for days in 900 901 902; do openssl req -x509 -key key -days $days -subj /CN=${LOOPBACK}@1 -out $days.crt; done`, keys);
  listeners = [0, 1, 2].map(number => https.createServer({
    key: pem('key'),
    cert: pem('ca.crt'),
    SNICallback: (name, answer) => answer(null, name === LOOPBACK && servers[number].days
      ? tls.createSecureContext({ key: pem('key'), cert: pem(`${servers[number].days}.crt`) })
      : undefined),
  }, (_, response) => response.writeHead(servers[number].isReady ? 200 : 500).end()));
  for (const [number, listener] of listeners.entries()) {
    await once(listener.listen(port, `127.0.0.${number + 1}`), 'listening');
    port = (listener.address() as AddressInfo).port;
  }
});
afterAll(() => listeners.forEach(listener => listener.close()));
beforeEach(() => void (servers = [900, 901, 902].map(days => ({ days, isReady: true }))));

/** What the controller says in a round of its maintenance on that day. `restart` is what happens in place of the restart. */
function round(number: number, day: number, { before = '', restart = ':' } = {}) {
  const folder = temporaryFolder();
  return run(['/bin/bash', '-uo', 'pipefail', '-c', `export PATH=/usr/bin:/bin LC_ALL=C; cd ${folder}
    CONFIG=. STATE=. KUBERNETES=. NODE_NAME=controller-${number}
    mkdir pki manifests change; cp ${keys}/ca.crt pki; cat ${keys}/{ca.crt,key} >admin.pem
    printf '    - --%s\n' advertise-address=127.0.0.${number + 1} secure-port=${port} >manifests/kube-apiserver.yaml
    for name in api certificates turns; do source ${LIBRARIES}/$name.sh; done
    say() { echo "$*"; }; not_yet() { echo "$*" >&2; false; }
    list_members() { MEMBERS=$(for n in 0 1 2; do echo "$n 127.0.0.$((n + 1)) voter controller-$n"; done); }
    replace_api_server() { ${restart}; }
    unset EPOCHSECONDS; EPOCHSECONDS=$(($(date +%s) + ${day * 24 * 3600})) CALM_SECONDS=0 COMMAND_LOCK=lock
    ${before}
    restart_api_server_if_due`]);
}

const restartsOn = async (...args: Parameters<typeof round>) => (await round(...args)).includes('restarted the API server');
const whoRestartsOn = (day: number) => Promise.all([0, 1, 2].map(number => restartsOn(number, day)));
const HOLD_LOCK = 'exec 8>lock; flock 8';

test('in the last third of the certificates\' life, the server whose certificate ends first restarts, and no other', async () => {
  expect(await whoRestartsOn(599)).toEqual([false, false, false]);
  expect(await whoRestartsOn(610)).toEqual([true, false, false]);
  servers[0].days = 902;
  expect(await whoRestartsOn(610)).toEqual([false, true, false]);
  servers.forEach(server => server.days = 900);
  expect(await whoRestartsOn(610)).toEqual([true, false, false]);
});

test('it waits for a controller that is not healthy, for etcd, for a command and for an open change', async () => {
  expect(await round(0, 610, { before: 'list_members() { false; }' })).toMatch(/^.*waits because etcd does not list its members\n$/);
  for (const before of [HOLD_LOCK, 'touch change/plan.sh']) {
    expect(await round(0, 610, { before })).toMatch(/^.*waits because a command is changing the cluster\n$/);
  }
  expect(await restartsOn(0, 610, { before: 'touch -d -2hours change/plan.sh' })).toBe(true);
  servers[2].isReady = false;
  expect(await round(0, 610)).toMatch(/^.*waits because controller-2 is not healthy\n$/);
});

test('the way must have been clear for a while, with no command in between', async () => {
  const after = (between: string) =>
    restartsOn(0, 610, { before: `CALM_SECONDS=300; touch -d -1hour lock; restart_api_server_if_due; ${between}` });
  const later = 'SECONDS=$((SECONDS + 300))';
  const busy = `${HOLD_LOCK}; restart_api_server_if_due; exec 8>&-; touch -d -1hour lock`;
  expect(await Promise.all([':', later, `${later}; touch lock`, `${later}; ${busy}`].map(after))).toEqual([false, true, false, false]);
});

test('a server whose turn never comes restarts in time, each on a day of its own, and past a command only on the last', async () => {
  servers.forEach(server => Object.assign(server, { days: 900, isReady: false }));
  const lastCalls = await Promise.all([0, 1, 2].map(number => round(number, 0, { before: 'last_call_seconds; exit' })));
  const days = lastCalls.map(seconds => 900 - Math.floor(Number(seconds) / 24 / 3600));
  expect(await whoRestartsOn(900 - 29)).toEqual([false, false, false]);
  expect(await whoRestartsOn(Math.min(...days))).toEqual(days.map(day => day === Math.min(...days)));
  expect(new Set(days).size).toBe(3);
  expect(await whoRestartsOn(900 - 7)).toEqual([true, true, true]);
  expect(await Promise.all([898, 899].map(day => restartsOn(0, day, { before: HOLD_LOCK })))).toEqual([false, true]);
});

test('the floating address moves before the server stops, unless no other controller could take it', async () => {
  const stubs = `source ${LIBRARIES}/turns.sh; CALM_SECONDS=0 COMMAND_LOCK=lock
    systemctl() { echo "$2"; }; sleep() { :; }; pgrep() { :; }; pkill() { echo stop; exit; }`;
  const alone = 'list_members() { MEMBERS="0 127.0.0.1 voter controller-0"; }';
  const [ofThree, ofOne] = await Promise.all([stubs, `${stubs}; ${alone}`].map(before => round(0, 610, { before })));
  expect(ofThree).toMatch(/\nis-active\nrestart\nstop\n$/);
  expect(ofOne).toMatch(/\nis-active\nstop\n$/);
});

test('after the clock is set back, a lock with a date ahead holds up nothing, and a certificate that is not valid yet is replaced', async () => {
  expect(await restartsOn(0, 610, { before: 'CALM_SECONDS=300 CLEAR_SINCE=90000; touch -d +1year lock change/plan.sh' })).toBe(true);
  expect(await restartsOn(1, -1)).toBe(true);
});

test('a kubelet gets a new certificate for one that it was given while the clocks were ahead', async () => {
  const revive = (day: number, written: string) => round(0, day, {
    before: `KUBELET_CERTIFICATE=./kubelet-client-current.pem; cp pki/ca.crt $KUBELET_CERTIFICATE; touch -d ${written} $KUBELET_CERTIFICATE
      systemctl() { [[ $1 == show ]] || echo "$1"; }; revive_kubelet; find . -name 'kubelet-*'; exit`,
  });
  expect(await revive(-1, '+1day')).toMatch(/dated in the future.*\ntry-restart\n$/);
  expect([await revive(0, '+1day'), await revive(-1, 'now')]).toEqual(Array(2).fill('./kubelet-client-current.pem\n'));
});

test('a server that shows no loopback certificate is left alone', async () => {
  servers[0].days = undefined;
  expect(await round(0, 900)).toBe('');
});

test('a command that starts during a restart is told of it', async () => {
  const lock = path.join(temporaryFolder(), 'lock');
  const restart = `touch ${lock}.held; until [[ -e ${lock}.asked ]]; do sleep 0.05; done`;
  const restarting = round(0, 610, { before: `COMMAND_LOCK=${lock}`, restart });
  await shell('timeout 20 bash -c \'until [ -e "$0" ]; do sleep 0.05; done\' "$1.held"', lock);
  const { assets } = synthesized('libvirt');
  const [, nodesLock] = /^COMMAND_LOCK=(.*)/m.exec(fs.readFileSync(`${LIBRARIES}/turns.sh`, 'utf8'))!;
  standIns({
    ssh: `command=\${*: -1}; [[ $command == *LOCK_FILE=${nodesLock}* ]] || exit 255
    command=\${command//${nodesLock.replaceAll('/', '\\/')}/${lock}}; eval "exec \${command#sudo -n }"`,
  });
  const outcome = await runSteps(openSession({ assets }), 'sync', async () => []).catch(String);
  fs.writeFileSync(`${lock}.asked`, '');
  await restarting;
  expect(outcome).toMatch(/the maintenance on controller-0 \(process \d+\) has held its lock for "restart the API server" since 20/);
});
