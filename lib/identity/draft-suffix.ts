import { randomInt } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { digest } from '../util/digest';

/** No vowels, so that a suffix spells no word. */
const ALPHABET = 'bcdfghjklmnpqrstvwxz23456789';
const LENGTH = 5;

function linkFor(folder: string): string {
  return path.join(os.tmpdir(), `cdk-virt-cluster-${digest(folder).toString('hex', 0, 12)}.draft`);
}

/**
 * The random end of a new infra-id. Constructs need it before anything may be written to the asset folder,
 * so first synths that run at once agree on it through a link in the temp folder. Where that fails,
 * the slower one asks to be run again.
 */
export function draftSuffix(folder: string): string {
  const own = Array.from({ length: LENGTH }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
  try {
    fs.symlinkSync(own, linkFor(folder));
    return own;
  } catch {
    try {
      const agreed = fs.readlinkSync(linkFor(folder));
      return new RegExp(`^[${ALPHABET}]{${LENGTH}}$`).test(agreed) ? agreed : own;
    } catch {
      return own;
    }
  }
}

/** Once the folder exists, a suffix must not be handed out again. */
export function forgetDraft(folder: string): void {
  try {
    fs.unlinkSync(linkFor(folder));
  } catch {
    // There was none, or it is another user's.
  }
}
