import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import {
  earlyMembershipStep, FormerState, nodeObjectSteps, podRangesStep, readFormerState, releaseStep,
} from './after-restore';
import { TRANSFER_SECONDS } from './save';
import { chunksOf, isSnapshotOf, isWholeSnapshot, SnapshotFile } from './snapshot-file';
import { encryptAnewStep, publishCasStep, renewTokensStep } from './stored-keys';
import { fetchSnapshot, isSnapshotName, locateSnapshot } from './stored-snapshots';
import { DescribedVm } from '../../description/cluster';
import { keysRevisionOf, RECORD_FILE, trustedCertificates } from '../../identity/format';
import { controlPlaneOf, stepSeconds } from '../kube/control-plane';
import { ClientError, orError } from '../session/errors';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';
import { runSteps, Step } from '../session/steps';

/** The controllers that have etcd data, each with its entry in etcd's --initial-cluster. */
async function currentPeers(session: Session): Promise<Map<DescribedVm, string>> {
  const controllers = await session.controllers();
  const answers = await mapFew(controllers, vm => orError(session.remote.call(vm, 'operate.sh', [['report_peer']])));
  const peers = new Map<DescribedVm, string>();
  const silent: string[] = [];
  answers.forEach((answer, index) => {
    if (answer instanceof ClientError) silent.push(controllers[index].name);
    else if (answer.trim()) peers.set(controllers[index], answer.trim());
  });
  if (silent.length > 0) {
    throw new ClientError(`${silent.join(', ')} cannot be reached, and could come back with the old data. `
      + 'Start it, or give it a new disk, first', 'pending');
  }
  // Controllers without data that wait for a quorum are fine: they join once the others are restored.
  const hasQuorum = async (): Promise<boolean> =>
    !(await orError(controlPlaneOf(session).members()) instanceof ClientError);
  if (peers.size === 0 || (peers.size < controllers.length && await hasQuorum())) {
    throw new ClientError(`Controllers are still joining. Run "${session.commandLine('wait')}" first`, 'pending');
  }
  return peers;
}

/**
 * Each node stops and starts again by itself, so a command that dies leaves none stopped. The controllers need not
 * wait for each other, because the old and the restored etcd cannot both have a majority.
 *
 * @param mayBeOld false for a snapshot that was taken for this restore, so that no node has changed since
 */
export async function restoreSteps(
  session: Session, file: SnapshotFile, timeoutSeconds: number, mayBeOld: boolean = false,
): Promise<Step[]> {
  const { remote, report } = session;
  const peers = await currentPeers(session);
  const controllers = [...peers.keys()];
  // With a new cluster token, no member of the old etcd is taken for one of the restored.
  const stage = ['stage_restore', [...peers.values()].join(','), randomUUID()];
  const call = (...words: string[]) => (vm: DescribedVm): Promise<string> =>
    remote.call(vm, 'restore.sh', [words], { timeoutSeconds });
  const noted = (await mapFew(controllers, call('former_state'))).find(Boolean);
  const former = await readFormerState(session, noted ? JSON.parse(noted) as FormerState : undefined);
  const context = { session, former, controllers, seconds: timeoutSeconds };
  const workers = (await session.nodes()).filter(vm => vm.role === 'worker' && !former.shutOut.includes(vm.name));
  const running = [...controllers];
  const restart = call('restart_on_restored_data');
  const send = async (vm: DescribedVm): Promise<void> => {
    await call('await_earlier_restore')(vm);
    await remote.call(vm, 'operate.sh', [stage], { input: chunksOf(file), timeoutSeconds: TRANSFER_SECONDS });
  };
  const restartWorker = async (vm: DescribedVm): Promise<void> => {
    const result = await orError(restart(vm));
    if (!(result instanceof ClientError)) running.push(vm);
    else report(`${vm.name} was not reached, so restart it if it runs: ${result.message}`);
  };
  const controlPlane = controlPlaneOf(session);
  const restartControllers = async (): Promise<void> => {
    await mapFew(controllers, restart);
    await until('the restored API', timeoutSeconds, () => controlPlane.nodes());
  };
  const record = session.assets.record();
  const afterRotation = (...steps: Step[]): Step[] => record.keysRevision ? steps : [];
  const names = controllers.map(vm => vm.name).join(', ');
  return [
    { title: `Sending the snapshot to ${names}`, run: () => mapFew(controllers, send) },
    {
      title: 'Restarting the control plane on the restored data',
      run: () => mapFew(controllers, call('begin_restore', JSON.stringify(former))).then(restartControllers),
    },
    ...mayBeOld ? [earlyMembershipStep(context)] : [],
    ...afterRotation(publishCasStep(controlPlane, record, timeoutSeconds), {
      title: 'Restarting the controllers\' pods, which have started with the snapshot\'s CA',
      isNeeded: async () => !await isSnapshotOf(file, [record.certificates.kubernetes]),
      run: restartControllers,
    }),
    releaseStep(context),
    {
      title: 'Restarting the workers\' kubelets and pods',
      isNeeded: async () => workers.length > 0,
      run: () => mapFew(workers, restartWorker),
    },
    podRangesStep(context, () => running),
    ...mayBeOld ? nodeObjectSteps(context, () => running) : [],
    ...afterRotation(renewTokensStep(controlPlane, timeoutSeconds), encryptAnewStep(controlPlane, timeoutSeconds)),
    { title: 'Marking the restore as finished', run: () => mapFew(controllers, call('end_restore')) },
  ];
}

/** Throws unless the file is a whole snapshot that this cluster can be restored from. */
export async function checkRestorable(session: Session, file: SnapshotFile, name: string = `${file}`): Promise<void> {
  const { infraId } = session.description;
  if (typeof file === 'string' && !fs.statSync(file, { throwIfNoEntry: false })?.isFile()) {
    throw new ClientError(`${file} is not a file`, 'usage');
  }
  if (!await isWholeSnapshot(file)) throw new ClientError(`${name} is not a snapshot of etcd, or is damaged`);
  const record = session.assets.record();
  // A restore publishes the CAs of this file in the cluster.
  if (keysRevisionOf(record) !== session.assets.desiredState().keysRevision) {
    throw new ClientError(`${RECORD_FILE} names other keys than the last synth has used. Synthesize again`);
  }
  const ownCas = [...trustedCertificates(record, 'kubernetes'), ...record.retiredCertificates ?? []];
  if (await isSnapshotOf(file, ownCas)) return;
  throw new ClientError(`${name} is a snapshot of another cluster than ${infraId}, or of an earlier one of that name. `
    + 'This cluster\'s keys could not read it. Restore it with the asset folder of the cluster that it was taken from');
}

function requireOwnMachines(session: Session): void {
  session.requireMachines('It would replace those that a snapshot does not know, so nothing is restored in place. '
    + `Save the snapshot with "${session.commandLine('etcd snapshot FILE --from NAME')}", and take the objects out of `
    + 'it as "Backups" in docs/cluster-api.md says.');
}

function isStored(source: string): boolean {
  return isSnapshotName(source) && !fs.existsSync(source);
}

/** Throws what a restore would throw for this file or name, as far as that is known without a download. */
export async function checkSource(session: Session, source: string): Promise<void> {
  requireOwnMachines(session);
  await (isStored(source) ? locateSnapshot(session, source) : checkRestorable(session, source));
}

/** @param source a local file, or the name of a stored snapshot */
export async function restoreSnapshot(session: Session, source: string, timeoutSeconds?: number): Promise<void> {
  requireOwnMachines(session);
  const file = isStored(source) ? await fetchSnapshot(session, source) : source;
  try {
    await checkRestorable(session, file, source);
    const seconds = stepSeconds(session, { timeoutSeconds });
    await runSteps(session, 'etcd restore', () => restoreSteps(session, file, seconds, true));
  } finally {
    if (typeof file === 'number') fs.closeSync(file);
  }
}
