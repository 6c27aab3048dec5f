import { createPrivateKey, generatePrimeSync, KeyObject } from 'node:crypto';
import { toBytes } from './keys';

const EXPONENT = 65537n;
export const PRIME_BITS = 1024;

function inverse(value: bigint, modulus: bigint): bigint {
  let [remainder, next, factor, nextFactor] = [modulus, value % modulus, 0n, 1n];
  while (next !== 0n) {
    const quotient = remainder / next;
    [remainder, next, factor, nextFactor] = [next, remainder - quotient * next, nextFactor, factor - quotient * nextFactor];
  }
  return (factor + modulus) % modulus;
}

/** With any other prime, the exponent would have no inverse. */
export function suitsRsa(prime: bigint): boolean {
  return prime % EXPONENT !== 1n;
}

export function rsaKeyOf(p: bigint, q: bigint): KeyObject {
  const d = inverse(EXPONENT, (p - 1n) * (q - 1n));
  const numbers = { n: p * q, e: EXPONENT, d, p, q, dp: d % (p - 1n), dq: d % (q - 1n), qi: inverse(q, p) };
  const encoded = Object.entries(numbers).map(([key, value]) => [key, toBytes(value, Math.ceil(value.toString(16).length / 2)).toString('base64url')]);
  return createPrivateKey({ format: 'jwk', key: { kty: 'RSA', ...Object.fromEntries(encoded) } });
}

/** OpenSSL sets the two highest bits, so the product of two has its full length. */
function randomPrime(): bigint {
  const prime = generatePrimeSync(PRIME_BITS, { bigint: true });
  return suitsRsa(prime) ? prime : randomPrime();
}

/** From two of OpenSSL's random primes. `generateKeyPair` searches for auxiliary primes too, which takes most of a first synth. */
export function randomRsaKey(): KeyObject {
  return rsaKeyOf(randomPrime(), randomPrime());
}
