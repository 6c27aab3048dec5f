/* `cluster.json`: what synth tells the command about a cluster. It holds no secret, and each synth rewrites it. */

export const DESCRIPTION_FILE = 'cluster.json';
/**
 * Raise this when the command needs a new field, and give that no fallback. Keep the fields that say where a cluster
 * is, because `destroy` reads those of any earlier version.
 */
export const DESCRIPTION_VERSION = 2;

/** A VM as it is described, whether or not it exists. */
export interface DescribedVm {
  /** The node's name, or `bastion`. */
  readonly name: string;
  /** Its name on the platform. */
  readonly vmName: string;
  /** What the VM is for. */
  readonly role: 'controller' | 'worker' | 'bastion';
  /** The node's pool. Undefined for the bastion. */
  readonly pool?: string;
  /** How many nodes of its pool a deploy may restart or replace together. Undefined means one. */
  readonly maxUnavailable?: number;
  /** The number of vCPUs. It is 0 if an instance type sets it. */
  readonly cpus: number;
  /** The KubeVirt instance type that sets the VM's size, if one does. */
  readonly instancetype?: string;
  /** The guest's memory. It is 0 if an instance type sets it. */
  readonly memoryMiB: number;
  /** The size of the root disk. */
  readonly diskMiB: number;
  /** The disks besides the root disk. */
  readonly dataDisks: readonly { readonly name: string; readonly sizeMiB: number }[];
  /** Its GPUs and other devices of the host, by their resource names or PCI addresses. Undefined if it has none. */
  readonly devices?: readonly string[];
  /** Whether the ingress's traffic goes to it. */
  readonly takesIngress: boolean;
  /** The operating system, as `image.os` names it. */
  readonly os: string;
  /** The described Kubernetes release. Undefined for the bastion. */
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

/** Each platform's part of the description, by the platform's name. A platform declares its entry in its own folder. */
export interface PlatformDescriptions {}

export type PlatformDescription = PlatformDescriptions[keyof PlatformDescriptions];

/** A cluster as it is described. */
export interface ClusterDescription {
  /** The version of the format of `cluster.json`. */
  readonly formatVersion: number;
  /** The cluster's name. */
  readonly name: string;
  /** The id that names and labels the cluster's objects on the platform. */
  readonly infraId: string;
  /** The domain of the API's and the nodes' names. */
  readonly dnsDomain: string;
  /** `api.<dnsDomain>`, the name that clients expect in the API's certificate. */
  readonly apiName: string;
  /** Where the kubeconfig connects. `isGiven` means that the user set the host. API servers listen on `bindPort`. */
  readonly endpoint: {
    readonly host: string;
    readonly port: number;
    readonly isGiven: boolean;
    readonly bindPort: number;
  };
  /** The pods' address ranges, IPv4 first. */
  readonly podCidrs: readonly string[];
  /** The Services' address ranges, IPv4 first. */
  readonly serviceCidrs: readonly string[];
  /** @internal Whether the pod network is the flannel that this library installs. */
  readonly hasFlannel: boolean;
  /** @internal Whether kubeadm installs CoreDNS. */
  readonly hasDns: boolean;
  /** @internal The domain of Services. */
  readonly clusterDomain: string;
  /** @internal The features that run inside the cluster, also where the pod network provides one. */
  readonly features: readonly string[];
  /** @internal The port at which nodes take the ingress's HTTP. */
  readonly ingressPort?: number;
  /** @internal Whether the VMs are emulated, so that everything on them takes many times as long. */
  readonly isSlow: boolean;
  /** @internal Whether the controllers send their snapshots to a bucket. */
  readonly hasSnapshotBucket: boolean;
  /** @internal What a user needs to log in with OIDC. */
  readonly oidc?: {
    readonly issuerUrl: string;
    readonly clientId: string;
    readonly caCertificate?: string;
    readonly usernameClaim?: string;
  };
  /** The users' public SSH keys, one in each entry. */
  readonly sshAuthorizedKeys: readonly string[];
  /** The controllers, the workers, then the bastion. */
  readonly vms: readonly DescribedVm[];
  /** What is particular to its platform. */
  readonly platform: PlatformDescription;
}
