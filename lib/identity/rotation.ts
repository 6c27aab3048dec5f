/*
 * What a rotation does to the asset folder. The two files cannot be replaced in one step, so `secrets.json` gets the
 * new keys before `identity.json` names them, and loses the old ones after it has stopped naming them. It also
 * gets a copy of what `identity.json` says of the keys, from which that file can be recovered.
 */

import { randomBytes } from 'node:crypto';
import { recordFile } from './asset-folder';
import { encryptionSeedsOf } from './credentials';
import { readEnvironment } from './environment';
import { IdentityError } from './errors';
import {
  IdentityRecord, KeyCertificates, Keyring, RECORD_FILE, RotationScope, Secrets, SECRETS_FILE, secretsDigest,
  serializeSecrets,
} from './format';
import { certificatesOf, randomSecrets } from './generate';
import { loadSecrets, readRecord } from './load';
import { AssetFile, updateFiles } from '../util/atomic-files';

function newKeys(old: Secrets, scope: RotationScope): Secrets {
  const seed = randomBytes(32).toString('base64');
  if (scope === 'ssh') return { ...old, sshSeed: seed };
  const encryptionSeeds = [...encryptionSeedsOf(old), seed];
  return { ...scope === 'all' ? randomSecrets(old.infraId) : old, encryptionSeeds };
}

function publicPartOf({ createdAt, certificates, secretsDigest: digest }: KeyCertificates): KeyCertificates {
  return { createdAt, certificates, secretsDigest: digest };
}

function secretsFile(secrets: Secrets, next: Secrets | undefined, reached: IdentityRecord): AssetFile {
  const { keysRevision, rotation, retiredCertificates } = reached;
  const identity = { ...publicPartOf(reached), keysRevision, rotation, retiredCertificates };
  return { path: SECRETS_FILE, content: serializeSecrets(secrets, next, keysRevision ? identity : undefined) };
}

/** Throws unless a rotation could write this folder. */
export function rotatableSecrets(folder: string): Keyring {
  const environment = readEnvironment();
  if (environment.readOnlyBecause) {
    throw new IdentityError(`A rotation rewrites ${RECORD_FILE} and ${SECRETS_FILE}, which it may not do while `
      + `${environment.readOnlyBecause} is set. Put the secrets into ${SECRETS_FILE}, and unset the variable.`);
  }
  return loadSecrets(folder, readRecord(folder), environment);
}

/** Makes the new keys, and puts the folder into round 1. */
export function beginRotation(folder: string, scope: RotationScope, now: Date = new Date()): void {
  const [record, { inUse: old }] = [readRecord(folder), rotatableSecrets(folder)];
  if (record.rotation) throw new IdentityError('Another rotation has begun in this asset folder. Run this again.');
  const next = newKeys(old, scope);
  const alsoTrusted = scope === 'all'
    ? certificatesOf(next, now)
    : { ...publicPartOf(record), secretsDigest: secretsDigest(next) };
  const keysRevision = (record.keysRevision ?? 0) + 1;
  const rotation = { scope, round: 1, alsoTrusted } as const;
  updateFiles(folder, [secretsFile(old, next, record), recordFile({ ...record, keysRevision, rotation })]);
}

function afterRound(record: IdentityRecord): IdentityRecord {
  const { scope, round, alsoTrusted } = record.rotation!;
  if (round === 3) return { ...record, rotation: undefined };
  const keysRevision = record.keysRevision! + 1;
  if (round === 2) return { ...record, keysRevision, rotation: { scope, round: 3 } };
  const { retiredCertificates: retired, certificates: { kubernetes } } = record;
  return {
    ...record,
    ...alsoTrusted,
    keysRevision,
    rotation: { scope, round: 2, alsoTrusted: publicPartOf(record) },
    retiredCertificates: scope === 'all' ? [...retired ?? [], kubernetes] : retired,
  };
}

/** Puts the folder into the next round, or ends the rotation. The whole cluster must have finished the present one. */
export function endRound(folder: string): void {
  const [record, { inUse, alsoTrusted }] = [readRecord(folder), rotatableSecrets(folder)];
  const [after, { round }] = [afterRound(record), record.rotation!];
  const [old, next] = round === 2 ? [alsoTrusted!, inUse] : [inUse, alsoTrusted];
  const files = [recordFile(after), secretsFile(old, next, after)];
  updateFiles(folder, round === 3 ? files.toReversed() : files);
}
