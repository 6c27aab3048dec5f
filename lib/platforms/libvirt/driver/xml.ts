/* Reads the XML that virsh prints. */

import { DOMParser, Document, Element } from '@xmldom/xmldom';
import { ClientError } from '../../../operations/session/errors';

export function parseXml(text: string): Document {
  try {
    // Without a handler, the parser prints its warnings. It still throws for what it cannot read.
    return new DOMParser({ onError: () => {} }).parseFromString(text, 'text/xml');
  } catch (error) {
    throw new ClientError(`virsh has printed XML that cannot be read: ${(error as Error).message}`);
  }
}

/** The elements of this name at any depth, or with `inner` those of these names inside them. */
export function elementsIn(parent: Document | Element | undefined, name: string, ...inner: string[]): Element[] {
  const found = [...parent?.getElementsByTagName(name) ?? []];
  const [next, ...rest] = inner;
  return next ? found.flatMap(element => elementsIn(element, next, ...rest)) : found;
}

/** The text of the first such element. Empty if there is none. */
export function textIn(parent: Document | undefined, name: string, ...inner: string[]): string {
  return elementsIn(parent, name, ...inner)[0]?.textContent ?? '';
}
