/*
 * A site is a place that holds clusters: a libvirt host, or a namespace of an infra cluster. It is read without any
 * asset folder, so that `list` and `destroy` can find a cluster whose folder is lost.
 */

/** Something on the platform that carries the cluster's infra-id. */
export interface Leftover {
  /** Such as `domain` or `Service`. */
  readonly kind: string;
  /** Its name on the platform. */
  readonly name: string;
  /** The libvirt host or the namespace that has it. */
  readonly location: string;
}

/** A leftover, with the way to delete it. */
export interface RemovableLeftover extends Leftover {
  /** Returns when it is gone. It is no error if something else has deleted it since it was listed. */
  remove(): Promise<unknown>;
}

/** A cluster that exists on a libvirt host or in a namespace, in whole or in part. */
export interface ExistingCluster {
  /** The id that names and labels its objects, and that `destroy` takes. */
  readonly infraId: string;
  /** The cluster's name. Undefined if neither its objects nor the form of its infra-id tell it. */
  readonly name?: string;
  /** The libvirt host or the namespace that has it. */
  readonly location: string;
  /** When the oldest of its objects was created, in ISO 8601. Undefined if the platform does not tell. */
  readonly createdAt?: string;
  /** How many VMs it has there, the bastion included. */
  readonly vms: number;
  /** How many of those VMs run. */
  readonly runningVms: number;
}

/** Where to look for clusters. Give either `uri` or `namespace`. */
export interface SiteOptions {
  /**
   * A libvirt host, such as `qemu:///system`.
   * @default - no libvirt host
   */
  readonly uri?: string;

  /**
   * A namespace of a KubeVirt infra cluster.
   * @default - no namespace
   */
  readonly namespace?: string;

  /**
   * The kubeconfig of the infra cluster.
   * @default - as kubectl finds it
   */
  readonly kubeconfig?: string;

  /**
   * The context of the infra cluster.
   * @default - the current one
   */
  readonly context?: string;

  /**
   * Is called with a line for each step of a long operation.
   * @default - nothing is reported
   */
  readonly onProgress?: (line: string) => void;
}

/**
 * What the command needs of a site. Both methods throw where no cluster could be, such as on an API server without
 * KubeVirt, because an empty answer would hide that the user is looking in the wrong place.
 */
export interface Site {
  /** How messages name it, such as `qemu:///system` or `the namespace vms`. */
  readonly name: string;
  /** Throws soon if it does not answer. Only a site that a cluster can outlive has this. */
  probe?(): Promise<unknown>;
  /**
   * One entry for each infra-id that anything here carries, even if no VM does. `name` may be left out, and the caller
   * then derives it from an infra-id of the default form.
   */
  clusters(): Promise<ExistingCluster[]>;
  /** Everything here with this infra-id, in the order in which it can be deleted. */
  leftovers(infraId: string): Promise<RemovableLeftover[]>;
}
