/* A script cannot run with the byte order mark or the line ends that Windows gives it. Other files stay as they are. */

import { plainLines } from '../../util/encoding';

/** Scripts that need no "#!", and the tables of cron and sudo. */
const SCRIPT_PATH = /\.(ba)?sh$|^\/etc\/(crontab$|(cron|sudoers)\.d\/)/;

/** A carriage return that ends neither the first line nor the last is taken to be meant, as in a here-document. */
export function runnable(script: string): string {
  return /^.*\r\n|\r\n.*$/.test(script) ? plainLines(script) : script.replace(/^\ufeff/, '');
}

/** The content of a file as the node is to get it. */
export function contentAt(path: string, content: string): string {
  return /^\ufeff?#!/.test(content) || SCRIPT_PATH.test(path) ? runnable(content) : content;
}
