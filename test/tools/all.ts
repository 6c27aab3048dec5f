/* Runs every suite, or those that are named, one at a time. It ends with one list of what passed, failed and was not run. */
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

const SUITES = ['test', ...['package', 'contract', 'lab', 'deploy', 'controllers', 'tutorials', 'kubevirt'].map(name => `test:${name}`)];

export interface Outcome {
  exitCode: number | null;
  /** Why the suite could not start on this machine. */
  lacks?: string;
  tests: { fullName: string; status: string }[];
}

export function linesOf(suite: string, { exitCode, lacks, tests }: Outcome) {
  if (lacks) return [`not run  ${suite}: ${lacks}`];
  const [passed, failed] = ['passed', 'failed'].map(wanted => tests.filter(({ status }) => status === wanted));
  const skipped = tests.filter(({ status }) => status !== 'passed' && status !== 'failed');
  return [
    ...passed.length > 0 ? [`passed   ${suite}: ${passed.length} of ${tests.length}`] : [],
    ...failed.map(({ fullName }) => `FAILED   ${suite}: ${fullName}`),
    ...exitCode !== 0 && failed.length === 0 ? [`FAILED   ${suite}: it ended with ${exitCode ?? 'a signal'}, outside any test`] : [],
    ...skipped.map(({ fullName }) => `not run  ${suite}: ${fullName}`),
  ];
}

function run(suite: string): Outcome {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'results-'));
  const { status } = spawnSync('npm', ['run', suite], { stdio: 'inherit', env: { ...process.env, VIRT_CLUSTER_RESULTS: folder } });
  const { lacks, ...results } = Object.fromEntries(fs.readdirSync(folder).map(name => [name, fs.readFileSync(path.join(folder, name), 'utf8')]));
  fs.rmSync(folder, { recursive: true });
  return { exitCode: status, lacks: lacks?.trim(), tests: Object.values(results).flatMap(text => JSON.parse(text)) };
}

if (require.main === module) {
  const named = process.argv.slice(2);
  const lines = (named.length > 0 ? named : SUITES).flatMap(suite => linesOf(suite, run(suite)));
  console.log(['', ...lines].join('\n'));
  process.exitCode = lines.some(line => line.startsWith('FAILED')) ? 1 : 0;
}
