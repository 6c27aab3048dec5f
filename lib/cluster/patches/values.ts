/* The types of single values in Kubernetes' configuration. Each also takes the spellings whose meaning is clear. */

import { isIP } from 'node:net';
import { catalog, declaredAs, namesIn, unchecked, ValueType } from './catalog';
import { amountOf } from '../../util/quantity';
import { suggest } from '../../util/suggest';
import { certificateName } from '../input/names';

const LARGEST_INT32 = 2 ** 31 - 1;
const DECIMAL = '(?:\\d+\\.?\\d*|\\.\\d+)';
const NUMBER = new RegExp(`^[+-]?${DECIMAL}(e[+-]?\\d+)?$`, 'i');
const SECONDS: Record<string, number> = {
  ns: 1e-9, us: 1e-6, µs: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600, d: 24 * 3600,
};
const DURATION_PART = new RegExp(`(${DECIMAL})(ns|us|µs|ms|s|m|h|d)`, 'g');

/** A single value as text, without the white space around it. An object or a list gives text that no type accepts. */
function trimmed(value: unknown): string {
  return typeof value === 'object' ? '\0' : String(value).trim();
}

/** Takes what Go takes for true and false. */
export const trueOrFalse: ValueType = declaredAs('boolean', (value, field) => {
  if (/^(1|t|true)$/i.test(trimmed(value))) return true;
  return /^(0|f|false)$/i.test(trimmed(value)) ? false : field.refuse(value, 'give true or false');
});

export const string: ValueType = (value, field) =>
  typeof value === 'object' ? field.refuse(value, 'give a string') : String(value);

function numberLike(spelling: RegExp, least: number, most: number, remedy: string): ValueType {
  return declaredAs('number', (value, field) => {
    const isSound = spelling.test(trimmed(value)) && Number(value) >= least && Number(value) <= most;
    return isSound ? Number(value) : field.refuse(value, remedy);
  });
}

export function numberIn(least: number, most: number): ValueType {
  return numberLike(NUMBER, least, most, `give a number${most === Infinity ? '' : ` from ${least} to ${most}`}`);
}

export function wholeNumber(least: number, most: number = LARGEST_INT32): ValueType {
  const range = most < LARGEST_INT32 ? ` from ${least} to ${most}` : least < -1 ? '' : `, ${least} or more,`;
  return numberLike(/^[+-]?\d+$/, least, most, `give a whole number${range} with no unit`);
}

export const float: ValueType = numberIn(-Infinity, Infinity);
export const int32: ValueType = wholeNumber(-LARGEST_INT32 - 1);
export const int64: ValueType = wholeNumber(-(2 ** 63), 2 ** 63);
export const count: ValueType = wholeNumber(0);
/** Zero turns the port off, or stands for its default. */
export const portOrZero: ValueType = wholeNumber(0, 65535);

/** The length of a duration that has been read. */
export function secondsOf(text: unknown): number {
  const parts = [...String(text).matchAll(DURATION_PART)];
  return parts.reduce((sum, [, amount, unit]) => sum + Number(amount) * SECONDS[unit], 0);
}

/** Go has no unit for days, so those become hours. */
export const duration: ValueType = (value, field) => {
  const given = trimmed(value);
  if (given === '0') return given;
  if (NUMBER.test(given)) return field.refuse(value, `a duration needs a unit, such as "${given}s" or "${given}m"`);
  if (!/\d/.test(given) || !/^[+-]?$/.test(given.replace(DURATION_PART, ''))) {
    return field.refuse(value, 'give a duration in ms, s, m, h or d, such as "90s" or "1h30m"');
  }
  return given.replace(DURATION_PART, (part, amount, unit) => unit === 'd' ? `${amount * 24}h` : part);
};

/** Zero stands for the default. */
export const period: ValueType = (value, field, target) => {
  const read = duration(value, field, target);
  return String(read).startsWith('-') ? field.refuse(value, 'give a duration that is not negative') : read;
};

export const quantity: ValueType = (value, field) => Number.isNaN(amountOf(trimmed(value)))
  ? field.refuse(value, 'give a quantity such as "500m" or "2"')
  : trimmed(value);

export const bytes: ValueType = (value, field) => {
  const given = trimmed(value);
  // Kubernetes would take "500m" for half a byte.
  if (!Number.isNaN(amountOf(given)) && !/[num]$/.test(given)) return given;
  const [, amount, unit] = /^([\d.]+)\s*([kmgt])i?b?$/i.exec(given) ?? [];
  const remedy = unit ? `did you mean "${amount}${unit.toUpperCase()}i"?` : 'give a size such as "500Mi"';
  return field.refuse(value, remedy);
};

export const bytesOrPercent: ValueType = (value, field, target) => {
  const given = trimmed(value);
  if (!given.endsWith('%')) return bytes(value, field, target);
  const isShare = new RegExp(`^${DECIMAL}%$`).test(given) && parseFloat(given) <= 100;
  return isShare ? given : field.refuse(value, 'give a share from "0%" to "100%"');
};

/** Text that passes a test. Empty text stands for the default. */
export function textThat(isSound: (text: string) => boolean, remedy: string): ValueType {
  return (value, field) =>
    trimmed(value) === '' || isSound(trimmed(value)) ? trimmed(value) : field.refuse(value, remedy);
}

export const absolutePath: ValueType = textThat(text => text.startsWith('/'), 'give an absolute path');
export const ipAddress: ValueType = textThat(text => isIP(text) > 0, 'give an IP address');

export const ipRange: ValueType = textThat(
  text => /\/\d{1,3}$/.test(text) && isIP(text.replace(/\/\d+$/, '')) > 0, 'give a range such as "10.10.0.0/16"');

export const listenAddress: ValueType = textThat(
  text => isIP(text) > 0 || isIP(text.replace(/^\[?(.*?)\]?:\d{1,5}$/, '$1')) > 0,
  'give an IP address and a port, such as "0.0.0.0:10249"');

export const imageRepository: ValueType = (value, field, target) => textThat(
  text => /^[\w.-]+(:\d+)?(\/[a-z0-9][a-z0-9_.-]*)*$/.test(text),
  'give a registry and a path with no scheme or tag, such as "registry.example.test/k8s"',
)(typeof value === 'string' ? value.replace(/\/+$/, '') : value, field, target);

export const imageTag: ValueType =
  textThat(text => /^\w[\w.-]{0,127}(@sha256:[\da-f]{64})?$/.test(text), 'give only the tag, such as "v1.2.3"');

export const subjectName: ValueType = (value, field) => certificateName(value, field);

/** One of some words, which may name their releases as a catalog does. Empty text stands for the default. */
export function choice(choices: string): ValueType {
  const names = catalog([unchecked, choices]);
  const read: ValueType = (value, field, { minor, isNewerThanCatalogs }) => {
    const [given, available] = [trimmed(value), namesIn(names, minor)];
    if (given === '' || available.includes(given)) return given;
    if (!isNewerThanCatalogs || typeof value !== 'string') return field.refuse(value, suggest(given, available));
    field.warn(`unknown-${given}`, `is "${given}", which cdk-virt-cluster does not know; ${suggest(given, available)}`);
    return given;
  };
  return Object.assign(read, { names });
}
