/* The steps that install, change and remove addons. */

import { setTimeout as sleep } from 'node:timers/promises';
import { SyncContext } from './node-steps';
import { addonFileText, addonSecret, releaseNameOf, settingsOf } from '../../description/addon-file';
import { redact } from '../../util/redact';
import { ownsObject, writeRecord } from '../kube/addon-records';
import { redactAddonError } from '../kube/addon-redaction';
import { ControlPlane, controlPlaneOf, stepSeconds } from '../kube/control-plane';
import {
  annotateObjects, applyObjects, deleteObjects, LiveObject, LiveObjects, referencesOf, RELEASE_ANNOTATIONS,
  RESOURCE_POLICY,
} from '../kube/objects';
import { AddonWatch } from '../observe/addon-health';
import { addonActivity } from '../observe/progress';
import { Release } from '../observe/releases';
import { downloadObjects, runAddonStep, runObjectsStep } from '../plan/addons/addon-node';
import { AddonsChange, AddonWork, recordInventory } from '../plan/addons/addons';
import { isData } from '../plan/addons/held-data';
import { forgetJobs } from '../plan/addons/jobs';
import { deletable } from '../plan/addons/releases';
import { ClientError, orElse, orError } from '../session/errors';
import { until } from '../session/process';
import { Step } from '../session/steps';

/** An object can need a CRD or a Namespace that has only just been created. */
const SETTLE_SECONDS = 20;
/** How long an operator gets to finalize deleted objects before its chart is removed. */
const FINALIZE_SECONDS = 60;
const WATCH_MS = 10_000;
const KEEP = `${RESOURCE_POLICY}=keep`;
/** Failures that pass when a pod or the API is ready, or when another run of Helm has ended. */
const PASSES = new RegExp([
  'failed calling webhook', 'No controller answers', 'cluster unreachable', 'unable to handle the request',
  'another operation', 'name that is still in use', 'release: already exists',
].join('|'));
const NEEDS_OTHER_OBJECT = /no matches for kind|not find the requested|(namespaces|serviceaccount) ".*" not found/;
const LOST_KIND = /no matches for kind|unable to build kubernetes objects|failed to delete release/;

function secondsOf({ session, options }: SyncContext): number {
  return stepSeconds(session, options);
}

export function inventoryStep({ session }: SyncContext, { inventory }: AddonsChange): Step {
  return {
    title: 'Recording which objects belong to the addons',
    run: () => recordInventory(controlPlaneOf(session), inventory),
  };
}

/** @param hasCharts a chart is installed in the same sync, and may have brought an object that was not foreseen */
async function install(
  controlPlane: ControlPlane, work: AddonWork, hookSeconds: number, hasCharts: boolean,
): Promise<void> {
  const { addon, toApply, dueJobs, record, unread } = work;
  const { url, namespace, timeout } = settingsOf(addon.file);
  if (work.needsHelm) {
    await annotateObjects(controlPlane, work.toKeep, [KEEP]);
    const seconds = Number(timeout ?? hookSeconds);
    const call = ['install_release', releaseNameOf(addon), String(seconds), ...work.free];
    await runAddonStep(controlPlane, addon.file, call, seconds);
  } else if (unread) {
    // The nodes may have a new proxy or CA by now. If the download works, the second round of sync applies it.
    await downloadObjects(controlPlane, addon.file);
  } else {
    if (namespace) await runAddonStep(controlPlane, addonFileText([['namespace', namespace]]), ['create_namespace']);
    if (hasCharts && !work.isChart) await runObjectsStep(controlPlane, addon, [...toApply, ...dueJobs], 'check_owners');
    // Each is tried even if the other fails, because a Job may bring what an object lacks.
    const failure = await orError(applyObjects(controlPlane, toApply));
    if (dueJobs.length > 0) await runObjectsStep(controlPlane, addon, dueJobs, 'start_jobs');
    if (failure) throw failure;
  }
  const objects = unread ? record?.objects : referencesOf(work.objects);
  if (url || record) await writeRecord(controlPlane, addon, { objects: url ? objects : undefined });
}

function redacted({ addon, objects }: AddonWork, message: string): string {
  return redactAddonError(message, addon.file, ...objects.map(({ text }) => text));
}

/** Helm says nothing while it waits for a hook, so the addon is looked at meanwhile. */
async function watching<T>({ session }: SyncContext, watch: AddonWatch, name: string, work: Promise<T>): Promise<T> {
  const ended = new AbortController();
  const isBusy = (): Promise<boolean> => sleep(WATCH_MS, true, { signal: ended.signal }).catch(() => false);
  const follow = async (): Promise<void> => {
    while (await isBusy()) {
      const addon = (await orElse(watch.look(), undefined))?.find(one => one.name === name);
      if (addon?.state === 'waiting') session.track(addonActivity(addon));
    }
  };
  const [result] = await Promise.all([work.finally(() => ended.abort()), follow()]);
  return result;
}

/** Tries every addon even if one fails, because an addon may be waiting for a later one. */
async function installAll(context: SyncContext, { toRelease, toInstall }: AddonsChange): Promise<void> {
  const controlPlane = controlPlaneOf(context.session);
  await annotateObjects(controlPlane, toRelease, [KEEP, ...Object.values(RELEASE_ANNOTATIONS).map(key => `${key}-`)]);
  const hasCharts = toInstall.some(({ needsHelm }) => needsHelm);
  const watch = new AddonWatch(context.session, controlPlane);
  const failures = new Map<AddonWork, string>();
  const isStarting = async (): Promise<boolean> => (await watch.look() ?? [])
    .some(({ name, state }) => state === 'waiting' && ![...failures.keys()].some(({ addon }) => addon.name === name));
  let [pending, lastProgress] = [toInstall, Date.now()];

  const outcome = await orError(until('the addons to be accepted', secondsOf(context), async () => {
    for (const work of pending) {
      const { name } = work.addon;
      const attempt = orError(install(controlPlane, work, secondsOf(context), hasCharts));
      const error = await (work.needsHelm ? watching(context, watch, name, attempt) : attempt);
      context.session.track(error
        ? addonActivity({ name, state: 'waiting', reason: redacted(work, error.message) })
        : { kind: 'addon', name, state: 'applied', outcome: 'done' });
      if (error) failures.set(work, error.message);
      else failures.delete(work);
    }
    const failingFor = (cause: RegExp): AddonWork[] => pending.filter(work => cause.test(failures.get(work) ?? ''));
    const [passing, dependent] = [failingFor(PASSES), failingFor(NEEDS_OTHER_OBJECT)];
    // An operator creates its CRDs only once its pod runs.
    if (passing.length > 0 || (dependent.length > 0 && await isStarting())) lastProgress = Date.now();
    pending = pending.filter(work => passing.includes(work) || dependent.includes(work));
    return pending.length === 0 || Date.now() - lastProgress > SETTLE_SECONDS * 1000;
  }));
  if (failures.size === 0) return;

  const reasons: string[] = [];
  for (const [work, message] of failures) {
    const [{ addon, record }, failure] = [work, redacted(work, message)];
    reasons.push(`${addon.name}: ${failure}`);
    await orError(writeRecord(controlPlane, addon, { failure, objects: record?.objects }));
  }
  const kind = outcome instanceof ClientError ? outcome.kind : 'failed';
  throw new ClientError(['An addon could not be installed, so none is deleted:', ...reasons].join('\n'), kind);
}

/** An object that a chart has taken over during this sync has moved, and so it stays. */
async function prune(controlPlane: ControlPlane, objects: LiveObject[], awaitsFinalizers: boolean): Promise<void> {
  const releaseOf = (one?: LiveObject): string | undefined => one?.metadata.annotations?.[RELEASE_ANNOTATIONS.name];
  const now = await LiveObjects.read(controlPlane, objects);
  const doomed = objects.filter(object => releaseOf(now.find(object)) === releaseOf(object));
  await deleteObjects(controlPlane, doomed);
  if (!awaitsFinalizers) return;
  const areGone = async (): Promise<boolean> => (await LiveObjects.read(controlPlane, doomed)).all.length === 0;
  await orError(until('the objects to be finalized', FINALIZE_SECONDS, areGone));
}

/** Returns false if Helm cannot do it, because one of the release's kinds has lost its CRD. */
async function uninstallWithHelm(context: SyncContext, { name, namespace }: Release): Promise<boolean> {
  const file = addonFileText([['namespace', namespace], ['helm', ...context.survey.desired.helmProgram]]);
  const seconds = secondsOf(context);
  const call = ['uninstall_release', name, String(seconds)];
  const error = await orError(runAddonStep(controlPlaneOf(context.session), file, call, seconds));
  if (!(error instanceof ClientError)) return true;
  if (LOST_KIND.test(error.message)) return false;
  throw new ClientError(`${name}: ${redact(error.message)}`, error.kind);
}

async function uninstall(context: SyncContext, change: AddonsChange, release: Release): Promise<void> {
  const controlPlane = controlPlaneOf(context.session);
  const live = await LiveObjects.read(controlPlane, deletable(release));
  const doomed = live.all.filter(object => ownsObject(release, object) && !change.spared.includes(object.metadata.uid));
  // Helm cannot be told to spare an object. The others are then deleted without it, and last its records.
  if (doomed.length === live.all.length && await uninstallWithHelm(context, release)) return;
  await deleteObjects(controlPlane, doomed.reverse());
  await deleteObjects(controlPlane, release.secrets.toReversed());
}

/**
 * Removed objects go before the charts, which often bring their operator. CRDs and Namespaces go after the charts,
 * whose objects and records they may hold.
 */
export function addonSteps(context: SyncContext, change: AddonsChange): Step[] {
  const controlPlane = controlPlaneOf(context.session);
  const { toInstall, toDelete, toUninstall, toForget, formerJobs, inventory, laterInventory } = change;
  const requested = toInstall.filter(({ record }) => record?.isRequested).map(({ addon }) => addon.name);
  const [data, others] = [toDelete.filter(isData), toDelete.filter(object => !isData(object))];
  const steps: [isNeeded: boolean, Step][] = [
    [requested.length + toForget.length > 0, {
      title: 'Deleting the records of removed addons',
      run: () => deleteObjects(controlPlane, [...requested, ...toForget].map(addonSecret)),
    }],
    [toInstall.length > 0, {
      title: `Applying the addons ${toInstall.map(({ addon }) => addon.name).join(', ')}`,
      run: () => installAll(context, change),
    }],
    [others.length > 0, {
      title: 'Deleting the objects that are no longer in any addon',
      run: () => prune(controlPlane, others, toUninstall.length > 0),
    }],
    ...toUninstall.map((release): [boolean, Step] => [true, {
      title: `Uninstalling the Helm release ${release.namespace}/${release.name}`,
      run: () => uninstall(context, change, release),
    }]),
    [data.length > 0, {
      title: 'Deleting the CRDs, Namespaces and volumes that are no longer in any addon',
      run: () => prune(controlPlane, data, false),
    }],
    [formerJobs.length > 0, {
      title: 'Forgetting the Jobs that are no longer in any addon',
      run: () => forgetJobs(controlPlane, formerJobs),
    }],
    [laterInventory.length < inventory.length, {
      title: 'Taking removed objects off the addons\' inventory',
      run: () => recordInventory(controlPlane, laterInventory),
    }],
  ];
  return steps.filter(([isNeeded]) => isNeeded).map(([, step]) => step);
}
