/** The systems that nodes can run. */
export type OperatingSystem = 'debian-13' | 'ubuntu-24.04';

/** What a node's disk starts from. */
export interface ImageOptions {
  /** The system in the image. */
  readonly os: OperatingSystem;

  /**
   * An uncompressed qcow2 image with cloud-init: an HTTP(S) URL, on libvirt also a path from the project's root,
   * on KubeVirt also a `docker://` container disk. Software that the image already has is not downloaded.
   * @default - the publisher's cloud image for amd64, as recorded at the first synth
   */
  readonly url?: string;
}

/** A Kubernetes taint. */
export interface Taint {
  /** Such as `dedicated` or `example.com/dedicated`. */
  readonly key: string;

  /**
   * What a toleration must match.
   * @default - no value
   */
  readonly value?: string;

  /** What happens to pods that do not tolerate it. */
  readonly effect: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
}

/** A file that is on the node, owned by root, before anything is installed. */
export interface NodeFile {
  /** An absolute path. Missing folders are created. */
  readonly path: string;

  /** The text, written as UTF-8. It travels in the node's seed, not in the public output. */
  readonly content: string;

  /**
   * Permissions, as octal digits.
   * @default '0644'
   */
  readonly mode?: string;
}

/** What can be set for a pool, and again for one of its nodes. */
export interface NodeOptions {
  /**
   * Virtual CPUs. A controller needs two.
   * @default 2
   */
  readonly cpus?: number;

  /**
   * Memory, in `Mi`, `Gi` or `Ti`. A controller needs `2Gi`.
   * @default '4Gi'
   */
  readonly memory?: string;

  /**
   * The size of the root disk, in `Mi`, `Gi` or `Ti`.
   * @default '20Gi'
   */
  readonly diskSize?: string;

  /**
   * What the root disk starts from.
   * @default - the cluster's image
   */
  readonly image?: ImageOptions;

  /**
   * The Kubernetes release. Workers may be up to three minor versions behind the controllers.
   * @default - the cluster's version
   */
  readonly kubernetesVersion?: string;

  /**
   * Labels that the Node registers with. Kubernetes lets no node give itself `node-role.kubernetes.io/*`.
   * @default - none
   */
  readonly nodeLabels?: Readonly<Record<string, string>>;

  /**
   * Taints that the Node registers with. Give controllers `[]` to run ordinary pods on them.
   * @default - `node-role.kubernetes.io/control-plane:NoSchedule` on controllers, none on workers
   */
  readonly taints?: readonly Taint[];

  /**
   * Files to write on the node.
   * @default - none
   */
  readonly files?: readonly NodeFile[];
}

/** A group of nodes that are alike: the controllers, or a pool of workers. */
export interface PoolProps extends NodeOptions {
  /**
   * How many nodes. They are named `<pool>-0`, `<pool>-1` and so on; controllers `controller-0`. Not together with `names`.
   * @default 1
   */
  readonly count?: number;

  /**
   * The nodes' names, which are their host names and Node names. Not together with `count`.
   * @default - numbered, by `count`
   */
  readonly names?: readonly string[];

  /**
   * Settings for single nodes, by node name. Labels and files are added to the pool's; the rest replaces.
   * @default - none
   */
  readonly overrides?: Readonly<Record<string, NodeOptions>>;
}
