import fs from 'node:fs';
import path from 'node:path';
import { shellQuote } from '../../util/shell';

/** The same folder from lib/ and from build/, because the package ships the scripts where they are written. */
const FOLDER = path.join(__dirname, '../../../lib/node/sync');

/**
 * The text of a script that only defines shell functions. The command sends such scripts to a node, so they work
 * whichever release has created it.
 */
export function syncScript(file: string): string {
  return fs.readFileSync(path.join(FOLDER, file), 'utf8');
}

/** The text of such a script, followed by a call of one of its functions. */
export function scriptCalling(file: string, call: readonly string[]): string {
  return `${syncScript(file)}\n${call.map(shellQuote).join(' ')}\n`;
}
