/* KubeVirt's part of `cluster.json`. The constructs write it, and the driver reads it. */
import { KubeVirtNeeds } from './needs';

declare module '../../description/cluster' {
  interface PlatformDescriptions {
    'kubevirt': KubeVirtDescription;
    'cluster-api': KubeVirtDescription;
  }
}

/** A cluster on KubeVirt, with or without Cluster API. */
export interface KubeVirtDescription {
  /** Which platform it is. */
  readonly kind: 'kubevirt' | 'cluster-api';
  /** The namespace of the VMs. */
  readonly namespace: string;
  /** The name of the API's Service. */
  readonly apiService: string;
  /** The name of the ingress's Service. Undefined if the cluster has no ingress. */
  readonly ingressService?: string;
  /** @internal What `doctor` checks. */
  readonly needs: KubeVirtNeeds;
  /** How SSH gets in, besides by port forwarding. */
  readonly ssh?: 'services' | 'bastion';
  /** @internal Each node is `<name>.<nodesDomain>` in the infra cluster. */
  readonly nodesDomain?: string;
  /** @internal The namespace that the cluster was first synthesized for. It holds the guard of the namespace. */
  readonly firstNamespace: string;
  /** The namespace of Cluster API's objects. */
  readonly managementNamespace?: string;
  /** The Secret with which Cluster API's KubeVirt provider reaches an external infra cluster. */
  readonly externalInfraSecret?: string;
  /** @internal How many machines each pool of Cluster API has at the least. */
  readonly leastMachines?: Readonly<Record<string, number>>;
  /** @internal The kinds of object that are applied besides the VMs, as kubectl names them, by API version. */
  readonly resources: Readonly<Record<string, readonly string[]>>;
  /** @internal The file of Secrets if there is one, and then cdk8s's output folder, relative to the asset folder. */
  readonly manifests: readonly string[];
  /** @internal The file of the Secrets for an external infra cluster, in the asset folder. */
  readonly infraSecrets?: string;
}

/** The DaemonSet that mounts the CSI driver's volumes, inside the cluster. */
export const CSI_NODE_PLUGIN = { name: 'kubevirt-csi-node', namespace: 'kube-system' };
