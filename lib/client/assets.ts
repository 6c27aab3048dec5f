import fs from 'node:fs';
import path from 'node:path';
import { ClientError } from './errors';
import { ClusterDescription, DESCRIPTION_FILE, DESCRIPTION_VERSION } from '../description/cluster';
import { RECORD_FILE } from '../identity/format';
import { ifExists } from '../util/atomic-files';
import { projectRoot, typedPath } from '../util/paths';

/** The one asset folder below the project's `clusters/`. */
function onlyFolder(): string {
  const clusters = path.join(projectRoot(), 'clusters');
  const folders = (ifExists(() => fs.readdirSync(clusters)) ?? []).map(name => path.join(clusters, name))
    .filter(folder => fs.existsSync(path.join(folder, RECORD_FILE)));
  if (folders.length === 0) throw new ClientError(`${clusters} holds no cluster. Synthesize first, or name its folder with --assets`, 'usage');
  if (folders.length > 1) throw new ClientError(`There are several clusters. Name one:\n${folders.map(folder => `  --assets ${typedPath(folder)}`).join('\n')}`, 'usage');
  return folders[0];
}

/** A cluster's asset folder, as the last synth left it. */
export class Assets {
  readonly folder: string;
  readonly description: ClusterDescription;

  constructor(folder?: string) {
    this.folder = folder === undefined ? onlyFolder() : path.resolve(folder);
    if (!fs.existsSync(this.path(RECORD_FILE))) throw new ClientError(`${this.folder} is no asset folder: it has no ${RECORD_FILE}`, 'usage');
    this.description = this.json(DESCRIPTION_FILE);
    if (this.description?.formatVersion !== DESCRIPTION_VERSION) {
      throw new ClientError(`${this.path(DESCRIPTION_FILE)} was written by another release of cdk-virt-cluster. Synthesize again, with the release that this command is from`);
    }
  }

  path(name: string): string {
    return path.resolve(this.folder, name);
  }

  /** The path of a file that must be there. */
  existing(name: string): string {
    if (fs.existsSync(this.path(name))) return this.path(name);
    throw new ClientError(`${this.path(name)} is missing. Synthesize${name === DESCRIPTION_FILE ? '' : ' with the cluster\'s secrets'} to write it`);
  }

  read(name: string): string {
    return fs.readFileSync(this.existing(name), 'utf8');
  }

  json<T>(name: string): T {
    const text = this.read(name);
    try {
      return JSON.parse(text.trim());
    } catch {
      throw new ClientError(`${this.path(name)} is damaged. Synthesize again`);
    }
  }
}
