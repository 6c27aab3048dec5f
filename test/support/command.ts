import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { temporaryFolder } from './synth';

const ROOT = path.join(__dirname, '../..');
let built: string | undefined;

/** The folder of the library, compiled once for each test file. */
export function compiled() {
  if (!built) {
    built = temporaryFolder();
    execFileSync(path.join(ROOT, 'node_modules/.bin/tsc'), ['--project', ROOT, '--noCheck', '--declaration', 'false', '--outDir', path.join(built, 'build')]);
    for (const name of ['node_modules', 'package.json', 'lib']) fs.symlinkSync(path.join(ROOT, name), path.join(built, name));
  }
  return path.join(built, 'build');
}

/** The command line of `virt-cluster`. It starts itself again as a proxy, so it must run on Node alone. */
export function command(...args: string[]) {
  return [process.execPath, path.join(compiled(), 'cli/main.js'), ...args];
}
