import fs from 'node:fs';
import path from 'node:path';
import { pack, QUIET as env, snippetsOf, startTutorial } from '../support/manual';
import { attempt, run, shell } from '../support/process';
import { filesIn, temporaryFolder } from '../support/synth';

const ROOT = path.join(__dirname, '../..');
const OUTPUTS = { kubevirt: 'dist/dev.k8s.yaml', libvirt: 'cdktf.out/stacks/dev/cdk.tf.json' };
/** The newest releases that the tutorials are known to work with. */
const NEWEST = { node: 26, npm: 12 };
const repository = temporaryFolder();
const SOURCES = { 'npm pack': '', 'a git URL': `git+file://${repository}` };

beforeAll(async () => {
  SOURCES['npm pack'] = await pack(temporaryFolder());
  // The working tree, so that the test needs no commit. .gitignore misses a node_modules that is a symbolic link.
  await shell(`git init -q "$2"; echo node_modules >>"$2/.git/info/exclude"; git -C "$1" --git-dir "$2/.git" add --all
    git -C "$2" -c user.name=test -c user.email=test@example.test commit -q -m test`, ROOT, repository);
});

async function projectWith(...packages: string[]) {
  const folder = path.join(temporaryFolder(), 'my prøject');
  fs.mkdirSync(folder);
  fs.writeFileSync(path.join(folder, 'package.json'), '{}');
  await run(['npm', 'install', SOURCES['npm pack'], ...packages], { cwd: folder, env });
  return folder;
}

test.each([
  ['kubevirt', 'cts', ['cdk8s', 'cdk8s-plus-27'], 'cdktf'],
  ['libvirt', 'mts', ['cdktf'], 'cdk8s'],
  ['libvirt', 'cts', ['cdktf@npm:cdktn@0.24.0'], 'cdk8s'],
] as const)('the README\'s %s program compiles as .%s and synthesizes with %j, and a missing %s is named', async (platform, extension, peers, missing) => {
  const cwd = await projectWith('constructs', '@types/node@20', ...peers);
  fs.writeFileSync(path.join(cwd, `main.${extension}`), snippetsOf('README.md', 'ts').find(code => code.includes(`cdk-virt-cluster/${platform}`))!);
  await run([path.join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--module', 'node16', '--target', 'es2022', '--types', 'node', `main.${extension}`],
    { cwd });
  // Without the flag, this Node could require() an ES module, which the oldest supported one cannot.
  await run([process.execPath, '--no-experimental-require-module', `main.${extension.replace('t', 'j')}`], { cwd, env });
  expect(fs.existsSync(path.join(cwd, OUTPUTS[platform]))).toBe(true);
  expect(Object.keys(filesIn(path.join(cwd, `clusters/dev.${platform}`)))).toContain('kubeconfig');
  expect(await run(['node_modules/.bin/virt-cluster', 'describe'], { cwd })).toContain('general-1');

  const other = await attempt([process.execPath, '--eval', `require('cdk-virt-cluster/${platform === 'libvirt' ? 'kubevirt' : 'libvirt'}')`], { cwd });
  expect(other.stderr).toContain(`Cannot find module '${missing}'`);
});

test('init takes the library from the registry only if the release\'s workflow has published it', async () => {
  const cwd = await projectWith();
  const library = path.join(cwd, 'node_modules/cdk-virt-cluster');
  const sourceIn = async (folder: string) => {
    await run(['node_modules/.bin/virt-cluster', 'init', 'libvirt', folder], { cwd });
    return JSON.parse(fs.readFileSync(path.join(cwd, folder, 'package.json'), 'utf8')).dependencies['cdk-virt-cluster'];
  };
  expect(await sourceIn('packed')).toBe(`file:${library}`);
  const [mark] = /npm pkg set published.*/.exec(fs.readFileSync(path.join(ROOT, '.github/workflows/release.yml'), 'utf8'))!;
  await run(['bash', '-euc', mark], { cwd: library, env });
  expect(await sourceIn('published')).toMatch(/^\^\d+\.\d+\.\d+$/);
});

async function followTutorial(platform: keyof typeof OUTPUTS, source: keyof typeof SOURCES) {
  const { cwd, lines } = await startTutorial(platform, temporaryFolder(), SOURCES[source]);
  expect(lines).toHaveLength(1);
  const synth = platform === 'kubevirt' ? 'npx cdk8s synth' : 'npx tsx main.ts';
  await run(['bash', '-euc', synth], { cwd, env });
  expect(fs.existsSync(path.join(cwd, OUTPUTS[platform]))).toBe(true);
  expect(await run(['npx', 'virt-cluster', 'describe'], { cwd, env })).toContain('general-1');
}

test.each(['kubevirt', 'libvirt'] as const)('the tutorial for %s gives a project that synthesizes', async platform => {
  await followTutorial(platform, 'npm pack');
});

describe(`with Node ${NEWEST.node} and npm ${NEWEST.npm}`, () => {
  const { PATH } = process.env;

  beforeAll(async () => {
    const folder = temporaryFolder();
    const [node, npm] = [path.join(folder, 'node'), path.join(folder, 'npm')];
    await run(['micromamba', 'create', '-y', '-q', '-c', 'conda-forge', '-p', node, `nodejs=${NEWEST.node}`]);
    await run(['npm', 'install', '--prefix', npm, `npm@${NEWEST.npm}`], { env });
    process.env.PATH = [path.join(npm, 'node_modules/.bin'), path.join(node, 'bin'), PATH].join(':');
    expect(await shell('node --version; npm --version')).toMatch(new RegExp(`^v${NEWEST.node}\\..*\n${NEWEST.npm}\\.`));
  });
  afterAll(() => { process.env.PATH = PATH; });

  test.each(['kubevirt', 'libvirt'] as const)('so does the tutorial for %s, from a git URL', async platform => {
    await followTutorial(platform, 'a git URL');
  });
});
