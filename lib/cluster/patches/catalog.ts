/* A catalog lists the fields, flags or feature gates that a program knows, each with its type and its releases. */

import { JsonValue } from '../../util/json';
import { nearMiss } from '../../util/suggest';
import { Field } from '../input/faults';

/** The release that a patch is read for. */
export interface Target {
  /** The release's name up to its minor version, as in `Kubernetes 1.`. */
  readonly series: string;
  readonly minor: number;
  readonly etcdMinor: number;
  /** A release that is newer than the catalogs may have any name that they lack, even one that looks misspelt. */
  readonly isNewerThanCatalogs: boolean;
  /** Cluster API's own types reject a field that they lack. */
  readonly refusesUnknownFields?: boolean;
  /** Says where in the patches a field of this name belongs. */
  readonly placeOfField?: (name: string, parentPath: string, minor: number) => string | undefined;
}

/** Returns the value in the form that the program reads. For a faulty one it reports the fault and gives undefined. */
export interface ValueType {
  (value: JsonValue, field: Field, target: Target): JsonValue | undefined;
  /** The keys of an object or a map, the names in a list of flags, or the words of a choice. */
  readonly names?: Catalog;
  /** The type of a list's entries. */
  readonly entry?: ValueType;
  readonly isStruct?: boolean;
  /** The fields that an object must be given. */
  readonly required?: readonly string[];
  readonly isMap?: boolean;
  /** The type of a map's values, where its keys are free. */
  readonly values?: ValueType;
  /** How the public types declare such a field, where that is not `string` and does not follow from the above. */
  readonly declaredAs?: string;
  /** The character between a key and its value, where a map is given as a flag. It is `=` by default. */
  readonly separator?: string;
  /** A flag of this type may be given several times, and each value counts. */
  readonly repeats?: boolean;
  /** No supported release has a name of this type. */
  readonly isRemoved?: boolean;
}

export interface Known {
  readonly type: ValueType;
  /** The first and the last minor version that have the name. */
  readonly first: number;
  readonly last: number;
}

export type Catalog = ReadonlyMap<string, Known>;

/** A type, and the names that have it. `name@35-` came with minor version 35, and `name@-34` went after 34. */
export type Row = readonly [type: ValueType, names: string];

export function words(text: string): string[] {
  return text.match(/\S+/g) ?? [];
}

export function catalog(...rows: Row[]): Catalog {
  return new Map(rows.flatMap(([type, names]) => words(names).map(word => {
    const [name, releases = '-'] = word.split('@');
    const [first, last] = releases.split('-');
    return [name, { type, first: Number(first), last: Number(last || Infinity) }];
  })));
}

export function removed(remedy: string): ValueType {
  const refuse: ValueType = (_, field) => field.report(remedy);
  return Object.assign(refuse, { isRemoved: true });
}

export function declaredAs(typeScript: string, read: ValueType): ValueType {
  return Object.assign(read, { declaredAs: typeScript });
}

export const REMOVED: ValueType = removed('Kubernetes has removed it; leave it out');

export function namesIn(names: Catalog, minor: number): string[] {
  return [...names]
    .filter(([, { type, first, last }]) => !type.isRemoved && first <= minor && minor <= last)
    .map(([name]) => name);
}

export interface Subject {
  /** What the names are, as in `flag of kube-apiserver`. */
  readonly noun: string;
  /** What the program does with a name that it lacks. It ends a warning. */
  readonly consequence: string;
  /** Says where a name belongs, if it is known elsewhere. */
  readonly placeOf?: (name: string) => string | undefined;
}

export const DOES_NOT_START = 'If this Kubernetes release lacks it, the component does not start.';

export const unchecked: ValueType = value => value;

/**
 * Returns the type of a name. It refuses one that the release lacks, or that is misspelt or misplaced. Any other
 * unknown name only gets a warning, because Kubernetes adds names.
 */
export function typeOf(
  name: string, names: Catalog, subject: Subject, field: Field, target: Target,
): ValueType | undefined {
  const { series, minor, isNewerThanCatalogs } = target;
  const known = names.get(name);
  if (known && minor < known.first) {
    return field.report(`${series}${minor} does not have it; leave it out, or use ${series}${known.first} or later`);
  }
  if (known && minor > known.last) return field.report(`${series}${known.last + 1} has removed it; leave it out`);
  if (known) return known.type;

  const meant = nearMiss(name, namesIn(names, minor));
  const remedy = meant ? `did you mean "${meant}"?` : subject.placeOf?.(name);
  if (remedy && !isNewerThanCatalogs) return field.report(`no such ${subject.noun}; ${remedy}`);
  field.warn(`unknown-${name}`, `is no ${subject.noun} that cdk-virt-cluster knows${remedy ? ` (${remedy})` : ''}. `
    + subject.consequence);
  return unchecked;
}
