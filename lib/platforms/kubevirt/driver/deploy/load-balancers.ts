import { asList, itemsOf } from '../../../../operations/kube/client';
import { ClusterAccess } from '../../../../operations/session/infra-plan';

const FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';

/**
 * Takes the cloud controller's traces off the cluster's Services, once it has gone. They would show an address that no
 * longer answers, and could never be deleted.
 */
export async function releaseServices(cluster: ClusterAccess): Promise<void> {
  const listed = await cluster.kubectl(['get', 'services', '--all-namespaces', '--output=json']);
  const items = itemsOf(listed).filter(({ metadata }) => metadata.finalizers?.includes(FINALIZER));
  if (items.length === 0) return;
  const input = asList(items);
  const patch = (content: object, ...flags: string[]): Promise<string> =>
    cluster.kubectl(['patch', '--filename=-', `--patch=${JSON.stringify(content)}`, ...flags], { input });
  await patch({ status: { loadBalancer: { ingress: null } } }, '--subresource=status');
  // The finalizer goes last, because it marks what is left to do.
  await patch({ metadata: { '$deleteFromPrimitiveList/finalizers': [FINALIZER] } });
}
