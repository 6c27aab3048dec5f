import { execFileSync } from 'node:child_process';
import path from 'node:path';
import ts from 'typescript';
import { command } from './support/command';
import { PAGES, snippetsOf } from './support/manual';

const ROOT = path.join(__dirname, '..');

test('every TypeScript snippet of the manual compiles', () => {
  const files = new Map(PAGES.flatMap(page => snippetsOf(page, 'ts').map((code, index) => [path.join(ROOT, 'examples', `${path.basename(page)}.${index}.ts`), code])));
  expect(files.size).toBeGreaterThan(2);
  const examples = path.join(ROOT, 'examples');
  const { options } = ts.getParsedCommandLineOfConfigFile(path.join(examples, 'tsconfig.json'), {}, { ...ts.sys, onUnRecoverableConfigFileDiagnostic: () => {} })!;
  const host = ts.createCompilerHost(options);
  host.readFile = file => files.get(file) ?? ts.sys.readFile(file);
  const program = ts.createProgram([...files.keys()], options, host);
  const faults = [...files.keys()].map(file => program.getSourceFile(file))
    .flatMap(file => [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)]);
  expect(ts.formatDiagnostics(faults, host)).toBe('');
});

test('every shell snippet parses, and gives virt-cluster only commands and options that it has', () => {
  const scripts = PAGES.flatMap(page => snippetsOf(page, 'sh'));
  scripts.forEach(input => execFileSync('bash', ['-n'], { input }));
  const calls = new Set(scripts.join('').match(/(?<=npx virt-cluster ).*?(?= >| -- |$)/gm));
  expect(calls.size).toBeGreaterThan(8);
  for (const call of calls) {
    const [program, ...args] = command(...call.split(' '), '--help');
    expect(execFileSync(program, args, { encoding: 'utf8' })).toContain(`Usage: virt-cluster ${call.split(' ')[0]} `);
  }
});
