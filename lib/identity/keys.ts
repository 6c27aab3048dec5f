import { createECDH, createPrivateKey, hkdfSync, KeyObject } from 'node:crypto';

const P256_ORDER = 0xffffffff00000000ffffffffffffffffbce6faada7179e84f3b9cac2fc632551n;
const ED25519_PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

export function toBigInt(bytes: Buffer): bigint {
  return BigInt(`0x${bytes.toString('hex')}`);
}

export function toBytes(value: bigint, length: number): Buffer {
  return Buffer.from(value.toString(16).padStart(length * 2, '0'), 'hex');
}

/** Secret bytes for one purpose. The purposes are part of the asset folder's format. */
export function deriveBytes(masterSecret: Buffer, purpose: string, length: number): Buffer {
  return Buffer.from(hkdfSync('sha256', masterSecret, 'cdk-virt-cluster', purpose, length));
}

/** A P-256 key: every TLS client takes it, and unlike an RSA key it costs nothing to derive. */
export function deriveTlsKey(masterSecret: Buffer, purpose: string): KeyObject {
  // 16 spare bytes make the bias of the remainder negligible (FIPS 186-5, A.2.1).
  const scalar = toBytes(toBigInt(deriveBytes(masterSecret, purpose, 48)) % (P256_ORDER - 1n) + 1n, 32);
  const curve = createECDH('prime256v1');
  curve.setPrivateKey(scalar);
  const point = curve.getPublicKey();
  return createPrivateKey({
    format: 'jwk',
    key: {
      kty: 'EC',
      crv: 'P-256',
      d: scalar.toString('base64url'),
      // The point is a format byte, then x and y.
      x: point.toString('base64url', 1, 33),
      y: point.toString('base64url', 33),
    },
  });
}

export function ed25519Key(secret: Buffer): KeyObject {
  return createPrivateKey({ format: 'der', type: 'pkcs8', key: Buffer.concat([ED25519_PKCS8_PREFIX, secret]) });
}

export function privateKeyPem(key: KeyObject): string {
  return key.export({ format: 'pem', type: key.asymmetricKeyType === 'rsa' ? 'pkcs1' : 'sec1' }).toString();
}
