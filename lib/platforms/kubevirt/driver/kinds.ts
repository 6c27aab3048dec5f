/* The kinds of object that the driver works with, as kubectl names them, and the fields that it reads of them. */

import { COMPONENT_LABEL, NODE_LABEL } from '../../../description/labels';
import { KubeObject } from '../../../operations/kube/client';
import { WithConditions } from '../../../operations/kube/shapes';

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

interface Reference {
  namespace?: string;
  name: string;
}

export interface DiskSpec {
  source?: {
    pvc?: Reference;
    http?: { url: string; checksum?: string };
    registry?: { url: string; platform?: { architecture?: string } };
  };
  sourceRef?: Reference;
  storage?: {
    storageClassName?: string;
    accessModes?: string[];
    volumeMode?: string;
    resources?: { requests?: { storage?: string } };
  };
}

interface InstanceSpec {
  networks?: { name: string }[];
  volumes: { name: string; dataVolume?: { hotpluggable?: boolean } }[];
  domain: { devices: { disks: { name: string; serial?: string }[] } };
}

export interface Vm extends KubeObject {
  spec: {
    runStrategy?: string;
    instancetype?: object;
    preference?: object;
    dataVolumeTemplates?: { spec: DiskSpec }[];
    template: { metadata?: Partial<KubeObject['metadata']>; spec: InstanceSpec };
  };
  status?: WithConditions & { printableStatus?: string; startFailure?: { lastFailedVMIUID?: string } };
}

export interface Instance extends KubeObject {
  spec: InstanceSpec;
  status?: { phase?: string; interfaces?: { name?: string; ipAddress?: string; ipAddresses?: string[] }[] };
}

export interface MachineTemplate extends KubeObject {
  spec?: { template?: { spec?: { virtualMachineTemplate?: Vm } } };
}

export function findObject<T extends KubeObject>(all: readonly KubeObject[], kind: string, name = ''): T | undefined {
  return all.find((object): object is T => object.kind === kind && object.metadata.name === name);
}

export function vmsAmong(objects: readonly KubeObject[]): Vm[] {
  return objects.filter((object): object is Vm => object.kind === 'VirtualMachine');
}

export function componentOf({ metadata }: KubeObject): string | undefined {
  return metadata.labels?.[COMPONENT_LABEL];
}

export function nodeOf({ metadata }: KubeObject): string | undefined {
  return metadata.labels?.[NODE_LABEL];
}
