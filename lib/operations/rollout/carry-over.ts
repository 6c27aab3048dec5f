/*
 * Carries etcd's data over the replacement of a cluster's only controller. The new controller founds an empty cluster,
 * into which the snapshot is restored.
 */

import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { offVms, uncordonStep } from './drain';
import { booted, waitStep } from './goals';
import { DescribedVm } from '../../description/cluster';
import { typedPath } from '../../util/paths';
import { checkRestorable, restoreSteps } from '../etcd/restore';
import { saveSnapshot } from '../etcd/save';
import { API_SECONDS, DrainOptions, stepSeconds } from '../kube/control-plane';
import { carriedSnapshot, fileToCarry, foundingUid, hasDataOf, isCarriedFile } from '../observe/carried-snapshot';
import { ClientError, orError } from '../session/errors';
import { Call } from '../session/nodes';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';
import { Plan, Step } from '../session/steps';

/** ask.sh keeps in this file where the snapshot is. Workers outlast the controller, and any checkout can ask them. */
const NOTE_FILE = '/var/lib/virt-cluster/carried-snapshot';
/** How many workers are told of the snapshot. One that answers is enough. */
const WITNESSES = 3;

/** Calls a function of ask.sh on the first workers that run, and returns the answers that they have given. */
async function askWitnesses(session: Session, call: Call): Promise<{ vm: DescribedVm; answer: string }[]> {
  const off = await offVms(session);
  const workers = session.ownVms.filter(({ name, role }) => role === 'worker' && !off.includes(name));
  return (await mapFew(workers.slice(0, WITNESSES), async vm => {
    const answer = await orError(session.remote.call(vm, 'ask.sh', [call]));
    return answer instanceof ClientError ? [] : [{ vm, answer: answer.trim() }];
  })).flat();
}

/** The refusal for a command that lacks the snapshot of an unfinished replacement, and would found an empty cluster. */
export async function carriedElsewhere(session: Session): Promise<string[]> {
  if (session.ownVms.filter(({ role }) => role === 'controller').length !== 1 || carriedSnapshot(session)) return [];
  const note = (await askWitnesses(session, ['report_carried_snapshot'])).find(({ answer }) => isCarriedFile(answer));
  if (!note || await hasDataOf(session, note.answer)) return [];
  return [`The replacement of the only controller is unfinished, and the cluster's data may be only in ${note.answer}. `
    + `Run the command again there, or copy that file into ${typedPath(session.assets.path('snapshots'))}. `
    + `To do without the data, delete ${NOTE_FILE} on ${note.vm.name}, and on any other worker that has it.`];
}

/** For a controller that has just been started. A worker that was down during the restore still has its note. */
export function ownDataStep(session: Session, options: DrainOptions): Step {
  return {
    title: 'Checking that the controller has the cluster\'s data',
    isNeeded: async () => (await carriedElsewhere(session)).length > 0,
    async run() {
      await orError(until('the API', stepSeconds(session, options), () => foundingUid(session)));
      const [refusal] = await carriedElsewhere(session);
      if (refusal) throw new ClientError(refusal);
    },
  };
}

/** Keeps the snapshot as an ordinary one, which no later command restores by itself. */
export async function setSnapshotAside(session: Session, file: string): Promise<void> {
  await askWitnesses(session, ['forget_carried_snapshot']);
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, '');
  fs.renameSync(file, path.join(path.dirname(file), `before-replace-${time}.db`));
}

/** The lock goes with the only controller's disk, so another command can have replaced that since this one's plan. */
async function refuseEmptyCluster(session: Session): Promise<void> {
  const [elsewhere] = await carriedElsewhere(session);
  if (elsewhere) throw new ClientError(elsewhere);
  const file = carriedSnapshot(session);
  if (!file || await hasDataOf(session, file)) return;
  throw new ClientError(`The cluster's data has yet to be restored from ${typedPath(file)}. Run this again`, 'pending');
}

/**
 * The steps that take the snapshot and delete the old disk. If one fails and the cluster lives on, the snapshot must
 * not stay as one to restore, or a much later replacement would bring back its old data.
 */
export function saveAndWipeSteps(session: Session, wipe: Step): Step[] {
  const save = async (): Promise<void> => {
    await refuseEmptyCluster(session);
    const file = await fileToCarry(session);
    await saveSnapshot(session, file);
    await checkRestorable(session, file);
    await askWitnesses(session, ['note_carried_snapshot', `${os.hostname()}:${path.resolve(file)}`]);
    session.report(`From now until it is restored, ${typedPath(file)} is the only copy of the cluster's data. If this `
      + 'command is interrupted, run it again in this folder on this machine.');
  };
  const giveUp = async (error: unknown): Promise<never> => {
    const file = carriedSnapshot(session);
    if (file && await hasDataOf(session, file)) await setSnapshotAside(session, file);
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
    const file = carriedSnapshot(session);
    // No controller held the lock while this one booted, so another command may have restored the data.
    if (!file) return [];
    // An API that is only slow to answer must not be taken for one that lacks the data.
    await orError(until('the API', API_SECONDS, () => foundingUid(session)));
    await checkRestorable(session, file);
    const isNeeded = !await hasDataOf(session, file);
    return [
      ...isNeeded ? await restoreSteps(session, file, stepSeconds(session, options)) : [],
      { title: 'Keeping the snapshot in the asset folder', run: () => setSnapshotAside(session, file) },
    ];
  };
  return [
    // Controllers may have been added to the description since, and the restore needs them all.
    waitStep(booted(session, session.ownVms.filter(({ role }) => role === 'controller'), 'joined'), options),
    { title: `Restoring etcd's data on ${controller.name}`, steps: restore },
    // The snapshot has its Node as the drain has left it.
    uncordonStep(session, [controller], options),
  ];
}
