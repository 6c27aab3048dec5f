/* `cluster.json`: what synth tells the client about a cluster. It holds no secret, and each synth writes it anew. */

import { KubeVirtNeeds } from './kubevirt-needs';

export const DESCRIPTION_FILE = 'cluster.json';
export const DESCRIPTION_VERSION = 1;

/** A VM as it is described, whether or not it exists. */
export interface DescribedVm {
  /** The node's name, or `bastion`. */
  readonly name: string;
  /** Its name on the infra side. */
  readonly vmName: string;
  /** What it does. */
  readonly role: 'controller' | 'worker' | 'bastion';
  /** The bastion has none. */
  readonly pool?: string;
  /** With an instance type, this and the memory are unknown, and 0. */
  readonly cpus: number;
  /** KubeVirt's, where one sets its size. */
  readonly instancetype?: string;
  /** The guest's. */
  readonly memoryMiB: number;
  /** Of the root disk. */
  readonly diskMiB: number;
  /** Its further disks. */
  readonly dataDisks: readonly { readonly name: string; readonly sizeMiB: number }[];
  /** Whether the ingress's traffic goes to it. */
  readonly takesIngress: boolean;
  /** As `image.os` names it. */
  readonly os: string;
  /** The bastion has none. */
  readonly kubernetesVersion?: string;
  /** The account that has the SSH keys. */
  readonly user: string;
  /** @internal Its name in `ssh/known_hosts`. */
  readonly hostKeyName: string;
  /** The addresses that synth assigned. */
  readonly addresses: readonly string[];
  /** The libvirt host that it is placed on. */
  readonly host?: string;
  /** Its MAC on each libvirt network. The first is `default`. */
  readonly macs?: Readonly<Record<string, string>>;
}

/** A libvirt host of the cluster. */
export interface LibvirtHostDescription {
  /** Undefined for the one at `uri`. */
  readonly name?: string;
  /** The connection to its libvirt. */
  readonly uri: string;
  /** One that exists. The cluster's own is named after its infra-id. */
  readonly storagePool?: string;
  /** Where the cluster's own pool gets its folder. */
  readonly storageFolder: string;
  /** Its bridge to the LAN, where the cluster uses one. */
  readonly bridge?: string;
}

/** A cluster on libvirt. */
export interface LibvirtDescription {
  /** Which platform. */
  readonly kind: 'libvirt';
  /** Where the VMs are. */
  readonly hosts: readonly LibvirtHostDescription[];
  /** `tcg` is emulation. */
  readonly accelerator: 'kvm' | 'tcg';
  /** `isOwn` where the cluster creates it. A bridge of the host has no `name`. */
  readonly network: { readonly mode: string; readonly isOwn: boolean; readonly name?: string; readonly cidr: string; readonly gateway: string };
  /** The floating one. Undefined behind your own load balancer. */
  readonly apiAddress?: string;
  /** The floating one. Undefined without an ingress. */
  readonly ingressAddress?: string;
  /** @internal Those that are set aside for the two, in use or not. */
  readonly floatingAddresses: readonly string[];
  /** @internal Terraform's working folder, from the asset folder. */
  readonly stackFolder: string;
}

/** A cluster on KubeVirt, with or without Cluster API. */
export interface KubeVirtDescription {
  /** Which platform. */
  readonly kind: 'kubevirt' | 'cluster-api';
  /** Where the VMs are. */
  readonly namespace: string;
  /** The name of the API's Service. */
  readonly apiService: string;
  /** The name of the ingress's Service. */
  readonly ingressService?: string;
  /** @internal */
  readonly storageClassNames: readonly string[];
  /** @internal */
  readonly usesDefaultStorageClass: boolean;
  /** @internal What `doctor` checks. A file that an earlier version of the library wrote has none. */
  readonly needs?: KubeVirtNeeds;
  /** The way in for SSH, besides port forwarding. */
  readonly ssh?: 'services' | 'bastion';
  /** @internal Each node is `<name>.<nodesDomain>` in the infra cluster. */
  readonly nodesDomain?: string;
  /** Where Cluster API's objects are. */
  readonly managementNamespace?: string;
  /** The Secret with which CAPK reaches an external infra cluster. */
  readonly externalInfraSecret?: string;
  /** @internal How many machines each pool of Cluster API has at the least. */
  readonly leastMachines?: Readonly<Record<string, number>>;
  /** @internal What is applied beside the VMs, as kubectl names it, by API version. */
  readonly resources: Readonly<Record<string, readonly string[]>>;
  /** @internal The files and folders to apply, from the asset folder. */
  readonly manifests: readonly string[];
}

/** A cluster as it is described. */
export interface ClusterDescription {
  /** Of `cluster.json`. */
  readonly formatVersion: number;
  /** The cluster's own. */
  readonly name: string;
  /** Names and labels its objects on the infra side. */
  readonly infraId: string;
  /** As the prop gives it. */
  readonly dnsDomain: string;
  /** `api.<dnsDomain>`, as which clients check the API. */
  readonly apiName: string;
  /** What the kubeconfig dials, and what the API servers listen on. */
  readonly endpoint: { readonly host: string; readonly port: number; readonly isGiven: boolean; readonly bindPort: number };
  /** IPv4 first. */
  readonly podCidrs: readonly string[];
  /** IPv4 first. */
  readonly serviceCidrs: readonly string[];
  /** @internal */
  readonly hasFlannel: boolean;
  /** @internal Whether kubeadm installs CoreDNS. */
  readonly hasDns: boolean;
  /** @internal The addons' workloads, as in `Deployment shop/web`. */
  readonly addonWorkloads?: readonly string[];
  /** One key in each entry. */
  readonly sshAuthorizedKeys: readonly string[];
  /** The controllers, the workers, then the bastion. */
  readonly vms: readonly DescribedVm[];
  /** What is particular to its platform. */
  readonly platform: LibvirtDescription | KubeVirtDescription;
}
