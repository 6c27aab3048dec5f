/* Reads `identity.json` and `secrets.json`, and checks every field. */

import { X509Certificate } from 'node:crypto';
import { AUTHORITIES, FORMAT_VERSION, IdentityRecord, KEY_NAMES, Secrets } from './format';
import { isPlainObject } from '../util/json';

/** A file that cannot be used. The message says why, and holds none of its content. */
export class UnreadableFile extends Error {}

/** A file that a later release wrote. */
export class NewerFormat extends Error {}

type Check = (value: unknown) => boolean;

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
const textLike = (pattern: RegExp): Check => value => isText(value) && pattern.test(value);
const optional = (check: Check): Check => value => value === undefined || check(value);
const recordOf = (check: Check): Check => value => isPlainObject(value) && Object.values(value).every(check);
const hasEach = (keys: string[], check: Check): Check => value =>
  isPlainObject(value) && keys.every(key => check(value[key]));

const isName = textLike(/^[a-z][a-z0-9-]*$/);
const isSlot: Check = value => Number.isInteger(value) && (value as number) >= 0;
const isDefault: Check = value => [value].flat().every(entry => isText(entry) || typeof entry === 'number');

function isCaCertificate(value: unknown): boolean {
  try {
    return new X509Certificate(value as string).ca;
  } catch {
    return false;
  }
}

function parseJson(text: string): unknown {
  try {
    // trim() also drops the byte-order mark that Windows editors add.
    return JSON.parse(text.trim());
  } catch {
    // The parser's own message would quote the file, which may be secret.
    throw new UnreadableFile(/^<{7}/m.test(text)
      ? 'it has a merge conflict. Where both sides added nodes or defaults, keep the lines of both'
      : 'it is cut short, or is not JSON');
  }
}

function parse<T>(text: string, checks: Record<keyof T, Check>): T {
  const content = parseJson(text);
  if (!isPlainObject(content) || !Number.isInteger(content.formatVersion)) {
    throw new UnreadableFile('it has no formatVersion');
  }
  const version = content.formatVersion as number;
  if (version > FORMAT_VERSION) {
    throw new NewerFormat(`has format version ${version}, and this release reads up to ${FORMAT_VERSION}`);
  }
  const damaged = Object.entries<Check>(checks).filter(([key, check]) => !check(content[key]));
  if (damaged.length === 0) return content as T;
  throw new UnreadableFile(`${damaged.map(([key]) => `"${key}"`).join(', ')} is missing or damaged`);
}

export function parseRecord(text: string): IdentityRecord {
  return parse<IdentityRecord>(text, {
    name: isName,
    platform: isText,
    infraId: isName,
    createdAt: value => isText(value) && !Number.isNaN(Date.parse(value)),
    founder: optional(isName),
    namespace: optional(textLike(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/)),
    slots: recordOf(isSlot),
    placements: optional(recordOf(isName)),
    guarded: optional(value => Array.isArray(value) && value.every(textLike(/^[a-z][\w-]*$/))),
    defaults: recordOf(isDefault),
    certificates: hasEach(AUTHORITIES, isCaCertificate),
    secretsDigest: isText,
  });
}

export function parseSecrets(text: string): Secrets {
  return parse<Secrets>(text, { infraId: isName, seed: isText, keys: hasEach(KEY_NAMES, isText) });
}
