import fs from 'node:fs';
import path from 'node:path';
import { ClientError } from './errors';
import { clusterName } from '../cluster/input/names';
import { accepts } from '../cluster/input/readers';
import { EXAMPLE_VERSION } from '../cluster/versions';
import { shellQuote } from '../util/shell';

/** The platforms, as their asset folders name them. */
export type PlatformName = 'libvirt' | 'kubevirt' | 'cluster-api';

const PACKAGE_ROOT = path.join(__dirname, '../..');
const APP = 'npx tsx main.ts';

const CDK8S = {
  imports: 'import { App, Chart } from \'cdk8s\';',
  scope: 'Chart',
  entry: 'kubevirt',
  packages: { 'cdk8s': '^2.70.0', 'cdk8s-plus-27': '^2.9.5', 'cdk8s-cli': '^2.207.0' },
  files: { 'cdk8s.yaml': `language: typescript\napp: ${APP}\n`, '.gitignore': 'node_modules/\ndist/\n' },
};
const KITS = {
  'libvirt': {
    imports: 'import { App, TerraformStack } from \'cdktf\';',
    scope: 'TerraformStack',
    entry: 'libvirt',
    platform: 'LibvirtPlatform',
    packages: { 'cdktf': '^0.21.0', 'cdktf-cli': '^0.21.0' },
    files: {
      'cdktf.json': `${JSON.stringify({ language: 'typescript', app: APP, sendCrashReports: 'false' }, undefined, 2)}\n`,
      '.gitignore': 'node_modules/\ncdktf.out/\n*.tfstate*\n',
    },
  },
  'kubevirt': { ...CDK8S, platform: 'KubeVirtPlatform' },
  'cluster-api': { ...CDK8S, platform: 'ClusterApiPlatform' },
};

function program(platformName: PlatformName, name: string): string {
  const { imports, scope, entry, platform } = KITS[platformName];
  return `${imports}
import { Cluster } from 'cdk-virt-cluster';
import { ${platform} } from 'cdk-virt-cluster/${entry}';

const app = new App();
new Cluster(new ${scope}(app, '${name}'), '${name}', {
  platform: new ${platform}(),
  kubernetesVersion: '${EXAMPLE_VERSION}',
  dnsDomain: '${name}.test',
  controllers: { count: 1 },
  workerPools: { general: { count: 2 } },
});
app.synth();
`;
}

/** Writes a small project, and overwrites nothing. Gives what to run next. */
export function initProject(folder: string, platform: PlatformName, name: string = 'dev'): string[] {
  if (!Object.hasOwn(KITS, platform)) throw new ClientError(`There is no platform "${platform}"; use one of: ${Object.keys(KITS).join(', ')}`, 'usage');
  if (!accepts(clusterName)(name)) throw new ClientError('A cluster\'s name has at most 30 lower-case letters, digits and "-", and starts with a letter', 'usage');
  const exists = (file: string): boolean => fs.existsSync(path.join(folder, file));
  const { packages, files: { '.gitignore': ignored, ...settings } } = KITS[platform];
  const files = { 'main.ts': program(platform, name), ...settings };
  const taken = Object.keys(files).filter(exists);
  if (taken.length > 0) throw new ClientError(`${folder} has ${taken.join(' and ')} already, and nothing was written. Give another folder`);

  const { version } = JSON.parse(fs.readFileSync(path.join(PACKAGE_ROOT, 'package.json'), 'utf8'));
  const tools = { ...packages, constructs: '^10.4.2', tsx: '^4.20.0' };
  // No registry has a build from a checkout.
  const dependencies = { 'cdk-virt-cluster': version === '0.0.0' ? `file:${PACKAGE_ROOT}` : `^${version}`, ...tools };
  const hadPackage = exists('package.json');
  const optional = { '.gitignore': ignored, 'package.json': `${JSON.stringify({ name, private: true, scripts: { synth: APP }, dependencies }, undefined, 2)}\n` };
  fs.mkdirSync(folder, { recursive: true });
  for (const [file, content] of Object.entries({ ...files, ...optional })) if (!exists(file)) fs.writeFileSync(path.join(folder, file), content);
  return [
    ...path.resolve(folder) === process.cwd() ? [] : [`cd ${shellQuote(folder)}`],
    ['npm install', ...hadPackage ? Object.entries(tools).map(pair => shellQuote(pair.join('@'))) : []].join(' '),
    APP,
    'npx virt-cluster doctor',
  ];
}
