import { createPrivateKey, generatePrimeSync, KeyObject } from 'node:crypto';
import { MessageChannel, receiveMessageOnPort, Worker } from 'node:worker_threads';
import { toBytes } from './keys';

const EXPONENT = 65537n;
export const PRIME_BITS = 1024;
const SEARCH = `for (;;) require('node:worker_threads').workerData.postMessage(require('node:crypto').generatePrimeSync(${PRIME_BITS}, { bigint: true }))`;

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

/** OpenSSL sets the two highest bits of each, so the product of two has its full length. */
function randomPrimes(count: number): bigint[] {
  const { port1: found, port2: port } = new MessageChannel();
  // Constructs cannot await. So this thread searches too, and takes what the other has found meanwhile, if anything.
  const helper = new Worker(SEARCH, { eval: true, execArgv: [], workerData: port, transferList: [port] }).on('error', () => {});
  const primes: bigint[] = [];
  while (primes.length < count) {
    const prime: bigint = receiveMessageOnPort(found)?.message ?? generatePrimeSync(PRIME_BITS, { bigint: true });
    if (suitsRsa(prime)) primes.push(prime);
  }
  void helper.terminate();
  return primes;
}

/** From OpenSSL's random primes. `generateKeyPair` searches for auxiliary primes too, which would be most of a first synth. */
export function randomRsaKeys(count: number): KeyObject[] {
  const primes = randomPrimes(2 * count);
  return Array.from({ length: count }, (_, index) => rsaKeyOf(primes[2 * index], primes[2 * index + 1]));
}
