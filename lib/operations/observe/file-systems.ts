/* Grows the file systems of a node whose disks have grown. What is left to grow is read from the node. */

import { DescribedVm } from '../../description/cluster';
import { ClientError } from '../session/errors';
import { until } from '../session/process';
import { Session } from '../session/session';

const GROW_SECONDS = 600;
/** A disk that is a file on a KubeVirt volume can be a little smaller than described. */
const NEARLY = 0.98;

export interface GuestDisk {
  /** `diskSize` or `dataDisks.NAME`. */
  readonly prop: string;
  readonly bytes: number;
  /** Whether its partition or its file system leaves a part of it unused. */
  readonly isGrowable: boolean;
}

/** Reads the disks whose file systems the node looks after: the root disk, and the data disks with a `mountPath`. */
export function guestDisksIn(report: string): GuestDisk[] {
  return [...report.matchAll(/^disk (\S+) (\d+) (\w+)$/gm)]
    .map(([, prop, bytes, state]) => ({ prop, bytes: Number(bytes), isGrowable: state === 'growable' }));
}

export async function guestDisks(session: Session, vm: DescribedVm): Promise<GuestDisk[]> {
  return guestDisksIn(await session.remote.call(vm, 'grow.sh', [['report_file_systems']]));
}

function describedBytes({ diskMiB, dataDisks }: DescribedVm, prop: string): number {
  return (dataDisks.find(({ name }) => prop === `dataDisks.${name}`)?.sizeMiB ?? diskMiB) * 2 ** 20;
}

/** @param grown the props of the disks that the platform has just grown, which the guest may see only after a while */
export async function growFileSystems(
  session: Session, vm: DescribedVm, grown: readonly string[], seconds: number,
): Promise<void> {
  await until(`${vm.name} to see its larger disks`, seconds, async () => {
    const small = (await guestDisks(session, vm)).find(({ prop, bytes, isGrowable }) =>
      grown.includes(prop) && !isGrowable && bytes < NEARLY * describedBytes(vm, prop));
    if (!small) return true;
    throw new ClientError(`${small.prop} still has ${Math.round(small.bytes / 2 ** 20)} MiB there`, 'pending');
  });
  await session.remote.call(vm, 'grow.sh', [['grow_file_systems']], { timeoutSeconds: GROW_SECONDS });
}
