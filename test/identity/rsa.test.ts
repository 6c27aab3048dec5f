import { createPublicKey, sign, verify } from 'node:crypto';
import { randomRsaKeys } from '../../lib/identity/rsa';

test('a new RSA key has 2048 bits and consistent parts, and is like no other', () => {
  const keys = randomRsaKeys(6);
  const primes = keys.flatMap(key => {
    expect(key.asymmetricKeyDetails).toEqual({ modulusLength: 2048, publicExponent: 65537n });
    expect(verify('sha256', Buffer.from('text'), createPublicKey(key), sign('sha256', Buffer.from('text'), key))).toBe(true);
    // OpenSSL quietly signs the slow way when these are wrong, and Go refuses the key.
    const jwk = key.export({ format: 'jwk' });
    const [n, e, p, q, dp, dq, qi] = ['n', 'e', 'p', 'q', 'dp', 'dq', 'qi'].map(name => BigInt(`0x${Buffer.from(String(jwk[name]), 'base64url').toString('hex')}`));
    expect([p * q === n, e * dp % (p - 1n), e * dq % (q - 1n), q * qi % p].map(String)).toEqual(['true', '1', '1', '1']);
    return [p, q];
  });
  expect(new Set(primes).size).toBe(12);
}, 60_000);
