import { Construct } from 'constructs';
import { ClusterInput } from './input/cluster';
import { Field } from './input/faults';
import { Neighbours } from './neighbours';
import { AssetFolder } from '../identity/asset-folder';
import { ClusterIdentity } from '../identity/cluster-identity';
import { IdentityError, IdentityStore } from '../identity/store';
import { TestingStore } from '../identity/testing-store';
import { resolvePath } from '../util/paths';

const neighbours = new Neighbours<{ readonly folder?: string; readonly infraId: string }>();

function startsLike(a: string, b: string): boolean {
  return `${a}-`.startsWith(`${b}-`);
}

/** Where the identity cannot be opened, that is reported, and a blank one lets the other checks go on. */
export function openIdentity(scope: Construct, input: ClusterInput, name: string, platform: string, props: Field): ClusterIdentity {
  const request = { name, platform, infraId: input.infraId };
  let store: IdentityStore = new TestingStore(request);
  try {
    store = input.identity?.open(request) ?? new AssetFolder(resolvePath(input.assetDir ?? `clusters/${name}.${platform}`), request);
  } catch (error) {
    if (!(error instanceof IdentityError)) throw error;
    props.at('assetDir').report(error.message);
  }
  for (const other of neighbours.of(scope)) {
    if (store.folder && store.folder === other.folder) {
      props.at('assetDir').report(`the cluster "${other.path}" uses ${store.folder} too; give one of them another name or assetDir`);
    } else if (startsLike(store.infraId, other.infraId) || startsLike(other.infraId, store.infraId)) {
      props.at('infraId').refuse(store.infraId, `its objects could get the names of those of "${other.path}" (${other.infraId}), so choose one that starts differently`);
    }
  }
  return new ClusterIdentity(store);
}

/** Keeps later clusters of the app from taking the same folder or names. */
export function claimIdentity(scope: Construct, { folder, infraId }: ClusterIdentity): void {
  neighbours.add(scope, { folder, infraId });
}
