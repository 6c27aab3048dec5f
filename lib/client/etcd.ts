import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { ControlPlane, STEP_SECONDS } from './control-plane';
import { ClientError, orError } from './errors';
import { mapFew, until } from './process';
import { Session } from './session';
import { runSteps, Step } from './steps';
import { DescribedVm } from '../description/cluster';

const HASH_BYTES = 32;
const TRANSFER_SECONDS = 1800;

async function withFile<T>(file: string, flags: string, use: (descriptor: number) => Promise<T>): Promise<T> {
  const descriptor = fs.openSync(file, flags, 0o600);
  try {
    return await use(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

export interface SnapshotFacts {
  readonly isWhole: boolean;
  readonly isOfCluster: boolean;
}

/** A snapshot ends with the SHA-256 of what comes before, and holds kubeadm's name for its cluster in the clear. */
export async function inspectSnapshot(file: string, infraId: string): Promise<SnapshotFacts> {
  const clusterName = Buffer.from(`clusterName: ${infraId}\n`);
  const hash = createHash('sha256');
  // The end of each chunk is held back, because it may be the hash, or the start of the name.
  const heldBack = Math.max(HASH_BYTES, clusterName.length);
  let tail = Buffer.alloc(0);
  let isOfCluster = false;
  for await (const chunk of fs.createReadStream(file)) {
    const window = Buffer.concat([tail, chunk]);
    isOfCluster ||= window.includes(clusterName);
    hash.update(window.subarray(0, -heldBack));
    tail = window.subarray(-heldBack);
  }
  const digest = hash.update(tail.subarray(0, -HASH_BYTES)).digest();
  return { isOfCluster, isWhole: digest.equals(tail.subarray(-HASH_BYTES)) };
}

/** A member that is cut off gives a snapshot too, but of stale data. So the healthy members come first. */
async function snapshotSources(session: Session): Promise<DescribedVm[]> {
  const members = await orError(new ControlPlane(session).members());
  const healthy = members instanceof ClientError ? [] : members.filter(member => member.isHealthy);
  const rank = ({ name }: DescribedVm): number => healthy.some(member => member.name === name) ? 0 : 1;
  return (await session.controllers()).sort((a, b) => rank(a) - rank(b));
}

/** Saves etcd to a local file, which appears only once it is whole. */
export async function saveSnapshot(session: Session, file: string): Promise<void> {
  const partial = `${file}.${process.pid}.partial`;
  const reasons: string[] = [];
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  try {
    for (const controller of await snapshotSources(session)) {
      const failure = await orError(withFile(partial, 'w', async output => {
        await session.ssh.operate(controller, ['snapshot'], { output, timeoutSeconds: TRANSFER_SECONDS });
        fs.fsyncSync(output);
      }));
      const isSaved = !failure && (await inspectSnapshot(partial, session.description.infraId)).isWhole;
      if (isSaved) return fs.renameSync(partial, file);
      reasons.push(`${controller.name}: ${failure ? failure.message : 'it was cut short'}`);
    }
  } finally {
    fs.rmSync(partial, { force: true });
  }
  throw new ClientError(`No controller gave a snapshot. ${reasons.join('; ')}`);
}

/** The controllers that have etcd data, each with its entry in etcd's --initial-cluster. */
async function currentPeers(session: Session): Promise<Map<DescribedVm, string>> {
  const controllers = await session.controllers();
  const answers = await mapFew(controllers, vm => orError(session.ssh.operate(vm, ['peer'])));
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
    !(await orError(new ControlPlane(session).members()) instanceof ClientError);
  if (peers.size === 0 || (peers.size < controllers.length && await hasQuorum())) {
    throw new ClientError(`Controllers are still joining. Run "${session.commandLine('wait')}" first`, 'pending');
  }
  return peers;
}

async function restoreSteps(session: Session, file: string, timeoutSeconds: number): Promise<Step[]> {
  const { ssh, report } = session;
  const peers = await currentPeers(session);
  const controllers = [...peers.keys()];
  const workers = (await session.nodes()).filter(vm => vm.role === 'worker');
  // With a new cluster token, no member of the old etcd is taken for one of the restored.
  const stage = ['stage-restore', [...peers.values()].join(','), randomUUID()];
  const send = (vm: DescribedVm): Promise<string> =>
    withFile(file, 'r', input => ssh.operate(vm, stage, { input, timeoutSeconds: TRANSFER_SECONDS }));
  const halt = (vm: DescribedVm): Promise<string> => ssh.operate(vm, ['halt'], { timeoutSeconds });
  const resume = (vm: DescribedVm): Promise<string> => ssh.operate(vm, ['resume']);
  const restartWorker = async (vm: DescribedVm): Promise<void> => {
    const result = await orError(halt(vm).then(() => resume(vm)));
    if (!(result instanceof ClientError)) return;
    report(`${vm.name} was not reached, so restart it if it runs: ${result.message}`);
  };
  const names = controllers.map(vm => vm.name).join(', ');
  return [
    { title: `Sending the snapshot to ${names}`, run: () => mapFew(controllers, send) },
    { title: 'Stopping the control plane', run: () => mapFew(controllers, halt) },
    {
      title: 'Starting the control plane on the restored data',
      async run() {
        await mapFew(controllers, resume);
        await until('the restored API', timeoutSeconds, () => new ControlPlane(session).nodes());
      },
    },
    {
      title: 'Restarting the workers\' kubelets and pods',
      isNeeded: async () => workers.length > 0,
      run: () => mapFew(workers, restartWorker),
    },
  ];
}

/** Throws unless the file is a whole snapshot that this cluster can be restored from. */
export async function checkRestorable(session: Session, file: string): Promise<void> {
  session.refuseIfManaged(
    'It would not know the Nodes in a snapshot, so restore with a backup tool inside the cluster.');
  const { infraId } = session.description;
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) throw new ClientError(`${file} is no file`, 'usage');
  const { isWhole, isOfCluster } = await inspectSnapshot(file, infraId);
  if (!isWhole) throw new ClientError(`${file} is no snapshot of etcd, or is cut short or damaged`);
  if (!isOfCluster) {
    throw new ClientError(`${file} is a snapshot of another cluster than ${infraId}, whose keys could not read it`);
  }
}

export async function restoreSnapshot(session: Session, file: string, timeoutSeconds?: number): Promise<void> {
  await checkRestorable(session, file);
  await runSteps(session, 'etcd restore', () => restoreSteps(session, file, timeoutSeconds ?? STEP_SECONDS));
}
