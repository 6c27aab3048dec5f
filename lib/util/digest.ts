import { createHash, scryptSync } from 'node:crypto';

/** SHA-256 of the parts, kept apart from each other. Names and addresses come from it, so it must never change. */
export function digest(...parts: string[]): Buffer {
  return createHash('sha256').update(JSON.stringify(parts)).digest();
}

/** A short, stable tag for use in a name. */
export function shortDigest(...parts: string[]): string {
  return digest(...parts).toString('hex', 0, 4);
}

/** Like `shortDigest`, for content that may hold a password. Each guess at the content costs a run of scrypt. */
export function slowDigest(content: string, salt: string): string {
  return scryptSync(content, salt, 4, { N: 2 ** 15, r: 8, p: 1, maxmem: 64 * 1024 * 1024 }).toString('hex');
}

/** A stable number from 0 up to, but not including, `limit`. */
export function pickBelow(limit: number, ...parts: string[]): number {
  return digest(...parts).readUIntBE(0, 6) % limit;
}

/** A stable UUID, of the version that RFC 9562 leaves to applications. */
export function stableUuid(...parts: string[]): string {
  return digest(...parts).toString('hex').replace(/^(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-8$3-a$4-$5');
}
