/*
 * Earlier releases made their digests from keys in the order in which the user had written them. This file lets the
 * command recognize those. It is the only output that depends on that order, and it can hold passwords.
 */

import { CONFIG } from './node-paths';
import { digest } from '../util/digest';
import { JsonObject } from '../util/json';

export const SPELLINGS_FILE = 'spellings.json';

/** A node's `cloudInit` or `ignition`. */
export interface FirstBootSpelling {
  readonly given: JsonObject;
  /** A cloud-config with what the seed changes in it. */
  readonly fitted?: JsonObject;
}

export interface Spellings {
  /** By node. */
  readonly firstBoot: Record<string, FirstBootSpelling>;
  /** The digest that an earlier release gave a chart's release, by addon. */
  readonly helmDigests: Record<string, string>;
}

export const FIRST_BOOT_FILE = `${CONFIG}/first-boot`;

/** What a node keeps of the `cloudInit` or `ignition` that it has first booted with. */
export function firstBootRecord(fragment: JsonObject = {}): string {
  return `${digest(JSON.stringify(fragment)).toString('hex')}\n`;
}
