/* The types that the fields and flags of several programs have. */

import { declaredAs, unchecked, ValueType } from '../catalog';
import { entryWith, listOf, nameOf, struct } from '../structures';
import { bytes, choice, count, int64, period, string, trueOrFalse } from '../values';

export const strings: ValueType = listOf(string);

export const tlsVersion: ValueType = choice('VersionTLS10 VersionTLS11 VersionTLS12 VersionTLS13');

export const cipherSuites: ValueType = listOf(nameOf('cipher suite', [unchecked, `
  TLS_AES_128_GCM_SHA256 TLS_AES_256_GCM_SHA384 TLS_CHACHA20_POLY1305_SHA256 TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA
  TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256 TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256
  TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384
  TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305 TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256
  TLS_ECDHE_ECDSA_WITH_RC4_128_SHA TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA
  TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256 TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA
  TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384 TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305
  TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256 TLS_ECDHE_RSA_WITH_RC4_128_SHA TLS_RSA_WITH_3DES_EDE_CBC_SHA
  TLS_RSA_WITH_AES_128_CBC_SHA TLS_RSA_WITH_AES_128_CBC_SHA256 TLS_RSA_WITH_AES_128_GCM_SHA256
  TLS_RSA_WITH_AES_256_CBC_SHA TLS_RSA_WITH_AES_256_GCM_SHA384 TLS_RSA_WITH_RC4_128_SHA`]));

export const logFormat: ValueType = choice('text json');

const logStream = struct([trueOrFalse, 'splitStream'], [bytes, 'infoBufferSize']);

/** This one duration may also be a number, of nanoseconds. */
const flushFrequency = declaredAs('string | number', (value, field, target) =>
  (typeof value === 'number' ? int64 : period)(value, field, target));

export const logging: ValueType = struct(
  [logFormat, 'format'],
  [flushFrequency, 'flushFrequency'],
  [count, 'verbosity'],
  [listOf(entryWith('filePattern', [string, 'filePattern'], [count, 'verbosity'])), 'vmodule'],
  [struct([logStream, 'text json']), 'options'],
);

/** A flag that may be given several times. */
export function repeatable(type: ValueType): ValueType {
  const read: ValueType = (value, field, target) => type(value, field, target);
  return Object.assign(read, { repeats: true });
}

export const REMOVED_LOG_FLAGS = `
  add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size logtostderr one-output
  skip-headers skip-log-headers stderrthreshold`;
