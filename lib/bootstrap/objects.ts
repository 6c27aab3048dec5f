/* Kubernetes objects as plain data, for the guest cluster and the infra cluster alike. */

const RBAC_GROUP = 'rbac.authorization.k8s.io';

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

/** A container's variable. */
export function fromField(name: string, fieldPath: string): object {
  return { name, valueFrom: { fieldRef: { fieldPath } } };
}

/** @param resources and `verbs` are lists with spaces between their entries */
export function rule(apiGroup: string, resources: string, verbs: string, resourceNames?: string[]): Rule {
  return { apiGroups: [apiGroup], resources: resources.split(' '), verbs: verbs.split(' '), resourceNames };
}

export function serviceAccount({ name, namespace }: KubernetesObject['metadata']): object {
  return { kind: 'ServiceAccount', name, namespace };
}

export function group(name: string): object {
  return { apiGroup: RBAC_GROUP, kind: 'Group', name };
}

/** A role and its binding: in the namespace of `metadata`, or without one in the whole cluster. */
export function grant(metadata: KubernetesObject['metadata'], subject: object, rules: Rule[]): KubernetesObject[] {
  const kind = metadata.namespace ? 'Role' : 'ClusterRole';
  const apiVersion = `${RBAC_GROUP}/v1`;
  return [
    { apiVersion, kind, metadata, rules },
    { apiVersion, kind: `${kind}Binding`, metadata, roleRef: { apiGroup: RBAC_GROUP, kind, name: metadata.name }, subjects: [subject] },
  ];
}
