import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Document, isMap, isSeq, parse, parseDocument } from 'yaml';
import { errorCode, ifExists } from '../../util/atomic-files';
import { ClientError } from '../session/errors';

const LISTS = ['clusters', 'users', 'contexts'] as const;

interface Entry {
  name: string;
}

/** The file that kubectl would add an entry to. */
export function usersKubeconfig(): string {
  const files = (process.env.KUBECONFIG ?? '').split(path.delimiter).filter(Boolean);
  return files.find(file => fs.existsSync(file)) ?? files.at(-1) ?? path.join(os.homedir(), '.kube', 'config');
}

function isKubeconfig(document: Document): boolean {
  if (document.errors.length > 0 || !isMap(document.contents)) return false;
  const isListOrEmpty = (key: string): boolean => isSeq(document.get(key)) || (document.get(key) ?? null) === null;
  return (document.get('kind') ?? 'Config') === 'Config' && LISTS.every(isListOrEmpty);
}

function merged(existing: string, added: string, file: string): string {
  const document = parseDocument(existing, { version: '1.1' });
  const hasOnlyComments = document.errors.length === 0 && document.contents === null;
  if (hasOnlyComments) return existing + (existing.endsWith('\n') || !existing ? '' : '\n') + added;
  if (!isKubeconfig(document)) throw new ClientError(`${file} is not a kubeconfig, and was left as it is`);
  const entries: Record<string, Entry[]> = parse(added);
  for (const key of LISTS) {
    const [entry] = entries[key];
    if (!isSeq(document.get(key))) document.set(key, document.createNode([]));
    const index = (document.toJS()[key] as Entry[]).findIndex(other => other?.name === entry.name);
    // A context that exists is kept, because it may have a namespace of the user's choice.
    if (index < 0) document.addIn([key], document.createNode(entry));
    else if (key !== 'contexts') document.setIn([key, index], document.createNode(entry));
  }
  // The current context stays, because on KubeVirt it is the infra cluster's.
  if (!document.get('current-context')) document.set('current-context', entries['current-context']);
  return document.toString({ lineWidth: 0 });
}

/**
 * Adds the entries of the kubeconfig `added` to a file, and returns the name of its context. Everything else stays as
 * it is, comments and symbolic links included.
 */
export function mergeKubeconfig(added: string, file: string): string {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  const target = ifExists(() => fs.realpathSync(file)) ?? file;
  // kubectl takes the same lock.
  const lock = `${file}.lock`;
  const replacement = `${target}.${process.pid}.new`;
  try {
    fs.writeFileSync(lock, '', { flag: 'wx' });
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
    throw new ClientError(`Another program is changing ${file}. If none is, delete ${lock}`, 'pending');
  }
  try {
    const existing = ifExists(() => fs.readFileSync(target, 'utf8')) ?? '';
    fs.writeFileSync(replacement, merged(existing, added, file), { mode: 0o600, flush: true });
    fs.renameSync(replacement, target);
  } finally {
    [replacement, lock].forEach(leftover => fs.rmSync(leftover, { force: true }));
  }
  return parse(added)['current-context'];
}
