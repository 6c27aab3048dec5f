import { MetadataOptions } from './vm-props';
import { Patch } from '../../cluster/pool-props';

/** A Service of the infra cluster. Only its selector is the library's. */
export interface ServiceOptions extends MetadataOptions {
  /**
   * How it is reached.
   * @default - `ClusterIP` for the API and behind an `ingressRoute`, otherwise `LoadBalancer`
   */
  readonly type?: 'ClusterIP' | 'NodePort' | 'LoadBalancer';

  /**
   * Which of the infra cluster's load balancers serves it.
   * @default - the default one
   */
  readonly loadBalancerClass?: string;

  /**
   * The ranges that the load balancer takes connections from.
   * @default - all
   */
  readonly loadBalancerSourceRanges?: readonly string[];

  /**
   * A fixed address of the load balancer.
   * @default - the load balancer picks one
   */
  readonly loadBalancerIP?: string;

  /**
   * A fixed address inside the infra cluster.
   * @default - the infra cluster picks one
   */
  readonly clusterIP?: string;

  /**
   * `Local` keeps the clients' addresses.
   * @default 'Cluster'
   */
  readonly externalTrafficPolicy?: 'Cluster' | 'Local';

  /**
   * Merged into the Service, for what no prop covers.
   * @default - none
   */
  readonly patch?: Patch;
}

/** A listener of a Gateway. */
export interface GatewayReference {
  /** The Gateway's name. */
  readonly name: string;

  /**
   * The Gateway's namespace.
   * @default - that of the VMs
   */
  readonly namespace?: string;
}

/** Passes `*.apps.<dnsDomain>` through the infra cluster's own router, with TLS left as it is. */
export interface IngressRouteOptions extends MetadataOptions {
  /** OpenShift's Routes, Gateway API's TLSRoute with an HTTPRoute, or an Ingress with the annotations of HAProxy Ingress. */
  readonly kind: 'Route' | 'TLSRoute' | 'Ingress';

  /**
   * For a TLSRoute, which requires it: a Gateway with a passthrough listener and an HTTP one.
   * @default - none
   */
  readonly gateway?: GatewayReference;

  /**
   * For an Ingress.
   * @default - the infra cluster's default class
   */
  readonly ingressClassName?: string;
}

/** Who can reach the VMs, and what they can reach. */
export interface NetworkPolicyOptions {
  /**
   * Shuts the VMs out of `infraCidrs`, which it requires, and of the cloud's metadata address. DNS and the cluster's own traffic go on.
   * @default false
   */
  readonly isolateFromInfra?: boolean;

  /**
   * Ranges that stay reachable all the same, such as a mirror's.
   * @default - none
   */
  readonly allowedCidrs?: readonly string[];

  /**
   * Further ports of the nodes that anybody may reach, by TCP and UDP. The API, the ingress and node ports always are.
   * @default - none
   */
  readonly openPorts?: readonly number[];
}

/** KubeVirt's cloud controller, which gives the cluster's LoadBalancer Services one on the infra side. */
export interface CloudProviderOptions {
  /**
   * The controller's image.
   * @default 'quay.io/kubevirt/kubevirt-cloud-controller-manager:v0.6.0'
   */
  readonly image?: string;
}

/** A storage class inside the cluster. */
export interface CsiStorageClass {
  /**
   * The infra cluster's class that its volumes come from.
   * @default - the infra cluster's default
   */
  readonly infraStorageClassName?: string;

  /**
   * Whether claims with no class get this one.
   * @default - true if it is the only one
   */
  readonly isDefault?: boolean;

  /**
   * What becomes of a volume whose claim is deleted.
   * @default 'Delete'
   */
  readonly reclaimPolicy?: 'Delete' | 'Retain';
}

/** KubeVirt's CSI driver, which gives the cluster volumes from the infra cluster's storage. */
export interface CsiOptions {
  /**
   * The cluster's storage classes, by name. It can use no other class of the infra cluster.
   * @default - one, `kubevirt`, on the infra cluster's default class
   */
  readonly storageClasses?: Readonly<Record<string, CsiStorageClass>>;

  /**
   * Lets volumes grow. For that the driver reads PersistentVolumes, which takes a ClusterRole on the infra side.
   * @default false
   */
  readonly volumeExpansion?: boolean;

  /**
   * The driver's image. Its publisher tags no releases, so pin a digest.
   * @default 'quay.io/kubevirt/kubevirt-csi-driver:latest'
   */
  readonly image?: string;
}

/** The one copy of each image that the disks are cloned from. */
export interface ImageCacheOptions {
  /**
   * At least the image's virtual size, and at most the smallest `diskSize`.
   * @default - what the publisher's image of that system needs
   */
  readonly size?: string;
}

/** Where the External Secrets Operator finds the cluster's Secrets. */
export interface ExternalSecretsOptions {
  /** The store's name. */
  readonly storeName: string;

  /**
   * The store's kind.
   * @default 'SecretStore'
   */
  readonly storeKind?: 'SecretStore' | 'ClusterSecretStore';

  /**
   * Comes before a Secret's name in its key. Each key holds the Secret's `data` as JSON.
   * @default - nothing
   */
  readonly keyPrefix?: string;
}

/** A Secret of the cluster, as `onSecrets` gets it. */
export interface SecretManifest {
  /** Its name. */
  readonly name: string;

  /** Its values, in base64. */
  readonly data: Readonly<Record<string, string>>;

  /** The whole object. The same description gives the same text. */
  readonly yaml: string;
}

/** What both platforms on KubeVirt can do. */
export interface TenantOptions {
  /**
   * The infra cluster's pod, Service and node ranges. The cluster's own may not overlap them, and its proxy is not used for them.
   * @default - unknown, and not checked
   * @change Live; for the proxy, new nodes
   */
  readonly infraCidrs?: readonly string[];

  /**
   * The domain of the infra cluster's Services.
   * @default 'cluster.local'
   * @change Frozen
   */
  readonly infraClusterDomain?: string;

  /**
   * The Service that the cluster's `ingress` gets.
   * @default - a LoadBalancer, or a ClusterIP Service behind an `ingressRoute`
   * @change Live, as far as Kubernetes lets a Service change
   */
  readonly ingressService?: ServiceOptions;

  /**
   * Brings the cluster's `ingress` through the infra cluster's router.
   * @default - none
   * @change Live
   */
  readonly ingressRoute?: IngressRouteOptions;

  /**
   * NetworkPolicies that keep etcd, the kubelets and the overlay to this cluster's VMs.
   * @default true
   * @change Live
   */
  readonly networkPolicy?: boolean | NetworkPolicyOptions;

  /**
   * Lets the cluster have LoadBalancer Services.
   * @default false
   * @change Live
   */
  readonly cloudProvider?: boolean | CloudProviderOptions;

  /**
   * Lets the cluster have persistent volumes.
   * @default false
   * @change Live, but Kubernetes refuses a changed storage class
   */
  readonly csi?: boolean | CsiOptions;

  /**
   * Downloads each image once, and clones the disks from that copy.
   * @default false
   * @change Frozen while a disk exists
   */
  readonly imageCache?: boolean | ImageCacheOptions;

  /**
   * A PodDisruptionBudget that keeps a majority of three or more controllers running while infra nodes are drained.
   * @default true
   * @change Live
   */
  readonly disruptionBudget?: boolean;

  /**
   * Puts the cluster's Secrets into the chart, for one file to apply. That file then holds the cluster's private keys.
   * @default false
   * @change Live
   */
  readonly secretsInChart?: boolean;

  /**
   * Puts an ExternalSecret into the chart for each of the cluster's Secrets. That needs no secrets at synth.
   * @default - none
   * @change Live
   */
  readonly externalSecrets?: ExternalSecretsOptions;

  /**
   * Called at each synth that has the secrets, to encrypt them with SOPS or to send them to a store.
   * @default - none
   * @change Live
   */
  readonly onSecrets?: (secrets: readonly SecretManifest[]) => void;
}
