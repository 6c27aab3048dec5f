/*
 * Carries etcd's data over the replacement of a cluster's only controller. The new controller founds an empty cluster,
 * into which the snapshot is restored. The snapshot's name holds the UID of the Namespace kube-system, which every
 * founding makes anew, so the cluster itself tells whether it still lacks the data.
 */

import fs from 'node:fs';
import path from 'node:path';
import { uncordonStep } from './drain';
import { booted, waitStep } from './goals';
import { DescribedVm } from '../../description/cluster';
import { ifExists } from '../../util/atomic-files';
import { typedPath } from '../../util/paths';
import { checkRestorable, restoreSteps } from '../etcd/restore';
import { saveSnapshot } from '../etcd/save';
import { API_SECONDS, controlPlaneOf, DrainOptions, STEP_SECONDS } from '../kube/control-plane';
import { ClientError, orError } from '../session/errors';
import { until } from '../session/process';
import { Session } from '../session/session';
import { Plan, Step } from '../session/steps';

const FOLDER = 'snapshots';
const UNRESTORED = /^to-restore-(.+)\.db$/;

function foundingUid(session: Session): Promise<string> {
  return controlPlaneOf(session).kubectl(['get', 'namespace', 'kube-system', '--output=jsonpath={.metadata.uid}']);
}

/** The snapshot of a replacement that has not been seen to its end. */
export function carriedSnapshot({ assets }: Session): string | undefined {
  const name = ifExists(() => fs.readdirSync(assets.path(FOLDER)))?.find(file => UNRESTORED.test(file));
  return name && assets.path(path.join(FOLDER, name));
}

/** Whether the controller is known to have the snapshot's data: it has not been wiped yet, or has been restored. */
export async function hasDataOf(session: Session, file: string): Promise<boolean> {
  const [controller] = await session.controllers();
  const answers = await orError(Promise.all([
    foundingUid(session), session.remote.call(controller, 'restore.sh', [['is_not_restoring']]),
  ]));
  return !(answers instanceof ClientError) && answers[0].trim() === UNRESTORED.exec(path.basename(file))![1];
}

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
    const file = session.assets.path(path.join(FOLDER, `to-restore-${(await foundingUid(session)).trim()}.db`));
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
