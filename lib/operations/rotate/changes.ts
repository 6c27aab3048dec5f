/* What a rotation changes, for its plan. */

import { findApiClients } from './api-clients';
import { IDENTITY } from '../../description/file-effects';
import { Rotation, RotationScope } from '../../identity/format';
import { controlPlaneOf } from '../kube/control-plane';
import { workloadName } from '../kube/workloads';
import { Difference } from '../plan/difference';
import { Session } from '../session/session';

/** The cost for a pod that has rights in the API and that nothing replaces. */
export const RESTART_BY_USER = 'a restart that you must make, because they trust only the old CA';

const KEYS: Record<RotationScope, Pick<Difference, 'subject' | 'cost'>> = {
  all: {
    subject: 'the three CAs, the service-account key, the encryption keys, the SSH keys and all that derives from them',
    cost: 'several restarts of each control plane and each kubelet, one controller at a time',
  },
  ssh: {
    subject: 'the SSH key that virt-cluster logs in with, and the nodes\' host keys',
    cost: 'a restart of the bastion, if there is one',
  },
  encryption: {
    subject: 'the keys that encrypt Secrets and snapshots',
    cost: 'two restarts of each API server, one at a time',
  },
};

export async function rotationChanges(session: Session, scope: RotationScope): Promise<Difference[]> {
  const clients = scope === 'all' ? await findApiClients(controlPlaneOf(session)) : undefined;
  const restart = (cost: string) => (subject: string): Difference =>
    ({ prop: 'users of the API', subject, nodes: [], cost });
  return [
    { prop: IDENTITY, ...KEYS[scope], nodes: [], from: 'the present ones', to: 'new ones' },
    ...[...clients?.workloads.keys() ?? []].map(workloadName).map(restart('two rolling restarts')),
    ...clients?.otherPods.map(workloadName).map(restart(RESTART_BY_USER)) ?? [],
  ];
}

export function rotationWarnings(scope: RotationScope, underWay?: Rotation): string[] {
  return [
    ...underWay ? [`It goes on with round ${underWay.round} of 3, where an earlier run has ended.`] : [],
    'The old keys work until the last round. If somebody else has them, first cut that person off at the network.',
    ...scope === 'ssh' ? ['Whoever has logged in with the old key has seen all other keys too.'] : [],
  ];
}
