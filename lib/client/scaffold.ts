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
const SYNTH_COMMAND = 'npx tsx main.ts';

/** What differs between the first projects of the platforms. */
interface Template {
  readonly cdk: 'cdk8s' | 'cdktf';
  /** The CDK's class that holds the cluster. */
  readonly scopeClass: string;
  /** The entry point of this library that exports the platform's class. */
  readonly entryPoint: string;
  readonly platformClass: string;
  /** The platform's props, as source text. */
  readonly platformProps?: string;
  readonly packages: Record<string, string>;
  /** The CDK's own settings, by file name. */
  readonly settings: Record<string, string>;
  readonly gitignore: string;
}

function jsonFile(value: object): string {
  return `${JSON.stringify(value, undefined, 2)}\n`;
}

const ON_CDK8S = {
  cdk: 'cdk8s',
  scopeClass: 'Chart',
  entryPoint: 'kubevirt',
  // CDI has no default access mode for the storage of kind and k3s.
  platformProps: '{ accessMode: \'ReadWriteOnce\' }',
  packages: { 'cdk8s': '^2.70.0', 'cdk8s-plus-27': '^2.9.5', 'cdk8s-cli': '^2.207.0' },
  settings: { 'cdk8s.yaml': `language: typescript\napp: ${SYNTH_COMMAND}\n` },
  gitignore: 'node_modules/\ndist/\n',
} as const;

const TEMPLATES: Record<PlatformName, Template> = {
  'libvirt': {
    cdk: 'cdktf',
    scopeClass: 'TerraformStack',
    entryPoint: 'libvirt',
    platformClass: 'LibvirtPlatform',
    // cdktf-cli is left out, because its terminal library has no binary for Node after 22. Terraform runs without it.
    packages: { cdktf: '^0.21.0' },
    settings: { 'cdktf.json': jsonFile({ language: 'typescript', app: SYNTH_COMMAND, sendCrashReports: 'false' }) },
    gitignore: 'node_modules/\ncdktf.out/\n*.tfstate*\n',
  },
  'kubevirt': { ...ON_CDK8S, platformClass: 'KubeVirtPlatform' },
  'cluster-api': { ...ON_CDK8S, platformClass: 'ClusterApiPlatform' },
};

function mainProgram({ cdk, scopeClass, entryPoint, platformClass, platformProps }: Template, name: string): string {
  return `import { App, ${scopeClass} } from '${cdk}';
import { Cluster } from 'cdk-virt-cluster';
import { ${platformClass} } from 'cdk-virt-cluster/${entryPoint}';

const app = new App();
new Cluster(new ${scopeClass}(app, '${name}'), '${name}', {
  platform: new ${platformClass}(${platformProps ?? ''}),
  kubernetesVersion: '${EXAMPLE_VERSION}',
  dnsDomain: '${name}.test',
  controllers: { count: 1 },
  workerPools: { general: { count: 2 } },
});
app.synth();
`;
}

/** How a project depends on this library. A build from a checkout has the version 0.0.0, which no registry has. */
function ownVersionRange(): string {
  const { version } = JSON.parse(fs.readFileSync(path.join(PACKAGE_ROOT, 'package.json'), 'utf8'));
  return version === '0.0.0' ? `file:${PACKAGE_ROOT}` : `^${version}`;
}

/** Writes a small project, and overwrites nothing. Returns the commands to run next. */
export function initProject(folder: string, platform: PlatformName, name: string = 'dev'): string[] {
  if (!Object.hasOwn(TEMPLATES, platform)) {
    const known = Object.keys(TEMPLATES).join(', ');
    throw new ClientError(`There is no platform "${platform}"; use one of: ${known}`, 'usage');
  }
  if (!accepts(clusterName)(name)) {
    const rule = 'A cluster\'s name has at most 30 lower-case letters, digits and "-", and starts with a letter';
    throw new ClientError(rule, 'usage');
  }
  const template = TEMPLATES[platform];
  const exists = (file: string): boolean => fs.existsSync(path.join(folder, file));
  const required = { 'main.ts': mainProgram(template, name), ...template.settings };
  const taken = Object.keys(required).filter(exists).join(' and ');
  if (taken) throw new ClientError(`${folder} has ${taken} already, and nothing was written. Give another folder`);

  const tools = { ...template.packages, constructs: '^10.4.2', tsx: '^4.20.0' };
  const dependencies = { 'cdk-virt-cluster': ownVersionRange(), ...tools };
  const writtenIfMissing = {
    '.gitignore': template.gitignore,
    'package.json': jsonFile({ name, private: true, scripts: { synth: SYNTH_COMMAND }, dependencies }),
  };
  // The user's own package.json stays as it is, so npm must be told what to add.
  const toAdd = exists('package.json') ? Object.entries(tools).map(pair => shellQuote(pair.join('@'))) : [];
  fs.mkdirSync(folder, { recursive: true });
  for (const [file, content] of Object.entries({ ...required, ...writtenIfMissing })) {
    if (!exists(file)) fs.writeFileSync(path.join(folder, file), content);
  }
  return [
    ...path.resolve(folder) === process.cwd() ? [] : [`cd ${shellQuote(folder)}`],
    ['npm install', ...toAdd].join(' '),
    SYNTH_COMMAND,
    'npx virt-cluster doctor',
  ];
}
