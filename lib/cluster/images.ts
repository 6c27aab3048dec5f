import { Defaults } from './defaults';
import { sha256 } from './input/checksums';
import { Field } from './input/faults';
import { accepts, matching, oneOf, Output, refine, requiredObject, Shape, text } from './input/readers';
import { quantity } from './input/sizes';
import { Architecture, ImageOptions, OperatingSystem } from './props/pools';
import { redactUrls } from '../util/redact';

/** The URL of a publisher's image, or why there is none. The reason ends the sentence "url is required, because". */
export type PublishedImage = { readonly url: string } | { readonly missingBecause: string };

/** The image that each system's publisher offers for one platform. */
export type PublishedImages = Record<OperatingSystem, (architecture: Architecture) => PublishedImage>;

/** The systems whose one cloud image boots on every platform. */
export const CLOUD_IMAGES = {
  'debian-13': architecture => ({
    url: `https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-${architecture}.qcow2`,
  }),
  'ubuntu-24.04': architecture => ({
    url: `https://cloud-images.ubuntu.com/releases/24.04/release/ubuntu-24.04-server-cloudimg-${architecture}.img`,
  }),
} satisfies Partial<PublishedImages>;

/** @param file the end of the file's name, which Flatcar chooses by hypervisor */
export function flatcarImage(architecture: Architecture, file: string): PublishedImage {
  return { url: `https://stable.release.flatcar-linux.net/${architecture}-usr/4593.2.5/flatcar_production_${file}` };
}

interface System {
  /** The account that gets the SSH keys. */
  readonly user: string;
  readonly provisioner: 'cloud-init' | 'ignition';
  /** The virtual size of the publisher's image, rounded up. */
  readonly sizeMiB: number;
}

const SYSTEMS: Record<OperatingSystem, System> = {
  'debian-13': { user: 'debian', provisioner: 'cloud-init', sizeMiB: 4 * 1024 },
  'ubuntu-24.04': { user: 'ubuntu', provisioner: 'cloud-init', sizeMiB: 4 * 1024 },
  'flatcar': { user: 'core', provisioner: 'ignition', sizeMiB: 13 * 1024 },
  'fedora-coreos': { user: 'core', provisioner: 'ignition', sizeMiB: 10 * 1024 },
};

/** The accounts that the systems have. */
export const ACCOUNTS: readonly string[] = Object.values(SYSTEMS).map(({ user }) => user);

const operatingSystem = oneOf(...Object.keys(SYSTEMS) as OperatingSystem[]);

const imageUrl = refine(matching(/^[^\p{Cc}]+$/u, 'give the URL or path of a qcow2 image'), (url, field) =>
  redactUrls(url) === url ? url : field.refuse(url, 'the URL goes into the public output, so it can have no login, and '
    + 'no query that could be a token. On libvirt, download the image and give its path. On KubeVirt, import it with a '
    + 'DataVolume of your own, whose secretRef names the login, and give "pvc://NAMESPACE/NAME"'));

export const image = requiredObject({
  os: operatingSystem,
  url: imageUrl,
  sha256,
  architecture: oneOf('amd64', 'arm64'),
} satisfies Shape<ImageOptions>, 'os');

export type ImageInput = Output<typeof image>;

export interface Image extends System {
  readonly os: OperatingSystem;
  readonly architecture: Architecture;
  readonly url: string;
  readonly sha256?: string;
  /** Whether it is the publisher's image. Only then is `sizeMiB` known, and not just usual for the system. */
  readonly isPublishers: boolean;
}

/** The architecture as `uname -m` and QEMU name it. */
export function machineName(architecture: Architecture): string {
  return architecture === 'arm64' ? 'aarch64' : 'x86_64';
}

export function resolveImage(
  given: ImageInput | undefined, published: PublishedImages, defaults: Defaults, field: Field,
): Image {
  const os = given?.os ?? defaults.get<OperatingSystem>('image.os', 'debian-13', accepts(operatingSystem));
  const architecture = given?.architecture ?? 'amd64';
  const publishersUrl = (): string => {
    const offer = published[os](architecture);
    const key = architecture === 'amd64' ? `image.url.${os}` : `image.url.${os}.${architecture}`;
    if ('url' in offer) return defaults.get(key, offer.url, accepts(text));
    field.at('url').report(`is required, because ${offer.missingBecause}`);
    // A stand-in, so that the other checks can go on.
    return 'https://unknown.invalid';
  };
  if (given?.sha256 && !given.url && Object.hasOwn(CLOUD_IMAGES, os)) {
    field.at('url').report('is required with sha256, because the publisher replaces the image at the default URL');
  }
  const url = given?.url ?? publishersUrl();
  return { ...SYSTEMS[os], os, architecture, url, sha256: given?.sha256, isPublishers: !given?.url };
}

export function refuseSmallDisk(diskMiB: number, imageMiB: number, field: Field): void {
  if (diskMiB >= imageMiB) return;
  field.refuse(quantity(diskMiB), `the image needs ${quantity(imageMiB)}, so give at least that`);
}
