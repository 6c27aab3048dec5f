import { Reader, text } from './input/readers';
import { minorOf } from '../util/version';

/** What differs between the Kubernetes releases that this library supports. */
export interface Release {
  /** The etcd that its kubeadm runs. */
  readonly etcd: string;
  /** A patch release that exists, to name in messages. */
  readonly example: string;
}

const RELEASES: Record<number, Release> = {
  33: { etcd: '3.5', example: '1.33.13' },
  34: { etcd: '3.6', example: '1.34.11' },
  35: { etcd: '3.6', example: '1.35.8' },
  36: { etcd: '3.6', example: '1.36.5' },
  37: { etcd: '3.7', example: '1.37.2' },
};

/** How many minor versions a kubelet may be behind the API server. */
export const KUBELET_SKEW = 3;

export interface KubernetesVersion {
  /** As in `1.34.3`. */
  readonly full: string;
  readonly minor: number;
  readonly release: Release;
}

const OLDEST_MINOR = Math.min(...Object.keys(RELEASES).map(Number));
export const NEWEST_MINOR: number = Math.max(...Object.keys(RELEASES).map(Number));
export const EXAMPLE_VERSION: string = RELEASES[36].example;

/** A release that is newer than the library is treated like the newest one that it knows. */
export function versionOf(full: string): KubernetesVersion {
  const minor = minorOf(full);
  return { full, minor, release: RELEASES[Math.min(minor, NEWEST_MINOR)] };
}

export const kubernetesVersion: Reader<KubernetesVersion> = (value, field) => {
  const given = typeof value === 'number' ? String(value) : text(value, field);
  if (given === undefined) return undefined;
  const [, major, minor, patch] = /^v?(\d+)\.([1-9]\d{0,2})(?:\.(0|[1-9]\d*))?$/i.exec(given.trim()) ?? [];
  if (!major) return field.refuse(value, `give a release such as "${EXAMPLE_VERSION}"`);
  if (major !== '1' || Number(minor) < OLDEST_MINOR) {
    return field.refuse(value, `use Kubernetes 1.${OLDEST_MINOR} to 1.${NEWEST_MINOR}`);
  }
  if (!patch) {
    const example = RELEASES[Number(minor)]?.example ?? `1.${minor}.0`;
    return field.refuse(value, `name the patch release too, such as "${example}", so that all nodes get the same one`);
  }
  return versionOf(`1.${minor}.${patch}`);
};
