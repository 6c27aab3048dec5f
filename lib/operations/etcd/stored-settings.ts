import { DescribedVm } from '../../description/cluster';
import { API_SECONDS, controlPlaneOf } from '../kube/control-plane';
import { SharedEdit } from '../plan/nodes/shared-settings';
import { until } from '../session/process';
import { Session } from '../session/session';

/** Changes the settings that all nodes share in the cluster's API. A sync does that, and so does a restore. */
export async function applyShared(session: Session, controller: DescribedVm, edits: SharedEdit[]): Promise<void> {
  // The edits of one object all have the same command.
  const byCommand = new Map(edits.filter(edit => !edit.obstacle)
    .map(edit => [String(edit.kubectl ?? edit.kubeadmPhase), edit]));
  for (const { kubectl, kubeadmPhase } of byCommand.values()) {
    await until('the API', API_SECONDS, () => kubectl
      ? controlPlaneOf(session).kubectl(kubectl)
      : session.remote.call(controller, 'shared.sh', [['run_kubeadm_phase', ...kubeadmPhase!.split(' ')]]));
  }
}
