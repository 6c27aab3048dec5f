import { Reader, text } from './input/readers';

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

export function versionOf(full: string): KubernetesVersion {
  const minor = Number(full.split('.')[1]);
  return { full, minor, release: RELEASES[minor] };
}

const MINORS = Object.keys(RELEASES).map(Number);
export const EXAMPLE_VERSION: string = RELEASES[36].example;

export const kubernetesVersion: Reader<KubernetesVersion> = (value, field) => {
  const given = typeof value === 'number' ? String(value) : text(value, field);
  if (given === undefined) return undefined;
  const [, major, minor, patch] = /^v?(\d+)\.([1-9]\d*)(?:\.(0|[1-9]\d*))?$/i.exec(given.trim()) ?? [];
  if (!major) return field.refuse(value, `give a release such as "${EXAMPLE_VERSION}"`);
  if (major !== '1' || !MINORS.includes(Number(minor))) return field.refuse(value, `use Kubernetes 1.${MINORS[0]} to 1.${MINORS.at(-1)}`);
  if (!patch) return field.refuse(value, `name the patch release too, such as "${RELEASES[Number(minor)].example}", so that all nodes get the same one`);
  return versionOf(`1.${minor}.${patch}`);
};
