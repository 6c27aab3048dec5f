import { AssetFile } from '../util/atomic-files';

/** Something that is costly to render, and is taken from the last synth while its inputs stay the same. */
export interface Recipe<T> {
  /** JSON data: all that `render` reads, besides the cluster's credentials and the library itself. */
  readonly inputs: unknown;
  render(): T;
}

export type Part = string | Recipe<string | Buffer>;

/** A private file that is its parts, one after the other. */
export interface ComposedFile {
  readonly path: string;
  readonly parts: Part[];
}

export type Asset = AssetFile | ComposedFile;

export function renderPart(part: Part): Buffer {
  const content = typeof part === 'string' ? part : part.render();
  return typeof content === 'string' ? Buffer.from(content) : content;
}
