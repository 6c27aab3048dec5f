import { MetadataOptions } from './vm-props';
import { Patch } from '../../../cluster/props/pools';

/** Settings for a Service in the infra cluster. Everything but its selector can be changed. */
export interface ServiceOptions extends MetadataOptions {
  /**
   * The Service's type.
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
   * `Local` keeps the clients' addresses. On the API's Service it causes a warning, because nodes use that too.
   * @default 'Cluster'
   */
  readonly externalTrafficPolicy?: 'Cluster' | 'Local';

  /**
   * Merged into the Service, for what no prop covers.
   * @default - none
   */
  readonly patch?: Patch;
}

/** Names a Gateway of the Gateway API. */
export interface GatewayReference {
  /** The Gateway's name. */
  readonly name: string;

  /**
   * The Gateway's namespace.
   * @default - that of the VMs
   */
  readonly namespace?: string;
}

/** Passes `*.apps.<dnsDomain>` through the infra cluster's own router, without terminating TLS. */
export interface IngressRouteOptions extends MetadataOptions {
  /** OpenShift's Routes, Gateway API's TLSRoute with an HTTPRoute, or an Ingress annotated for HAProxy Ingress. */
  readonly kind: 'Route' | 'TLSRoute' | 'Ingress';

  /**
   * The Gateway that a TLSRoute requires. It needs a passthrough listener and an HTTP listener.
   * @default - none
   */
  readonly gateway?: GatewayReference;

  /**
   * The class of an Ingress.
   * @default - the infra cluster's default class
   */
  readonly ingressClassName?: string;
}

/** Who can reach the VMs, and what they can reach. */
export interface NetworkPolicyOptions {
  /**
   * Blocks traffic from the VMs to `infraCidrs`, which must be set, and to the cloud's metadata address. DNS and
   * traffic between the nodes still pass.
   * @default false
   */
  readonly isolateFromInfra?: boolean;

  /**
   * Ranges that stay reachable despite `isolateFromInfra`, such as that of a mirror.
   * @default - none
   */
  readonly allowedCidrs?: readonly string[];

  /**
   * Further TCP and UDP ports of the nodes that anybody may reach. The API, the ingress and node ports are always open.
   * @default - none
   */
  readonly openPorts?: readonly number[];
}

/** KubeVirt's cloud controller, which creates a load balancer in the infra cluster for each LoadBalancer Service. */
export interface CloudProviderOptions {
  /**
   * The controller's image.
   * @default 'quay.io/kubevirt/kubevirt-cloud-controller-manager:v0.6.0'
   */
  readonly image?: string;

  /**
   * The user id of the pod beside the VMs. On OpenShift give `namespace`, so that it gets one of the namespace's ids.
   * @default 65532
   */
  readonly runAsUser?: number | 'namespace';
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
   * Lets volumes grow. For that the driver reads PersistentVolumes, which takes a ClusterRole in the infra cluster.
   * @default false
   */
  readonly volumeExpansion?: boolean;

  /**
   * The driver's image, as in `quay.io/kubevirt/kubevirt-csi-driver@sha256:...`. It runs privileged on every node, and
   * its publisher tags no releases, so it takes a digest, or a numbered tag in a registry of yours.
   */
  readonly image: string;

  /**
   * The user id of the pod beside the VMs. On OpenShift give `namespace`, so that it gets one of the namespace's ids.
   * @default 65532
   */
  readonly runAsUser?: number | 'namespace';
}

/** Settings for the cached copy of each image, from which the root disks are cloned. */
export interface ImageCacheOptions {
  /**
   * The size of the copy: at least the image's virtual size, and at most the smallest `diskSize`.
   * @default - what the publisher's image of that system needs
   */
  readonly size?: string;

  /**
   * The access mode of the copy.
   * @default - that of the disks; CDI's choice if `identity.json` has no default `imageCache.accessMode`
   */
  readonly accessMode?: 'ReadWriteOnce' | 'ReadWriteMany';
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
   * A Secret's key in the store is this prefix and the Secret's name. The key holds the `storeValue` that
   * `onSecrets` gets. Seeds are compressed there, to fit stores that limit the size.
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

  /**
   * What to put into the store for `externalSecrets`. It is JSON, and lacks the nodes' scripts, which the chart has.
   * The store can also hold `data` as JSON, which is larger.
   */
  readonly storeValue: string;
}

/** An object whose method `handle(secrets)` is called as `onSecrets` is. */
export interface ISecretsHandler {
  handle(secrets: readonly SecretManifest[]): void;
}

/** The settings that `KubeVirtPlatform` and `ClusterApiPlatform` share. */
export interface TenantOptions {
  /**
   * Give `tcg` where KubeVirt has `useEmulation` and no KVM. That is many times slower, so the cluster's timeouts are
   * raised to match, and the guests are not shown the CPU features that are slow to emulate, such as SMAP.
   * @default 'kvm'
   * @change At restart; the timeouts by sync
   */
  readonly accelerator?: 'kvm' | 'tcg';

  /**
   * The infra cluster's pod, Service and node ranges. The cluster's own ranges may not overlap them, and the nodes
   * reach them without the `proxy`.
   * @default - unknown, and not checked
   * @change Live; for the proxy, by sync
   */
  readonly infraCidrs?: readonly string[];

  /**
   * The domain of the infra cluster's Services.
   * @default 'cluster.local'
   * @change Frozen
   */
  readonly infraClusterDomain?: string;

  /**
   * The MTU of the VMs' interface on the pod network. Set it where packets of the pod's own MTU do not get through, as
   * with Cilium's tunnels, which lower only the MTU of the pod's routes.
   * @default - the MTU of the pod's interface
   * @change New nodes
   */
  readonly mtu?: number;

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
   * NetworkPolicies that let only this cluster's VMs reach its etcd, its kubelets and its overlay network.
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
   * Lets the cluster have persistent volumes. It needs an `image`, so `true` is refused.
   * @default false
   * @change Live, but Kubernetes refuses a changed storage class
   */
  readonly csi?: boolean | CsiOptions;

  /**
   * Downloads each image once, and clones the disks from that copy.
   * @default false
   * @change New nodes, with `deploy`; otherwise frozen while a disk exists
   */
  readonly imageCache?: boolean | ImageCacheOptions;

  /**
   * A PodDisruptionBudget that keeps a majority of three or more controllers running while infra nodes are drained.
   * Under Cluster API it also protects a single controller, whose eviction would destroy the cluster.
   * @default true
   * @change Live
   */
  readonly disruptionBudget?: boolean;

  /**
   * Puts the cluster's Secrets into the chart, so that there is one file to apply. That file then holds private keys.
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
   * @jsii ignore
   */
  readonly onSecrets?: (secrets: readonly SecretManifest[]) => void;

  /**
   * The same as `onSecrets`, for Python, which cannot pass a function.
   * @default - none
   * @change Live
   */
  readonly secretsHandler?: ISecretsHandler;
}
