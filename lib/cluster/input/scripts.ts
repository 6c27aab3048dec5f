/* A script cannot run with the byte order mark or the line ends that Windows gives it. Other files stay as they are. */

import { plainLines } from '../../util/encoding';

/** Scripts that need no "#!", and the tables of cron and sudo. */
const SCRIPT_PATH = /\.(ba)?sh$|^\/etc\/(crontab$|(cron|sudoers)\.d\/)/;
/** Settings whose readers, such as sshd and sysctl, take a byte order mark for a part of the first name. */
const SETTINGS_PATH = /^\/etc\/((default|ssh)\/|.*\.d\/|.*\.conf$)/;

function withoutMark(text: string): string {
  return text.replace(/^\ufeff/, '');
}

/** A carriage return that ends neither the line "#!" nor the last line is meant, as in `printf 'GET /\r\n'`. */
export function runnable(script: string): string {
  return /^\ufeff?#!.*\r|\r\n$/.test(script) ? plainLines(script) : withoutMark(script);
}

/** The content of a file as the node is to get it. */
export function contentAt(path: string, content: string): string {
  if (/^\ufeff?#!/.test(content)) return runnable(content);
  if (SCRIPT_PATH.test(path)) return /^.*\r/.test(content) ? plainLines(content) : runnable(content);
  return SETTINGS_PATH.test(path) ? withoutMark(content) : content;
}
