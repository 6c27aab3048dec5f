/*
 * Reads and compares versions. Programs and distributions write them their own ways, as in `v1.34.3+k3s1`, `3.6.4-0`
 * or `1.7.24~ds1`, and semver would refuse some of these and take others for prereleases. So only the numbers count.
 */

import coerce from 'semver/functions/coerce';
import compare from 'semver/functions/compare';

/** The first version in a text, as in `1.34.3`. A lone number is none, or `sha256:…` would be one. */
export function versionIn(text: string = ''): string | undefined {
  return coerce(/\d+\.\d+(\.\d+)?/.exec(text)?.[0], { loose: true })?.version;
}

/** 34 for `1.34.3`. NaN if the text holds no version. */
export function minorOf(text: string): number {
  return coerce(versionIn(text))?.minor ?? NaN;
}

/** Sorts the oldest first. A text that holds no version is older than any. */
export function compareVersions(a: string | undefined, b: string | undefined): number {
  return compare(versionIn(a) ?? '0.0.0', versionIn(b) ?? '0.0.0');
}

export function isAtLeast(version: string | undefined, oldest: string): boolean {
  return compareVersions(version, oldest) >= 0;
}
