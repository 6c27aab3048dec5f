import { ChartValues } from './addons';

/** The options of a feature that is installed from its publisher's Helm chart. */
export interface ChartFeatureOptions {
  /**
   * The release to install. For `ingressController` it is the version of Traefik's chart.
   * @default - the library's choice, which is recorded when the feature is first turned on
   */
  readonly version?: string;

  /**
   * Values for the chart, as an addon's `helm.values` takes them. They are merged over the library's.
   * @default - none
   */
  readonly values?: ChartValues;
}

/** Volumes that are folders on a node, from local-path-provisioner. */
export interface StorageFeatureOptions extends ChartFeatureOptions {
  /**
   * The folder on each node below which new volumes are made, such as the `mountPath` of a data disk.
   * @default '/var/lib/local-path-provisioner'
   */
  readonly path?: string;
}

/** The IPv4 addresses for Services of the type LoadBalancer. */
export interface LoadBalancerRange {
  /** The first address. */
  readonly first: string;

  /** The last address, which is included. */
  readonly last: string;
}

/** MetalLB's settings. They are for libvirt: on KubeVirt, the infra cluster gives Services their addresses. */
export interface LoadBalancerFeatureOptions extends ChartFeatureOptions {
  /**
   * Addresses in the nodes' network that nothing else uses. It is required on a bridge or an existing network.
   * @default - the last eighth of a network that is created, which is `.223` to `.254` of a /24
   */
  readonly range?: LoadBalancerRange;
}

/** The enforcement of NetworkPolicies by kube-network-policies. Cilium and Calico do that themselves. */
export interface NetworkPolicyFeatureOptions {
  /**
   * The release: 0.9.2, 1.0.0, 1.1.0 or 1.1.1.
   * @default - the library's choice, which is recorded when the feature is first turned on
   */
  readonly version?: string;
}

/** Traefik, for Ingress and the Gateway API. */
export interface IngressControllerFeatureOptions extends ChartFeatureOptions {
  /**
   * The release of the Gateway API whose CRDs are installed.
   * @default - the library's choice, which is recorded when the feature is first turned on
   */
  readonly gatewayApiVersion?: string;
}

/** What workloads expect of a cluster beyond Kubernetes itself. Each entry is `true`, or an object of options. */
export interface Features {
  /**
   * metrics-server, for `kubectl top` and the autoscaling of pods. The kubelets get certificates from the cluster's CA.
   * @default false
   */
  readonly metrics?: boolean | ChartFeatureOptions;

  /**
   * The StorageClass `local-path`. It is the default class, unless `csi` on KubeVirt has one.
   * @default false
   */
  readonly storage?: boolean | StorageFeatureOptions;

  /**
   * Addresses for Services of the type LoadBalancer: from MetalLB on libvirt, and from `cloudProvider` on KubeVirt.
   * @default false
   */
  readonly loadBalancer?: boolean | LoadBalancerFeatureOptions;

  /**
   * Enforces NetworkPolicies, which flannel alone ignores.
   * @default false
   */
  readonly networkPolicy?: boolean | NetworkPolicyFeatureOptions;

  /**
   * Traefik, at the cluster's `ingress` address. It turns `ingress` on.
   * @default false
   */
  readonly ingressController?: boolean | IngressControllerFeatureOptions;
}
