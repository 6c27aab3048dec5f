import fs from 'node:fs';
import path from 'node:path';
import { run, shell } from '../support/process';
import { filesIn, temporaryFolder } from '../support/synth';

const ROOT = path.join(__dirname, '../..');
const { dependencies } = JSON.parse(fs.readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
const packed = temporaryFolder();

beforeAll(() => run(['npm', 'pack', '--offline', '--pack-destination', packed], { cwd: ROOT }));

/** A project with the packed library, its dependencies and these packages, and no others. */
async function projectWith(...packages: string[]) {
  const folder = temporaryFolder();
  await shell(`cd "$1"; echo '{}' >package.json; mkdir -p node_modules/{cdk-virt-cluster,@peculiar,@types}
    tar -xf "$2"/*.tgz -C node_modules/cdk-virt-cluster --strip-components 1
    for name in "\${@:4}"; do ln -s "$3/node_modules/$name" "node_modules/$name"; done`,
  folder, packed, ROOT, ...Object.keys(dependencies), '@types/node', 'constructs', ...packages);
  return folder;
}

const SNIPPETS = [...fs.readFileSync(path.join(ROOT, 'README.md'), 'utf8').matchAll(/^```ts\n([^]*?)^```/gm)].map(([, code]) => code);

test.each([
  ['kubevirt', 'cts', ['cdk8s', 'cdk8s-plus-27'], 'dist/dev.k8s.yaml'],
  ['libvirt', 'mts', ['cdktf'], 'cdktf.out/stacks/dev/cdk.tf.json'],
])('the README\'s %s program compiles as .%s and synthesizes with the packed library and %j alone', async (platform, extension, peers, output) => {
  const folder = await projectWith(...peers);
  fs.writeFileSync(path.join(folder, `main.${extension}`), SNIPPETS.find(code => code.includes(`cdk-virt-cluster/${platform}`))!);
  await run([path.join(ROOT, 'node_modules/.bin/tsc'), '--strict', '--module', 'node16', '--target', 'es2022', '--types', 'node', `main.${extension}`], { cwd: folder });
  // Without the flag, this Node could require() an ES module, which the oldest supported one cannot.
  await run([process.execPath, '--no-experimental-require-module', `main.${extension.replace('t', 'j')}`], { cwd: folder });
  expect(fs.existsSync(path.join(folder, output))).toBe(true);
  expect(Object.keys(filesIn(path.join(folder, `clusters/dev.${platform}`)))).toContain('kubeconfig');
});
