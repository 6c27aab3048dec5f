/* Kubernetes' own kinds. Only those are listed that have had just these versions since before Kubernetes 1.33. */

import { distance } from 'fastest-levenshtein';

const RBAC = 'rbac.authorization.k8s.io/v1';

const KINDS: Record<string, string> = {
  'v1': `ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod PodTemplate
    ReplicationController ResourceQuota Secret Service ServiceAccount`,
  'apps/v1': 'ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet',
  'batch/v1': 'CronJob Job',
  'autoscaling/v2': 'HorizontalPodAutoscaler',
  'autoscaling/v1': 'HorizontalPodAutoscaler',
  'policy/v1': 'PodDisruptionBudget',
  [RBAC]: 'ClusterRole ClusterRoleBinding Role RoleBinding',
  'admissionregistration.k8s.io/v1': 'MutatingWebhookConfiguration ValidatingWebhookConfiguration',
  'apiextensions.k8s.io/v1': 'CustomResourceDefinition',
  'apiregistration.k8s.io/v1': 'APIService',
  'certificates.k8s.io/v1': 'CertificateSigningRequest',
  'coordination.k8s.io/v1': 'Lease',
  'discovery.k8s.io/v1': 'EndpointSlice',
  'events.k8s.io/v1': 'Event',
  'flowcontrol.apiserver.k8s.io/v1': 'FlowSchema PriorityLevelConfiguration',
  'networking.k8s.io/v1': 'Ingress IngressClass NetworkPolicy',
  'node.k8s.io/v1': 'RuntimeClass',
  'scheduling.k8s.io/v1': 'PriorityClass',
  'storage.k8s.io/v1': 'CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment',
};

const BUILT_IN = Object.entries(KINDS)
  .flatMap(([apiVersion, kinds]) => kinds.split(/\s+/).map(kind => ({ apiVersion, kind })));

/** The group of a CRD must have a dot, so no addon can bring a kind of these. */
const CLOSED_GROUPS = ['', 'core', 'apps', 'batch', 'autoscaling', 'policy', 'extensions', 'rbac', 'networking'];
/** The groups of programs' configuration files, and those of requests that can be created and are never stored. */
const NO_OBJECTS = /^((kubeadm|audit|authentication|authorization)|[a-z]+\.config)\.k8s\.io$/;

function groupOf(apiVersion: string): string {
  return apiVersion.includes('/') ? apiVersion.split('/')[0] : '';
}

export function isBuiltIn(apiVersion: string, kind: string): boolean {
  return BUILT_IN.some(known => known.apiVersion === apiVersion && known.kind === kind);
}

/** Says why no cluster can apply this kind in this version. A kind that a CRD could bring has no fault. */
export function kindFault(apiVersion: string, kind: string): string | undefined {
  if (isBuiltIn(apiVersion, kind)) return undefined;
  const group = groupOf(apiVersion);
  if (!/^([a-z0-9.-]+\/)?[a-z0-9-]+$/.test(apiVersion)) return 'has a malformed apiVersion; give one such as "apps/v1"';
  if (!/^[A-Za-z][A-Za-z0-9-]*$/.test(kind)) return 'has a malformed kind; give one such as "Deployment"';
  if (group === 'kustomize.config.k8s.io') return 'is for kustomize; give what "kubectl kustomize" prints for it';
  if (NO_OBJECTS.test(group)) return 'is not an object that a cluster stores; settings go into patches or files';
  if (kind === 'PodSecurityPolicy' && CLOSED_GROUPS.includes(group)) {
    return 'is of a kind that Kubernetes has removed; use the labels of Pod Security admission on the namespace';
  }
  const candidates = BUILT_IN.filter(known => CLOSED_GROUPS.includes(group) || groupOf(known.apiVersion) === group);
  const meant = candidates.find(known => known.kind === kind)
    ?? candidates.find(known => distance(known.kind.toLowerCase(), kind.toLowerCase()) <= 1);
  if (meant) return `is not served in ${apiVersion}; give apiVersion "${meant.apiVersion}" and kind "${meant.kind}"`;
  if (!CLOSED_GROUPS.includes(group)) return undefined;
  return `is not a kind that can be applied in ${apiVersion}; check apiVersion and kind`;
}
