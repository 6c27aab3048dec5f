import fs from 'node:fs';
import path from 'node:path';
import { temporaryFolder } from '../support/synth';

/**
 * Puts these bash scripts in the place of the programs that the client starts. Nothing else is on the PATH that it
 * sees, so no test can reach a real host. Returns their folder, which they know as $HERE.
 */
export function standIns(scripts: Record<string, string>) {
  const folder = temporaryFolder();
  for (const [name, script] of Object.entries(scripts)) {
    const preamble = `#!/bin/bash\nexport HERE=${folder} PATH=${folder}:/usr/bin:/bin`;
    fs.writeFileSync(path.join(folder, name), `${preamble}\n${script}\n`, { mode: 0o755 });
  }
  process.env.PATH = folder;
  return folder;
}

const PATH = process.env.PATH;
afterEach(() => void (process.env.PATH = PATH));
