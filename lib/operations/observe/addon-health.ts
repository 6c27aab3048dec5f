/* Finds out how each described addon is doing. */

import fs from 'node:fs';
import { describes, readReleases } from './releases';
import { AddonSettings, chartTitle, releaseNameOf, settingsOf } from '../../description/addon-file';
import { DESIRED_STATE_FILE, DesiredAddon } from '../../description/desired-state';
import { LIBRARY } from '../../description/file-effects';
import { printable } from '../../util/redact';
import {
  AddonRecord, failureOf, listRevisions, ownsObject, readRecords, Revision, revisionsOf,
} from '../kube/addon-records';
import { redactAddonError } from '../kube/addon-redaction';
import { ControlPlane } from '../kube/control-plane';
import { autoscaledAmong, isStopped } from '../kube/field-owners';
import { LiveObject, LiveObjects, nameOf, objectsIn, Reference, referencesOf } from '../kube/objects';
import { describeFault, listWorkloads, shortfallOf, Workload, workloadName } from '../kube/workloads';
import { mapFew } from '../session/process';
import { Session } from '../session/session';

/** These are not looked for: Jobs and Pods may delete themselves, and CRDs are large. */
const UNCHECKED_KINDS = ['Job', 'Pod', 'CustomResourceDefinition'];
const NOT_YET = 'no controller has installed it yet';

/**
 * `waiting` is an addon that is being installed or tried again, or whose pods are not ready. `failed` is one that
 * nothing tries again until the next sync. `absent` is one that has yet to be synced, which is no fault:
 * it is new, or somebody has deleted or stopped a part of it.
 */
export type AddonState = 'ready' | 'waiting' | 'failed' | 'absent';

/** How one addon is doing. */
export interface AddonStatus {
  /** Its name in the description, or that of the feature's addon. */
  readonly name: string;
  /** Where it comes from: `manifest`, `url`, or a chart's name and version. */
  readonly source: string;
  /** How far it is. */
  readonly state: AddonState;
  /** Why it is not ready, in the words of whichever part knows. */
  readonly reason?: string;
}

type Verdict = Pick<AddonStatus, 'state' | 'reason'>;

interface WatchedAddon extends DesiredAddon, AddonSettings {
  /** The objects of an inline manifest. */
  readonly objects: Reference[];
}

interface View {
  readonly records: Map<string, AddonRecord>;
  readonly revisions: Revision[];
  readonly workloads: Workload[];
  /** The objects that each addon must have. Undefined where they are not known yet. */
  readonly objectsOf: (addon: WatchedAddon) => Reference[] | undefined;
  readonly live: LiveObjects;
  /** The workloads that somebody has scaled to no replicas. */
  readonly stopped: LiveObject[];
  readonly isFirstBoot: boolean;
}

function watched(addon: DesiredAddon): WatchedAddon {
  const settings = settingsOf(addon.file);
  const objects = settings.chart ? [] : referencesOf(objectsIn(addon.file, settings.namespace));
  return { ...addon, ...settings, objects };
}

function mustExist(objects: Reference[] = []): Reference[] {
  return objects.filter(({ kind }) => !UNCHECKED_KINDS.includes(kind));
}

/** Looks at the addons of the last synth, once or again and again. */
export class AddonWatch {
  /** Undefined where the last synth has left no desired state. flannel is judged as the pod network instead. */
  private readonly addons?: readonly WatchedAddon[];

  constructor(private readonly session: Session, private readonly controlPlane: ControlPlane) {
    if (!fs.existsSync(session.assets.path(DESIRED_STATE_FILE))) return;
    this.addons = session.assets.desiredState().addons
      .filter(({ name, prop }) => prop !== LIBRARY && !(prop === 'cni' && name === 'flannel'))
      .map(watched);
  }

  /**
   * Returns undefined if the addons are not known here.
   *
   * @param isFirstBoot a controller is still installing the addons of its seed
   */
  async look(isFirstBoot: boolean = false): Promise<AddonStatus[] | undefined> {
    const { controlPlane, addons } = this;
    if (!addons?.length) return addons && [];
    const [records, revisions] = await Promise.all([
      readRecords(controlPlane),
      addons.some(({ chart }) => chart) ? listRevisions(controlPlane) : [],
    ]);
    const releases = await readReleases(controlPlane, addons, revisions);
    const objectsOf = (addon: WatchedAddon): Reference[] | undefined => {
      const release = releases.find(one => describes(addon, one));
      if (addon.chart) return release && referencesOf(release.objects);
      return addon.url ? records.get(addon.name)?.objects : addon.objects;
    };
    // A cluster can have very many pods, so they are listed only if an addon has one of its own.
    const hasBarePods = [...addons, ...records.values()]
      .some(({ objects }) => objects?.some(({ kind }) => kind === 'Pod'));
    const [live, workloads] = await Promise.all([
      LiveObjects.read(controlPlane, addons.flatMap(addon => mustExist(objectsOf(addon)))),
      listWorkloads(controlPlane, hasBarePods),
    ]);
    const autoscaled = await autoscaledAmong(controlPlane, live.all.filter(isStopped));
    const stopped = live.all.filter(object => isStopped(object) && !autoscaled.includes(object));
    const view = { records, revisions, workloads, objectsOf, live, stopped, isFirstBoot };
    return mapFew(addons, async addon => {
      const { state, reason } = await this.judge(addon, view);
      const source = addon.chart ? chartTitle(addon) : addon.url ? 'url' : 'manifest';
      return { name: addon.name, source, state, reason: reason && printable(redactAddonError(reason, addon.file)) };
    });
  }

  private async judge(addon: WatchedAddon, view: View): Promise<Verdict> {
    const record = view.records.get(addon.name);
    const failure = failureOf(addon, record);
    if (failure) return { state: 'failed', reason: failure };
    const [revision] = addon.chart ? revisionsOf(view.revisions, releaseNameOf(addon), addon.namespace) : [];
    if (revision?.status.startsWith('pending-')) return this.ofPendingRelease(revision, view);
    if (record?.isRequested) return { state: 'waiting', reason: record.waiting ?? NOT_YET };
    if (record?.waiting && view.isFirstBoot) return { state: 'waiting', reason: record.waiting };
    if (revision?.status === 'failed') {
      return { state: 'failed', reason: 'its Helm release has failed, and "helm history" says why' };
    }

    const objects = view.objectsOf(addon);
    const names = new Set(objects?.map(workloadName));
    const isOwn = (one: Workload): boolean => revision ? ownsObject(revision, one) : names.has(workloadName(one));
    const fault = await this.faultsOf(view.workloads.filter(isOwn));
    if (fault) return { state: 'waiting', reason: fault };

    const missing = mustExist(objects).find(object => !view.live.find(object));
    const isInstalled = addon.chart ? revision?.status === 'deployed' : addon.url ? objects : !missing;
    if (!isInstalled) return this.ofAbsentAddon(view);
    if (missing) return { state: 'absent', reason: `${nameOf(missing)} is missing, and sync creates it` };
    const stopped = view.live.findAll(objects ?? []).find(object => view.stopped.includes(object));
    if (stopped) return { state: 'absent', reason: `${nameOf(stopped)} has been scaled to 0, and sync starts it` };
    return { state: 'ready' };
  }

  private async faultsOf(workloads: Workload[]): Promise<string> {
    const unhealthy = workloads.filter(shortfallOf);
    return (await mapFew(unhealthy, workload => describeFault(this.controlPlane, workload))).join('; ');
  }

  private async ofPendingRelease({ namespace }: Revision, { workloads }: View): Promise<Verdict> {
    const hooks = workloads
      .filter(({ metadata }) => metadata.namespace === namespace && metadata.annotations?.['helm.sh/hook']);
    const fault = await this.faultsOf(hooks);
    return { state: 'waiting', reason: fault ? `Helm waits for ${fault}` : 'Helm is installing it' };
  }

  private ofAbsentAddon({ isFirstBoot }: View): Verdict {
    if (isFirstBoot) return { state: 'waiting', reason: NOT_YET };
    return this.session.driver.appliesAddons
      ? { state: 'waiting', reason: 'Cluster API has not applied it yet; see the ClusterResourceSet\'s conditions' }
      : { state: 'absent', reason: 'sync installs it' };
  }
}

/** Each completes "waiting for". */
export function addonFaults(addons: readonly AddonStatus[]): string[] {
  return addons.filter(({ state }) => state === 'waiting' || state === 'failed')
    .map(({ name, reason }) => `the addon ${name}: ${reason}`);
}
