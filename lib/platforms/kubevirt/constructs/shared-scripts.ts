/*
 * Keeps the nodes' scripts out of a secret store, where they would fill most of what a value may hold. They are no
 * secret, so the chart has them once, as templates with which the External Secrets Operator completes each Secret.
 */

import { shortDigest } from '../../../util/digest';
import { base64 } from '../../../util/encoding';

/** The key in a stored Secret that says which scripts it lacks. A stored Secret without that key is whole. */
const MARK = 'scripts';
const MISMATCH = 'The store and the chart are from two releases of cdk-virt-cluster. Synthesize, and publish both.';

/** What goes around one stored value. The store may also have no value for it. */
export interface Frame {
  readonly before?: string;
  /** Whether the stored value goes between the two in base64. */
  readonly isEncoded?: boolean;
  readonly after: string | Buffer;
}

export class SharedScripts {
  /** The colon keeps the operator from taking this for base64. */
  private readonly digest: string;

  /** @param frames by the Secret's keys */
  constructor(readonly name: string, private readonly frames: Record<string, Frame>) {
    this.digest = `sha256:${shortDigest(JSON.stringify(frames))}`;
  }

  get keys(): string[] {
    return Object.keys(this.frames);
  }

  /** Go templates, by the Secret's keys. One that fails leaves the Secret as it was. */
  get templates(): Record<string, string> {
    const check = `{{ if ne .${MARK} "${this.digest}" }}{{ fail "${MISMATCH}" }}{{ end }}`;
    const constant = (content: string | Buffer): string => `{{ b64dec "${base64(content)}" }}`;
    return Object.fromEntries(Object.entries(this.frames).map(([key, { before = '', isEncoded, after }]) => {
      const framed = `${constant(before)}{{ index . "${key}"${isEncoded ? ' | b64enc' : ''} }}${constant(after)}`;
      return [key, `{{ if index . "${MARK}" }}${check}${framed}{{ else }}{{ index . "${key}" }}{{ end }}`];
    }));
  }

  /** What the store holds for values that lack the scripts. */
  marked(values: Record<string, Buffer>): Record<string, Buffer> {
    return { ...values, [MARK]: Buffer.from(this.digest) };
  }

  /** What the templates make of those values. */
  completed(values: Record<string, Buffer>): Record<string, Buffer> {
    const framed = Object.entries(this.frames).map(([key, { before = '', isEncoded, after }]) => {
      const stored = values[key] ?? '';
      return [key, Buffer.concat([before, isEncoded ? base64(stored) : stored, after].map(part => Buffer.from(part)))];
    });
    return { ...values, ...Object.fromEntries(framed) };
  }
}
