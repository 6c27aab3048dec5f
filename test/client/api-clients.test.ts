import { workloadName } from '../../lib/operations/kube/workloads';
import { apiClientsAmong } from '../../lib/operations/rotate/api-clients';

const VOLUMES = [{ projected: { sources: [{ configMap: { name: 'kube-root-ca.crt' } }] } }];
const ROLLING = { updateStrategy: { type: 'RollingUpdate' } };

function object(kind: string, name: string, spec = {}, more = {}): any {
  const [namespace, own] = name.split('/');
  return { kind, metadata: { namespace, name: own }, spec, status: { phase: 'Running' }, ...more };
}

function pod(name: string, serviceAccountName: string, owner?: string, volumes: object[] = VOLUMES) {
  const found = object('Pod', name, { serviceAccountName, volumes });
  const [kind, ownerName] = owner?.split(' ') ?? [];
  Object.assign(found.metadata, { labels: { 'pod-template-hash': '5d8' }, ownerReferences: owner && [{ kind, name: ownerName }] });
  return found;
}

test('a rotation restarts only what has rights in the API, and names the pods that it cannot restart', () => {
  const { workloads, otherPods } = apiClientsAmong([
    object('RoleBinding', 'shop/a', undefined, { subjects: [{ kind: 'ServiceAccount', name: 'operator' }] }),
    object('ClusterRoleBinding', '/b', undefined, {
      subjects: [
        { kind: 'Group', name: 'system:serviceaccounts:ci' }, { kind: 'Group', name: 'system:serviceaccounts' },
        { kind: 'User', name: 'system:serviceaccount:db:agent' },
      ],
    }),
    object('ClusterRoleBinding', '/empty', undefined),
    object('Deployment', 'shop/operator'), pod('shop/operator-1', 'operator', 'ReplicaSet operator-5d8'),
    object('Deployment', 'shop/web'), pod('shop/web-1', 'default', 'ReplicaSet web-5d8'),
    object('Deployment', 'shop/unmounted'), pod('shop/unmounted-1', 'operator', 'ReplicaSet unmounted-5d8', []),
    object('Deployment', 'other/operator'), pod('other/operator-1', 'operator', 'ReplicaSet operator-5d8'),
    object('DaemonSet', 'db/agent', ROLLING), pod('db/agent-1', 'agent', 'DaemonSet agent'),
    object('StatefulSet', 'db/store', { updateStrategy: { type: 'OnDelete' } }), pod('db/store-0', 'agent', 'StatefulSet store'),
    pod('ci/bare', 'default'),
    { ...pod('ci/finished', 'default', 'Job build'), status: { phase: 'Succeeded' } },
  ]);
  expect([[...workloads.keys()].map(workloadName), otherPods.map(workloadName)])
    .toEqual([['Deployment shop/operator', 'DaemonSet db/agent'], ['Pod db/store-0', 'Pod ci/bare']]);
});
