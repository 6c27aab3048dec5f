import { isDeepStrictEqual } from 'node:util';
import { isPlainObject, JsonObject, JsonValue } from './json';

function replaces(added: JsonValue, generated: JsonValue): boolean {
  return isPlainObject(added) && isPlainObject(generated) && 'name' in added ? added.name === generated.name : isDeepStrictEqual(added, generated);
}

function mergeValue(generated: JsonValue | undefined, patch: JsonValue): JsonValue {
  if (Array.isArray(generated) && Array.isArray(patch)) return [...generated.filter(entry => !patch.some(added => replaces(added, entry))), ...patch];
  return isPlainObject(patch) ? applyPatch(isPlainObject(generated) ? generated : {}, patch) : patch;
}

/** A JSON merge patch, except that lists are added to: one more API server flag must not drop the generated ones. */
export function applyPatch(generated: JsonObject, ...patches: (JsonObject | undefined)[]): JsonObject {
  const result = new Map(Object.entries(generated));
  for (const [key, value] of patches.flatMap(patch => Object.entries(patch ?? {}))) {
    if (value === null) result.delete(key);
    else result.set(key, mergeValue(result.get(key), value));
  }
  return Object.fromEntries(result);
}
