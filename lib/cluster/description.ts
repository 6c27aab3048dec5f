/* `cluster.json`: what synth tells the client about a cluster. It holds no secret, and each synth writes it anew. */

export const DESCRIPTION_FILE = 'cluster.json';
export const DESCRIPTION_VERSION = 1;

/** A VM as it is described, whether or not it exists. */
export interface DescribedVm {
  /** The node's name, or `bastion`. */
  readonly name: string;
  /** Its name on the infra side. */
  readonly vmName: string;
  readonly role: 'controller' | 'worker' | 'bastion';
  readonly pool?: string;
  /** With an instance type, this and the memory are unknown, and 0. */
  readonly cpus: number;
  readonly instancetype?: string;
  readonly memoryMiB: number;
  readonly diskMiB: number;
  readonly dataDisks: readonly { readonly name: string; readonly sizeMiB: number }[];
  readonly takesIngress: boolean;
  readonly os: string;
  readonly kubernetesVersion?: string;
  /** The account that has the SSH keys. */
  readonly user: string;
  /** Its name in `ssh/known_hosts`. */
  readonly hostKeyName: string;
  /** The addresses that synth assigned. */
  readonly addresses: readonly string[];
  /** The libvirt host that it is placed on. */
  readonly host?: string;
  /** Its MAC on each libvirt network. The first is `default`. */
  readonly macs?: Readonly<Record<string, string>>;
}

export interface LibvirtHostDescription {
  /** Undefined for the one at `uri`. */
  readonly name?: string;
  readonly uri: string;
  /** One that exists. The cluster's own is named after its infra-id. */
  readonly storagePool?: string;
  readonly storageFolder: string;
  readonly bridge?: string;
}

export interface LibvirtDescription {
  readonly kind: 'libvirt';
  readonly hosts: readonly LibvirtHostDescription[];
  readonly accelerator: 'kvm' | 'tcg';
  /** `isOwn` where the cluster creates it. A bridge of the host has no `name`. */
  readonly network: { readonly mode: string; readonly isOwn: boolean; readonly name?: string; readonly cidr: string; readonly gateway: string };
  readonly apiAddress?: string;
  readonly ingressAddress?: string;
  /** Those that are set aside for the two, in use or not. */
  readonly floatingAddresses: readonly string[];
  /** Terraform's working folder, from the asset folder. */
  readonly stackFolder: string;
}

export interface KubeVirtDescription {
  readonly kind: 'kubevirt' | 'cluster-api';
  /** Where the VMs are. */
  readonly namespace: string;
  readonly apiService: string;
  readonly ingressService?: string;
  readonly storageClassNames: readonly string[];
  readonly usesDefaultStorageClass: boolean;
  readonly ssh?: 'services' | 'bastion';
  /** Each node is `<name>.<nodesDomain>` in the infra cluster. */
  readonly nodesDomain?: string;
  /** Where Cluster API's objects are. */
  readonly managementNamespace?: string;
  readonly externalInfraSecret?: string;
  /** How many machines each pool of Cluster API has at the least. */
  readonly leastMachines?: Readonly<Record<string, number>>;
  /** What is applied beside the VMs, as kubectl names it, by API version. */
  readonly resources: Readonly<Record<string, readonly string[]>>;
  /** The files and folders to apply, from the asset folder. */
  readonly manifests: readonly string[];
}

/** A cluster as it is described. */
export interface ClusterDescription {
  readonly formatVersion: number;
  readonly name: string;
  readonly infraId: string;
  readonly dnsDomain: string;
  readonly apiName: string;
  /** What the kubeconfig dials, and what the API servers listen on. */
  readonly endpoint: { readonly host: string; readonly port: number; readonly isGiven: boolean; readonly bindPort: number };
  readonly podCidrs: readonly string[];
  readonly serviceCidrs: readonly string[];
  readonly hasFlannel: boolean;
  /** Whether kubeadm installs CoreDNS. */
  readonly hasDns: boolean;
  readonly sshAuthorizedKeys: readonly string[];
  readonly vms: readonly DescribedVm[];
  readonly platform: LibvirtDescription | KubeVirtDescription;
}
