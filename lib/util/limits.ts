/* Limits on the data that users give. An object or an anchor that is used many times can stand for any amount of it. */

import { isPlainObject } from './json';

const MOST = { levels: 100, values: 1_000_000, characters: 64_000_000 };

export type Key = string | number;
export type Parts = Iterable<readonly [Key, unknown]>;

export interface Size {
  readonly values: number;
  /** The limit that is passed, as the end of a sentence about the value at `path`. */
  readonly excess?: { readonly path: Key[]; readonly fault: string };
}

/** The entries of a list or of a plain object. */
export function partsOf(value: unknown): Parts {
  if (Array.isArray(value)) return value.entries();
  return isPlainObject(value) ? Object.entries(value) : [];
}

export const TOO_DEEP = `is nested over ${MOST.levels} levels deep, or holds itself`;

function tooLarge(unit: 'values' | 'characters'): string {
  return `passes the limit of ${MOST[unit].toLocaleString('en')} ${unit}, in which whatever is used several times `
    + 'counts each time; repeat less, or split it up';
}

/** Counts every use of a shared value, and stops at the first limit, so it is quick for any data. */
export function sizeOf(root: unknown, open: (value: unknown) => Parts = partsOf): Size {
  const path: Key[] = [];
  let [values, characters] = [0, 0];
  const faultOf = (value: unknown): string | undefined => {
    if (typeof value === 'string') characters += value.length;
    if (path.length > MOST.levels) return TOO_DEEP;
    if (++values > MOST.values) return tooLarge('values');
    if (characters > MOST.characters) return tooLarge('characters');
    for (const [key, part] of open(value)) {
      path.push(key);
      if (typeof key === 'string') characters += key.length;
      const fault = faultOf(part);
      if (fault) return fault;
      path.pop();
    }
    return undefined;
  };
  const fault = faultOf(root);
  return { values, excess: fault === undefined ? undefined : { path, fault } };
}
