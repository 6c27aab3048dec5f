/** The Service in front of the controllers. Nodes reach the API through it too. */
export interface ApiServiceOptions {
  /**
   * `NodePort` needs the cluster's `apiEndpoint.host`, which is where clients reach the infra cluster's nodes.
   * @default 'ClusterIP'
   */
  readonly type?: 'ClusterIP' | 'NodePort' | 'LoadBalancer';

  /**
   * The port on the infra cluster's nodes.
   * @default - for `NodePort`, the cluster's `apiEndpoint.port`, or else one that is picked and recorded at the first synth
   */
  readonly nodePort?: number;

  /**
   * Further labels for the Service.
   * @default - none
   */
  readonly labels?: Readonly<Record<string, string>>;

  /**
   * Annotations for the Service, such as those of a load balancer.
   * @default - none
   */
  readonly annotations?: Readonly<Record<string, string>>;
}

/** Settings for a cluster whose VMs run on KubeVirt. */
export interface KubeVirtPlatformProps {
  /**
   * The namespace of the infra cluster that everything goes into. It must exist.
   * @default - the chart's namespace, or else `default`
   */
  readonly namespace?: string;

  /**
   * The Service in front of the controllers.
   * @default - a ClusterIP Service
   */
  readonly apiService?: ApiServiceOptions;

  /**
   * The infra cluster's pod, Service and node ranges. The cluster's own may not overlap them, and its proxy is not used for them.
   * @default - unknown, and not checked
   */
  readonly infraCidrs?: readonly string[];

  /**
   * The domain of the infra cluster's Services, by whose names the nodes find the controllers.
   * @default 'cluster.local'
   */
  readonly infraClusterDomain?: string;

  /**
   * The storage class of the VMs' disks.
   * @default - the infra cluster's default
   */
  readonly storageClassName?: string;

  /**
   * Puts the nodes' Secrets into the chart, for one file to apply. That file then holds the cluster's private keys.
   * @default false
   */
  readonly secretsInChart?: boolean;
}
