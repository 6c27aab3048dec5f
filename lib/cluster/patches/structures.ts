/* The types of objects, lists and maps in Kubernetes' configuration. */

import { Catalog, catalog, DOES_NOT_START, Row, Subject, Target, typeOf, ValueType, words } from './catalog';
import { isPlainObject, JsonObject, JsonValue } from '../../util/json';
import { Field } from '../input/faults';

export type Member = readonly [key: string, value: JsonValue | undefined];

/** An object of the members that were read without a fault. */
export function objectOf(members: readonly Member[]): JsonObject {
  return Object.fromEntries(members.filter(([, value]) => value !== undefined)) as JsonObject;
}

/** The dotted paths of an object's fields, at any depth. */
export function pathsIn({ names, isStruct }: ValueType): string[] {
  return [...isStruct ? names! : []]
    .filter(([, { type }]) => !type.isRemoved)
    .flatMap(([name, { type }]) => [name, ...pathsIn(type).map(below => `${name}.${below}`)]);
}

function fieldSubject({ path }: Field, { placeOfField, minor }: Target): Subject {
  const consequence = 'If this Kubernetes release lacks it, it is ignored.';
  return { noun: 'field', consequence, placeOf: name => placeOfField?.(name, path, minor) };
}

function readMembers(value: JsonObject, names: Catalog, field: Field, target: Target): JsonObject {
  return objectOf(Object.entries(value).map(([name, member]): Member => {
    const type = typeOf(name, names, fieldSubject(field, target), field.at(name), target);
    if (type && target.refusesUnknownFields && !names.has(name)) {
      return [name, field.at(name).report('Cluster API has no such field; leave it out')];
    }
    return [name, type && member !== null ? type(member, field.at(name), target) : type && null];
  }));
}

/** An object with known fields. A null stays, because in a patch it removes the field. */
export function struct(...rows: Row[]): ValueType {
  const names = catalog(...rows);
  const read: ValueType = (value, field, target) =>
    isPlainObject(value) ? readMembers(value, names, field, target) : field.refuse(value, 'give an object');
  return Object.assign(read, { names, isStruct: true });
}

/** An object in a list. Such an entry is not merged, so a null in it means nothing and is dropped. */
export function entryWith(required: string, ...rows: Row[]): ValueType {
  const type = struct(...rows);
  const read: ValueType = (value, field, target) => {
    const members = type(value, field, target);
    if (!isPlainObject(members)) return undefined;
    const missing = words(required).filter(name => ((value as JsonObject)[name] ?? '') === '');
    missing.forEach(name => field.at(name).report('is required'));
    if (words(required).some(name => !members[name] && members[name] !== 0)) return undefined;
    return objectOf(Object.entries(members).filter(([, member]) => member !== null));
  };
  return Object.assign(read, type, { required: words(required) });
}

/** A list. A single value stands for a list of one. */
export function listOf(entry: ValueType): ValueType {
  const read: ValueType = (value, field, target) => {
    const entries = Array.isArray(value)
      ? value.map((item, index) => entry(item, field.at(index), target))
      : [entry(value, field, target)];
    return entries.filter(item => item !== undefined);
  };
  return Object.assign(read, { entry });
}

function readMap(
  value: JsonValue, field: Field, target: Target, typeFor: (key: string) => ValueType | undefined,
): JsonObject | undefined {
  if (!isPlainObject(value)) return field.refuse(value, 'give an object');
  return objectOf(Object.entries(value).map(([key, member]): Member =>
    [key, member === null ? null : typeFor(key)?.(member, field.at(key), target)]));
}

/** A map with any keys. */
export function mapOf(values: ValueType): ValueType {
  const read: ValueType = (value, field, target) => readMap(value, field, target, () => values);
  return Object.assign(read, { isMap: true, values });
}

/**
 * A map whose keys must be known, because the program does not start with another.
 * @param hint is for a set of keys that hardly grows. With it, every unknown key is refused.
 */
export function mapWith({ noun, hint }: { noun: string; hint?: string }, ...rows: Row[]): ValueType {
  const names = catalog(...rows);
  const subject = { noun, consequence: DOES_NOT_START, placeOf: () => hint };
  const read: ValueType = (value, field, target) =>
    readMap(value, field, target, key => typeOf(key, names, subject, field.at(key), target));
  return Object.assign(read, { names, isMap: true });
}

/** A string that is a known name, such as that of a plugin or a phase. */
export function nameOf(noun: string, ...rows: Row[]): ValueType {
  const names = catalog(...rows);
  const subject = { noun, consequence: DOES_NOT_START };
  const read: ValueType = (value, field, target) => {
    if (typeof value !== 'string') return field.refuse(value, 'give a string');
    const [name, place] = [value.trim(), field.at(value.trim())];
    return typeOf(name, names, subject, place, target)?.(name, place, target);
  };
  return Object.assign(read, { names });
}
