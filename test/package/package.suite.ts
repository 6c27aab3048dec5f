import fs from 'node:fs';
import path from 'node:path';
import { pack, QUIET as env, snippetsOf, startTutorial } from '../support/manual';
import { attempt, run, shell } from '../support/process';
import { filesIn, temporaryFolder } from '../support/synth';

const ROOT = path.join(__dirname, '../..');
const OUTPUTS = { kubevirt: 'dist/dev.k8s.yaml', libvirt: 'cdktf.out/stacks/dev/cdk.tf.json' };
const repository = temporaryFolder();
const SOURCES = { 'npm pack': '', 'a git URL': `git+file://${repository}` };

beforeAll(async () => {
  SOURCES['npm pack'] = await pack(temporaryFolder());
  // The working tree, so that the test needs no commit.
  await shell(`git init -q "$2"; git -C "$1" --git-dir "$2/.git" add --all
    git -C "$2" -c user.name=test -c user.email=test@example.test commit -q -m test`, ROOT, repository);
});

async function projectWith(source: keyof typeof SOURCES, ...packages: string[]) {
  const folder = path.join(temporaryFolder(), 'my prøject');
  fs.mkdirSync(folder);
  fs.writeFileSync(path.join(folder, 'package.json'), '{}');
  await run(['npm', 'install', SOURCES[source], ...packages], { cwd: folder, env });
  return folder;
}

test.each([
  ['npm pack', 'kubevirt', 'cts', ['cdk8s', 'cdk8s-plus-27'], 'cdktf'],
  ['a git URL', 'libvirt', 'mts', ['cdktf'], 'cdk8s'],
  ['npm pack', 'libvirt', 'cts', ['cdktf@npm:cdktn@0.24.0'], 'cdk8s'],
] as const)('from %s, the README\'s %s program compiles as .%s and synthesizes with %j, and a missing %s is named', async (source, platform, extension, peers, missing) => {
  const cwd = await projectWith(source, 'constructs', '@types/node@20', ...peers);
  fs.writeFileSync(path.join(cwd, `main.${extension}`), snippetsOf('README.md', 'ts').find(code => code.includes(`cdk-virt-cluster/${platform}`))!);
  await run([path.join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--module', 'node16', '--target', 'es2022', '--types', 'node', `main.${extension}`], { cwd });
  // Without the flag, this Node could require() an ES module, which the oldest supported one cannot.
  await run([process.execPath, '--no-experimental-require-module', `main.${extension.replace('t', 'j')}`], { cwd, env });
  expect(fs.existsSync(path.join(cwd, OUTPUTS[platform]))).toBe(true);
  expect(Object.keys(filesIn(path.join(cwd, `clusters/dev.${platform}`)))).toContain('kubeconfig');
  expect(await run(['node_modules/.bin/virt-cluster', 'describe'], { cwd })).toContain('general-1');

  const other = await attempt([process.execPath, '--eval', `require('cdk-virt-cluster/${platform === 'libvirt' ? 'kubevirt' : 'libvirt'}')`], { cwd });
  expect(other.stderr).toContain(`Cannot find module '${missing}'`);
});

test.each([
  ['kubevirt', 'npx cdk8s synth'],
  ['libvirt', 'npx cdktf synth'],
] as const)('the tutorial for %s and the lines that init prints give a project that synthesizes, also with "%s"', async (platform, synth) => {
  const { cwd, lines } = await startTutorial(platform, temporaryFolder(), SOURCES['npm pack']);
  expect(lines).toHaveLength(2);
  await run(['bash', '-euc', `rm ${OUTPUTS[platform]}; ${synth}`], { cwd, env });
  expect(fs.existsSync(path.join(cwd, OUTPUTS[platform]))).toBe(true);
});
