/*
 * Tells whether the replacement of an only controller is unfinished. Its snapshot's name holds the UID of the Namespace
 * kube-system, which every founding makes anew, so the cluster itself tells whether it still lacks the data.
 */

import fs from 'node:fs';
import path from 'node:path';
import { ifExists } from '../../util/atomic-files';
import { controlPlaneOf } from '../kube/control-plane';
import { ClientError, orError } from '../session/errors';
import { Session } from '../session/session';

const FOLDER = 'snapshots';
const UNRESTORED = /^to-restore-(.+)\.db$/;

export function foundingUid(session: Session): Promise<string> {
  return controlPlaneOf(session).kubectl(['get', 'namespace', 'kube-system', '--output=jsonpath={.metadata.uid}']);
}

/** Where the snapshot of the cluster as it is now is kept until its restore. */
export async function fileToCarry(session: Session): Promise<string> {
  return session.assets.path(path.join(FOLDER, `to-restore-${(await foundingUid(session)).trim()}.db`));
}

export function isCarriedFile(file: string): boolean {
  return UNRESTORED.test(path.basename(file));
}

/** The snapshot of a replacement that has not been seen to its end. */
export function carriedSnapshot({ assets }: Session): string | undefined {
  const name = ifExists(() => fs.readdirSync(assets.path(FOLDER)))?.find(isCarriedFile);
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
