import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { ControlPlane, STEP_SECONDS } from './control-plane';
import { ClientError, orError } from './errors';
import { mapFew, until } from './process';
import { Session } from './session';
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

/** A snapshot ends with the SHA-256 of what comes before, and holds kubeadm's name for its cluster in the clear. */
export async function inspectSnapshot(file: string, infraId: string): Promise<{ isWhole: boolean; isOfCluster: boolean }> {
  const mark = Buffer.from(`clusterName: ${infraId}\n`);
  const hash = createHash('sha256');
  const held = Math.max(HASH_BYTES, mark.length);
  let [tail, isOfCluster] = [Buffer.alloc(0), false];
  for await (const chunk of fs.createReadStream(file)) {
    const window = Buffer.concat([tail, chunk]);
    isOfCluster ||= window.includes(mark);
    hash.update(window.subarray(0, -held));
    tail = window.subarray(-held);
  }
  return { isOfCluster, isWhole: hash.update(tail.subarray(0, -HASH_BYTES)).digest().equals(tail.subarray(-HASH_BYTES)) };
}

/** The file appears only once it is whole. */
export async function saveSnapshot(session: Session, file: string): Promise<void> {
  const partial = `${file}.${process.pid}.partial`;
  const reasons: string[] = [];
  fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
  // A member that is cut off gives a snapshot too, of stale data. So those that a quorum vouches for come first.
  const members = await orError(new ControlPlane(session).members());
  const rank = ({ name }: DescribedVm): number => !(members instanceof ClientError) && members.some(member => member.name === name && member.isHealthy) ? 0 : 1;
  try {
    for (const controller of (await session.controllers()).sort((a, b) => rank(a) - rank(b))) {
      const result = await orError(withFile(partial, 'w', async output => {
        await session.ssh.operate(controller, ['snapshot'], { output, timeoutSeconds: TRANSFER_SECONDS });
        fs.fsyncSync(output);
      }));
      if (!result && (await inspectSnapshot(partial, session.description.infraId)).isWhole) return fs.renameSync(partial, file);
      reasons.push(`${controller.name}: ${result ? result.message : 'it was cut short'}`);
    }
  } finally {
    fs.rmSync(partial, { force: true });
  }
  throw new ClientError(`No controller gave a snapshot. ${reasons.join('; ')}`);
}

/** The controllers that have etcd data, each as etcd names it. */
async function currentPeers(session: Session): Promise<Map<DescribedVm, string>> {
  const controllers = await session.controllers();
  const answers = await mapFew(controllers, vm => orError(session.ssh.operate(vm, ['peer'])));
  const silent = controllers.filter((_, index) => answers[index] instanceof ClientError).map(vm => vm.name);
  if (silent.length > 0) throw new ClientError(`${silent.join(', ')} cannot be reached, and could come back with the old data. Start it, or give it a new disk, first`, 'pending');
  const peers = new Map(controllers.map((vm, index) => [vm, (answers[index] as string).trim()] as const).filter(([, peer]) => peer));
  // Blank controllers that wait for a quorum are fine: they join once the others are restored.
  const isForming = peers.size === 0 || (peers.size < controllers.length && !(await orError(new ControlPlane(session).members()) instanceof ClientError));
  if (isForming) throw new ClientError('Controllers are still joining. Run "virt-cluster wait" first', 'pending');
  return peers;
}

export async function restoreSnapshot(session: Session, file: string, timeoutSeconds: number = STEP_SECONDS): Promise<void> {
  session.refuseIfManaged('It would not know the Nodes in a snapshot, so restore with a backup tool inside the cluster.');
  const { ssh, report, description: { infraId } } = session;
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) throw new ClientError(`${file} is no file`, 'usage');
  const { isWhole, isOfCluster } = await inspectSnapshot(file, infraId);
  if (!isWhole) throw new ClientError(`${file} is no snapshot of etcd, or is cut short or damaged`);
  if (!isOfCluster) throw new ClientError(`${file} is a snapshot of another cluster than ${infraId}, whose keys could not read it`);

  const peers = await currentPeers(session);
  const holders = [...peers.keys()];
  // New, so that no member of the old etcd is taken for one of this.
  const name = randomUUID();
  report(`Sending the snapshot to ${holders.map(vm => vm.name).join(', ')}`);
  await mapFew(holders, vm => withFile(file, 'r', input =>
    ssh.operate(vm, ['stage-restore', [...peers.values()].join(','), name], { input, timeoutSeconds: TRANSFER_SECONDS })));
  report('Stopping the control plane');
  await mapFew(holders, vm => ssh.operate(vm, ['halt'], { timeoutSeconds }));
  report('Starting it on the restored data');
  await mapFew(holders, vm => ssh.operate(vm, ['resume']));
  const controlPlane = new ControlPlane(session);
  await until('the restored API', timeoutSeconds, () => controlPlane.nodes());

  report('Restarting the workers\' kubelets and pods');
  await mapFew((await session.nodes()).filter(vm => vm.role === 'worker'), async vm => {
    const failure = await orError(ssh.operate(vm, ['halt'], { timeoutSeconds }).then(() => ssh.operate(vm, ['resume'])));
    if (failure instanceof ClientError) report(`${vm.name} was not reached, so restart it if it runs: ${failure.message}`);
  });
}
