/* Compares the objects of manifests and charts with the cluster's, by asking the API server what it would store. */

import { AddonContent } from './contents';
import { HeldData } from './held-data';
import { deletesItself } from './jobs';
import { namesOf, RemovedData, scalingLoss } from './removals';
import { hasRepeats, withoutRepeats } from './repeats';
import { settingsOf } from '../../../description/addon-file';
import { Action } from '../../../description/desired-state';
import { redactAddonError } from '../../kube/addon-redaction';
import { ControlPlane } from '../../kube/control-plane';
import { autoscaledAmong, isStopped, yieldToControllers } from '../../kube/field-owners';
import { changedFields, hidden } from '../../kube/fields';
import {
  HELM_MANAGER, LiveObject, LiveObjects, nameOf, parseObjects, referencesOf, RELEASE_ANNOTATIONS, tryObjects,
  WrittenObject,
} from '../../kube/objects';
import { ClientError, failedWebhook, orError } from '../../session/errors';
import { Edit } from '../difference';

const MOST_FIELDS_SHOWN = 8;

interface AddonObject extends WrittenObject {
  readonly content: AddonContent;
  readonly live?: LiveObject;
}

export interface ComparedObject extends AddonObject {
  readonly edits: Edit[];
}

/** Without what the API server and the controllers write. */
function contentOf({ metadata: { labels, annotations }, ...rest }: LiveObject): object {
  const ownAnnotations = { ...annotations, 'deprecated.daemonset.template.generation': undefined };
  return { ...rest, status: undefined, metadata: { labels, annotations: ownAnnotations } };
}

/** The objects that are not left to Helm, or to the record of Jobs. A chart's Jobs and Pods may be gone. */
function comparable(content: AddonContent, all: LiveObjects): AddonObject[] {
  return (content.needsHelm ? content.crds : content.objects)
    .map(object => ({ ...object, content, live: all.find(object.reference), isDue: content.dueJobs.includes(object) }))
    .filter(({ live, spec }) => !(content.isChart && live && hasRepeats(spec)))
    .filter(object => {
      const mayBeGone = content.isChart ? ['Job', 'Pod'].includes(object.reference.kind) : deletesItself(object);
      return !object.isDue && (object.live || !mayBeGone);
    });
}

/** @param parsed what the object's text means */
function adjusted(object: AddonObject, parsed: LiveObject, autoscaled: LiveObject[]): AddonObject {
  const { live, content: { release, needsHelm } } = object;
  // It is from the chart's crds/, and gets none of the release's marks.
  if (needsHelm) return { ...object, manager: HELM_MANAGER };
  const isAutoscaled = live && autoscaled.includes(live);
  if (isAutoscaled && parsed.spec?.replicas !== undefined) parsed.spec.replicas = live.spec!.replicas;
  if (live && !isAutoscaled && isStopped(live) && parsed.spec) parsed.spec.replicas ??= 1;
  if (!release) return { ...object, text: JSON.stringify(parsed) };
  // A manifest is not spared so, because its own new values could not be told from those that a controller has changed.
  if (live) yieldToControllers(parsed, live);
  const [{ labels, annotations }, spec] = [parsed.metadata, withoutRepeats(parsed.spec)];
  const metadata = {
    ...parsed.metadata,
    labels: { ...labels, 'app.kubernetes.io/managed-by': 'Helm' },
    annotations: {
      ...annotations, [RELEASE_ANNOTATIONS.name]: release.name, [RELEASE_ANNOTATIONS.namespace]: release.namespace,
    },
  };
  return { ...object, text: JSON.stringify({ ...parsed, metadata, spec }), manager: HELM_MANAGER };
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

function refusalOf({ text, live, content: { addon } }: AddonObject, error: ClientError, data: HeldData): string {
  const webhook = failedWebhook(error);
  if (webhook) {
    return `The admission webhook ${webhook} does not answer, so the object cannot be compared yet. A sync that mends `
      + 'or removes the webhook goes on with it.';
  }
  const reason = redactAddonError(error.message, text, addon.file).split('\n')[0];
  const lost = data.lostWith(live!);
  const remedy = lost.length > 0
    ? `. Deleting the object would delete ${namesOf(lost)}`
    : ', or delete the object first';
  return `The API server refuses the change. ${reason}. Correct the addon${remedy}.`;
}

function fieldEdits({ live, content: { addon } }: AddonObject, tried: LiveObject, subject: string): Edit[] {
  // A published manifest has a placeholder for a webhook's CA, which the addon's own pod replaces.
  const changes = changedFields(contentOf(live!), contentOf(tried))
    .filter(({ path }) => !(path.endsWith('.caBundle') && settingsOf(addon.file).url));
  const actions: Action[] = changes.some(({ path }) => path.startsWith('spec.template.')) ? ['restart-pods'] : [];
  const common = { prop: addon.prop, actions };
  if (changes.length > MOST_FIELDS_SHOWN) {
    return [{ ...common, subject, from: `${changes.length} other fields`, to: 'the described fields' }];
  }
  return changes.map(({ path, from, to }) => ({ ...common, subject: `${subject} ${path}`, from, to }));
}

/** Gives each object with the text that would mend it. That of a chart is applied as Helm would, but runs no hooks. */
export async function compareObjects(
  controlPlane: ControlPlane, contents: readonly AddonContent[], all: LiveObjects, removedData: RemovedData,
): Promise<ComparedObject[]> {
  const written = contents.flatMap(content => comparable(content, all));
  const autoscaled = await autoscaledAmong(controlPlane, all.findAll(referencesOf(written)));
  const toAdjust = written
    .filter(({ content, live }) => content.isChart || (live && (autoscaled.includes(live) || isStopped(live))));
  const parsed = await parseObjects(controlPlane, toAdjust);
  const objects = written.map(object =>
    toAdjust.includes(object) ? adjusted(object, parsed[toAdjust.indexOf(object)], autoscaled) : object);
  const results = new Map(await tryEach(controlPlane, objects.filter(({ live }) => live)));
  const refused = objects.filter(object => results.get(object) instanceof ClientError);
  const data = await HeldData.read(controlPlane, refused.map(({ live }) => live!));

  const editsFor = (object: AddonObject): Edit[] => {
    const { live, reference, content: { addon: { name, prop } } } = object;
    const tried = results.get(object);
    const subject = `${name}: ${nameOf(live && !live.metadata.namespace ? live : reference)}`;
    const edit = { prop, subject, actions: [] };
    if (!live || !tried) return [{ ...edit, to: 'a new object' }];
    if (tried instanceof ClientError) {
      return [{ ...edit, from: hidden(''), to: hidden(''), obstacle: refusalOf(object, tried, data) }];
    }
    const loss = scalingLoss(prop, live, tried.spec, removedData);
    if (loss.some(({ obstacle }) => obstacle)) return loss;
    const edits = [...fieldEdits(object, tried, subject), ...loss];
    // The addon has come to describe what was done by hand. Applying it makes the field the addon's again.
    const isUnclaimed = edits.length === 0 && isStopped(live) && !autoscaled.includes(live);
    return isUnclaimed ? [{ ...edit, from: 'stopped by hand', to: 'stopped by its addon' }] : edits;
  };
  return objects.map(object => ({ ...object, edits: editsFor(object) }));
}
