/* Compares the addons that are charts with the cluster's Helm releases. It reads Helm's Secrets, and needs no Helm. */

import { gunzipSync } from 'node:zlib';
import { settingsOf } from '../../../description/addon-file';
import { DesiredAddon } from '../../../description/desired-state';
import { currentRevisions, Revision, revisionsOf } from '../../kube/addon-records';
import { ControlPlane } from '../../kube/control-plane';
import { changedFields, documentsOf } from '../../kube/fields';
import { LiveObject, LiveObjects, nameOf, objectsIn, Reference, referencesOf, WrittenObject } from '../../kube/objects';
import { Edit } from '../difference';

/** node/lib/helm.sh gives its revisions this description. */
const OWN_DESCRIPTION = 'Installed by virt-cluster';
const MOST_VALUES_SHOWN = 8;

/** What Helm stores for a revision. */
interface StoredRevision {
  readonly chart: { metadata: { name: string; version: string } };
  readonly config?: object;
  readonly info: { description?: string; first_deployed?: string };
  readonly manifest?: string;
}

export interface Release extends Revision {
  readonly stored: StoredRevision;
  /** The Secrets of all its revisions. */
  readonly secrets: Reference[];
  /** Those of the newest revision, and of the deployed one if that is older. */
  readonly objects: WrittenObject[];
}

function secretOf({ secret, namespace }: Revision): Reference {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name: secret, namespace } };
}

function decode(secret: LiveObject): StoredRevision {
  const encoded = Buffer.from(secret.data!.release, 'base64').toString();
  return JSON.parse(gunzipSync(Buffer.from(encoded, 'base64')).toString());
}

/** Reads the releases that an addon has installed, or that have the name of one. */
export async function readReleases(
  controlPlane: ControlPlane, addons: readonly DesiredAddon[], all: readonly Revision[],
): Promise<Release[]> {
  const historyOf = ({ name, namespace }: Revision): Revision[] => revisionsOf(all, name, namespace);
  const newest = currentRevisions(all)
    .filter(revision => revision.digest || addons.some(addon => describes(addon, revision)));
  const inForce = (revision: Revision): Revision[] =>
    historyOf(revision).filter(other => other === revision || other.status === 'deployed');
  const secrets = await LiveObjects.read(controlPlane, newest.flatMap(inForce).map(secretOf));
  return newest.flatMap(revision => {
    const stored = inForce(revision).flatMap(one => secrets.find(secretOf(one)) ?? []).map(decode);
    const written = stored.flatMap(({ manifest = '' }) => objectsIn(manifest, revision.namespace));
    const byName = new Map(written.map(one => [`${one.reference.apiVersion} ${nameOf(one.reference)}`, one]));
    return stored.length === 0 ? [] : {
      ...revision,
      stored: stored[0],
      secrets: historyOf(revision).map(secretOf),
      objects: [...byName.values()],
    };
  });
}

export function describes({ name, file }: DesiredAddon, release: Revision): boolean {
  const { chart, namespace = 'default' } = settingsOf(file);
  return Boolean(chart) && release.name === name && release.namespace === namespace;
}

/** The objects of a release that Helm deletes when the chart no longer has them. */
export function deletable({ objects }: Release): Reference[] {
  return referencesOf(objects.filter(({ isKeptByHelm }) => !isKeptByHelm));
}

export function isAsDescribed({ file, formerDigest }: DesiredAddon, release?: Release): boolean {
  return release?.status === 'deployed' && [settingsOf(file).digest, formerDigest ?? []].flat().includes(release.digest)
    && release.stored.info.description === OWN_DESCRIPTION;
}

type Change = Pick<Edit, 'subject' | 'from' | 'to'>;

function valueChanges({ file }: DesiredAddon, { stored }: Release): Change[] {
  const changes = changedFields(stored.config, Object.assign({}, ...documentsOf(file)));
  if (changes.length > MOST_VALUES_SHOWN) {
    return [{ subject: 'values', from: `${changes.length} other values`, to: 'the described values' }];
  }
  return changes.map(({ path, from, to }) => ({ subject: `values ${path}`, from, to }));
}

function changesOf(addon: DesiredAddon, release: Release, to: string): Change[] {
  const from = chartOf(release);
  const changes = [
    ...release.status === 'deployed' ? [] : [{ subject: 'Helm release', from: release.status, to: 'deployed' }],
    ...from.replace(' v', ' ') === to.replace(' v', ' ') ? [] : [{ subject: 'chart', from, to }],
    ...valueChanges(addon, release),
  ];
  return changes.length > 0 ? changes : [{ subject: 'Helm release', from: 'from another source', to: 'as described' }];
}

export function chartOf({ stored: { chart: { metadata } } }: Release): string {
  return `${metadata.name} ${metadata.version}`;
}

/** Compares the chart and the values. */
export function compareRelease(addon: DesiredAddon, release?: Release): Edit[] {
  const { name, prop, file } = addon;
  const { chart, version } = settingsOf(file);
  if (!chart || isAsDescribed(addon, release)) return [];
  const to = `${chart} ${version}`;
  if (!release) return [{ prop, subject: `${name}: Helm release`, to, actions: [] }];
  return changesOf(addon, release, to)
    .map(change => ({ ...change, prop, subject: `${name}: ${change.subject}`, actions: ['restart-pods'] }));
}

/** The releases that are no longer described, the last installed first. */
export function formerReleases(addons: readonly DesiredAddon[], releases: readonly Release[]): Release[] {
  const installedAt = ({ stored }: Release): number => Date.parse(stored.info.first_deployed ?? '') || 0;
  return releases.filter(release => !addons.some(addon => describes(addon, release)))
    .sort((a, b) => installedAt(b) - installedAt(a));
}
