import { createPrivateKey, KeyObject, randomBytes, X509Certificate } from 'node:crypto';
import { CertificateAuthority } from './certificates';
import { privateKeyPem } from './keys';
import { randomRsaKeys } from './rsa';
import { digest } from '../util/digest';

const FORMAT_VERSION = 1;
export const RECORD_FILE = 'identity.json';
export const SECRETS_FILE = 'secrets.json';
export const KUBECONFIG_FILE = 'kubeconfig';
export const SSH_KEY_FILE = 'ssh/id_ed25519';
export const KNOWN_HOSTS_FILE = 'ssh/known_hosts';

/** The CAs that kubeadm expects, with the common names it would give them. */
const AUTHORITY_NAMES = { kubernetes: 'kubernetes', etcd: 'etcd-ca', frontProxy: 'front-proxy-ca' };
export type Authority = keyof typeof AUTHORITY_NAMES;
export type KeyName = Authority | 'serviceAccount';
const AUTHORITIES = Object.keys(AUTHORITY_NAMES) as Authority[];
const KEY_NAMES: KeyName[] = [...AUTHORITIES, 'serviceAccount'];

export type RecordedValue = string | number | string[];

/** The part of `identity.json` that grows with the description. */
export interface Ledger {
  readonly founder?: string;
  readonly slots: Record<string, number>;
  readonly defaults: Record<string, RecordedValue>;
  /** The libvirt host of each node, where there are several. */
  readonly placements?: Record<string, string>;
  /** All that was ever described and must not vanish unnoticed. */
  readonly guarded?: string[];
}

/** The part of `identity.json` that belongs to the secrets, and never changes. */
export interface Seal {
  readonly createdAt: string;
  readonly certificates: Record<Authority, string>;
  readonly secretsDigest: string;
}

export interface Owner {
  readonly name: string;
  readonly platform: string;
}

/** `identity.json`. */
export interface IdentityRecord extends Owner, Seal, Ledger {
  readonly infraId: string;
}

/** `secrets.json`. */
export interface Secrets {
  readonly infraId: string;
  readonly seed: string;
  readonly keys: Record<KeyName, string>;
}

/** A file that cannot be used. The message says why, and holds none of its content. */
export class UnreadableFile extends Error {}

export class NewerFormat extends Error {}

function tabulate<K extends string>(names: K[], value: (name: K) => string): Record<K, string> {
  return Object.fromEntries(names.map(name => [name, value(name)])) as Record<K, string>;
}

export function makeSecrets(infraId: string, seed: Buffer, rsaKey: (name: KeyName) => KeyObject): Secrets {
  return { infraId, seed: seed.toString('base64'), keys: tabulate(KEY_NAMES, name => privateKeyPem(rsaKey(name))) };
}

export function randomSecrets(infraId: string): Secrets {
  const keys = randomRsaKeys(KEY_NAMES.length);
  return makeSecrets(infraId, randomBytes(32), name => keys[KEY_NAMES.indexOf(name)]);
}

export function authorityOf(secrets: Secrets, name: Authority, createdAt: string): CertificateAuthority {
  return new CertificateAuthority(AUTHORITY_NAMES[name], createPrivateKey(secrets.keys[name]), new Date(createdAt));
}

export function secretsDigest(secrets: Secrets): string {
  return digest(secrets.infraId, secrets.seed, ...KEY_NAMES.map(name => secrets.keys[name])).toString('hex');
}

export function sealOf(secrets: Secrets, now: Date): Seal {
  const createdAt = now.toISOString().replace(/\.\d+Z$/, 'Z');
  const certificates = tabulate(AUTHORITIES, name => authorityOf(secrets, name, createdAt).selfSign());
  return { createdAt, certificates, secretsDigest: secretsDigest(secrets) };
}

function sorted<T>(entries: Record<string, T>): Record<string, T> {
  return Object.fromEntries(Object.entries(entries).sort(([a], [b]) => a < b ? -1 : 1));
}

function serialize(content: object): string {
  return `${JSON.stringify({ formatVersion: FORMAT_VERSION, ...content }, undefined, 2)}\n`;
}

export function serializeRecord(record: IdentityRecord): string {
  const { name, platform, infraId, createdAt, founder, slots, defaults, placements = {}, guarded = [], certificates } = record;
  return serialize({
    name,
    platform,
    infraId,
    createdAt,
    founder,
    slots: sorted(slots),
    placements: Object.keys(placements).length > 0 ? sorted(placements) : undefined,
    guarded: guarded.length > 0 ? guarded.toSorted() : undefined,
    defaults: sorted(defaults),
    certificates: sorted(certificates),
    secretsDigest: record.secretsDigest,
  });
}

export function serializeSecrets({ infraId, seed, keys }: Secrets): string {
  return serialize({ infraId, seed, keys });
}

type Json = Record<string, unknown>;
type Check = (value: unknown) => boolean;

const isObject = (value: unknown): value is Json => typeof value === 'object' && value !== null && !Array.isArray(value);
const isText = (value: unknown): value is string => typeof value === 'string' && value !== '';
const isLabel: Check = value => isText(value) && /^[a-z][a-z0-9-]*$/.test(value);
const isSlot: Check = value => Number.isInteger(value) && (value as number) >= 0;

function isCertificate(value: unknown): boolean {
  try {
    return new X509Certificate(value as string).ca;
  } catch {
    return false;
  }
}

function parse<T>(text: string, checks: Record<keyof T, Check>): T {
  let content: unknown;
  try {
    // trim() also drops the byte-order mark that Windows editors add.
    content = JSON.parse(text.trim());
  } catch {
    // Not the parser's message, which quotes the file.
    throw new UnreadableFile('it is cut short, or is not JSON');
  }
  if (!isObject(content) || !Number.isInteger(content.formatVersion)) throw new UnreadableFile('it has no formatVersion');
  if ((content.formatVersion as number) > FORMAT_VERSION) {
    throw new NewerFormat(`has format version ${content.formatVersion}, and this release reads up to ${FORMAT_VERSION}`);
  }
  const damaged = Object.entries<Check>(checks).filter(([key, check]) => !check(content[key])).map(([key]) => `"${key}"`);
  if (damaged.length > 0) throw new UnreadableFile(`${damaged.join(', ')} is missing or damaged`);
  return content as T;
}

export function parseRecord(text: string): IdentityRecord {
  return parse<IdentityRecord>(text, {
    name: isLabel,
    platform: isText,
    infraId: isLabel,
    createdAt: value => isText(value) && !Number.isNaN(Date.parse(value)),
    // Cluster API chooses its own.
    founder: value => value === undefined || isLabel(value),
    // Two branches that each add a node can give both the same slot.
    slots: value => isObject(value) && Object.values(value).every(isSlot) && new Set(Object.values(value)).size === Object.keys(value).length,
    placements: value => value === undefined || (isObject(value) && Object.values(value).every(isLabel)),
    guarded: value => value === undefined || (Array.isArray(value) && value.every(entry => isText(entry) && /^[a-z][\w-]*$/.test(entry))),
    defaults: value => isObject(value) && Object.values(value).flat().every(entry => isText(entry) || typeof entry === 'number'),
    certificates: value => isObject(value) && AUTHORITIES.every(name => isCertificate(value[name])),
    secretsDigest: isText,
  });
}

export function parseSecrets(text: string): Secrets {
  return parse<Secrets>(text, {
    infraId: isLabel,
    seed: isText,
    keys: value => isObject(value) && KEY_NAMES.every(name => isText(value[name])),
  });
}
