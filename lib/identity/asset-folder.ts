import fs from 'node:fs';
import path from 'node:path';
import { draftSuffix, forgetDraft } from './draft-suffix';
import { Environment, PUBLIC_ONLY_VARIABLE, readEnvironment } from './environment';
import {
  IdentityRecord, Ledger, randomSecrets, RECORD_FILE, Seal, sealOf, Secrets, SECRETS_FILE, serializeRecord, serializeSecrets,
} from './format';
import { loadRecord, loadSecrets } from './load';
import { Asset } from './recipes';
import { RenderCache } from './render-cache';
import { IdentityError, IdentityStore, OpenRequest, SealedSecrets } from './store';
import { AssetFile, createFolder, errorCode, ifExists, updateFiles } from '../util/atomic-files';

/** Holds one file for each node, and nothing else. */
export const SEEDS_FOLDER = 'seeds';

const GITIGNORE: AssetFile = {
  path: '.gitignore',
  public: true,
  content: `# Everything else in this folder holds private keys.\n*\n!.gitignore\n!${RECORD_FILE}\n`,
};

/** An identity on disk. Nothing is written before `save`. */
export class AssetFolder implements IdentityStore {
  readonly infraId: string;
  private readonly environment: Environment = readEnvironment();
  private record?: IdentityRecord;
  private sealed?: SealedSecrets;

  /** @param now the date of a new identity */
  constructor(readonly folder: string, private readonly request: OpenRequest, private readonly now: Date = new Date()) {
    this.load();
    const suffix = this.record || request.infraId ? undefined : draftSuffix(folder);
    // A synth that finished just now has withdrawn its draft.
    if (suffix && this.load()) forgetDraft(folder);
    if (!this.record) this.refuseIfReadOnly(`${this.recordPath} does not exist`);
    this.infraId = this.record?.infraId ?? request.infraId ?? `${request.name}-${suffix}`;
  }

  get ledger(): Ledger | undefined {
    return this.record;
  }

  get hasSecrets(): boolean {
    return !this.environment.publicOnly;
  }

  secrets(): SealedSecrets {
    if (!this.hasSecrets) throw new IdentityError(`This output needs the cluster's secrets. Unset ${PUBLIC_ONLY_VARIABLE}.`);
    if (!this.sealed) {
      const secrets = randomSecrets(this.infraId);
      this.sealed = { secrets, seal: sealOf(secrets, this.now) };
    }
    return this.sealed;
  }

  seal(): Seal {
    return this.record ?? this.secrets().seal;
  }

  save(ledger: Ledger, render: () => Asset[], plain: AssetFile[] = []): void {
    try {
      if (this.record || !this.create(ledger, [...plain, ...render()])) this.update(ledger, render, plain);
    } catch (error) {
      if (!errorCode(error)) throw error;
      const remedy = this.record ? 'Its identity is unharmed.' : 'No identity was created. The folder is made by a rename, so it cannot be a mount point.';
      throw new IdentityError(`Cannot write ${this.folder}: ${(error as Error).message}. ${remedy}`);
    }
  }

  private get recordPath(): string {
    return path.join(this.folder, RECORD_FILE);
  }

  private load(): boolean {
    this.record = loadRecord(this.folder, this.request);
    if (this.record && this.hasSecrets) this.sealed = { seal: this.record, secrets: loadSecrets(this.folder, this.record, this.environment) };
    return this.record !== undefined;
  }

  private refuseIfReadOnly(what: string): void {
    const variable = this.environment.readOnlyBecause;
    if (variable) {
      throw new IdentityError(`${what}, and synth may not write it while ${variable} is set. Synthesize without the variable, and commit ${RECORD_FILE}.`);
    }
  }

  private create(ledger: Ledger, assets: Asset[]): boolean {
    const { secrets, seal } = this.secrets();
    const record = { ...this.request, infraId: this.infraId, ...seal, ...structuredClone(ledger) };
    const created = createFolder(this.folder, [GITIGNORE, recordFile(record), secretsFile(secrets), ...new RenderCache(this.folder, seal).render(assets)]);
    forgetDraft(this.folder);
    if (created) {
      this.record = record;
    } else {
      this.load();
      if (this.record?.infraId !== this.infraId || serializeRecord({ ...this.record, ...ledger }) !== serializeRecord(this.record)) throw this.overtaken();
    }
    return created;
  }

  private update(ledger: Ledger, render: () => Asset[], plain: AssetFile[]): void {
    const loaded = this.record!;
    const record = { ...loaded, ...structuredClone(ledger) };
    const changed = serializeRecord(record) !== serializeRecord(loaded);
    if (changed) this.refuseIfReadOnly(`${this.recordPath} would change`);
    if (!this.hasSecrets) return updateFiles(this.folder, plain);

    const assets = [...plain, ...render()];
    const files = new RenderCache(this.folder, loaded).render(assets);
    const onDisk = loadRecord(this.folder, this.request);
    if (!onDisk || ![loaded, record].some(known => serializeRecord(known) === serializeRecord(onDisk))) throw this.overtaken();
    updateFiles(this.folder, [
      // The user's own edits to .gitignore stay.
      ...fs.existsSync(path.join(this.folder, GITIGNORE.path)) ? [] : [GITIGNORE],
      ...changed ? [recordFile(record)] : [],
      ...files,
    ]);
    this.record = record;
    this.removeSeedsExcept(assets);
  }

  private removeSeedsExcept(assets: Asset[]): void {
    const current = new Set(assets.map(asset => asset.path));
    const seeds = ifExists(() => fs.readdirSync(path.join(this.folder, SEEDS_FOLDER))) ?? [];
    for (const seed of seeds.map(name => `${SEEDS_FOLDER}/${name}`)) {
      if (/\.(iso|ign)$/.test(seed) && !current.has(seed)) fs.rmSync(path.join(this.folder, seed), { force: true });
    }
  }

  private overtaken(): IdentityError {
    return new IdentityError(`Another synth wrote ${this.recordPath} while this one ran. This one changed nothing: run it again.`);
  }
}

function recordFile(record: IdentityRecord): AssetFile {
  return { path: RECORD_FILE, content: serializeRecord(record), public: true };
}

function secretsFile(secrets: Secrets): AssetFile {
  return { path: SECRETS_FILE, content: serializeSecrets(secrets) };
}
