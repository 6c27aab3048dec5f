/* The kinds of object that the driver works with, as kubectl names them. */

export const VM = 'virtualmachines.kubevirt.io';
export const INSTANCE = 'virtualmachineinstances.kubevirt.io';
export const DATA_VOLUME = 'datavolumes.cdi.kubevirt.io';
export const CLAIM = 'persistentvolumeclaims';
export const MACHINE = 'machines.cluster.x-k8s.io';
export const KUBEVIRT_CLUSTER = 'kubevirtclusters.infrastructure.cluster.x-k8s.io';

/** The kinds that a cluster can have, in the order of deletion. Those that would create others again come first. */
export const KINDS = [
  'clusters.cluster.x-k8s.io',
  'deployments.apps',
  'externalsecrets.external-secrets.io',
  VM,
  INSTANCE,
  'volumesnapshots.snapshot.storage.k8s.io',
  DATA_VOLUME,
  CLAIM,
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
  KUBEVIRT_CLUSTER,
  'clusterresourcesets.addons.cluster.x-k8s.io',
  'secrets',
  'configmaps',
  'rolebindings.rbac.authorization.k8s.io',
  'roles.rbac.authorization.k8s.io',
  'serviceaccounts',
  'clusterrolebindings.rbac.authorization.k8s.io',
  'clusterroles.rbac.authorization.k8s.io',
];
