/** A Helm chart, and the values to install it with. */
export interface HelmChart {
  /**
   * The URL of a chart repository, or `oci://` and the path in a registry below which the chart is. A user and a
   * password go into the URL of a chart repository, and into `registries` for a registry.
   */
  readonly repository: string;

  /** The chart's name in that repository. */
  readonly chart: string;

  /** One exact version of the chart, such as `1.19.2`. */
  readonly version: string;

  /**
   * Values that replace the chart's defaults: an object, or the text of a `values.yaml`.
   * @default - none
   */
  readonly values?: string | Readonly<Record<string, unknown>>;
}

/** What the methods of `Cluster` that add an addon have in common. */
export interface AddonOptions {
  /**
   * The namespace of the objects that name none, and of a Helm release. It is created if it is missing.
   * @default 'default'
   */
  readonly namespace?: string;
}

/** The argument of `Cluster.addHelmChart`. */
export interface HelmChartOptions extends HelmChart, AddonOptions {}

/**
 * Something that is installed in the cluster when it forms, and kept up to date by `virt-cluster sync`.
 * It has exactly one of `manifest`, `url` and `helm`.
 */
export interface Addon extends AddonOptions {
  /** Names it in `virt-cluster status` and `virt-cluster diff`. It is also the name of a Helm release. */
  readonly name: string;

  /**
   * YAML text with any number of documents, or a list of Kubernetes objects.
   * @default - the addon has `url` or `helm`
   */
  readonly manifest?: string | readonly object[];

  /**
   * The URL of a manifest, which a controller downloads. It needs `sha256`.
   * @default - the addon has `manifest` or `helm`
   */
  readonly url?: string;

  /**
   * The SHA-256 of the file at `url`, as `sha256sum` prints it. A file with another one is not applied.
   * @default - the addon has no `url`
   */
  readonly sha256?: string;

  /**
   * A chart, which a controller installs with Helm.
   * @default - the addon has `manifest` or `url`
   */
  readonly helm?: HelmChart;
}
