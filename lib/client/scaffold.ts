import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { PLATFORMS } from './drivers';
import { clusterName } from '../cluster/input/names';
import { accepts } from '../cluster/input/readers';
import { EXAMPLE_VERSION } from '../cluster/upstream/versions';
import { PlatformDescriptions } from '../description/cluster';
import { ProjectTemplate } from '../operations/session/driver';
import { ClientError } from '../operations/session/errors';
import { shellQuote } from '../util/shell';

/** The platforms, as their asset folders name them. */
export type PlatformName = keyof PlatformDescriptions;

const PACKAGE_ROOT = path.join(__dirname, '../..');

/** This library's `package.json`. */
interface Build {
  readonly version: string;
  /** Only the release's workflow sets it. No registry has a build from a checkout, whatever its version. */
  readonly published?: true;
}

/** What a project in one language has of its own. */
interface Language {
  readonly synthCommand: string;
  readonly gitignore: string;
  /** What to run after npm's install. */
  readonly setup: string[];
  /** By file name. */
  sources(template: ProjectTemplate, name: string, build: Build): Record<string, string>;
  /** What it needs from npm besides this library. */
  packages(template: ProjectTemplate): Record<string, string>;
}

const TYPESCRIPT: Language = {
  // Unlike npx, this finds tsx under every package manager.
  synthCommand: 'node --import tsx main.ts',
  sources({ cdk, scopeClass, entryPoint, platformClass, platformProps = {} }, name) {
    const props = Object.entries(platformProps).map(([key, value]) => `${key}: '${value}'`).join(', ');
    return {
      'main.ts': `import { App, ${scopeClass} } from '${cdk}';
import { Cluster } from 'cdk-virt-cluster';
import { ${platformClass} } from 'cdk-virt-cluster/${entryPoint}';

const app = new App();
new Cluster(new ${scopeClass}(app, '${name}'), '${name}', {
  platform: new ${platformClass}(${props && `{ ${props} }`}),
  kubernetesVersion: '${EXAMPLE_VERSION}',
  dnsDomain: '${name}.test',
  controllers: { count: 1 },
  workerPools: { general: { count: 2 } },
  features: { metrics: true, storage: true, loadBalancer: true, networkPolicy: true },
});
app.synth();
`,
    };
  },
  packages: template => ({ ...template.packages, constructs: '^10.4.2', tsx: '^4.20.0' }),
  gitignore: '',
  setup: [],
};

const PYTHON: Language = {
  synthCommand: '.venv/bin/python main.py',
  sources({ cdk, scopeClass, entryPoint, platformClass, platformProps = {} }, name, { version, published }) {
    const props = Object.entries(platformProps)
      .map(([key, value]) => `${key.replace(/[A-Z]/g, '_$&').toLowerCase()}="${value}"`).join(', ');
    const wheel = pathToFileURL(path.join(PACKAGE_ROOT, `dist/python/cdk_virt_cluster-${version}-py3-none-any.whl`));
    return {
      'requirements.txt': `cdk-virt-cluster${published ? `==${version}` : ` @ ${wheel}`}\n`,
      'main.py': `from ${cdk} import App, ${scopeClass}
from cdk_virt_cluster import Cluster, Features, PoolProps
from cdk_virt_cluster.${entryPoint} import ${platformClass}

app = App()
Cluster(
    ${scopeClass}(app, "${name}"),
    "${name}",
    platform=${platformClass}(${props}),
    kubernetes_version="${EXAMPLE_VERSION}",
    dns_domain="${name}.test",
    controllers=PoolProps(count=1),
    worker_pools={"general": PoolProps(count=2)},
    features=Features(metrics=True, storage=True, load_balancer=True, network_policy=True),
)
app.synth()
`,
    };
  },
  packages: () => ({}),
  gitignore: '.venv/\n__pycache__/\n',
  setup: ['python3 -m venv .venv', '.venv/bin/pip install -r requirements.txt'],
};

const LANGUAGES: Record<string, Language> = { typescript: TYPESCRIPT, python: PYTHON };

function jsonFile(value: object): string {
  return `${JSON.stringify(value, undefined, 2)}\n`;
}

function choose<T>(kind: string, known: Record<string, T>, name: string): T {
  if (Object.hasOwn(known, name)) return known[name];
  throw new ClientError(`There is no ${kind} "${name}"; use one of: ${Object.keys(known).join(', ')}`, 'usage');
}

/**
 * Writes a small project, and overwrites nothing. Returns the commands to run next.
 * @param language `typescript` or `python`
 */
export function initProject(
  folder: string, platform: PlatformName, name: string = 'dev', language: string = 'typescript',
): string[] {
  const { template } = choose('platform', PLATFORMS, platform);
  const { synthCommand, sources, packages, gitignore, setup } = choose('language', LANGUAGES, language);
  if (!accepts(clusterName)(name)) {
    const rule = 'A cluster\'s name has at most 30 lower-case letters, digits and "-", and starts with a letter';
    throw new ClientError(rule, 'usage');
  }
  const build: Build = JSON.parse(fs.readFileSync(path.join(PACKAGE_ROOT, 'package.json'), 'utf8'));
  const exists = (file: string): boolean => fs.existsSync(path.join(folder, file));
  const required = { ...sources(template, name, build), ...template.settings(language, synthCommand) };
  const taken = Object.keys(required).filter(exists).join(' and ');
  if (taken) throw new ClientError(`${folder} has ${taken} already, and nothing was written. Give another folder`);

  const tools = packages(template);
  // In Python, the command must be of the wheel's version.
  const released = language === 'python' ? build.version : `^${build.version}`;
  const dependencies = { 'cdk-virt-cluster': build.published ? released : `file:${PACKAGE_ROOT}`, ...tools };
  const writtenIfMissing = {
    '.gitignore': template.gitignore + gitignore,
    'package.json': jsonFile({ name, private: true, scripts: { synth: synthCommand }, dependencies }),
  };
  // The user's own package.json stays as it is, so npm must be told what to add.
  const toAdd = exists('package.json') ? Object.entries(tools).map(pair => shellQuote(pair.join('@'))) : [];
  fs.mkdirSync(folder, { recursive: true });
  for (const [file, content] of Object.entries({ ...required, ...writtenIfMissing })) {
    if (!exists(file)) fs.writeFileSync(path.join(folder, file), content);
  }
  const manager = /^(pnpm|yarn)\//.exec(process.env.npm_config_user_agent ?? '')?.[1];
  return [
    ...path.resolve(folder) === process.cwd() ? [] : [`cd ${shellQuote(folder)}`],
    [manager ?? 'npm', manager && toAdd.length > 0 ? 'add' : 'install', ...toAdd].join(' '),
    ...setup,
    `${manager ?? 'npx'} virt-cluster deploy`,
  ];
}
