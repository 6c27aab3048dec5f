import { IdentityRecord, Ledger, Seal, Secrets } from './format';
import { Asset } from './recipes';
import { AssetFile } from '../util/atomic-files';

export interface SealedSecrets {
  readonly secrets: Secrets;
  readonly seal: Seal;
}

/** Where a cluster's identity lives: an asset folder, or memory. */
export interface IdentityStore {
  readonly infraId: string;
  /** The absolute path of the asset folder. Undefined where nothing is written. */
  readonly folder?: string;
  /** What earlier synths recorded. */
  readonly ledger?: Ledger;
  /** False where only the public output was asked for. */
  readonly hasSecrets: boolean;
  secrets(): SealedSecrets;
  /** Known without the secrets too. */
  seal(): Seal;
  /**
   * @param render runs again if another process has created the identity in the meantime
   * @param plain files that are written without the secrets too
   */
  save(ledger: Ledger, render: () => Asset[], plain?: AssetFile[]): void;
}

export type OpenRequest = Pick<IdentityRecord, 'name' | 'platform'> & {
  /** The `infraId` prop. */
  readonly infraId?: string;
};

/** A fault of the stored identity. The message says how to recover. */
export class IdentityError extends Error {}
