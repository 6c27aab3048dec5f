import { checkPrimeSync, createPrivateKey, KeyObject } from 'node:crypto';
import { AssetFile } from './atomic-files';
import { Ledger, makeSecrets, Seal, sealOf } from './format';
import { deriveBytes, toBigInt, toBytes } from './keys';
import { IdentityStore, OpenRequest, SealedSecrets } from './store';

const SEED = Buffer.alloc(32, 'public test seed');
const CREATED_AT = new Date('2026-01-01T00:00:00Z');
const EXPONENT = 65537n;

function prime(purpose: string): bigint {
  const bytes = deriveBytes(SEED, purpose, 128);
  // The high bits make the product 2048 bits long; the low one makes the number odd.
  bytes[0] = 0xf0;
  bytes[127] = 1;
  let candidate = toBigInt(bytes);
  while (candidate % EXPONENT === 1n || !checkPrimeSync(candidate)) candidate += 2n;
  return candidate;
}

function inverse(value: bigint, modulus: bigint): bigint {
  let [remainder, next, factor, nextFactor] = [modulus, value % modulus, 0n, 1n];
  while (next !== 0n) {
    const quotient = remainder / next;
    [remainder, next, factor, nextFactor] = [next, remainder - quotient * next, nextFactor, factor - quotient * nextFactor];
  }
  return (factor + modulus) % modulus;
}

/** Computed, because a private key in the package would trip every user's secret scanner. */
function fixedRsaKey(name: string): KeyObject {
  const [p, q] = [prime(`${name}/p`), prime(`${name}/q`)];
  const d = inverse(EXPONENT, (p - 1n) * (q - 1n));
  const numbers = { n: p * q, e: EXPONENT, d, p, q, dp: d % (p - 1n), dq: d % (q - 1n), qi: inverse(q, p) };
  const encoded = Object.entries(numbers).map(([key, value]) => [key, toBytes(value, Math.ceil(value.toString(16).length / 2)).toString('base64url')]);
  return createPrivateKey({ format: 'jwk', key: { kty: 'RSA', ...Object.fromEntries(encoded) } });
}

let fixed: SealedSecrets | undefined;

/** A fixed identity that is known to everybody, and touches no disk. */
export class TestingStore implements IdentityStore {
  readonly infraId: string;
  readonly hasSecrets: boolean = true;

  constructor(request: OpenRequest) {
    this.infraId = request.infraId ?? `${request.name}-test`;
  }

  secrets(): SealedSecrets {
    if (!fixed) {
      const secrets = makeSecrets('test', SEED, fixedRsaKey);
      fixed = { secrets, seal: sealOf(secrets, CREATED_AT) };
    }
    return fixed;
  }

  seal(): Seal {
    return this.secrets().seal;
  }

  save(_ledger: Ledger, render: () => AssetFile[]): void {
    // Rendered and dropped, so that a test fails where a real synth would.
    render();
  }
}
