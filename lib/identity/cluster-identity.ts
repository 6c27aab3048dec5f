import { Credentials } from './credentials';
import { Allocations, caFingerprint, IdentityCertificates, Owner } from './format';
import { AssetFile } from '../util/atomic-files';

/** Which cluster's identity to open. */
export interface IdentityRequest extends Owner {
  /** The `infraId` prop. */
  readonly infraId?: string;
}

/** What a synth wants the asset folder to hold. */
export interface AssetContents {
  readonly allocations: Allocations;
  readonly files: AssetFile[];
  /** The paths of files that an earlier synth may have left, and that must go. */
  readonly stale?: string[];
}

/** A cluster's infra-id, keys and recorded choices, as they were when synth began. Only `save` changes anything. */
export interface ClusterIdentity {
  readonly infraId: string;
  /** The absolute path of the asset folder. Undefined for the testing identity, which has none. */
  readonly folder?: string;
  /** Whether no earlier synth has stored this identity. */
  readonly isNew: boolean;
  /** What earlier synths recorded. */
  readonly allocations: Allocations;
  /** False if only the public output was asked for, or if the secrets are absent. */
  readonly hasSecrets: boolean;
  /** If the secrets are absent, the message that says where they were sought and how to recover. */
  readonly absentSecrets?: string;
  /** Whether `identity.json` is from before a rotation that the secrets have. `save` brings it up to date. */
  readonly hasStaleRecord?: boolean;
  /** Known without the secrets too. */
  certificates(): IdentityCertificates;
  /** Only if `hasSecrets`. */
  credentials(): Credentials;
  /** Throws what `save` would throw for these allocations, and writes nothing. */
  checkSave(allocations: Allocations): void;
  save(contents: AssetContents): void;
}

/** Tells an identity from another that has the same infra-id. */
export function fingerprintOf(identity: ClusterIdentity): string {
  return caFingerprint(identity.certificates());
}
