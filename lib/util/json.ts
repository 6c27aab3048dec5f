export type JsonValue = string | number | boolean | null | JsonValue[] | JsonObject;
export interface JsonObject {
  [key: string]: JsonValue;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  // Not a comparison with Object.prototype, of which a test runner's sandbox has its own.
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** The objects in a value that should be a list of them. */
export function objectsIn(value: unknown): JsonObject[] {
  return Array.isArray(value) ? value.filter(isPlainObject) as JsonObject[] : [];
}

/** A copy in which the keys of every plain object are sorted, so that their given order shapes no output. */
export function sortedKeys<T>(value: T): T {
  if (Array.isArray(value)) return value.map(sortedKeys) as T;
  if (!isPlainObject(value)) return value;
  return Object.fromEntries(Object.keys(value).sort().map(key => [key, sortedKeys(value[key])])) as T;
}

/** The values that differ from this one by a swap of two keys in one object. */
function* swaps(value: JsonValue): Generator<JsonValue> {
  if (typeof value !== 'object' || value === null) return;
  const entries = Object.entries(value);
  for (const [index, [key, inner]] of entries.entries()) {
    for (const swapped of swaps(inner)) {
      yield Array.isArray(value) ? value.with(index, swapped) : { ...value, [key]: swapped };
    }
    for (let other = 0; other < index && !Array.isArray(value); other++) {
      yield Object.fromEntries(entries.with(index, entries[other]).with(other, entries[index]));
    }
  }
}

/** The object with its keys in every order at every level, those first that take the fewest swaps. */
export function* reorderings(object: JsonObject): Generator<JsonObject> {
  yield object;
  const found = new Map([[JSON.stringify(object), object]]);
  for (const earlier of found.values()) {
    for (const next of swaps(earlier) as Generator<JsonObject>) {
      if (found.size < found.set(JSON.stringify(next), next).size) yield next;
    }
  }
}
