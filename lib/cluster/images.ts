import { matching, oneOf, Output, Shape, whole } from './input/readers';
import { ImageOptions, OperatingSystem } from './pool-props';
import { ClusterIdentity } from '../identity/cluster-identity';

const SYSTEMS: Record<OperatingSystem, { readonly url: string; readonly user: string }> = {
  'debian-13': { user: 'debian', url: 'https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-amd64.qcow2' },
  'ubuntu-24.04': { user: 'ubuntu', url: 'https://cloud-images.ubuntu.com/releases/24.04/release/ubuntu-24.04-server-cloudimg-amd64.img' },
};

export const image = whole({
  os: oneOf(...Object.keys(SYSTEMS) as OperatingSystem[]),
  url: matching(/^[^\p{Cc}]+$/u, 'give the URL or path of a qcow2 image'),
} satisfies Shape<ImageOptions>, 'os');

export interface Image {
  readonly os: OperatingSystem;
  readonly url: string;
  /** The account that gets the SSH keys. */
  readonly user: string;
}

export function resolveImage(given: Output<typeof image> | undefined, identity: ClusterIdentity): Image {
  const os = given?.os ?? identity.recorded<OperatingSystem>('image.os', 'debian-13');
  return { os, url: given?.url ?? identity.recorded(`image.url.${os}`, SYSTEMS[os].url), user: SYSTEMS[os].user };
}
