import { checkPrimeSync, KeyObject } from 'node:crypto';
import { Ledger, makeSecrets, Seal, sealOf } from './format';
import { deriveBytes, toBigInt } from './keys';
import { Asset, renderPart } from './recipes';
import { PRIME_BITS, rsaKeyOf, suitsRsa } from './rsa';
import { IdentityStore, OpenRequest, SealedSecrets } from './store';

const SEED = Buffer.alloc(32, 'public test seed');
const CREATED_AT = new Date('2026-01-01T00:00:00Z');

function prime(purpose: string): bigint {
  const bytes = deriveBytes(SEED, purpose, PRIME_BITS / 8);
  // The high bits make the product 2048 bits long; the low one makes the number odd.
  bytes[0] = 0xf0;
  bytes[bytes.length - 1] = 1;
  let candidate = toBigInt(bytes);
  while (!suitsRsa(candidate) || !checkPrimeSync(candidate)) candidate += 2n;
  return candidate;
}

/** Computed, because a private key in the package would trip every user's secret scanner. */
function fixedRsaKey(name: string): KeyObject {
  return rsaKeyOf(prime(`${name}/p`), prime(`${name}/q`));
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

  save(_ledger: Ledger, render: () => Asset[]): void {
    // Rendered and dropped, so that a test fails where a real synth would.
    for (const asset of render()) if ('parts' in asset) asset.parts.forEach(renderPart);
  }
}
