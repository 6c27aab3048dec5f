import fs from 'node:fs';
import path from 'node:path';
import { temporaryFolder } from '../support/synth';

/**
 * A stand-in for ssh shares no login. It gets what the command has sent as `$script` and `$calls`, and the calls also
 * as its last argument. `run` runs them here.
 */
const BEFORE_SSH = `[[ $1 != -M ]] || exit 0
if [[ \${*: -1} =~ SENT_CALLS.*\\ ([0-9]+)\\ ([0-9]+)$ ]]; then
  LC_ALL=C; read -rN "\${BASH_REMATCH[1]}" script; read -rN "\${BASH_REMATCH[2]}" calls
  set -- "\${@:1:$#-1}" "\${calls%?}"
fi
run() { eval "$script$calls"; }
`;

/**
 * Puts these bash scripts in the place of the programs that the client starts. Nothing else is on the PATH that it
 * sees, so no test can reach a real host. Returns their folder, which they know as $HERE.
 */
export function standIns(scripts: Record<string, string>) {
  const folder = temporaryFolder();
  for (const [name, script] of Object.entries(scripts)) {
    const preamble = `#!/bin/bash\nexport HERE=${folder} PATH=${folder}:/usr/bin:/bin`;
    fs.writeFileSync(path.join(folder, name), `${preamble}\n${name === 'ssh' ? BEFORE_SSH : ''}${script}\n`, { mode: 0o755 });
  }
  process.env.PATH = folder;
  return folder;
}

const PATH = process.env.PATH;
afterEach(() => void (process.env.PATH = PATH));
