/*
 * Compares the addons with the cluster. The inventory, a list in a ConfigMap, names every object that an addon has
 * brought. It goes by object and not by addon, so an object that moves from one addon to another is not deleted.
 */

import { FROZEN } from './compare-variables';
import { Edit } from './difference';
import { changedFields, hidden } from './fields';
import {
  applyObjects, FIELD_MANAGER, LiveObject, LiveObjects, nameOf, objectsIn, Reference, referenceTo, systemObject,
  tryObjects, WrittenObject,
} from './objects';
import { Action, DesiredAddon } from '../../description/desired-state';
import { ControlPlane } from '../control-plane';
import { ClientError, orError } from '../errors';

/** The node's bootstrap creates it, without an inventory, when it has applied the addons. */
const INVENTORY = systemObject('v1', 'ConfigMap', 'virt-cluster-addons');
const FLANNEL: Reference = { ...INVENTORY, metadata: { name: 'flannel', namespace: 'kube-flannel' } };
/** Deleting one of these deletes users' data with it. */
const HOLDS_DATA = ['CustomResourceDefinition', 'Namespace', 'PersistentVolumeClaim', 'PersistentVolume'];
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

export interface AddonsChange {
  readonly edits: Edit[];
  readonly toApply: AddonObject[];
  readonly toDelete: LiveObject[];
  /** What the inventory must list until the deletions are done. */
  readonly inventory: Reference[];
  readonly laterInventory: Reference[];
  /** Whether the cluster has `inventory` already. */
  readonly isRecorded: boolean;
}

export function addonObjects(addons: readonly DesiredAddon[]): AddonObject[] {
  const objects = addons.flatMap(addon => objectsIn(addon.manifest).map(object => ({ ...object, addon })));
  // Where two addons have the same object, the later one wins, as it does at the first boot.
  return [...new Map(objects.map(object => [JSON.stringify(object.reference), object])).values()];
}

/** What `compareAddons` needs to have been read. */
export function addonReferences(objects: readonly AddonObject[]): Reference[] {
  return [INVENTORY, FLANNEL, ...objects.map(({ reference }) => reference)];
}

/** Without what the API server and the controllers write. */
function contentOf({ metadata: { labels, annotations }, ...rest }: LiveObject): object {
  const ownAnnotations = { ...annotations, 'deprecated.daemonset.template.generation': undefined };
  return { ...rest, status: undefined, metadata: { labels, annotations: ownAnnotations } };
}

function editsFor({ addon, reference }: AddonObject, live?: LiveObject, tried?: LiveObject | ClientError): Edit[] {
  const common: Pick<Edit, 'prop' | 'actions'> = { prop: addon.prop, actions: [] };
  const subject = `${addon.name}: ${nameOf(reference)}`;
  if (!live || !tried) return [{ ...common, subject, to: 'a new object' }];
  if (tried instanceof ClientError) {
    // The API server's message quotes the value that it refuses, which can be a secret.
    const firstLine = tried.message.split('\n')[0].replace(/Invalid value: .*: /, '');
    const reason = reference.kind === 'Secret' ? '' : ` ${firstLine}.`;
    const obstacle = `The API server refuses the change.${reason} Correct the addon, or delete the object first.`;
    return [{ ...common, subject, from: hidden(''), to: hidden(''), obstacle }];
  }
  const changes = changedFields(contentOf(live), contentOf(tried));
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
  if (removedData === 'delete' || !HOLDS_DATA.includes(object.kind)) return edit;
  if (removedData === 'keep') return { ...edit, to: 'kept, and no longer compared' };
  const obstacle = 'Deleting it can delete data. Choose with "--removed-data delete" or "--removed-data keep".';
  return { ...edit, obstacle };
}

/**
 * @param live holds at least what `addonReferences` names
 * @param earlier the manifests that the controllers have on their disks, which stand in until there is an inventory
 */
export async function compareAddons(
  controlPlane: ControlPlane, objects: AddonObject[], live: LiveObjects, earlier: string[], options: AddonOptions,
): Promise<AddonsChange> {
  const recorded = live.find(INVENTORY)?.data?.inventory;
  const wanted = objects.map(({ reference }) => reference);
  const known: Reference[] = [...JSON.parse(recorded ?? '[]'), ...earlier.flatMap(objectsIn).map(old => old.reference)];
  const wantedNames = new Set(wanted.map(reference => JSON.stringify(reference)));
  const [former, tried] = await Promise.all([
    LiveObjects.read(controlPlane, known.filter(reference => !wantedNames.has(JSON.stringify(reference)))),
    tryEach(controlPlane, objects.filter(({ reference }) => live.find(reference))).then(pairs => new Map(pairs)),
  ]);

  const wantedIds = new Set(wanted.map(reference => live.find(reference)?.metadata.uid));
  // Somebody else may have created one of the same name since. An object that is only a name has no manager at all.
  const isOwn = ({ metadata: { managedFields = [] } }: LiveObject): boolean =>
    options.isManaged || managedFields.length === 0 || managedFields.some(({ manager }) => manager === FIELD_MANAGER);
  const removed = former.all
    .filter(object => isOwn(object) && !wantedIds.has(object.metadata.uid) && !object.metadata.deletionTimestamp);
  const changes = objects.map(object =>
    ({ object, edits: editsFor(object, live.find(object.reference), tried.get(object)) }));
  const inventory = [...wanted, ...removed.map(referenceTo)];
  return {
    edits: [
      // Cluster API has a guard of its own for that.
      ...options.isManaged ? [] : refuseOtherPodNetwork(objects, live, known),
      ...changes.flatMap(({ edits }) => edits),
      ...removed.map(object => removalOf(object, options)),
    ],
    toApply: changes.filter(({ edits }) => edits.some(edit => !edit.obstacle)).map(({ object }) => object),
    toDelete: removed.filter(object => options.removedData === 'delete' || !HOLDS_DATA.includes(object.kind)).reverse(),
    laterInventory: [...wanted, ...removed.filter(object => removalOf(object, options).obstacle).map(referenceTo)],
    inventory,
    isRecorded: recorded === JSON.stringify(inventory),
  };
}

export function recordInventory(controlPlane: ControlPlane, inventory: readonly Reference[]): Promise<void> {
  const text = JSON.stringify({ ...INVENTORY, data: { inventory: JSON.stringify(inventory) } });
  return applyObjects(controlPlane, [{ reference: INVENTORY, text }]);
}
