/* Makes the keys and the CA certificates of a new identity. */

import { createPrivateKey, generateKeyPairSync, KeyObject, randomBytes } from 'node:crypto';
import { AUTHORITIES, authorityOf, KEY_NAMES, KeyCertificates, KeyName, Secrets, secretsDigest } from './format';
import { privateKeyPem } from './keys';

function tabulate<K extends string>(names: K[], value: (name: K) => string): Record<K, string> {
  return Object.fromEntries(names.map(name => [name, value(name)])) as Record<K, string>;
}

export function makeSecrets(infraId: string, masterSecret: Buffer, rsaKey: (name: KeyName) => KeyObject): Secrets {
  const keys = tabulate(KEY_NAMES, name => privateKeyPem(rsaKey(name)));
  return { infraId, seed: masterSecret.toString('base64'), keys };
}

/** The generator encodes the key, because on Node 20 exporting its key object can deadlock in a collection. */
function randomRsaKey(): KeyObject {
  const encoding = { type: 'pkcs1', format: 'pem' } as const;
  const pair = generateKeyPairSync('rsa', {
    modulusLength: 2048, publicKeyEncoding: encoding, privateKeyEncoding: encoding,
  });
  return createPrivateKey(pair.privateKey);
}

export function randomSecrets(infraId: string): Secrets {
  return makeSecrets(infraId, randomBytes(32), randomRsaKey);
}

/** Self-signs the CAs, starting at `now`. */
export function certificatesOf(secrets: Secrets, now: Date): KeyCertificates {
  const createdAt = now.toISOString().replace(/\.\d+Z$/, 'Z');
  const certificates = tabulate(AUTHORITIES, name => authorityOf(secrets, name, createdAt).selfSign());
  return { createdAt, certificates, secretsDigest: secretsDigest(secrets) };
}
