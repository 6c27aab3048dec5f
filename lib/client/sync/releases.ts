/* Compares the addons that are charts with the cluster's Helm releases. It reads Helm's Secrets, and needs no Helm. */

import { gunzipSync } from 'node:zlib';
import { Edit } from './difference';
import { changedFields, documentsOf } from './fields';
import { CHOOSE_REMOVED_DATA, holdsData, LiveObject, LiveObjects, nameOf, objectsIn, Reference } from './objects';
import { AddonSettings, settingsOf } from '../../description/addon-file';
import { DesiredAddon } from '../../description/desired-state';
import { listRevisions, ownsObject, Revision, revisionsOf } from '../addon-records';
import { ControlPlane } from '../control-plane';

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
  readonly objects: Reference[];
  /** The objects that the chart tells Helm never to delete. */
  readonly kept: Reference[];
}

export interface ReleasesChange {
  readonly edits: Edit[];
  readonly toInstall: DesiredAddon[];
  readonly toUninstall: Release[];
  /** The objects of the releases that stay which hold data, so that they are noticed when an upgrade drops them. */
  readonly dataObjects: Reference[];
  /** The UIDs of the objects of all the addons' releases. */
  readonly objectIds: string[];
}

function secretOf({ name, namespace, number }: Revision): Reference {
  return { apiVersion: 'v1', kind: 'Secret', metadata: { name: `sh.helm.release.v1.${name}.v${number}`, namespace } };
}

function decode(secret: LiveObject): StoredRevision {
  const encoded = Buffer.from(secret.data!.release, 'base64').toString();
  return JSON.parse(gunzipSync(Buffer.from(encoded, 'base64')).toString());
}

/** Reads the releases that an addon has installed, or that have the name of one. */
export async function readReleases(controlPlane: ControlPlane, addons: readonly DesiredAddon[]): Promise<Release[]> {
  const all = await listRevisions(controlPlane);
  const historyOf = ({ name, namespace }: Revision): Revision[] => revisionsOf(all, name, namespace);
  const newest = all.filter(revision => historyOf(revision)[0] === revision && revision.status !== 'uninstalled')
    .filter(revision => revision.digest || addons.some(addon => describes(addon, revision)));
  const inForce = (revision: Revision): Revision[] =>
    historyOf(revision).filter(other => other === revision || other.status === 'deployed');
  const secrets = await LiveObjects.read(controlPlane, newest.flatMap(inForce).map(secretOf));
  return newest.flatMap(revision => {
    const stored = inForce(revision).flatMap(one => secrets.find(secretOf(one)) ?? []).map(decode);
    const written = stored.flatMap(({ manifest = '' }) => objectsIn(manifest, revision.namespace));
    const byName = new Map(written.map(object => [nameOf(object.reference), object]));
    return stored.length === 0 ? [] : {
      ...revision,
      stored: stored[0],
      secrets: historyOf(revision).map(secretOf),
      objects: [...byName.values()].map(({ reference }) => reference),
      kept: [...byName.values()].filter(({ isKeptByHelm }) => isKeptByHelm).map(({ reference }) => reference),
    };
  });
}

function describes({ name, file }: DesiredAddon, release: Revision): boolean {
  const { chart, namespace = 'default' } = settingsOf(file);
  return Boolean(chart) && release.name === name && release.namespace === namespace;
}

/** The objects that hold data, and that Helm would delete. */
function dataObjectsOf({ objects, kept }: Release): Reference[] {
  return objects.filter(object => holdsData(object) && !kept.includes(object));
}

type Change = Pick<Edit, 'subject' | 'from' | 'to'>;

function valueChanges({ file }: DesiredAddon, { stored }: Release): Change[] {
  const changes = changedFields(stored.config, Object.assign({}, ...documentsOf(file)));
  if (changes.length > MOST_VALUES_SHOWN) {
    return [{ subject: 'values', from: `${changes.length} other values`, to: 'the described values' }];
  }
  return changes.map(({ path, from, to }) => ({ subject: `values ${path}`, from, to }));
}

function changesOf(addon: DesiredAddon, settings: AddonSettings, release: Release, live: LiveObjects): Change[] {
  const { chart: { metadata }, info } = release.stored;
  const isDeployed = release.status === 'deployed';
  if (isDeployed && release.digest === settings.digest && info.description === OWN_DESCRIPTION) {
    // Jobs and Pods may delete themselves.
    return release.objects.filter(object => !live.find(object) && !['Job', 'Pod'].includes(object.kind))
      .map(object => ({ subject: nameOf(object), to: 'a new object' }));
  }
  const [from, to] = [`${metadata.name} ${metadata.version}`, `${settings.chart} ${settings.version}`];
  const changes = [
    ...isDeployed ? [] : [{ subject: 'Helm release', from: release.status, to: 'deployed' }],
    ...from.replace(' v', ' ') === to.replace(' v', ' ') ? [] : [{ subject: 'chart', from, to }],
    ...valueChanges(addon, release),
  ];
  return changes.length > 0 ? changes : [{ subject: 'Helm release', from: 'from another source', to: 'as described' }];
}

function editsFor(addon: DesiredAddon, live: LiveObjects, release?: Release): Edit[] {
  const { name, prop, file } = addon;
  const settings = settingsOf(file);
  const to = `${settings.chart} ${settings.version}`;
  if (!release) return [{ prop, subject: `${name}: Helm release`, to, actions: [] }];
  return changesOf(addon, settings, release, live)
    .map(change => ({ ...change, prop, subject: `${name}: ${change.subject}`, actions: ['restart-pods'] }));
}

function removalOf(release: Release, live: LiveObjects, removedData?: string): Edit {
  const { name, stored: { chart: { metadata } } } = release;
  const from = `${metadata.name} ${metadata.version}`;
  const edit = { prop: 'addons', subject: `${name}: Helm release`, from, actions: [] };
  const data = dataObjectsOf(release).flatMap(object => live.find(object) ?? [])
    .filter(one => ownsObject(release, one));
  if (data.length === 0 || removedData) return edit;
  const others = data.length > 1 ? ` and ${data.length - 1} more` : '';
  return { ...edit, obstacle: `It has ${nameOf(data[0])}${others}. ${CHOOSE_REMOVED_DATA}` };
}

/** @param live holds at least the releases' objects */
export function compareReleases(
  addons: readonly DesiredAddon[], releases: Release[], live: LiveObjects, removedData?: string,
): ReleasesChange {
  const changes = addons.filter(({ file }) => settingsOf(file).chart)
    .map(addon => ({ addon, edits: editsFor(addon, live, releases.find(release => describes(addon, release))) }));
  const isDescribed = (release: Release): boolean => addons.some(addon => describes(addon, release));
  const installedAt = ({ stored }: Release): number => Date.parse(stored.info.first_deployed ?? '') || 0;
  const removals = releases.filter(release => !isDescribed(release))
    .sort((a, b) => installedAt(b) - installedAt(a))
    .map(release => ({ release, edit: removalOf(release, live, removedData) }));
  return {
    edits: [...changes.flatMap(({ edits }) => edits), ...removals.map(({ edit }) => edit)],
    toInstall: changes.filter(({ edits }) => edits.length > 0).map(({ addon }) => addon),
    toUninstall: removals.filter(({ edit }) => !edit.obstacle).map(({ release }) => release),
    dataObjects: releases.filter(isDescribed).flatMap(dataObjectsOf),
    objectIds: releases.flatMap(({ objects }) => objects).flatMap(object => live.find(object)?.metadata.uid ?? []),
  };
}
