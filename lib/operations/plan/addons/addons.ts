/*
 * Compares the addons with the cluster. The inventory, a list in a ConfigMap, names every object that an addon has
 * brought. It goes by object and not by addon, so an object that moves from one addon to another is not deleted.
 */

import { ComparedObject, compareObjects } from './compare-objects';
import { AddonContent, AddonContents, objectsInFile } from './contents';
import { Edit, FROZEN } from '../difference';
import { HeldData } from './held-data';
import { formerJobs, STARTED_JOBS } from './jobs';
import { DiffOptions } from '../sync-options';
import { Ownership } from './ownership';
import { compareRelease, deletable } from './releases';
import { Removals, RemovedData, scalingLoss } from './removals';
import { releaseNameOf, settingsOf } from '../../../description/addon-file';
import { failureOf } from '../../kube/addon-records';
import { ControlPlane } from '../../kube/control-plane';
import {
  applyObjects, LiveObject, LiveObjects, nameOf, Reference, referencesOf, referenceTo, systemObject, WrittenObject,
} from '../../kube/objects';
import { Release } from '../../observe/releases';

export { type AddonContents, readAddons } from './contents';

/** The node's bootstrap creates it, without an inventory, when it has applied the addons. */
const INVENTORY = systemObject('v1', 'ConfigMap', 'virt-cluster-addons');
const FLANNEL: Reference = { ...INVENTORY, metadata: { name: 'flannel', namespace: 'kube-flannel' } };

export interface AddonOptions extends Pick<DiffOptions, 'removedData'> {
  /** Cluster API applies the addons too, under a field manager of its own. */
  readonly isAppliedByPlatform?: boolean;
}

/** An addon that differs. */
export interface AddonWork extends AddonContent {
  readonly toApply: WrittenObject[];
  /** The objects that its upgrade must not delete, even if the new chart lacks them. */
  readonly toKeep: LiveObject[];
  /** The UIDs of the objects that other addons have given up, which its chart may take over. */
  readonly free: string[];
}

export interface AddonsChange {
  readonly edits: Edit[];
  /** The objects that move out of a Helm release. */
  readonly toRelease: LiveObject[];
  /** In the order of the description. */
  readonly toInstall: AddonWork[];
  readonly toDelete: LiveObject[];
  readonly toUninstall: Release[];
  /** The UIDs of those releases' objects that must stay. */
  readonly spared: string[];
  /** The names of the addons that have a Secret, and are no longer described. */
  readonly toForget: string[];
  readonly formerJobs: string[];
  /** What the inventory must list until the deletions are done. */
  readonly inventory: Reference[];
  readonly laterInventory: Reference[];
  /** Whether the cluster has `inventory` already. */
  readonly isRecorded: boolean;
}

/** What `compareAddons` needs to have been read. */
export function addonReferences({ described, releases }: AddonContents): Reference[] {
  const objects = [...[...described, ...releases].flatMap(one => one.objects), ...described.flatMap(one => one.crds)];
  return [INVENTORY, FLANNEL, STARTED_JOBS, ...referencesOf(objects)];
}

/** Whether the pod network is flannel, and its port, cannot change. */
function refuseOtherPodNetwork(objects: WrittenObject[], live: LiveObjects, known: Reference[]): Edit[] {
  const isFlannel = (reference: Reference): boolean => nameOf(reference) === nameOf(FLANNEL);
  const describe = (settings: string = ''): string => `flannel on port ${/Port\\?":(\d+)/.exec(settings)?.[1]}`;
  const wanted = objects.find(({ reference }) => isFlannel(reference));
  const present = live.find(FLANNEL);
  // It was deleted by hand, or is yet to be applied.
  if (!present && (known.some(isFlannel) || !live.find(INVENTORY))) return [];
  const [from, to] = [present && describe(present.data?.['net-conf.json']), wanted && describe(wanted.text)];
  return from === to ? [] : [{ prop: 'cni', subject: 'pod network', from, to, actions: ['refuse'], obstacle: FROZEN }];
}

/** What calls for another try at an addon, even if none of its objects differs. */
function unfinishedWork({ addon, unread, record }: AddonContent): Edit[] {
  const edit = { prop: addon.prop, actions: [] };
  if (unread) return [{ ...edit, subject: `${addon.name}: manifest`, to: `one that cannot be read (${unread})` }];
  const isUnfinished = failureOf(addon, record) || (settingsOf(addon.file).url && !record?.objects);
  const state = { subject: `${addon.name}: installation`, from: 'unfinished', to: 'finished', isQuiet: true };
  return isUnfinished ? [{ ...edit, ...state }] : [];
}

/** All objects that an addon is known to have brought. */
function knownObjects({ records }: AddonContents, earlier: string[], recorded?: string): Reference[] {
  return [
    ...recorded ? JSON.parse(recorded) : [...records.values()].flatMap(({ objects = [] }) => objects),
    ...referencesOf(earlier.flatMap(objectsInFile)),
  ];
}

/** @param ofWhole what concerns the addon as a whole. With an obstacle among that, nothing of it is applied. */
function editsOf(content: AddonContent, compared: ComparedObject[], ofWhole: Edit[]): Edit[] {
  const { addon, addon: { name, prop }, release, dueJobs } = content;
  const obstacles = ofWhole.filter(({ obstacle }) => obstacle);
  return obstacles.length > 0 ? obstacles : [
    ...compareRelease(addon, release),
    ...compared.flatMap(({ edits }) => edits),
    ...dueJobs.map(job => ({ prop, subject: `${name}: ${nameOf(job.reference)}`, to: 'one run', actions: [] })),
    ...ofWhole,
    ...unfinishedWork(content),
  ];
}

/** The claims that a chart's upgrade would delete by scaling down. */
function scalingLosses({ addon, needsHelm, objects }: AddonContent, live: LiveObjects, choice: RemovedData): Edit[] {
  return (needsHelm ? objects : []).flatMap(({ reference, spec }) =>
    live.findAll([reference]).flatMap(object => scalingLoss(addon.prop, object, spec, choice)));
}

/** Cluster API would make the change even if sync leaves it out, so the whole deploy must stop. */
function refusingLoss(edit: Edit): Edit {
  return edit.obstacle && edit.actions.includes('delete-data') ? { ...edit, actions: ['refuse'] } : edit;
}

function uidsOf(objects: LiveObject[]): string[] {
  return objects.map(({ metadata }) => metadata.uid);
}

/**
 * @param live holds at least what `addonReferences` names
 * @param earlier the addons' files that the controllers have on their disks, which stand in until there is an inventory
 */
export async function compareAddons(
  controlPlane: ControlPlane, contents: AddonContents, live: LiveObjects, earlier: string[], options: AddonOptions,
): Promise<AddonsChange> {
  const { described, releases, records } = contents;
  const { removedData, isAppliedByPlatform = false } = options;
  const [charts, manifests] = [described.filter(one => one.isChart), described.filter(one => !one.isChart)];
  const ofManifests = manifests.flatMap(({ objects }) => objects);
  const present = [...referencesOf(ofManifests), ...charts.flatMap(({ release }) => release ? deletable(release) : [])];
  const presentNames = new Set(present.map(reference => JSON.stringify(reference)));
  const recorded = live.find(INVENTORY)?.data?.inventory;
  const known = knownObjects(contents, earlier, recorded);
  const [former, compared] = await Promise.all([
    LiveObjects.read(controlPlane, known.filter(reference => !presentNames.has(JSON.stringify(reference)))),
    compareObjects(controlPlane, described, live, removedData),
  ]);

  const owners = new Ownership(contents, live);
  const loose = former.all.filter(object => owners.isLoose(object, isAppliedByPlatform));
  const unwanted = loose.filter(object => !owners.isWanted(object));
  const arriving = loose.filter(object => owners.wanting(object).some(({ isChart }) => isChart));
  const removedReleases = owners.removedReleases();
  const ofCharts = [...removedReleases.flatMap(({ doomed }) => doomed), ...charts.flatMap(one => owners.atStake(one))];
  const recreatedIn = ({ dueJobs }: AddonContent): LiveObject[] => live.findAll(referencesOf(dueJobs));
  const data = await HeldData.read(controlPlane, [...unwanted, ...ofCharts, ...described.flatMap(recreatedIn)]);
  const removals = new Removals(data, removedData);

  const editsByAddon = new Map<AddonContent, Edit[]>();
  const toInstall = described.flatMap((content): AddonWork[] => {
    const own = compared.filter(object => object.content === content);
    const losses = [...scalingLosses(content, live, removedData), ...removals.ofRecreated(recreatedIn(content))];
    const edits = editsOf(content, own, [...owners.conflictsOf(content), ...losses]);
    editsByAddon.set(content, isAppliedByPlatform ? edits.map(refusingLoss) : edits);
    const isFree = (object: LiveObject): boolean => owners.wanting(object).every(other => other === content);
    return edits.every(({ obstacle }) => obstacle) ? [] : [{
      ...content,
      toApply: own.filter(object => object.edits.some(({ obstacle }) => !obstacle)),
      toKeep: owners.atStake(content).filter(object => removals.holdsData(object)),
      free: uidsOf([...loose, ...owners.inReleases].filter(isFree)),
    }];
  });
  const dropped = toInstall.flatMap(work => owners.atStake(work)).filter(object => !owners.isWanted(object));

  // Any object could be in a manifest that cannot be downloaded.
  const isComplete = manifests.every(({ unread }) => !unread);
  const removed = isComplete ? unwanted : [];
  const isHeld = (object: LiveObject): boolean => !isComplete || removals.isUndecided(object);
  const toForget = [...records.keys()].filter(name => described.every(({ addon }) => addon.name !== name));
  const jobs = isComplete ? formerJobs(live, ofManifests, charts.map(({ addon }) => releaseNameOf(addon))) : [];
  const inventoryWith = (others: LiveObject[]): Reference[] =>
    [...present, ...[...arriving, ...others].map(referenceTo)];
  const inventory = inventoryWith(unwanted);
  return {
    edits: [
      // Cluster API has a guard of its own for that.
      ...isAppliedByPlatform ? [] : refuseOtherPodNetwork(ofManifests, live, known),
      ...[...manifests, ...charts].flatMap(content => editsByAddon.get(content)!),
      ...removals.ofChartObjects(dropped),
      ...removedReleases.flatMap(one => removals.ofRelease(one)),
      ...removed.flatMap(object => removals.ofObject(object)),
      ...toForget.map(name => ({ prop: 'addons', subject: name, from: 'an addon', actions: [], isQuiet: true })),
      ...jobs.map(key => ({ prop: 'addons', subject: key, from: 'the record of a Job', actions: [], isQuiet: true })),
    ],
    toRelease: releases.flatMap(release => owners.leaving(release)),
    toInstall,
    toDelete: removed.filter(object => !removals.isSpared(object)).reverse(),
    toUninstall: removedReleases.filter(({ doomed }) => isComplete && !doomed.some(isHeld)).map(one => one.release),
    spared: uidsOf(owners.inReleases.filter(object => owners.isWanted(object) || removals.isSpared(object))),
    toForget,
    formerJobs: jobs,
    inventory,
    laterInventory: inventoryWith(unwanted.filter(isHeld)),
    isRecorded: recorded === JSON.stringify(inventory),
  };
}

export function recordInventory(controlPlane: ControlPlane, inventory: readonly Reference[]): Promise<void> {
  const text = JSON.stringify({ ...INVENTORY, data: { inventory: JSON.stringify(inventory) } });
  return applyObjects(controlPlane, [{ reference: INVENTORY, text }]);
}
