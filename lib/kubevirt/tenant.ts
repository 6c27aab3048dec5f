import { INFRA_ID_LABEL, NODE_LABEL, POOL_LABEL, ROLE_LABEL } from '../cluster/labels';
import { NodeSpec } from '../cluster/pools';

export type Labels = Record<string, string>;

export interface Metadata {
  readonly name: string;
  readonly namespace: string;
  readonly labels: Labels;
  readonly annotations?: Labels;
}

/** For what cannot be made again: a disk, and the Service whose address etcd knows a controller by. */
export const NEVER_PRUNE: Labels = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

/** One cluster's names and labels in the infra cluster. */
export class Tenant {
  readonly labels: Labels;

  constructor(readonly infraId: string, readonly namespace: string, private readonly infraDomain: string) {
    this.labels = { [INFRA_ID_LABEL]: infraId };
  }

  get apiServiceName(): string {
    return `${this.infraId}-api`;
  }

  get caBundleName(): string {
    return `${this.infraId}-extra-ca`;
  }

  get controllerSelector(): Labels {
    return { ...this.labels, [ROLE_LABEL]: 'controller' };
  }

  nodeSelector(node: NodeSpec): Labels {
    return { ...this.labels, [NODE_LABEL]: node.name };
  }

  nodeLabels(node: NodeSpec): Labels {
    return { ...this.nodeSelector(node), [ROLE_LABEL]: node.role, [POOL_LABEL]: node.pool };
  }

  metadata(name: string, labels: Labels = {}, annotations?: Labels): Metadata {
    return { name, namespace: this.namespace, labels: { ...labels, ...this.labels }, annotations };
  }

  /** In full, because a guest does not get its pod's `ndots`. */
  serviceHost(service: string): string {
    return `${service}.${this.namespace}.svc.${this.infraDomain}`;
  }
}
