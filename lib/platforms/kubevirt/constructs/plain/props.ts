import { ImageOptions } from '../../../../cluster/props/pools';
import { ServiceOptions, TenantOptions } from '../props';
import { VmOptions } from '../vm-props';

/** The Service in front of the controllers. Nodes reach the API through it too. */
export interface ApiServiceOptions extends ServiceOptions {
  /**
   * The Service's port, and that of the API servers.
   * @default - the cluster's `apiEndpoint.port` unless the type is `NodePort`, or else 6443
   */
  readonly port?: number;

  /**
   * The port on the infra cluster's nodes. A `NodePort` Service also needs the cluster's `apiEndpoint.host`.
   * @default - for `NodePort`, the cluster's `apiEndpoint.port`, or else one that the first synth picks and records
   */
  readonly nodePort?: number;
}

/** SSH from outside the infra cluster, for those who may not use KubeVirt's port forwarding. */
export interface SshOptions {
  /** `services` gives each node a Service. `bastion` adds a small VM with a Service, which forwards to the nodes. */
  readonly via: 'services' | 'bastion';

  /**
   * Settings for each of these Services.
   * @default - a LoadBalancer
   */
  readonly service?: ServiceOptions;

  /**
   * What the bastion runs.
   * @default - the cluster's image, or Debian if that has no cloud-init
   */
  readonly image?: ImageOptions;
}

/** A further network of a VM, through Multus. Kubernetes itself stays on the pod network. */
export interface MultusNetwork {
  /** Names the interface in the VM's status, and for `virt-cluster ip --network`. */
  readonly name: string;

  /** The NetworkAttachmentDefinition: `name` or `namespace/name`. */
  readonly networkName: string;

  /**
   * A fixed address with its prefix length. Give it for a single node, in the platform's `nodes`.
   * @default - by DHCP, without its routes
   */
  readonly address?: string;
}

/** Settings for the VMs of `KubeVirtPlatform`. */
export interface KubeVirtVmOptions extends VmOptions {
  /**
   * Further networks.
   * @default - none
   * @change The interface at restart; its configuration for new nodes
   */
  readonly networks?: readonly MultusNetwork[];
}

/** Settings for a cluster whose VMs run on KubeVirt, with no operator. */
export interface KubeVirtPlatformProps extends TenantOptions, KubeVirtVmOptions {
  /**
   * The namespace of the infra cluster that everything goes into. It must exist.
   * @default - the chart's namespace, or else `default`
   * @change Another cluster
   */
  readonly namespace?: string;

  /**
   * The Service in front of the controllers.
   * @default - a ClusterIP Service
   * @change Live, but `port` and `clusterIP` are frozen
   */
  readonly apiService?: ApiServiceOptions;

  /**
   * SSH from outside the infra cluster.
   * @default - only through KubeVirt's port forwarding
   * @change Live
   */
  readonly ssh?: SshOptions;

  /**
   * A Secret of yours with further public keys. QEMU's guest agent keeps them current in running VMs.
   * @default - none
   * @change At restart, and the guest agent by sync; the Secret's content is live
   */
  readonly sshKeysSecret?: string;

  /**
   * VM settings for single pools, `controllers` included. Objects merge with the platform's; other values replace.
   * @default - none
   * @change By its props
   */
  readonly pools?: Readonly<Record<string, KubeVirtVmOptions>>;

  /**
   * VM settings for single nodes, which override those of their pools.
   * @default - none
   * @change By its props
   */
  readonly nodes?: Readonly<Record<string, KubeVirtVmOptions>>;
}
