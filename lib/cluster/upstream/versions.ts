import { minorOf } from '../../util/version';

/** What differs between the Kubernetes releases that this library supports. */
export interface Release {
  /** The etcd that its kubeadm runs. */
  readonly etcd: string;
  /** The cluster autoscaler that is meant for it, or else the newest. */
  readonly autoscaler: string;
  /** A patch release that exists, to name in messages. */
  readonly example: string;
}

export const RELEASES: Record<number, Release> = {
  33: { etcd: '3.5', autoscaler: '1.33.6', example: '1.33.13' },
  34: { etcd: '3.6', autoscaler: '1.34.5', example: '1.34.11' },
  35: { etcd: '3.6', autoscaler: '1.35.2', example: '1.35.8' },
  36: { etcd: '3.6', autoscaler: '1.36.1', example: '1.36.5' },
  37: { etcd: '3.7', autoscaler: '1.36.1', example: '1.37.2' },
};

/** By etcd's minor version: what every member must run before the first one gets that. Its upgrade guide names it. */
export const OLDEST_ETCD_BEFORE: Record<number, string | undefined> = { 7: '3.6.11' };

/** How many minor versions a kubelet may be behind the API server. */
export const KUBELET_SKEW = 3;

export interface KubernetesVersion {
  /** As in `1.34.3`. */
  readonly full: string;
  readonly minor: number;
  readonly release: Release;
}

export const OLDEST_MINOR: number = Math.min(...Object.keys(RELEASES).map(Number));
export const NEWEST_MINOR: number = Math.max(...Object.keys(RELEASES).map(Number));
export const EXAMPLE_VERSION: string = RELEASES[36].example;

/** A release that is newer than the library is treated like the newest one that it knows. */
export function versionOf(full: string): KubernetesVersion {
  const minor = minorOf(full);
  return { full, minor, release: RELEASES[Math.min(minor, NEWEST_MINOR)] };
}
