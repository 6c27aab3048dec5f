import { Kubectl, KubeObject } from './kubectl';
import { Driver } from '../../client/driver';
import { ExitError } from '../../client/process';
import { INFRA_ID_LABEL } from '../../description/labels';

/** The kinds that a cluster can have, in the order of deletion. Those that would create others again come first. */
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

type Leftovers = ReturnType<Driver['leftovers']>;
type Report = (line: string) => void;

const ROLE_KINDS = KINDS.filter(kind => kind.startsWith('role'));

function resourceOf({ kind, apiVersion }: KubeObject): string {
  return apiVersion.includes('/') ? `${kind}.${apiVersion.split('/')[0]}` : kind;
}

/** If one API is down or forbidden, kubectl still prints what it found in the others before it fails. */
function outputDespite(error: unknown): string {
  if (error instanceof ExitError && error.stdout.trim()) return error.stdout;
  throw error;
}

/** Lists the objects with the infra-id. Kinds that the user may not list are reported and left out. */
async function listLabelled(kubectl: Kubectl, kinds: string[], infraId: string, report: Report): Promise<KubeObject[]> {
  const args = ['get', kinds.join(), `--selector=${INFRA_ID_LABEL}=${infraId}`, '--output=json'];
  const text = await kubectl.run(args).catch(error => {
    const reasons = error instanceof ExitError ? error.stderr.trim().split('\n') : [''];
    const forbiddenKinds = reasons.map(reason => /\(Forbidden\): (\S+)/.exec(reason)?.[1]);
    if (forbiddenKinds.includes(undefined)) throw error;
    report(`You may not list these in ${kubectl.namespace}, so they are left out: ${forbiddenKinds.join(', ')}`);
    return outputDespite(error);
  });
  return JSON.parse(text).items;
}

/**
 * Finds a cluster's objects in its namespace, and its roles outside it.
 * @param imageNamespaces the namespaces in which it has a role for cloning an image
 */
export async function leftoversIn(
  kubectl: Kubectl, infraId: string, report: Report, imageNamespaces: readonly string[] = [],
): Leftovers {
  const served = (await kubectl.run(['api-resources', '--output=name']).catch(outputDespite)).split('\n');
  const found = await Promise.all([
    listLabelled(kubectl, KINDS.filter(kind => served.includes(kind)), infraId, report),
    ...imageNamespaces.map(namespace => listLabelled(kubectl.inNamespace(namespace), ROLE_KINDS, infraId, report)),
  ]);
  // The same infra-id in another namespace is another cluster. Outside its namespace, a cluster's names end with it.
  const isOwn = ({ metadata }: KubeObject): boolean =>
    metadata.namespace === kubectl.namespace || metadata.name.endsWith(`.${kubectl.namespace}`);
  return found.flat().filter(isOwn).map(object => {
    const { name, namespace } = object.metadata;
    return {
      kind: object.kind,
      name,
      location: namespace ?? 'the whole cluster',
      remove: () => kubectl.inNamespace(namespace ?? kubectl.namespace).delete(resourceOf(object), name),
    };
  });
}
