/* Kubernetes objects as plain data, for the cluster that we build and for the one that hosts its VMs. */

const RBAC_GROUP = 'rbac.authorization.k8s.io';

/** One rule of an RBAC role. */
export interface Rule {
  readonly apiGroups: string[];
  readonly resources: string[];
  readonly verbs: string[];
  readonly resourceNames?: string[];
}

export interface KubernetesObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
  readonly [field: string]: unknown;
}

/** A container's environment variable whose value is a field of its pod. */
export function fromField(name: string, fieldPath: string): object {
  return { name, valueFrom: { fieldRef: { fieldPath } } };
}

/** Makes an RBAC rule. `resources` and `verbs` are lists with spaces between their entries. */
export function rule(apiGroup: string, resources: string, verbs: string, resourceNames?: string[]): Rule {
  return { apiGroups: [apiGroup], resources: resources.split(' '), verbs: verbs.split(' '), resourceNames };
}

/** The subject of a role binding, for a ServiceAccount. */
export function serviceAccount({ name, namespace }: KubernetesObject['metadata']): object {
  return { kind: 'ServiceAccount', name, namespace };
}

/** The subject of a role binding, for a group of users. */
export function group(name: string): object {
  return { apiGroup: RBAC_GROUP, kind: 'Group', name };
}

/** Makes a role and its binding. They hold in the namespace of `metadata`, or cluster-wide if it has none. */
export function grant(metadata: KubernetesObject['metadata'], subject: object, rules: Rule[]): KubernetesObject[] {
  const kind = metadata.namespace ? 'Role' : 'ClusterRole';
  const apiVersion = `${RBAC_GROUP}/v1`;
  const roleRef = { apiGroup: RBAC_GROUP, kind, name: metadata.name };
  return [
    { apiVersion, kind, metadata, rules },
    { apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects: [subject] },
  ];
}
