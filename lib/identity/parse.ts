/* Reads `identity.json` and `secrets.json`, and checks every field. */

import { X509Certificate } from 'node:crypto';
import {
  AUTHORITIES, FORMAT_VERSION, IdentityCertificates, IdentityRecord, KEY_NAMES, KeyCertificates, Rotation,
  ROTATION_SCOPES, Secrets, SecretsFile,
} from './format';
import { isPlainObject } from '../util/json';
import { readYaml, YamlFault } from '../util/read-yaml';

/** A file that cannot be used. The message says why, and holds none of its content. */
export class UnreadableFile extends Error {}

/** A file that a later release wrote. */
export class NewerFormat extends Error {}

type Check = (value: unknown) => boolean;
type Checks<T> = Record<keyof T, Check>;

const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
const textLike = (pattern: RegExp): Check => value => isText(value) && pattern.test(value);
const optional = (check: Check): Check => value => value === undefined || check(value);
const recordOf = (check: Check): Check => value => isPlainObject(value) && Object.values(value).every(check);
const hasEach = (keys: string[], check: Check): Check => value =>
  isPlainObject(value) && keys.every(key => check(value[key]));
const hasFields = <T>(checks: Checks<T>): Check => value =>
  isPlainObject(value) && Object.entries<Check>(checks).every(([key, check]) => check(value[key]));
const listOf = (check: Check): Check => value => Array.isArray(value) && value.every(check);
const oneOf = (choices: readonly unknown[]): Check => value => choices.includes(value);

const isName = textLike(/^[a-z][a-z0-9-]*$/);
const isCount: Check = value => Number.isInteger(value) && (value as number) >= 0;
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

function parse<T>(text: string, checks: Checks<T>): T {
  const content = parseJson(text);
  // Of a key that a merge has left twice, JSON's parser would keep the last.
  const fault = readYaml(text, true);
  if (fault instanceof YamlFault) throw new UnreadableFile(`it ${fault.message}`);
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

const CERTIFICATES: Checks<KeyCertificates> = {
  createdAt: value => isText(value) && !Number.isNaN(Date.parse(value)),
  certificates: hasEach(AUTHORITIES, isCaCertificate),
  secretsDigest: isText,
};

function isRotation(value: unknown): boolean {
  const isLastRound = isPlainObject(value) && value.round === 3;
  const alsoTrusted = isLastRound ? oneOf([undefined]) : hasFields(CERTIFICATES);
  return hasFields<Rotation>({ scope: oneOf(ROTATION_SCOPES), round: oneOf([1, 2, 3]), alsoTrusted })(value);
}

const KEY_STATE: Checks<IdentityCertificates> = {
  ...CERTIFICATES,
  keysRevision: optional(isCount),
  rotation: optional(isRotation),
  retiredCertificates: optional(listOf(isCaCertificate)),
};

export function parseRecord(text: string): IdentityRecord {
  return parse<IdentityRecord>(text, {
    name: isName,
    platform: isText,
    infraId: isName,
    founder: optional(isName),
    namespace: optional(textLike(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/)),
    slots: recordOf(isCount),
    placements: optional(recordOf(isName)),
    guarded: optional(listOf(textLike(/^[a-z][\w-]*$/))),
    defaults: recordOf(isDefault),
    ...KEY_STATE,
  });
}

export function parseSecrets(text: string): SecretsFile {
  const checks: Checks<Secrets> = {
    infraId: isName,
    seed: isText,
    keys: hasEach(KEY_NAMES, isText),
    sshSeed: optional(isText),
    encryptionSeeds: optional(listOf(isText)),
  };
  return parse<SecretsFile>(text, {
    ...checks, next: optional(hasFields(checks)), identity: optional(hasFields(KEY_STATE)),
  });
}
