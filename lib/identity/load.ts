import fs from 'node:fs';
import path from 'node:path';
import { Environment, PUBLIC_ONLY_VARIABLE, SECRETS_VARIABLE } from './environment';
import {
  IdentityRecord, NewerFormat, parseRecord, parseSecrets, RECORD_FILE, Secrets, SECRETS_FILE, secretsDigest, UnreadableFile,
} from './format';
import { IdentityError, OpenRequest } from './store';
import { errorCode, ifExists } from '../util/atomic-files';

function startOver(folder: string): string {
  return `To start a new cluster instead, destroy the old one if it is deployed, and delete ${folder}.`;
}

/** The content, or why it cannot be used. */
function attempt<T extends object>(source: string, read: () => T): T | string {
  try {
    return read();
  } catch (error) {
    if (error instanceof NewerFormat) throw new IdentityError(`${source} ${error.message}. Upgrade cdk-virt-cluster.`);
    if (errorCode(error) === 'ENOENT') return `${source} is missing`;
    if (error instanceof UnreadableFile || errorCode(error)) return `${source} cannot be read: ${(error as Error).message}`;
    throw error;
  }
}

/** The folder's `identity.json`, or undefined where the folder is absent or empty. */
export function loadRecord(folder: string, request: OpenRequest): IdentityRecord | undefined {
  const entries = attempt(folder, () => ifExists(() => fs.readdirSync(folder)) ?? []);
  if (typeof entries === 'string') throw new IdentityError(`${entries}. Set assetDir to a folder that you can write.`);
  if (entries.length === 0) return undefined;
  if (!entries.includes(RECORD_FILE) && !entries.includes(SECRETS_FILE)) {
    throw new IdentityError(`${folder} is not empty and holds no ${RECORD_FILE}. Restore that file from version control, or set assetDir to a new or empty folder.`);
  }

  const file = path.join(folder, RECORD_FILE);
  const record = attempt(file, () => parseRecord(fs.readFileSync(file, 'utf8')));
  if (typeof record === 'string') throw new IdentityError(`${record}. Restore it from version control. ${startOver(folder)}`);
  if (record.name !== request.name || record.platform !== request.platform) {
    throw new IdentityError(`${folder} belongs to the cluster "${record.name}" on ${record.platform}. Give "${request.name}" on ${request.platform} an assetDir of its own.`);
  }
  if (request.infraId && request.infraId !== record.infraId) {
    throw new IdentityError(`infraId is "${request.infraId}", but ${file} has "${record.infraId}", and an infra-id cannot change. Set it back. ${startOver(folder)}`);
  }
  return record;
}

/** The secrets that belong to this record, from the environment or the folder. */
export function loadSecrets(folder: string, record: IdentityRecord, environment: Environment): Secrets {
  const file = path.join(folder, SECRETS_FILE);
  const sources: [string, () => string][] = [
    ...environment.secrets.map(([variable, text]): [string, () => string] => [`$${variable}`, () => text]),
    [file, () => fs.readFileSync(file, 'utf8')],
  ];
  const faults: string[] = [];
  for (const [source, read] of sources) {
    const secrets = attempt(source, () => parseSecrets(read()));
    if (typeof secrets === 'string') faults.push(secrets);
    else if (secretsDigest(secrets) === record.secretsDigest) return secrets;
    else faults.push(`${source} ${secrets.infraId === record.infraId ? 'was altered, or is of another identity' : `belongs to the cluster ${secrets.infraId}`}`);
  }
  throw new IdentityError(`The secrets of ${record.infraId} were not found: ${faults.join('; ')}. `
    + `Restore ${SECRETS_FILE} from your backup, or put its content into ${SECRETS_VARIABLE}. `
    + `To write only the public output, set ${PUBLIC_ONLY_VARIABLE}=1. ${startOver(folder)}`);
}
