/*
 * Carries etcd's data over the replacement of a cluster's only controller. The new controller founds an empty cluster,
 * into which the snapshot is restored.
 */

import fs from 'node:fs';
import path from 'node:path';
import { uncordonStep } from './drain';
import { booted, waitStep } from './goals';
import { DescribedVm } from '../../description/cluster';
import { typedPath } from '../../util/paths';
import { checkRestorable, restoreSteps } from '../etcd/restore';
import { saveSnapshot } from '../etcd/save';
import { API_SECONDS, DrainOptions, STEP_SECONDS } from '../kube/control-plane';
import { carriedSnapshot, fileToCarry, foundingUid, hasDataOf } from '../observe/carried-snapshot';
import { orError } from '../session/errors';
import { until } from '../session/process';
import { Session } from '../session/session';
import { Plan, Step } from '../session/steps';

/** Keeps the snapshot as an ordinary one, which no later command restores by itself. */
export function setSnapshotAside(file: string): void {
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  fs.renameSync(file, path.join(path.dirname(file), `before-replace-${time}.db`));
}

/**
 * The steps that take the snapshot and delete the old disk. If one fails and the cluster lives on, the snapshot must
 * not stay as one to restore, or a much later replacement would bring back its old data.
 */
export function saveAndWipeSteps(session: Session, wipe: Step): Step[] {
  const save = async (): Promise<void> => {
    const file = await fileToCarry(session);
    await saveSnapshot(session, file);
    await checkRestorable(session, file);
    session.report(`From now until it is restored, ${typedPath(file)} is the only copy of the cluster's data. If this `
      + 'command is interrupted, run it again in this folder on this machine. Anywhere else it would found an empty '
      + 'cluster.');
  };
  const giveUp = async (error: unknown): Promise<never> => {
    const file = carriedSnapshot(session);
    if (file && await hasDataOf(session, file)) setSnapshotAside(file);
    throw error;
  };
  return [
    { title: 'Saving a snapshot of etcd', run: () => save().catch(giveUp) },
    { title: wipe.title, run: () => wipe.run().catch(giveUp) },
  ];
}

/** The steps that follow the creation of the new controller. */
export function carryOverSteps(session: Session, controller: DescribedVm, options: DrainOptions): Plan {
  const restore = async (): Promise<Plan> => {
    const file = carriedSnapshot(session)!;
    // An API that is only slow to answer must not be taken for one that lacks the data.
    await orError(until('the API', API_SECONDS, () => foundingUid(session)));
    await checkRestorable(session, file);
    const isNeeded = !await hasDataOf(session, file);
    return [
      ...isNeeded ? await restoreSteps(session, file, options.timeoutSeconds ?? STEP_SECONDS) : [],
      { title: 'Keeping the snapshot in the asset folder', run: async () => setSnapshotAside(file) },
    ];
  };
  return [
    waitStep(booted(session, [controller], 'joined'), options),
    { title: `Restoring etcd's data on ${controller.name}`, steps: restore },
    // The snapshot has its Node as the drain has left it.
    uncordonStep(session, [controller], options),
  ];
}
