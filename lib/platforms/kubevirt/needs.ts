/** The storage that one or more DataVolumes ask for. CDI fills in what is left out from the class's StorageProfile. */
export interface StorageNeed {
  /** Undefined stands for the infra cluster's default class. */
  readonly storageClassName?: string;
  readonly accessMode?: string;
  readonly volumeMode?: string;
  /** The platform's prop that sets the access mode. Undefined for the CSI driver's volumes, where no prop does. */
  readonly accessModeProp?: string;
}

/** Something that only some versions or configurations of KubeVirt and CDI can do. */
export type InfraFeature = 'volumeHotplug' | 'volumeExpansion' | 'hostDevices' | 'registryImport' | 'imageChecksum';

/** What a cluster asks of its infra cluster. Synth collects it, and `virt-cluster doctor` checks it. */
export interface KubeVirtNeeds {
  readonly storage: readonly StorageNeed[];
  readonly features: readonly InfraFeature[];
  /** The CPU architectures of the VMs. */
  readonly architectures: readonly string[];
  /** The other namespaces in which the cluster has a Role, so that its VMs may clone an image from there. */
  readonly imageNamespaces: readonly string[];
  /** The platform's `mtu`. */
  readonly mtu?: number;
  /** The props (`csi`, `cloudProvider`) whose pods ask for a fixed user id. */
  readonly fixedUsers: readonly string[];
}
