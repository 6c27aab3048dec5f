import fs from 'node:fs';
import path from 'node:path';
import { IdentityRequest } from './cluster-identity';
import { Environment, PUBLIC_ONLY_VARIABLE, SECRETS_VARIABLE } from './environment';
import { IdentityError, SecretsAbsent } from './errors';
import {
  IdentityRecord, KeyCertificates, Keyring, KUBECONFIG_FILE, RECORD_FILE, Secrets, SECRETS_FILE, secretsDigest,
  SecretsFile,
} from './format';
import { NewerFormat, parseRecord, parseSecrets, UnreadableFile } from './parse';
import { caughtUp, staleOne } from './recover';
import { errorCode, ifExists } from '../util/atomic-files';

function howToStartOver(folder: string): string {
  return `To start a new cluster instead, destroy the old one if it is deployed, and delete ${folder}.`;
}

/** Returns what `read` returns, or a sentence that says why `source` cannot be used. */
function readOrExplain<T extends object>(source: string, read: () => T): T | string {
  try {
    return read();
  } catch (error) {
    if (error instanceof NewerFormat) throw new IdentityError(`${source} ${error.message}. Upgrade cdk-virt-cluster.`);
    if (errorCode(error) === 'ENOENT') return `${source} is missing`;
    if (!(error instanceof UnreadableFile) && !errorCode(error)) throw error;
    return `${source} cannot be read: ${(error as Error).message}`;
  }
}

/** Reads an `identity.json` that must exist. */
export function readRecord(folder: string): IdentityRecord {
  const file = path.join(folder, RECORD_FILE);
  const record = readOrExplain(file, () => parseRecord(fs.readFileSync(file, 'utf8')));
  if (typeof record !== 'string') return record;
  throw new IdentityError(`${record}. Restore it from version control. ${howToStartOver(folder)}`);
}

/** Reads the folder's `identity.json`. Returns undefined if the folder is absent or empty. */
export function loadRecord(folder: string, request: IdentityRequest): IdentityRecord | undefined {
  const entries = readOrExplain(folder, () => ifExists(() => fs.readdirSync(folder)) ?? []);
  if (typeof entries === 'string') throw new IdentityError(`${entries}. Set assetDir to a folder that you can write.`);
  if (entries.length === 0) return undefined;
  if (!entries.includes(RECORD_FILE) && !entries.includes(SECRETS_FILE)) {
    throw new IdentityError(`${folder} is not empty and holds no ${RECORD_FILE}. `
      + 'Restore that file from version control, or set assetDir to a new or empty folder.');
  }

  const [file, record] = [path.join(folder, RECORD_FILE), readRecord(folder)];
  if (record.name !== request.name || record.platform !== request.platform) {
    throw new IdentityError(`${folder} belongs to the cluster "${record.name}" on ${record.platform}. `
      + `Give "${request.name}" on ${request.platform} an assetDir of its own.`);
  }
  if (request.infraId && request.infraId !== record.infraId) {
    throw new IdentityError(`infraId is "${request.infraId}", but ${file} has "${record.infraId}", `
      + `and an infra-id cannot change. Set it back. ${howToStartOver(folder)}`);
  }
  return record;
}

interface SecretsSource {
  readonly name: string;
  readonly isVariable: boolean;
  /** A variable that is empty, or a file that does not exist. */
  readonly isAbsent: boolean;
  read(): string;
}

function secretsSources(folder: string, environment: Environment): SecretsSource[] {
  const file = path.join(folder, SECRETS_FILE);
  const variables = environment.secrets.map(([variable, text]) =>
    ({ name: `$${variable}`, isVariable: true, isAbsent: text.trim() === '', read: () => text }));
  const read = (): string => fs.readFileSync(file, 'utf8');
  return [...variables, { name: file, isVariable: false, isAbsent: !fs.existsSync(file), read }];
}

function keyringIn(file: SecretsFile, record: IdentityRecord): Keyring | undefined {
  const find = (wanted: KeyCertificates): Secrets | undefined =>
    [file, file.next].find(secrets => secrets && secretsDigest(secrets) === wanted.secretsDigest);
  const other = record.rotation?.alsoTrusted;
  const [inUse, alsoTrusted] = [find(record), other && find(other)];
  return inUse && (alsoTrusted || !other) ? { inUse, alsoTrusted } : undefined;
}

/** Why secrets with the right infra-id do not fit, and what to do if one of the two files is known to be stale. */
function mismatchOf(folder: string, secrets: SecretsFile, record: IdentityRecord): [finding: string, remedy?: string] {
  const stale = staleOne(folder, secrets, record);
  if (stale === 'secrets') {
    return [`is stale: it is from before a rotation that ${RECORD_FILE} has`,
      `Keep ${RECORD_FILE}. Get the new ${SECRETS_FILE} from whoever ran "virt-cluster rotate".`];
  }
  if (stale === 'record') {
    return [`is from a rotation that ${RECORD_FILE} lacks, so ${RECORD_FILE} is stale`,
      `Do not replace ${SECRETS_FILE}, which may be the only copy of the cluster's keys. Get the new ${RECORD_FILE} `
      + 'from whoever ran "virt-cluster rotate". Or put a kubeconfig from after the rotation at '
      + `${path.join(folder, KUBECONFIG_FILE)}, and synth recovers the file.`];
  }
  const isRotated = secrets.sshSeed ?? secrets.encryptionSeeds ?? record.keysRevision;
  return [`was altered, or is of another ${isRotated ? 'rotation or ' : ''}identity`];
}

export interface FoundSecrets extends Keyring {
  /** What `identity.json` must say instead, because it is from before a rotation that the secrets have. */
  readonly recovered?: IdentityRecord;
}

/** Finds the secrets that belong to this record or to a later round of it, in the environment or the folder. */
export function findSecrets(folder: string, record: IdentityRecord, environment: Environment): FoundSecrets {
  const [findings, remedies]: string[][] = [[], []];
  let [foundDamage, foundKeys] = [false, false];
  for (const source of secretsSources(folder, environment)) {
    const secrets = readOrExplain(source.name, () => parseSecrets(source.read()));
    if (typeof secrets === 'string') {
      findings.push(secrets);
      foundDamage ||= !source.isAbsent;
    } else if (secrets.infraId === record.infraId) {
      const recovered = caughtUp(folder, secrets, record);
      const keyring = keyringIn(secrets, recovered ?? record);
      if (keyring) return { ...keyring, recovered };
      const [finding, remedy] = mismatchOf(folder, secrets, record);
      findings.push(`${source.name} ${finding}`);
      if (remedy) remedies.unshift(remedy);
      foundDamage = true;
    } else {
      findings.push(`${source.name} belongs to the cluster ${secrets.infraId}`);
      // Every cluster of a project sees the variables of the others.
      foundDamage ||= !source.isVariable;
    }
    foundKeys ||= !source.isVariable && !source.isAbsent;
  }
  const remedy = remedies[0]
    ?? `Restore ${SECRETS_FILE} from your backup, or put its content into ${SECRETS_VARIABLE}. `
    + (foundKeys ? 'Move the present file aside first, because it may be the only copy of its keys. ' : '')
    + `To write only the public output, set ${PUBLIC_ONLY_VARIABLE}=1. ${howToStartOver(folder)}`;
  const message = `The secrets of ${record.infraId} were not found: ${findings.join('; ')}. ${remedy}`;
  throw foundDamage ? new IdentityError(message) : new SecretsAbsent(message);
}

export function staleRecordText(folder: string): string {
  return `${path.join(folder, RECORD_FILE)} is stale: it is from before a rotation that ${SECRETS_FILE} has`;
}

/** The same for a caller that does not write `identity.json`. */
export function loadSecrets(folder: string, record: IdentityRecord, environment: Environment): Keyring {
  const { recovered, ...keyring } = findSecrets(folder, record, environment);
  if (!recovered) return keyring;
  throw new IdentityError(`${staleRecordText(folder)}. Keep ${SECRETS_FILE}, and synthesize to recover it.`);
}
