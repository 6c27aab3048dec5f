import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { isSnapshotOf, isWholeSnapshot } from '../../lib/operations/etcd/snapshot-file';
import { controlPlanePodFaults } from '../../lib/operations/observe/health';
import { planUpgrade } from '../../lib/operations/plan/nodes/release';
import { checkQuorum } from '../../lib/operations/rollout/checks';
import { proxyCommand } from '../../lib/operations/session/ssh';
import { redact } from '../../lib/util/redact';
import { SEED } from '../support/arbitraries';
import { shell } from '../support/process';
import { temporaryFolder } from '../support/synth';

/** A letter for each member: healthy, down or a learner. The first is the one in question. */
function members(letters: string) {
  return [...letters].map((letter, index) => ({ id: String(index), name: `c${index}`, isVoter: letter !== 'l', isHealthy: letter === 'h' }));
}

test.each([
  ['h', true, false], ['hh', true, true], ['hd', false, false], ['hl', true, false], ['lh', true, true],
  ['hhh', true, true], ['hhd', false, false], ['dhh', true, true], ['hhhd', false, true], ['hhhhd', true, true], ['hhhdd', false, false],
])('with the members %s, the first may restart: %s, and may leave: %s', (letters, ...expected) => {
  const allowed = (isLeaving: boolean) => {
    try {
      checkQuorum(members(letters), 'c0', isLeaving);
      return true;
    } catch (error) {
      expect((error as Error).message).toMatch(/quorum|only copy/);
      return false;
    }
  };
  expect([allowed(false), allowed(true)]).toEqual(expected);
});

function plan(described: string[], running: string[], drained = -1) {
  const vms = described.map((kubernetesVersion, index) => ({ name: `n${index}`, role: index === 0 ? 'controller' : 'worker', kubernetesVersion }));
  return planUpgrade(vms as any, running.map((version, index) => ({ name: `n${index}`, version, isDrainedByClient: index === drained })) as any)
    .map(({ node }) => node);
}

test('an upgrade takes the nodes that differ, and one that an interrupted upgrade left drained', () => {
  expect(plan(['1.34.11', '1.34.11', '1.33.4', '1.34.11'], ['1.34.9', '1.34.11', '1.33.4'])).toEqual(['n0']);
  expect(plan(['1.36.5', '1.36.5'], ['1.36.5', '1.33.4'])).toEqual(['n1']);
  expect(plan(['1.34.3', '1.34.3'], ['1.34.3', '1.34.3'], 1)).toEqual(['n1']);
});

test.each([
  [['1.34.9'], ['1.34.11'], 'cannot go back to 1.34.9'],
  [['1.36.5'], ['1.34.3'], 'Set kubernetesVersion to a release of 1.35 first'],
  [['1.37.2', '1.37.2'], ['1.36.5', '1.33.4'], 'n1 runs 1.33.4, too old for a control plane of 1.37.2'],
])('an upgrade to %j from %j is refused', (described, running, message) => {
  expect(() => plan(described, running)).toThrow(message);
});

test('a controller is judged by its API server too', () => {
  const planFor = (described: string, node: object) => planUpgrade(
    [{ name: 'c', role: 'controller', kubernetesVersion: described }] as any,
    [{ name: 'c', version: '1.34.3', ...node }] as any);
  expect(planFor('1.34.3', { serverVersion: '1.34.3' })).toEqual([]);
  expect(planFor('1.34.3', { serverVersion: '1.34.1' })).toEqual([{ node: 'c', from: '1.34.1', to: '1.34.3' }]);
  expect(planFor('1.34.3', { serverVersion: '1.34.3', isUpgrading: true })).toHaveLength(1);
  expect(() => planFor('1.34.3', { serverVersion: '1.34.10' })).toThrow('runs 1.34.10, and Kubernetes cannot go back');
});

test('after a new kubelet, only the static pods of the control plane count, and they must be there', () => {
  const pod = (name, source, tier, ready?) => ({
    metadata: { name, labels: { tier }, annotations: { 'kubernetes.io/config.source': source } },
    status: { conditions: ready && [{ type: 'Initialized', status: 'True' }, { type: 'Ready', status: ready }] },
  });
  const others = [pod('job', 'api', 'control-plane', 'False'), pod('own', 'file', 'node', 'False')];
  const etcd = pod('etcd', 'file', 'control-plane', 'True');
  expect(controlPlanePodFaults([...others, etcd])).toEqual([]);
  expect(controlPlanePodFaults(others)).toEqual(['its kubelet has not taken up the control plane yet']);
  expect(controlPlanePodFaults([etcd, pod('api', 'file', 'control-plane', 'False'), pod('scheduler', 'file', 'control-plane')]))
    .toEqual(['its pod api is not ready', 'its pod scheduler is not ready']);
});

test('a ProxyCommand is quoted for whatever reads it', () => {
  const words = ['C:\\Program Files\\node.exe', 'proxy', '--assets=C:\\100% Ann\'s\\', '--context=a"b'];
  expect(proxyCommand(words, 'win32'))
    .toBe(String.raw`"C:\Program Files\node.exe" proxy "--assets=C:\100%% Ann's\\" "--context=a\"b"`);
  expect(proxyCommand(['/my node', 'proxy', '--assets=/100%'], 'linux')).toBe('\'/my node\' proxy --assets=/100%%');
});

test('the command and a controller, which each check snapshots without the other, agree on which are whole', async () => {
  const [file, script] = [path.join(temporaryFolder(), 'snapshot'), path.join(__dirname, '../../lib/node/lib/snapshots.sh')];
  const whole = Buffer.concat([Buffer.from('data'), createHash('sha256').update('data').digest()]);
  for (const content of [whole, whole.subarray(0, -1), whole.subarray(1), Buffer.alloc(0)]) {
    fs.writeFileSync(file, content);
    const onNode = await shell('STATE=; . "$1"; snapshot_is_whole "$2" && echo true || echo false', script, file);
    expect([await isWholeSnapshot(file), JSON.parse(onNode)]).toEqual([content === whole, content === whole]);
  }
});

test('a snapshot is known by its hash and its cluster\'s CA, wherever the chunks of the file end', async () => {
  const file = path.join(temporaryFolder(), 'snapshot');
  await fc.assert(fc.asyncProperty(fc.integer({ min: 65_450, max: 65_540 }), fc.nat(70), fc.nat(), async (before, after, damaged) => {
    const data = Buffer.concat([Buffer.alloc(before),
      Buffer.from('mentioned CA /registry/configmaps/kube-system/kube-root-ca.crt\xff own CA'), Buffer.alloc(after)]);
    const whole = Buffer.concat([data, createHash('sha256').update(data).digest()]);
    fs.writeFileSync(file, whole);
    expect([await isWholeSnapshot(file), await isSnapshotOf(file, ['retired CA', 'own CA\n']), await isSnapshotOf(file, ['mentioned CA'])])
      .toEqual([true, true, false]);
    fs.writeFileSync(file, whole.subarray(0, damaged % whole.length));
    expect(await isWholeSnapshot(file)).toBe(false);
  }), { seed: SEED, numRuns: 40 });
});

test.each([
  'a -----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY----- z',
  'a http://me:hunter2@proxy.test z',
  'a abcdef.hunter2hunter2ab z',
  'a eyJhunter2.e30.c2ln z',
  'a password="hunter2" z',
  'a \\"token\\":\\"hunter2\\" z',
  `a ${'hunter2'.repeat(20)} z`,
])('a bundle keeps the text around the secret in %j', text => {
  expect(redact(text)).toMatch(/^a (?![^]*hunter2).* z$/);
});
