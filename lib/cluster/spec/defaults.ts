import { ClusterIdentity } from '../../identity/cluster-identity';
import { IdentityError } from '../../identity/errors';
import { Allocations, RECORD_FILE, RecordedValue } from '../../identity/format';

/** The defaults that one part of a cluster relies on, by their key in `identity.json`. */
export type UsedDefaults = Allocations['defaults'];

type Check = (value: unknown) => boolean;

function isCount(value: unknown): boolean {
  return Number.isInteger(value) && Number(value) > 0;
}

/**
 * Looks up the defaults that shape a cluster. A default that `identity.json` has recorded wins over the library's, so
 * that a newer library never moves an existing cluster. Each stage makes its own lookup and returns `used` with its
 * result, so that a stage which fails records nothing.
 */
export class Defaults {
  readonly used: Record<string, RecordedValue> = {};

  constructor(private readonly identity: ClusterIdentity) {}

  /** Returns the recorded value, or else `today`. `isSound` checks a recorded value. */
  get<T extends RecordedValue>(key: string, today: T, isSound: Check = isCount): T {
    const { folder, allocations: { defaults: recorded } } = this.identity;
    const value = Object.hasOwn(recorded, key) ? recorded[key] : today;
    if (value !== today && !isSound(value)) {
      throw new IdentityError(
        `The default "${key}" in ${RECORD_FILE} of ${folder} is damaged. Restore the file from version control.`);
    }
    this.used[key] = value;
    return value as T;
  }

  /** For a default that older identities never recorded. Those get `formerly`, and their file stays as it is. */
  getIfNew<T extends RecordedValue>(key: string, today: T, formerly: T): T {
    const { isNew, allocations } = this.identity;
    if (!isNew && !Object.hasOwn(allocations.defaults, key)) return formerly;
    return this.get(key, today, value => value === formerly);
  }
}
