import crypto from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { attempt } from '../support/process';
import { filesIn, inFolder, newApp, Project, synthesized } from '../support/synth';

const WRITES = ['mkdirSync', 'mkdtempSync', 'writeFileSync', 'renameSync', 'rmSync', 'fsyncSync'] as const;
const GROWN = { controllers: { count: 2 }, workerPools: { added: { count: 1 } } };

afterEach(() => jest.restoreAllMocks());

/** Lets that many writes through. The next stops half way, and after it a killed process does no more, while a full disk still deletes and renames. */
function synthUntilWrite(project: Project, allowed: number, fault: 'killed' | 'disk full') {
  let made = 0;
  const spies: jest.SpyInstance[] = [];
  try {
    inFolder(project.root, () => {
      const { app, addCluster } = newApp(project.platform);
      addCluster(GROWN);
      for (const name of WRITES) {
        const real: any = fs[name];
        spies.push(jest.spyOn(fs, name).mockImplementation((...args: any[]) => {
          // The CDK's own output is not the subject.
          if (String(args[0]).startsWith('cdktf.out')) return real(...args);
          if (fault === 'disk full' && !['mkdtempSync', 'writeFileSync'].includes(name)) return real(...args);
          if (made++ < allowed) return real(...args);
          if (name === 'writeFileSync' && made === allowed + 1) real(args[0], args[1].slice(0, args[1].length / 2), args[2]);
          throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
        }));
      }
      const errors: string[] = [];
      try {
        app.synth();
      } catch (error) {
        errors.push((error as Error).message);
      }
      expect(errors).toEqual(made > allowed ? [expect.stringMatching(/^Cannot write .*no space left/)] : []);
    });
  } finally {
    spies.forEach(spy => spy.mockRestore());
  }
  return made > allowed;
}

function settledFiles(project: Project) {
  return Object.fromEntries(Object.entries(filesIn(project.assets)).filter(([name]) => !name.startsWith('.staging-')));
}

describe.each(['killed', 'disk full'] as const)('%s at every write', fault => {
  test('a first synth leaves the folder whole or absent, and a whole one keeps its CA', () => {
    // Making four RSA keys for each of some forty synths would be slow.
    const encoding = { type: 'pkcs1', format: 'pem' } as const;
    const pair = crypto.generateKeyPairSync('rsa', { modulusLength: 2048, publicKeyEncoding: encoding, privateKeyEncoding: encoding });
    jest.spyOn(crypto, 'generateKeyPairSync').mockReturnValue(pair as any);
    let allowed = 0;
    for (let interrupted = true; interrupted; allowed++) {
      const project = new Project('libvirt');
      interrupted = synthUntilWrite(project, allowed, fault);
      const left = filesIn(project.assets);
      project.synth(GROWN);
      expect([{}, filesIn(project.assets)]).toContainEqual(left);
    }
    expect(allowed).toBeGreaterThan(10);
  }, 120_000);

  test('a later synth leaves every file old or new, and the next one finishes', () => {
    const reference = synthesized('libvirt');
    const before = filesIn(reference.assets);
    reference.synth(GROWN);
    const after = filesIn(reference.assets);
    let allowed = 0;
    for (let interrupted = true; interrupted; allowed++) {
      const project = synthesized('libvirt');
      interrupted = synthUntilWrite(project, allowed, fault);
      const left = settledFiles(project);
      if (fault === 'disk full' && interrupted) expect(filesIn(project.assets)).toEqual(before);
      expect(Object.keys(before).filter(name => !left[name])).toEqual([]);
      expect(Object.keys(left).filter(name => left[name] !== before[name] && left[name] !== after[name])).toEqual([]);
      // No seed may use an address that is not recorded yet.
      if (left['seeds/added-0.iso']) expect(left['identity.json']).toBe(after['identity.json']);
      project.synth(GROWN);
      expect(settledFiles(project)).toEqual(after);
    }
    expect(allowed).toBeGreaterThan(5);
  }, 120_000);
});

function synthInProcess(project: Project, mode: string) {
  return attempt([process.execPath, '--import', 'tsx', path.join(__dirname, 'synth-once.ts'), project.root, mode],
    { env: { TSX_TSCONFIG_PATH: path.join(__dirname, '../tsconfig.json') } });
}

test('of three first synths at once, one creates the identity and the others ask to be run again', async () => {
  const project = new Project('libvirt');
  const results = await Promise.all([1, 2, 3].map(() => synthInProcess(project, '3')));
  const overtaken = { code: 1, stdout: '', stderr: expect.stringMatching(/Another synth wrote .* run it again/) };
  expect(results.toSorted((a, b) => a.code! - b.code!))
    .toEqual([{ code: 0, stdout: project.record.infraId, stderr: '' }, overtaken, overtaken]);
  const left = filesIn(project.assets);
  project.synth();
  expect(filesIn(project.assets)).toEqual(left);
  expect(fs.readdirSync(path.dirname(project.assets))).toEqual(['dev.libvirt']);
}, 120_000);

test('the keys that a killed process left are hidden from git, and the next synth removes them', async () => {
  const project = new Project('libvirt');
  expect((await synthInProcess(project, 'die')).code).toBeNull();
  const clusters = path.dirname(project.assets);
  const [staging] = fs.readdirSync(clusters);
  expect(filesIn(path.join(clusters, staging))).toMatchObject({ '.gitignore': '*\n', 'files/secrets.json': expect.any(String) });
  project.synth();
  expect(fs.readdirSync(clusters)).toEqual(['dev.libvirt']);
}, 120_000);

test.each(['first', 'later'])('a %s synth that another has overtaken with other nodes changes nothing', when => {
  const project = when === 'first' ? new Project('libvirt') : synthesized('libvirt');
  let left = {};
  const overtake = () => {
    project.synth({ workerPools: { faster: {} } });
    left = filesIn(project.assets);
  };
  expect(() => project.synth({ workerPools: { slower: {} } }, overtake)).toThrow(/Another synth wrote .* run it again/);
  expect(filesIn(project.assets)).toEqual(left);
});
