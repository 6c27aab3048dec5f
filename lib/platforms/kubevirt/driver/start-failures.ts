/* Why a VM does not start. Its `printableStatus` is one word, and names no cause. */

import { isCachedImage } from './disks';
import { DATA_VOLUME, Vm } from './kinds';
import { stateOf } from './power';
import { INFRA_ID_LABEL } from '../../../description/labels';
import { Kubectl, KubeObject } from '../../../operations/kube/client';
import { conditionOf } from '../../../operations/kube/shapes';
import { lastLine, orElse } from '../../../operations/session/errors';
import { redact } from '../../../util/redact';

export const BLOCK_REMEDY = 'Set platform.volumeMode to "Filesystem", or have the infra cluster\'s admin turn on '
  + 'device_ownership_from_security_context in containerd or CRI-O';

interface Import extends KubeObject {
  status?: { conditions?: { type: string; reason?: string; message?: string }[] };
}

interface SyncFailure {
  involvedObject: { uid?: string };
  message: string;
}

function importFailure({ metadata: { name }, status }: Import): string[] {
  const { reason = '', message } = status?.conditions?.find(({ type }) => type === 'Running') ?? {};
  if (!message) return [];
  if (/cdi-block-volume: permission denied/i.test(message)) {
    return [`CDI may not open the Block volume of ${name}. ${BLOCK_REMEDY}`];
  }
  return /Error|Fail|Unschedulable/.test(reason) ? [`CDI cannot fill ${name}: ${redact(lastLine(message))}`] : [];
}

/** A pod that fits on no node, a quota, or a volume or network that is missing. */
function conditionFailure(vm: Vm): string | undefined {
  const condition = conditionOf(vm, 'Failure') ?? conditionOf(vm, 'PodScheduled', 'False')
    ?? conditionOf(vm, 'Synchronized', 'False');
  return condition?.message && redact(lastLine(condition.message));
}

/** An instance that has crashed is deleted, and only its events still say why. */
function crashOf({ status }: Vm, events: SyncFailure[]): string | undefined {
  const uid = status?.startFailure?.lastFailedVMIUID;
  const event = events.findLast(({ involvedObject }) => uid && involvedObject.uid === uid);
  return event && redact(lastLine(event.message));
}

/** The VMs, of which each that is starting has in its status what holds it up. */
export async function withStartFailures(kubectl: Kubectl, infraId: string, vms: Vm[]): Promise<Vm[]> {
  const starting = vms.filter(vm => stateOf(vm) === 'starting');
  if (starting.length === 0) return vms;
  // A reason is only a help, so a lack of rights fails nothing.
  const [volumes, events] = await Promise.all([
    orElse(kubectl.list<Import>(DATA_VOLUME, `--selector=${INFRA_ID_LABEL}=${infraId}`), []),
    starting.some(({ status }) => status?.startFailure)
      ? orElse(kubectl.list<SyncFailure>('events', '--field-selector=reason=SyncFailed'), []) : [],
  ]);
  return vms.map(vm => {
    if (stateOf(vm) !== 'starting') return vm;
    const own = volumes.filter(volume => volume.metadata.name.startsWith(`${vm.metadata.name}-`));
    const failure = [...own, ...volumes.filter(isCachedImage)].flatMap(importFailure)[0]
      ?? conditionFailure(vm) ?? crashOf(vm, events);
    if (!failure) return vm;
    const printableStatus = `${vm.status?.printableStatus ?? 'starting'}: ${failure}`;
    return { ...vm, status: { ...vm.status, printableStatus } };
  });
}
