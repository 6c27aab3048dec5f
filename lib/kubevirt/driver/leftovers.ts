import { Kubectl, KubeObject } from './kubectl';
import { Driver } from '../../client/driver';
import { ExitError } from '../../client/process';
import { INFRA_ID_LABEL } from '../../description/labels';

/** In the order of deletion: first what would create the rest again. */
const KINDS = [
  'clusters.cluster.x-k8s.io',
  'deployments.apps',
  'externalsecrets.external-secrets.io',
  'virtualmachines.kubevirt.io',
  'virtualmachineinstances.kubevirt.io',
  'volumesnapshots.snapshot.storage.k8s.io',
  'datavolumes.cdi.kubevirt.io',
  'persistentvolumeclaims',
  'routes.route.openshift.io',
  'tlsroutes.gateway.networking.k8s.io',
  'httproutes.gateway.networking.k8s.io',
  'ingresses.networking.k8s.io',
  'services',
  'poddisruptionbudgets.policy',
  'networkpolicies.networking.k8s.io',
  'machinehealthchecks.cluster.x-k8s.io',
  'machinedeployments.cluster.x-k8s.io',
  'kubeadmcontrolplanes.controlplane.cluster.x-k8s.io',
  'kubeadmconfigtemplates.bootstrap.cluster.x-k8s.io',
  'kubevirtmachinetemplates.infrastructure.cluster.x-k8s.io',
  'kubevirtclusters.infrastructure.cluster.x-k8s.io',
  'clusterresourcesets.addons.cluster.x-k8s.io',
  'secrets',
  'configmaps',
  'rolebindings.rbac.authorization.k8s.io',
  'roles.rbac.authorization.k8s.io',
  'serviceaccounts',
  'clusterrolebindings.rbac.authorization.k8s.io',
  'clusterroles.rbac.authorization.k8s.io',
];

function resourceOf({ kind, apiVersion }: KubeObject): string {
  return apiVersion.includes('/') ? `${kind}.${apiVersion.split('/')[0]}` : kind;
}

export async function leftoversIn(kubectl: Kubectl, infraId: string, report: (line: string) => void): ReturnType<Driver['leftovers']> {
  // One API that is down makes kubectl fail after it has listed the others.
  const partly = (error: unknown): string => {
    if (error instanceof ExitError && error.stdout.trim()) return error.stdout;
    throw error;
  };
  const served = (await kubectl.run(['api-resources', '--output=name']).catch(partly)).split('\n');
  const text = await kubectl.run(['get', KINDS.filter(kind => served.includes(kind)).join(), `--selector=${INFRA_ID_LABEL}=${infraId}`, '--output=json']).catch(error => {
    const reasons = error instanceof ExitError ? error.stderr.trim().split('\n') : [''];
    if (!reasons.every(reason => reason.includes('(Forbidden)'))) throw error;
    report(`You may not list these, so they are left out: ${reasons.map(reason => /\(Forbidden\): (\S+)/.exec(reason)?.[1]).join(', ')}`);
    return partly(error);
  });
  return (JSON.parse(text).items as KubeObject[])
    // The same infra-id in another namespace is another cluster.
    .filter(({ metadata }) => metadata.namespace ?? metadata.name.endsWith(`.${kubectl.namespace}`))
    .map(object => ({
      kind: object.kind,
      name: object.metadata.name,
      location: object.metadata.namespace ?? 'the whole cluster',
      remove: () => kubectl.delete(resourceOf(object), object.metadata.name),
    }));
}
