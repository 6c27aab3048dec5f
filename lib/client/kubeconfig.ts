import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { isMap, isSeq, parse, parseDocument } from 'yaml';
import { hostAndPort } from './addresses';
import { ClientError } from './errors';
import { Session } from './session';
import { Certified, Credentials } from '../identity/credentials';
import { readEnvironment } from '../identity/environment';
import { IdentityRecord, KUBECONFIG_FILE, RECORD_FILE } from '../identity/format';
import { kubeconfig } from '../identity/kubeconfig';
import { loadSecrets } from '../identity/load';
import { IdentityError } from '../identity/store';
import { errorCode, ifExists } from '../util/atomic-files';

/** Whose kubeconfig it is, and what it dials. */
export interface KubeconfigOptions {
  /**
   * Issues a certificate for this user, who has only the rights that the cluster gives them. That needs the secrets.
   * @default - the admin
   */
  readonly user?: string;

  /**
   * The user's groups.
   * @default - none
   */
  readonly groups?: readonly string[];

  /**
   * How long the user's certificate lasts. It cannot be revoked.
   * @default 86400
   */
  readonly ttlSeconds?: number;

  /**
   * What to dial, as `host:port`, such as the near end of a tunnel.
   * @default - the API's address now
   */
  readonly server?: string;
}

type Entry = { name: string };
const LISTS = ['clusters', 'users', 'contexts'] as const;

function issue({ assets }: Session, record: IdentityRecord, { user = '', groups = [], ttlSeconds = 24 * 3600 }: KubeconfigOptions): Certified {
  if (groups.includes('system:masters')) throw new ClientError('The rights of system:masters can never be taken away. Use a group of your own', 'usage');
  if ([user, ...groups].some(name => !/^[^\p{Cc}]{1,64}$/u.test(name))) throw new ClientError('A user or group has from 1 to 64 printable characters', 'usage');
  try {
    return new Credentials(loadSecrets(assets.folder, record, readEnvironment()), record).user(user, groups, ttlSeconds);
  } catch (error) {
    throw error instanceof IdentityError ? new ClientError(error.message) : error;
  }
}

function storedAdmin({ assets }: Session): Certified {
  const { user } = parse(assets.read(KUBECONFIG_FILE)).users[0];
  const [certificate, key] = [user['client-certificate-data'], user['client-key-data']].map(data => Buffer.from(data, 'base64').toString());
  return { certificate, key };
}

export async function renderKubeconfig(session: Session, options: KubeconfigOptions): Promise<string> {
  const { infraId, apiName } = session.description;
  if (options.user === undefined && (options.groups?.length || options.ttlSeconds)) throw new ClientError('Groups and a time to live need a user', 'usage');
  if (options.server !== undefined && !/^([\w.-]+|\[[\da-f:]+\]):\d+$/i.test(options.server)) throw new ClientError(`Give the server as host:port, not "${options.server}"`, 'usage');
  const record = session.assets.json<IdentityRecord>(RECORD_FILE);
  const user = options.user === undefined ? storedAdmin(session) : issue(session, record, options);
  let { server } = options;
  if (!server) {
    const { host, port, note } = await session.driver.endpoint();
    if (note) session.report(note);
    server = hostAndPort(host, port);
  }
  // A user called admin must not take the place of the admin in a merge.
  const userName = options.user === undefined ? 'admin' : options.user.replace(/^admin$/, 'user-admin');
  return kubeconfig({ clusterName: infraId, userName, user, server: `https://${server}`, tlsServerName: apiName, caCertificate: record.certificates.kubernetes });
}

/** The file that kubectl would add an entry to. */
export function usersKubeconfig(): string {
  const files = (process.env.KUBECONFIG ?? '').split(path.delimiter).filter(Boolean);
  return files.find(file => fs.existsSync(file)) ?? files.at(-1) ?? path.join(os.homedir(), '.kube', 'config');
}

function merged(existing: string, added: string, file: string): string {
  const document = parseDocument(existing, { version: '1.1' });
  if (document.errors.length === 0 && document.contents === null) return existing + (existing.endsWith('\n') || !existing ? '' : '\n') + added;
  const isList = (key: string): boolean => isSeq(document.get(key)) || (document.get(key) ?? null) === null;
  if (document.errors.length > 0 || !isMap(document.contents) || (document.get('kind') ?? 'Config') !== 'Config' || !LISTS.every(isList)) {
    throw new ClientError(`${file} is no kubeconfig, and was left as it is`);
  }
  const entries: Record<string, Entry[]> = parse(added);
  for (const key of LISTS) {
    const [entry] = entries[key];
    if (!isSeq(document.get(key))) document.set(key, document.createNode([]));
    const index = (document.toJS()[key] as Entry[]).findIndex(other => other?.name === entry.name);
    // A context that exists may have a namespace of the user's choice.
    if (index < 0) document.addIn([key], document.createNode(entry));
    else if (key !== 'contexts') document.setIn([key, index], document.createNode(entry));
  }
  // The current context stays: on KubeVirt it is the infra cluster's.
  if (!document.get('current-context')) document.set('current-context', entries['current-context']);
  return document.toString({ lineWidth: 0 });
}

/** Adds the entries of `added`, and leaves all else as it is, comments and links included. Gives the context's name. */
export function mergeKubeconfig(added: string, file: string): string {
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  const target = ifExists(() => fs.realpathSync(file)) ?? file;
  // kubectl takes the same lock.
  const lock = `${file}.lock`;
  const replacement = `${target}.${process.pid}.new`;
  try {
    fs.writeFileSync(lock, '', { flag: 'wx' });
  } catch (error) {
    throw errorCode(error) === 'EEXIST' ? new ClientError(`Another program is changing ${file}. If none is, delete ${lock}`, 'pending') : error;
  }
  try {
    fs.writeFileSync(replacement, merged(ifExists(() => fs.readFileSync(target, 'utf8')) ?? '', added, file), { mode: 0o600, flush: true });
    fs.renameSync(replacement, target);
  } finally {
    [replacement, lock].forEach(leftover => fs.rmSync(leftover, { force: true }));
  }
  return parse(added)['current-context'];
}
