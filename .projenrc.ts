import { javascript, JsonFile, typescript, YamlFile } from 'projen';

const PLATFORMS = ['kubevirt', 'libvirt'];
const ENTRIES = [...PLATFORMS, 'client'];
const OPTIONAL_PEERS = ['cdk8s', 'cdk8s-plus-27', 'cdktf'];

/** Examples and tests import the package by its name, as users do, and get the sources. */
const SELF = {
  'cdk-virt-cluster': 'lib/index.ts',
  ...Object.fromEntries(ENTRIES.map(entry => [`cdk-virt-cluster/${entry}`, `lib/${entry}/index.ts`])),
};

function runExample(platform: string): string {
  return `npx tsx --tsconfig examples/tsconfig.json examples/minimal/${platform}.ts`;
}

const project = new typescript.TypeScriptProject({
  name: 'cdk-virt-cluster',
  description: 'Kubernetes on your own VMs: one typed description, synthesized for KubeVirt (cdk8s) or libvirt (cdktf)',
  keywords: ['kubernetes', 'kubevirt', 'libvirt', 'kubeadm', 'cdk8s', 'cdktf', 'constructs'],
  copyrightOwner: 'The cdk-virt-cluster authors',
  defaultReleaseBranch: 'main',
  projenrcTs: true,
  projenVersion: '0.104.9',
  typescriptVersion: '~5.9.3',
  minNodeVersion: '20.16.0',
  packageManager: javascript.NodePackageManager.NPM,
  github: false,
  release: false,
  sampleCode: false,
  srcdir: 'lib',
  // Not dist/: `cdk8s synth` empties it.
  libdir: 'build',
  entrypoint: 'build/index.js',
  bin: { 'virt-cluster': 'build/cli/main.js' },
  artifactsDirectory: 'artifacts',
  deps: [
    '@peculiar/asn1-schema@^2.11.1',
    '@peculiar/asn1-x509@^2.11.1',
    '@xmldom/xmldom@^0.9.12',
    'commander@^14.0.3',
    'fastest-levenshtein@^1.0.16',
    // One exact version, because the seeds must have the same bytes on every machine.
    'fflate@0.8.2',
    'ip-address@^10.7.0',
    // Its next major version needs Node 22.
    'log-update@^7.2.0',
    'picocolors@^1.1.1',
    'semver@^7.8.6',
    'smol-toml@^1.4.0',
    'ws@^8.18.3',
    'yaml@^2.9.1',
  ],
  peerDeps: ['constructs@^10.4.2', 'cdk8s@^2.70.0', 'cdk8s-plus-27@^2.9.5', 'cdktf@>=0.21.0 <1'],
  peerDependencyOptions: { pinnedDevDependency: false },
  devDeps: [
    'constructs@10.7.2',
    'cdk8s@2.70.106',
    'cdk8s-plus-27@2.9.5',
    '@types/semver@^7',
    '@types/ws@^8.18.1',
    'cdktf@0.21.0',
    'fast-check@^4.11.1',
    'jest-environment-node@^30.5.2',
    'tsx@^4.23.16',
  ],
  tsconfig: { compilerOptions: { lib: ['es2023'], target: 'es2022', module: 'node20', isolatedModules: true } },
  eslintOptions: { dirs: ['lib'], devdirs: ['test', 'examples'], commandOptions: { fix: false } },
  jestOptions: {
    updateSnapshot: javascript.UpdateSnapshot.NEVER,
    junitReporting: false,
    passWithNoTests: false,
    jestConfig: {
      collectCoverage: false,
      testResultsProcessor: '<rootDir>/test/tools/keep-results.ts',
      testEnvironment: '<rootDir>/test/support/environment.ts',
      moduleNameMapper: Object.fromEntries(Object.entries(SELF).map(([name, file]) => [`^${name}$`, `<rootDir>/${file}`])),
    },
  },
  gitignore: ['/clusters/', '/cdktf.out/', '/artifacts/', 'terraform.*.tfstate*'],
});

project.package.addField('peerDependenciesMeta', Object.fromEntries(OPTIONAL_PEERS.map(peer => [peer, { optional: true }])));
project.package.addField('exports', {
  '.': './build/index.js',
  ...Object.fromEntries(ENTRIES.map(entry => [`./${entry}`, `./build/${entry}/index.js`])),
  './package.json': './package.json',
});
project.package.addVersion('0.3.0');
project.package.addField('typesVersions', { '*': Object.fromEntries(ENTRIES.map(entry => [entry, [`build/${entry}/index.d.ts`]])) });
project.package.addField('files', ['build', 'lib/node']);
project.package.setScript('prepare', 'tsc --build');

const selfPaths = Object.fromEntries(Object.entries(SELF).map(([name, file]) => [name, [`../${file}`]]));
project.tsconfigDev.file.addOverride('compilerOptions.paths', selfPaths);
project.tsconfigDev.file.addOverride('compilerOptions.noImplicitAny', false);
new JsonFile(project, 'examples/tsconfig.json', {
  obj: { extends: '../tsconfig.json', compilerOptions: { noEmit: true, rootDir: '..', paths: selfPaths }, include: ['**/*.ts', '../lib/**/*.ts'] },
});

new YamlFile(project, 'cdk8s.yaml', { obj: { language: 'typescript', app: runExample('kubevirt') } });
new JsonFile(project, 'cdktf.json', {
  // The cdktf command writes a project id into a file that has none.
  obj: { language: 'typescript', app: runExample('libvirt'), projectId: 'cdk-virt-cluster-example', sendCrashReports: 'false' },
});
project.addTask('synth', { description: 'Synthesize the minimal example for both platforms', steps: PLATFORMS.map(platform => ({ exec: runExample(platform) })) });

// `npm test` needs Node alone. The other suites end in .suite.ts, and their scripts install what they need.
project.package.file.addOverride('jest.testMatch', ['<rootDir>/test/**/*.test.ts']);
project.testTask.reset('jest --ci --maxWorkers=100%', { receiveArgs: true });
project.tasks.tryFind('test:update')!.reset('jest --updateSnapshot', { receiveArgs: true });
// Scripts and not tasks, which would split an argument such as -t 'scenario 5'.
for (const suite of ['contract', 'lab', 'deploy', 'controllers', 'tutorials', 'e2e']) project.package.setScript(`test:${suite}`, `bash test/${suite}/run.sh`);
project.package.setScript('test:kubevirt', 'bash test/real-kubevirt/run.sh');
project.package.setScript('test:package', 'jest --ci --runInBand --verbose --testTimeout 600000 --testMatch \'<rootDir>/test/package/*.suite.ts\' --no-watchman');
project.package.setScript('test:all', 'tsx test/tools/all.ts');
project.package.setScript('package:python', 'npm ci --prefix python --ignore-scripts && tsx test/tools/wheel.ts');
project.package.setScript('bench', 'bash test/bench/run.sh');
project.addTask('docs', {
  description: 'Write the types of the patches from their tables, and the references from the props and the commands',
  steps: ['patch-types', 'reference', 'command-reference'].map(tool => ({ exec: `tsx test/tools/${tool}.ts` })),
});
const PATCH_TYPES = 'lib/cluster/props/patches/generated.ts';
project.annotateGenerated(`/${PATCH_TYPES}`);
project.eslint!.addIgnorePattern(PATCH_TYPES);
project.addTask('typecheck', { description: 'Check the types of the library and the examples', exec: 'tsc --project examples' });
project.addTask('shellcheck', { description: 'Lint every shell script', exec: 'bash test/tools/shellcheck.sh' });

// The package's own name resolves only once it is built, and the order of imports must not depend on that.
project.eslint!.config.settings['import/internal-regex'] = '^cdk-virt-cluster';
project.eslint!.addRules({
  'import/no-unresolved': ['error', { ignore: ['^cdk-virt-cluster'] }],
  '@stylistic/max-len': ['error', { code: 160, ignoreStrings: true, ignoreTemplateLiterals: true, ignoreRegExpLiterals: true }],
});
project.eslint!.addOverride({
  files: ['lib/**/*.ts'],
  rules: {
    '@stylistic/max-len': ['error', { code: 120, ignoreStrings: false, ignoreTemplateLiterals: false }],
    '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    '@typescript-eslint/no-explicit-any': 'error',
  },
});

// Imports run one way, and each CDK stays behind its platform's constructs.
const SYNTH = ['synth', 'bootstrap', 'cluster', 'identity', 'description', 'util', 'constructs'];
const COMMAND = ['operations', 'identity', 'description', 'util'];
const CDK8S = [...SYNTH, 'platforms/kubevirt/constructs', 'cdk8s', 'cdk8s-plus-27'];
const DRIVERS = ['kubevirt', 'cluster-api', 'libvirt'].map(platform => `platforms/${platform}/driver`);
const ALLOWED_IMPORTS: Record<string, string[]> = {
  'util': [],
  'description': ['util'],
  'identity': ['util'],
  'cluster': ['identity', 'description', 'util', 'constructs'],
  'bootstrap': ['cluster', 'identity', 'description', 'util'],
  'synth': SYNTH,
  'platforms/kubevirt/constructs': CDK8S,
  'platforms/cluster-api/constructs': CDK8S,
  'platforms/libvirt/constructs': [...SYNTH, 'cdktf'],
  'operations': [...COMMAND, 'cluster'],
  'platforms/kubevirt/driver': COMMAND,
  'platforms/cluster-api/driver': [...COMMAND, 'platforms/kubevirt/driver'],
  'platforms/libvirt/driver': COMMAND,
  'client': [...COMMAND, 'cluster', ...DRIVERS],
  'cli': ['client', 'operations', 'util'],
};
const FOLDERS = Object.keys(ALLOWED_IMPORTS);
const zones = FOLDERS.flatMap(folder => FOLDERS
  .filter(other => other !== folder && !ALLOWED_IMPORTS[folder].includes(other))
  .map(other => ({ target: `./lib/${folder}`, from: `./lib/${other}` })));
project.eslint!.addRules({ 'import/no-restricted-paths': ['error', { zones }] });
for (const [folder, allowed] of Object.entries(ALLOWED_IMPORTS)) {
  const paths = ['constructs', ...OPTIONAL_PEERS].filter(peer => !allowed.includes(peer));
  const rules = { 'no-restricted-imports': ['error', { paths }] };
  project.eslint!.addOverride({ files: [`lib/${folder}/**/*.ts`], rules });
}

project.synth();
