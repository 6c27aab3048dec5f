/*
 * Tells which of `identity.json` and `secrets.json` is from before a rotation, and works out what a stale
 * `identity.json` must say. Git can take that file back, but not the ignored files beside it.
 */

import { X509Certificate } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { BACKDATE_MS } from './certificates';
import { encryptionSeedsOf } from './credentials';
import {
  caFingerprint, IdentityCertificates, IdentityRecord, KeyCertificates, keysRevisionOf, KUBECONFIG_FILE, Rotation,
  RotationScope, Secrets, secretsDigest, SecretsFile, trustedCertificates,
} from './format';
import { certificatesOf } from './generate';
import { ifExists } from '../util/atomic-files';

const ROUNDS = 3;

function textOf(folder: string, name: string): string {
  return ifExists(() => fs.readFileSync(path.join(folder, name), 'utf8')) ?? '';
}

/** The fewest rotations that can have led to these keys. One of the SSH keys leaves no trace of an earlier one. */
function rotationsOf(secrets: Secrets): number {
  return encryptionSeedsOf(secrets).length - (secrets.sshSeed ? 0 : 1);
}

function hasMoreRotations(secrets: Secrets, { keysRevision = 0 }: IdentityRecord): boolean {
  return rotationsOf(secrets) * ROUNDS > keysRevision;
}

function scopeOf(old: Secrets, next: Secrets): RotationScope {
  return old.seed !== next.seed ? 'all' : old.sshSeed !== next.sshSeed ? 'ssh' : 'encryption';
}

/** The certificates follow from the keys and a date, and the date from any one of them. */
function certificatesAmong(cas: readonly string[], secrets: Secrets): KeyCertificates | undefined {
  return cas.map(pem => certificatesOf(secrets, new Date(Date.parse(new X509Certificate(pem).validFrom) + BACKDATE_MS)))
    .find(({ certificates }) => cas.includes(certificates.kubernetes));
}

function kubeconfigCas(folder: string): string[] {
  const bundles = textOf(folder, KUBECONFIG_FILE).matchAll(/certificate-authority-data: "?([\w+/=]+)/g);
  return [...bundles].flatMap(([, data]) =>
    Buffer.from(data, 'base64').toString().match(/-----BEGIN CERTIFICATE[^]+?END CERTIFICATE-----\n/g) ?? []);
}

/** What the last synth has used of these secrets, for a round that `secrets.json` does not record. */
function rebuiltState(folder: string, file: SecretsFile, record: IdentityRecord): IdentityCertificates | undefined {
  const revision = /"keysRevision":"([^"]+)"/.exec(textOf(folder, 'desired-state.json'))?.[1];
  const isNewer = hasMoreRotations(file, record);
  if (!isNewer && (!revision || revision === keysRevisionOf(record))) return undefined;
  const recordedCas = [...record.retiredCertificates ?? [], ...trustedCertificates(record, 'kubernetes')];
  const cas = [...new Set([...recordedCas, ...kubeconfigCas(folder)])];
  const [old, next] = [file, file.next].map(secrets => secrets && certificatesAmong(cas, secrets));
  const state = (keysRevision: number, inUse?: KeyCertificates, rotation?: Rotation): IdentityCertificates[] => {
    if (!inUse) return [];
    const coming = rotation?.round === 1 ? rotation.alsoTrusted : undefined;
    const retired = [...new Set([...recordedCas, ...old ? [old.certificates.kubernetes] : []])]
      .filter(pem => pem !== inUse.certificates.kubernetes && pem !== coming?.certificates.kubernetes);
    return [{ ...inUse, keysRevision, rotation, retiredCertificates: retired.length > 0 ? retired : undefined }];
  };
  const [count, scope] = [parseInt(revision ?? '', 10), file.next && scopeOf(file, file.next)];
  const synthesized = [
    ...state(count, old),
    ...scope && next ? state(count, old, { scope, round: 1, alsoTrusted: next }) : [],
    ...scope && old ? state(count, next, { scope, round: 2, alsoTrusted: old }) : [],
    ...scope ? state(count, next, { scope, round: 3 }) : [],
  ].find(candidate => keysRevisionOf(candidate) === revision);
  return synthesized ?? (isNewer && !file.next ? state(rotationsOf(file) * ROUNDS, old)[0] : undefined);
}

/** The latest round that these secrets are known to have reached. */
function latestState(folder: string, file: SecretsFile, record: IdentityRecord): IdentityCertificates | undefined {
  const recorded = file.identity;
  if (recorded && caFingerprint(recorded) !== caFingerprint(record)) return undefined;
  if (recorded && !file.next) return recorded;
  const rebuilt = rebuiltState(folder, file, { ...record, ...recorded });
  return (rebuilt?.keysRevision ?? 0) > (recorded?.keysRevision ?? 0) ? rebuilt : recorded;
}

/** The record as it must be, if the secrets are from a later round. */
export function caughtUp(folder: string, file: SecretsFile, record: IdentityRecord): IdentityRecord | undefined {
  const latest = file.next || rotationsOf(file) > 0 ? latestState(folder, file, record) : undefined;
  return latest && latest.keysRevision! > (record.keysRevision ?? 0)
    ? { ...record, rotation: undefined, retiredCertificates: undefined, ...latest }
    : undefined;
}

/** For secrets that do not fit the record and cannot bring it up to date. Undefined where nothing tells. */
export function staleOne(folder: string, file: SecretsFile, record: IdentityRecord): 'record' | 'secrets' | undefined {
  const { keysRevision = 0, rotation, retiredCertificates = [] } = record;
  if (file.identity && caFingerprint(file.identity) !== caFingerprint(record)) return undefined;
  const [oldKeys, newKeys] = rotation?.round === 1 ? [record, rotation.alsoTrusted] : [rotation?.alsoTrusted, record];
  if (hasMoreRotations(file, record) || secretsDigest(file) === newKeys?.secretsDigest) return 'record';
  const reached = rotationsOf(file) === 0 ? 0 : latestState(folder, file, record)?.keysRevision;
  const isOld = (reached ?? keysRevision) < keysRevision || secretsDigest(file) === oldKeys?.secretsDigest
    || (certificatesAmong(retiredCertificates, file) && !file.next);
  return isOld ? 'secrets' : undefined;
}
