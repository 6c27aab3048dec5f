/* What a snapshot of etcd shows of itself, without etcd. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { promisify } from 'node:util';

const HASH_BYTES = 32;
/** Kubernetes keeps the cluster's CA in this ConfigMap. etcd stores a value right after its key. */
const CA_KEY = '/registry/configmaps/kube-system/kube-root-ca.crt';
const MOST_VALUE_BYTES = 16_384;
const CHUNK_BYTES = 65_536;

/** A path, or the descriptor of a file that has no name. */
export type SnapshotFile = string | number;

/** Reads from the start. Several readers can share a descriptor, which stays open. */
export async function* chunksOf(file: SnapshotFile): AsyncGenerator<Buffer> {
  if (typeof file === 'string') return yield* fs.createReadStream(file);
  for (let position = 0; ;) {
    const { buffer, bytesRead } = await promisify(fs.read)(file, Buffer.alloc(CHUNK_BYTES), 0, CHUNK_BYTES, position);
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

/** A snapshot ends with the SHA-256 of what comes before. */
export async function isWholeSnapshot(file: SnapshotFile): Promise<boolean> {
  const hash = createHash('sha256');
  let tail = Buffer.alloc(0);
  for await (const chunk of chunksOf(file)) {
    const window = Buffer.concat([tail, chunk]);
    hash.update(window.subarray(0, -HASH_BYTES));
    tail = window.subarray(-HASH_BYTES);
  }
  return hash.digest().equals(tail);
}

/** Goes by the CA, because a name can be changed, or be that of an earlier cluster with other keys. */
export async function isSnapshotOf(file: SnapshotFile, caCertificates: readonly string[]): Promise<boolean> {
  let tail = '';
  for await (const chunk of chunksOf(file)) {
    const window: string = tail + chunk.toString('latin1');
    const values = window.split(CA_KEY).slice(1).map(rest => rest.slice(0, MOST_VALUE_BYTES));
    if (values.some(value => caCertificates.some(pem => value.includes(pem.trim())))) return true;
    tail = window.slice(-CA_KEY.length - MOST_VALUE_BYTES);
  }
  return false;
}
