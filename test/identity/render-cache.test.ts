import crypto from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { applyPatch } from '../../lib/util/merge';
import { SEED } from '../support/arbitraries';
import { compiled } from '../support/command';
import { PUBLIC_KEY } from '../support/keys';
import { run } from '../support/process';
import { Description, filesIn, PLATFORMS, Project, synthesized } from '../support/synth';

const START = { controllers: { count: 3 }, workerPools: { w: { count: 2 } } };

const EDITS: Description[] = [
  { controllers: { count: 2 } },
  { controllers: { overrides: { 'controller-0': { kubernetesVersion: '1.34.1' } } } },
  { workerPools: { w: { count: 3 } } },
  { workerPools: { w: { nodeLabels: { tier: 'db' }, taints: [{ key: 'a', effect: 'NoSchedule' }] } } },
  { workerPools: { w: { overrides: { 'w-1': { files: [{ path: '/etc/motd', content: 'hello' }] } } } } },
  { workerPools: { w: { dataDisks: [{ name: 'data', size: '1Gi', mountPath: '/srv' }] } } },
  { workerPools: { other: { image: { os: 'flatcar' } } } },
  { kubernetesVersion: '1.34.4' },
  { dnsDomain: 'other.example.test' },
  { podCidrs: ['10.100.0.0/16'] },
  { sshAuthorizedKeys: [PUBLIC_KEY] },
  { apiEndpoint: { port: 7443 } },
  { addons: [{ name: 'a', manifest: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'a' } }] }] },
  { patches: { kubelet: { maxPods: 50 } } },
  { proxy: { url: 'http://proxy.test:3128' } },
  { libvirt: { accelerator: 'tcg' }, kubevirt: { namespace: 'other' } },
  { libvirt: { network: { mtu: 1400 } }, kubevirt: { nodes: { 'w-0': { networks: [{ name: 'lan', networkName: 'lan' }] } } } },
  { libvirt: { network: { cidr: '10.77.0.0/24' } }, kubevirt: { csi: true, infraCidrs: ['10.1.0.0/16'] } },
  { libvirt: { bastion: { bridge: 'br0', address: '192.168.1.50/24' } }, kubevirt: { ssh: { via: 'bastion' } } },
];

afterEach(() => jest.restoreAllMocks());

describe.each(PLATFORMS)('on %s', platform => {
  const seedFile = (project: Project) => path.join(project.assets, platform === 'libvirt' ? 'seeds/w-0.iso' : 'secrets.k8s.yaml');

  function expectAsFresh(project: Project, description: Description) {
    project.synth(description);
    const cached = filesIn(project.assets);
    fs.rmSync(path.join(project.assets, 'cache.json'));
    project.synth(description);
    const fresh = filesIn(project.assets);
    expect(Object.keys({ ...cached, ...fresh }).filter(name => cached[name] !== fresh[name])).toEqual([]);
  }

  test('each edit, and each run of edits, gives the bytes that a synth with no cache gives', () => {
    const project = synthesized(platform, START);
    const examples = EDITS.flatMap((edit): [Description[]][] => [[[edit]], [[]]]);
    fc.assert(fc.property(fc.subarray(EDITS, { maxLength: 4 }), edits => expectAsFresh(project, applyPatch(START, ...edits as any))),
      { seed: SEED, examples, numRuns: examples.length + 10, endOnFailure: true });
  }, 120_000);

  test('one more worker costs one certificate', () => {
    const project = synthesized(platform, START);
    const sign = jest.spyOn(crypto, 'sign');
    const signatures = (description: Description) => {
      sign.mockClear();
      project.synth(description);
      return sign.mock.calls.length;
    };
    // The admin's is signed each time.
    expect([START, { ...START, workerPools: { w: { count: 3 } } }].map(signatures)).toEqual([1, 2]);
  });

  test.each<[string, (seed: string, index: string) => void]>([
    ['a seed with one byte changed', seed => fs.writeFileSync(seed, fs.readFileSync(seed).fill('!', 50_000, 50_001))],
    ['a seed that is cut short', seed => fs.truncateSync(seed, 1000)],
    ['a seed that is gone', seed => fs.rmSync(seed)],
    ['a seed that others can read', seed => fs.chmodSync(seed, 0o644)],
    ['an index that is cut short', (_, index) => fs.truncateSync(index, 100)],
    ['an index with other lengths', (_, index) => fs.writeFileSync(index, fs.readFileSync(index, 'utf8').replaceAll('"lengths":[', '"lengths":[1'))],
    ['an index of another shape', (_, index) => fs.writeFileSync(index, '{"secrets.k8s.yaml":7,"seeds/w-0.iso":{"keys":null}}')],
  ])('%s is made right', (_, damage) => {
    const project = synthesized(platform, START);
    const before = filesIn(project.assets);
    damage(seedFile(project), path.join(project.assets, 'cache.json'));
    project.synth(START);
    expect(filesIn(project.assets)).toEqual(before);
    expect(fs.statSync(seedFile(project)).mode.toString(8)).toBe('100600');
  });
});

test('a library with other code or another script renders anew, though its version is the same', async () => {
  const [build, project] = [compiled(), new Project('libvirt')];
  const scripts = path.join(build, '../lib');
  const sources = fs.realpathSync(scripts);
  fs.rmSync(scripts);
  fs.cpSync(sources, scripts, { recursive: true });
  const seed = async () => {
    await run([process.execPath, path.join(__dirname, '../bench/synth-app.js'), build, 'libvirt', '4'], { cwd: project.root });
    return project.asset('seeds/general-0.iso');
  };
  await seed();
  fs.appendFileSync(path.join(scripts, 'bootstrap/node/profile.sh'), '# a newer script\n');
  expect(await seed()).toContain('# a newer script');
  const code = path.join(build, 'bootstrap/node-data.js');
  fs.writeFileSync(code, fs.readFileSync(code, 'utf8').replace('dl.k8s.io', 'newer.example.test'));
  expect(await seed()).toContain('newer.example.test');
}, 120_000);
