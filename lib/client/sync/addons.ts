/*
 * Compares the addons with the cluster. The inventory, a list in a ConfigMap, names every object that an addon has
 * brought. It goes by object and not by addon, so an object that moves from one addon to another is not deleted.
 */

import { downloadObjects } from './addon-node';
import { FROZEN } from './compare-variables';
import { Edit } from './difference';
import { changedFields, hidden } from './fields';
import {
  applyObjects, CHOOSE_REMOVED_DATA, FIELD_MANAGER, holdsData, LiveObject, LiveObjects, nameOf, objectsIn, Reference,
  referenceTo, systemObject, tryObjects, WrittenObject,
} from './objects';
import { compareReleases, readReleases, Release } from './releases';
import { settingsOf } from '../../description/addon-file';
import { Action, DesiredAddon } from '../../description/desired-state';
import { printable, redact } from '../../util/redact';
import { AddonRecord, failureOf, readRecords } from '../addon-records';
import { redactAddonError } from '../addon-redaction';
import { ControlPlane } from '../control-plane';
import { ClientError, orError } from '../errors';
import { mapFew } from '../process';

/** The node's bootstrap creates it, without an inventory, when it has applied the addons. */
const INVENTORY = systemObject('v1', 'ConfigMap', 'virt-cluster-addons');
const FLANNEL: Reference = { ...INVENTORY, metadata: { name: 'flannel', namespace: 'kube-flannel' } };
const MOST_FIELDS_SHOWN = 8;

export interface AddonObject extends WrittenObject {
  readonly addon: DesiredAddon;
}

export interface AddonOptions {
  /** What becomes of a removed object that holds data. Without a choice, it stays and is listed each time. */
  readonly removedData?: 'delete' | 'keep';
  /** Cluster API applies the addons too, under a field manager of its own. */
  readonly isManaged: boolean;
}

/** The described addons, with what the cluster has to say before they can be compared. */
export interface AddonContents {
  readonly addons: readonly DesiredAddon[];
  /** The objects of the manifests, inline and downloaded. */
  readonly objects: AddonObject[];
  /** The manifests that could not be downloaded, with the reason. */
  readonly unread: Map<DesiredAddon, string>;
  readonly records: Map<string, AddonRecord>;
  readonly releases: Release[];
}

/** An addon that differs. */
export interface AddonWork {
  readonly addon: DesiredAddon;
  readonly toApply: AddonObject[];
  /** All objects of its manifest. Undefined if that could not be downloaded. */
  readonly objects?: Reference[];
  readonly record?: AddonRecord;
}

export interface AddonsChange {
  readonly edits: Edit[];
  /** In the order of the description. */
  readonly toInstall: AddonWork[];
  readonly toDelete: LiveObject[];
  readonly toUninstall: Release[];
  /** The names of the addons that have a Secret, and are no longer described. */
  readonly toForget: string[];
  /** The UIDs of the manifests' objects. */
  readonly wantedIds: ReadonlySet<string | undefined>;
  readonly deletesData: boolean;
  /** What the inventory must list until the deletions are done. */
  readonly inventory: Reference[];
  readonly laterInventory: Reference[];
  /** Whether the cluster has `inventory` already. */
  readonly isRecorded: boolean;
}

/** The objects of an inline addon's file. The file of any other addon has none. */
function objectsInFile(file: string): WrittenObject[] {
  const { chart, namespace } = settingsOf(file);
  return chart ? [] : objectsIn(file, namespace);
}

/** Returns the reason if the manifest cannot be had. */
async function objectsOf(controlPlane: ControlPlane, { file }: DesiredAddon): Promise<WrittenObject[] | string> {
  if (!settingsOf(file).url) return objectsInFile(file);
  const objects = await orError(downloadObjects(controlPlane, file));
  if (!(objects instanceof ClientError)) return objects;
  if (objects.kind === 'pending') throw objects;
  // A measured time would make this another difference at each look.
  return printable(redact(objects.message)).replace(/ after \d+ (ms|milliseconds)/, '');
}

export async function readAddons(controlPlane: ControlPlane, addons: readonly DesiredAddon[]): Promise<AddonContents> {
  const [contents, records, releases] = await Promise.all([
    mapFew(addons, async addon => ({ addon, content: await objectsOf(controlPlane, addon) })),
    readRecords(controlPlane),
    readReleases(controlPlane, addons),
  ]);
  const all = contents.flatMap(({ addon, content }) =>
    Array.isArray(content) ? content.map(one => ({ ...one, addon })) : []);
  // Where two addons have the same object, the later one wins, as it does at the first boot.
  const objects = [...new Map(all.map(object => [JSON.stringify(object.reference), object])).values()];
  const unread = new Map(contents.flatMap(({ addon, content }) => Array.isArray(content) ? [] : [[addon, content]]));
  return { addons, objects, unread, records, releases };
}

/** What `compareAddons` needs to have been read. */
export function addonReferences({ objects, releases }: AddonContents): Reference[] {
  return [INVENTORY, FLANNEL, ...objects.map(({ reference }) => reference), ...releases.flatMap(one => one.objects)];
}

/** Without what the API server and the controllers write. */
function contentOf({ metadata: { labels, annotations }, ...rest }: LiveObject): object {
  const ownAnnotations = { ...annotations, 'deprecated.daemonset.template.generation': undefined };
  return { ...rest, status: undefined, metadata: { labels, annotations: ownAnnotations } };
}

function editsFor(object: AddonObject, live?: LiveObject, tried?: LiveObject | ClientError): Edit[] {
  const { addon, reference } = object;
  const common: Pick<Edit, 'prop' | 'actions'> = { prop: addon.prop, actions: [] };
  const subject = `${addon.name}: ${nameOf(live && !live.metadata.namespace ? live : reference)}`;
  if (!live || !tried) return [{ ...common, subject, to: 'a new object' }];
  if (tried instanceof ClientError) {
    const reason = redactAddonError(tried.message, object.text).split('\n')[0];
    const obstacle = `The API server refuses the change. ${reason}. Correct the addon, or delete the object first.`;
    return [{ ...common, subject, from: hidden(''), to: hidden(''), obstacle }];
  }
  // A published manifest has a placeholder for a webhook's CA, which the addon's own pod replaces.
  const changes = changedFields(contentOf(live), contentOf(tried))
    .filter(({ path }) => !(path.endsWith('.caBundle') && settingsOf(addon.file).url));
  const actions: Action[] = changes.some(({ path }) => path.startsWith('spec.template.')) ? ['restart-pods'] : [];
  if (changes.length > MOST_FIELDS_SHOWN) {
    return [{ ...common, actions, subject, from: `${changes.length} other fields`, to: 'the described fields' }];
  }
  return changes.map(({ path, from, to }) => ({ ...common, actions, subject: `${subject} ${path}`, from, to }));
}

/** One refusal fails a whole call, so the list is halved until each refusal has found its object. */
async function tryEach(
  controlPlane: ControlPlane, objects: AddonObject[],
): Promise<[AddonObject, LiveObject | ClientError | undefined][]> {
  const tried = await orError(tryObjects(controlPlane, objects));
  if (!(tried instanceof ClientError)) return objects.map(object => [object, tried.find(object.reference)]);
  if (tried.kind === 'pending') throw tried;
  if (objects.length === 1) return [[objects[0], tried]];
  const half = Math.ceil(objects.length / 2);
  return [...await tryEach(controlPlane, objects.slice(0, half)), ...await tryEach(controlPlane, objects.slice(half))];
}

/** Whether the pod network is flannel, and its port, cannot change. */
function refuseOtherPodNetwork(objects: AddonObject[], live: LiveObjects, known: Reference[]): Edit[] {
  const isFlannel = (reference: Reference): boolean => nameOf(reference) === nameOf(FLANNEL);
  const describe = (settings: string = ''): string => `flannel on port ${/Port\\?":(\d+)/.exec(settings)?.[1]}`;
  const wanted = objects.find(({ reference }) => isFlannel(reference));
  const present = live.find(FLANNEL);
  // It was deleted by hand, or is yet to be applied.
  if (!present && (known.some(isFlannel) || !live.find(INVENTORY))) return [];
  const [from, to] = [present && describe(present.data?.['net-conf.json']), wanted && describe(wanted.text)];
  return from === to ? [] : [{ prop: 'cni', subject: 'pod network', from, to, actions: ['refuse'], obstacle: FROZEN }];
}

function removalOf(object: LiveObject, { removedData }: AddonOptions): Edit {
  const edit = { prop: 'addons', subject: nameOf(object), from: 'an object', actions: [] };
  if (removedData === 'delete' || !holdsData(object)) return edit;
  if (removedData === 'keep') return { ...edit, to: 'kept, and no longer compared' };
  return { ...edit, obstacle: CHOOSE_REMOVED_DATA };
}

/** What calls for another try at an addon, even if none of its objects differs. */
function unfinishedWork(addon: DesiredAddon, { unread, records }: AddonContents): Edit[] {
  const record = records.get(addon.name);
  const edit = { prop: addon.prop, actions: [] };
  if (unread.has(addon)) {
    return [{ ...edit, subject: `${addon.name}: manifest`, to: `one that cannot be read (${unread.get(addon)})` }];
  }
  const isUnfinished = failureOf(addon, record) || (settingsOf(addon.file).url && !record?.objects);
  const state = { subject: `${addon.name}: installation`, from: 'unfinished', to: 'finished', isQuiet: true };
  return isUnfinished ? [{ ...edit, ...state }] : [];
}

/** All objects that an addon is known to have brought. */
function knownObjects({ records }: AddonContents, earlier: string[], recorded?: string): Reference[] {
  return [
    ...recorded ? JSON.parse(recorded) : [...records.values()].flatMap(({ objects = [] }) => objects),
    ...earlier.flatMap(objectsInFile).map(({ reference }) => reference),
  ];
}

/**
 * @param live holds at least what `addonReferences` names
 * @param earlier the addons' files that the controllers have on their disks, which stand in until there is an inventory
 */
export async function compareAddons(
  controlPlane: ControlPlane, contents: AddonContents, live: LiveObjects, earlier: string[], options: AddonOptions,
): Promise<AddonsChange> {
  const { addons, objects, unread, records } = contents;
  const recorded = live.find(INVENTORY)?.data?.inventory;
  const releases = compareReleases(addons, contents.releases, live, options.removedData);
  const wanted = objects.map(({ reference }) => reference);
  const known = knownObjects(contents, earlier, recorded);
  const wantedNames = new Set(wanted.map(reference => JSON.stringify(reference)));
  const [former, tried] = await Promise.all([
    LiveObjects.read(controlPlane, known.filter(reference => !wantedNames.has(JSON.stringify(reference)))),
    tryEach(controlPlane, objects.filter(({ reference }) => live.find(reference))).then(pairs => new Map(pairs)),
  ]);

  const wantedIds = new Set(wanted.map(reference => live.find(reference)?.metadata.uid));
  // Somebody else may have created one of the same name since. An object that is only a name has no manager at all.
  const isOwn = ({ metadata: { managedFields = [] } }: LiveObject): boolean =>
    options.isManaged || managedFields.length === 0 || managedFields.some(({ manager }) => manager === FIELD_MANAGER);
  const unwanted = former.all.filter(isOwn).filter(({ metadata: { uid, deletionTimestamp } }) =>
    !wantedIds.has(uid) && !releases.objectIds.includes(uid) && !deletionTimestamp);
  // Any object could be in a manifest that cannot be downloaded.
  const removed = unread.size > 0 ? [] : unwanted;
  const staying = unwanted.filter(object => unread.size > 0 || removalOf(object, options).obstacle);
  const toForget = [...records.keys()].filter(name => !addons.some(addon => addon.name === name));

  const changes = addons.map(addon => {
    const own = objects.filter(object => object.addon === addon);
    const ofObjects = own.map(object => editsFor(object, live.find(object.reference), tried.get(object)));
    const edits = [...ofObjects.flat(), ...unfinishedWork(addon, contents)];
    const work: AddonWork = {
      addon,
      toApply: own.filter((_, index) => ofObjects[index].some(edit => !edit.obstacle)),
      objects: unread.has(addon) ? undefined : own.map(({ reference }) => reference),
      record: records.get(addon.name),
    };
    return { work, edits, differs: edits.some(edit => !edit.obstacle) || releases.toInstall.includes(addon) };
  });
  const inventory = [...wanted, ...releases.dataObjects, ...unwanted.map(referenceTo)];
  return {
    edits: [
      // Cluster API has a guard of its own for that.
      ...options.isManaged ? [] : refuseOtherPodNetwork(objects, live, known),
      ...changes.flatMap(({ edits }) => edits),
      ...releases.edits,
      ...removed.map(object => removalOf(object, options)),
      ...toForget.map(name => ({ prop: 'addons', subject: name, from: 'an addon', actions: [], isQuiet: true })),
    ],
    toInstall: changes.filter(({ differs }) => differs).map(({ work }) => work),
    toDelete: removed.filter(object => options.removedData === 'delete' || !holdsData(object)).reverse(),
    toUninstall: unread.size > 0 ? [] : releases.toUninstall,
    toForget,
    wantedIds,
    deletesData: options.removedData === 'delete',
    laterInventory: [...wanted, ...releases.dataObjects, ...staying.map(referenceTo)],
    inventory,
    isRecorded: recorded === JSON.stringify(inventory),
  };
}

export function recordInventory(controlPlane: ControlPlane, inventory: readonly Reference[]): Promise<void> {
  const text = JSON.stringify({ ...INVENTORY, data: { inventory: JSON.stringify(inventory) } });
  return applyObjects(controlPlane, [{ reference: INVENTORY, text }]);
}
