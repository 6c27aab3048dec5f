import fs from 'node:fs';
import path from 'node:path';
import { Call } from './nodes';
import { shellQuote } from '../../util/shell';

/** The same folder from lib/ and from build/, because the package ships the scripts where they are written. */
const FOLDER = path.join(__dirname, '../../../lib/node/sync');

/** The scripts whose functions a script calls. */
const NEEDS: Record<string, string[]> = {
  'addon.sh': ['../lib/common.sh', '../lib/install.sh', '../lib/addons.sh', '../lib/helm.sh'],
  'inspect.sh': ['originals.sh'],
  'stage.sh': ['errexit.sh'],
};

/**
 * The text of a script that only defines shell functions. The command sends such scripts to a node, so they work
 * whichever release has created it.
 */
export function syncScript(file: string): string {
  return fs.readFileSync(path.join(FOLDER, file), 'utf8');
}

/** The text of such a script with what it needs, followed by calls of its functions. */
export function scriptCalling(file: string, ...calls: Call[]): string {
  const lines = calls.map(call => call.map(shellQuote).join(' '));
  return `${[...[...NEEDS[file] ?? [], file].map(syncScript), ...lines].join('\n')}\n`;
}
