import { createHash, Hash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { Seal } from './format';
import { Asset, ComposedFile, Part, renderPart } from './recipes';
import { AssetFile, ifExists, isPrivate } from '../util/atomic-files';
import { digest } from '../util/digest';

const INDEX_FILE = 'cache.json';
/** The scripts that the library ships, and the code that runs. */
const LIBRARY_FOLDERS = ['../../lib/bootstrap/node', '..'];

/** A file's parts. */
interface Layout {
  readonly keys: string[];
  readonly lengths: number[];
}

interface Entry extends Layout {
  /** Of the layout and the file together, so that damage to either is noticed. */
  readonly digest: string;
}

const chunk = Buffer.allocUnsafeSlow(256 * 1024);
let libraryDigest: string | undefined;

function sha256(): Hash {
  return createHash('sha256');
}

/** Piece by piece, because a large cluster's Secrets would otherwise be most of a synth's memory. */
function hashFile(hash: Hash, file: string): Hash {
  const descriptor = fs.openSync(file, 'r');
  try {
    for (let length; (length = fs.readSync(descriptor, chunk)) > 0;) hash.update(chunk.subarray(0, length));
    return hash;
  } finally {
    fs.closeSync(descriptor);
  }
}

function hashFolder(hash: Hash, folder: string): Hash {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true }).sort((a, b) => a.name < b.name ? -1 : 1)) {
    if (!entry.name.endsWith('.d.ts')) (entry.isDirectory() ? hashFolder : hashFile)(hash.update(entry.name), path.join(folder, entry.name));
  }
  return hash;
}

function hashLayout({ keys, lengths }: Layout): Hash {
  return sha256().update(JSON.stringify([keys, lengths]));
}

function isCurrent(file: string, entry: Entry): boolean {
  return ifExists(() => hashFile(hashLayout(entry), file).digest('hex') === entry.digest && isPrivate(file)) ?? false;
}

/** By key. */
function piecesOf(file: string, entry: Entry): Map<string, Buffer> | undefined {
  const content = ifExists(() => fs.readFileSync(file));
  if (!content || hashLayout(entry).update(content).digest('hex') !== entry.digest) return undefined;
  let end = 0;
  return new Map(entry.keys.map((key, index) => [key, content.subarray(end, end += entry.lengths[index])]));
}

function readIndex(folder: string): Record<string, Entry | undefined> {
  try {
    return JSON.parse(fs.readFileSync(path.join(folder, INDEX_FILE), 'utf8')) ?? {};
  } catch {
    return {};
  }
}

/** Takes from the asset folder what the same library rendered from the same inputs, provided that the file is still as it was written. */
export class RenderCache {
  private readonly stored: ReturnType<typeof readIndex>;
  private readonly index: Record<string, Entry> = {};
  private readonly origin: string;

  constructor(private readonly folder: string, { createdAt, certificates, secretsDigest }: Seal) {
    // Not its version, which is the same for every install from git.
    libraryDigest ??= LIBRARY_FOLDERS.reduce((hash, name) => hashFolder(hash, path.join(__dirname, name)), sha256()).digest('hex');
    this.origin = digest(libraryDigest, createdAt, secretsDigest, ...Object.values(certificates).sort()).toString('hex');
    this.stored = readIndex(folder);
  }

  /** The files to write, which are all but those that are known to be current. */
  render(assets: Asset[]): AssetFile[] {
    const files = assets.flatMap(asset => 'parts' in asset ? this.compose(asset) : [asset]);
    return [...files, { path: INDEX_FILE, content: `${JSON.stringify(this.index)}\n` }];
  }

  private keyOf(part: Part): string {
    return sha256().update(this.origin).update(JSON.stringify(typeof part === 'string' ? part : [part.inputs])).digest('base64url');
  }

  private compose({ path: name, parts }: ComposedFile): AssetFile[] {
    const file = path.join(this.folder, name);
    const keys = parts.map(part => this.keyOf(part));
    const stored = this.stored[name];
    if (stored && String(stored.keys) === String(keys) && isCurrent(file, stored)) {
      this.index[name] = stored;
      return [];
    }
    const reusable = stored && piecesOf(file, stored);
    const pieces = parts.map((part, index) => reusable?.get(keys[index]) ?? renderPart(part));
    const content = pieces.length === 1 ? pieces[0] : Buffer.concat(pieces);
    const layout = { keys, lengths: pieces.map(piece => piece.length) };
    this.index[name] = { ...layout, digest: hashLayout(layout).update(content).digest('hex') };
    return [{ path: name, content }];
  }
}
