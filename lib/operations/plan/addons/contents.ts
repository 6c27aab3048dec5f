/* Finds out which objects each described addon has. */

import { downloadObjects, renderObjects } from './addon-node';
import { dueJobsAmong } from './jobs';
import { isAsDescribed } from './releases';
import { settingsOf } from '../../../description/addon-file';
import { DesiredAddon } from '../../../description/desired-state';
import { printable, redact } from '../../../util/redact';
import {
  AddonRecord, currentRevisions, failureOf, listRevisions, readRecords, Revision,
} from '../../kube/addon-records';
import { ControlPlane } from '../../kube/control-plane';
import { objectsIn, WrittenObject } from '../../kube/objects';
import { describes, readReleases, Release } from '../../observe/releases';
import { ClientError, orError } from '../../session/errors';
import { mapFew } from '../../session/process';

export interface AddonContent {
  readonly addon: DesiredAddon;
  readonly isChart: boolean;
  /** Those that it is to have. For a chart that is yet to change they are a forecast, or else those that it has now. */
  readonly objects: WrittenObject[];
  /** What the upgrade of a chart applies from its `crds/`. These belong to no release, and are never deleted. */
  readonly crds: WrittenObject[];
  /** Those of its Jobs that delete themselves, and have yet to run. A chart's are started by its upgrade. */
  readonly dueJobs: WrittenObject[];
  /** Why its manifest could not be downloaded. */
  readonly unread?: string;
  readonly record?: AddonRecord;
  readonly release?: Release;
  /** Helm has to install or upgrade it. */
  readonly needsHelm: boolean;
}

/** The described addons, with what the cluster has to say before they can be compared. */
export interface AddonContents {
  readonly described: AddonContent[];
  readonly records: Map<string, AddonRecord>;
  /** Those of the addons, also of removed ones. */
  readonly releases: Release[];
  /** The releases that were installed by hand. */
  readonly foreign: Revision[];
}

/** The objects of an inline addon's file. The file of any other addon has none. */
export function objectsInFile(file: string): WrittenObject[] {
  const { chart, namespace } = settingsOf(file);
  return chart ? [] : objectsIn(file, namespace);
}

async function manifestOf(
  controlPlane: ControlPlane, { file }: DesiredAddon,
): Promise<Pick<AddonContent, 'objects' | 'unread'>> {
  const objects = settingsOf(file).url ? await orError(downloadObjects(controlPlane, file)) : objectsInFile(file);
  if (!(objects instanceof ClientError)) return { objects };
  if (objects.kind === 'pending') throw objects;
  // A measured time would make this another difference at each look.
  return { objects: [], unread: printable(redact(objects.message)).replace(/ after \d+ (ms|milliseconds)/, '') };
}

export async function readAddons(controlPlane: ControlPlane, addons: readonly DesiredAddon[]): Promise<AddonContents> {
  const [manifests, records, revisions] = await Promise.all([
    mapFew(addons, addon => manifestOf(controlPlane, addon)),
    readRecords(controlPlane),
    listRevisions(controlPlane),
  ]);
  const releases = await readReleases(controlPlane, addons, revisions);
  // Where two manifests have the same object, the later one wins, as it does at the first boot.
  const all = manifests.flatMap(({ objects }) => objects);
  const winners = new Set(new Map(all.map(object => [JSON.stringify(object.reference), object])).values());
  const described: AddonContent[] = [];
  // One at a time, because the first chart may have the controller download Helm.
  for (const [index, addon] of addons.entries()) {
    const [record, release] = [records.get(addon.name), releases.find(one => describes(addon, one))];
    const isChart = Boolean(settingsOf(addon.file).chart);
    const needsHelm = isChart && (!isAsDescribed(addon, release) || Boolean(failureOf(addon, record)));
    const own = manifests[index].objects.filter(object => winners.has(object));
    const rendered = needsHelm ? await renderObjects(controlPlane, addon) : undefined;
    const { objects = release?.objects ?? own, crds = [] } = rendered ?? {};
    const dueJobs = await dueJobsAmong(controlPlane, addon, needsHelm ? objects : own);
    const { unread } = manifests[index];
    described.push({ addon, isChart, objects, crds, dueJobs, unread, record, release, needsHelm });
  }
  const foreign = currentRevisions(revisions)
    .filter(({ name, namespace }) => !releases.some(own => own.name === name && own.namespace === namespace));
  return { described, records, releases, foreign };
}
