import fs from 'node:fs';
import path from 'node:path';
import { ClientError } from './errors';
import { ClusterDescription, DESCRIPTION_FILE, DESCRIPTION_VERSION } from '../description/cluster';
import { RECORD_FILE } from '../identity/format';
import { ifExists } from '../util/atomic-files';
import { projectRoot, typedPath } from '../util/paths';

function clustersFolder(): string {
  return path.join(projectRoot(), 'clusters');
}

function projectAssetFolders(): string[] {
  const clusters = clustersFolder();
  return (ifExists(() => fs.readdirSync(clusters)) ?? [])
    .map(name => path.join(clusters, name))
    .filter(folder => fs.existsSync(path.join(folder, RECORD_FILE)));
}

function onlyAssetFolder(): string {
  const folders = projectAssetFolders();
  if (folders.length === 1) return folders[0];
  const choices = folders.map(folder => `\n  --assets ${typedPath(folder)}`).join('');
  throw new ClientError(folders.length === 0
    ? `${clustersFolder()} holds no cluster. Synthesize first, or name its folder with --assets`
    : `There are several clusters. Name one:${choices}`, 'usage');
}

/** A cluster's asset folder, as the last synth left it. */
export class Assets {
  readonly folder: string;
  readonly description: ClusterDescription;

  /** @param folder if it is left out, the project's `clusters/` must hold exactly one */
  constructor(folder?: string) {
    this.folder = folder === undefined ? onlyAssetFolder() : path.resolve(folder);
    if (!fs.existsSync(this.path(RECORD_FILE))) {
      throw new ClientError(`${this.folder} is no asset folder: it has no ${RECORD_FILE}`, 'usage');
    }
    this.description = this.json(DESCRIPTION_FILE);
    if (this.description?.formatVersion !== DESCRIPTION_VERSION) {
      throw new ClientError(`${this.path(DESCRIPTION_FILE)} was written by another release of cdk-virt-cluster. `
        + 'Synthesize again, with the release that this command is from');
    }
  }

  /** Whether a command that runs here finds this folder without --assets. */
  isFoundUnnamed(): boolean {
    const folders = projectAssetFolders();
    return folders.length === 1 && folders[0] === this.folder;
  }

  path(name: string): string {
    return path.resolve(this.folder, name);
  }

  /** The path of a file that must exist. */
  existing(name: string): string {
    if (fs.existsSync(this.path(name))) return this.path(name);
    const withSecrets = name === DESCRIPTION_FILE ? '' : ' with the cluster\'s secrets';
    throw new ClientError(`${this.path(name)} is missing. Synthesize${withSecrets} to write it`);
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
