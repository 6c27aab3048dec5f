import fs from 'node:fs';
import path from 'node:path';
import { run } from './process';

const ROOT = path.join(__dirname, '../..');

export const PAGES = ['README.md', 'CONTRIBUTING.md',
  ...fs.readdirSync(path.join(ROOT, 'docs')).filter(name => name.endsWith('.md')).map(name => `docs/${name}`)];

export function snippetsOf(page: string, language: 'ts' | 'python' | 'sh' | 'diff') {
  return [...fs.readFileSync(path.join(ROOT, page), 'utf8').matchAll(/^```(\w+)\n([^]*?)^```/gm)].filter(match => match[1] === language).map(match => match[2]);
}

/** No tool calls home. */
export const QUIET = {
  CHECKPOINT_DISABLE: '1', CDK8S_CHECK_UPGRADE: 'false', npm_config_audit: 'false', npm_config_update_notifier: 'false', npm_config_prefer_offline: 'true',
};

/** Gives the file's path. */
export async function pack(folder: string) {
  await run(['npm', 'pack', '--pack-destination', folder], { cwd: ROOT, env: QUIET });
  return path.join(folder, fs.readdirSync(folder)[0]);
}

/** Runs a tutorial's first snippet in an empty folder, and the lines that it prints but for the deploy. */
export async function startTutorial(platform: string, folder: string, packed: string) {
  const printed = await run(['bash', '-euc', snippetsOf(`docs/start-${platform}.md`, 'sh')[0]], { cwd: folder, env: { ...QUIET, PACKAGE: packed } });
  const cwd = path.join(folder, 'dev');
  const lines = printed.split('\n').map(line => line.trim()).filter(line => /^np[mx] /.test(line) && !line.includes('virt-cluster deploy'));
  await run(['bash', '-euc', lines.join('\n')], { cwd, env: QUIET });
  return { cwd, lines };
}
