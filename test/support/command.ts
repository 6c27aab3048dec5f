import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { filesIn } from './synth';

const ROOT = path.join(__dirname, '../..');
const BUILDS = path.join(ROOT, 'artifacts/compiled');
let built: string | undefined;

/** The folder appears whole, because other test files may be compiling the same sources. */
function compileInto(folder: string) {
  fs.mkdirSync(BUILDS, { recursive: true });
  const draft = fs.mkdtempSync(`${folder}.`);
  execFileSync(path.join(ROOT, 'node_modules/.bin/tsc'), ['--project', ROOT, '--noCheck', '--declaration', 'false', '--outDir', path.join(draft, 'build')]);
  for (const name of ['node_modules', 'package.json', 'lib']) fs.symlinkSync(path.join(ROOT, name), path.join(draft, name));
  try {
    fs.renameSync(draft, folder);
  } catch (error) {
    fs.rmSync(draft, { recursive: true });
    if (!fs.existsSync(folder)) throw error;
  }
}

/** The folder of the library, compiled once for each state of its sources. */
export function compiled() {
  if (!built) {
    const sources = [ROOT, filesIn(path.join(ROOT, 'lib')), fs.readFileSync(path.join(ROOT, 'tsconfig.json'), 'utf8')];
    const folder = path.join(BUILDS, createHash('sha256').update(JSON.stringify(sources)).digest('hex').slice(0, 12));
    if (!fs.existsSync(folder)) compileInto(folder);
    built = path.join(folder, 'build');
  }
  return built;
}

/** The command line of `virt-cluster`. It starts itself again as a proxy, so it must run on Node alone. */
export function command(...args: string[]) {
  return [process.execPath, path.join(compiled(), 'cli/main.js'), ...args];
}
