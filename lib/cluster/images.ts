import { Field } from './input/faults';
import { accepts, matching, oneOf, Output, Shape, text, whole } from './input/readers';
import { quantity } from './input/sizes';
import { Architecture, ImageOptions, OperatingSystem } from './pool-props';
import { ClusterIdentity } from '../identity/cluster-identity';

export type Hypervisor = 'kubevirt' | 'libvirt';

interface System {
  readonly user: string;
  readonly provisioner: 'cloud-init' | 'ignition';
  /** The virtual size of the publisher's image, rounded up. */
  readonly sizeMiB: number;
  /** Undefined where the publisher has none that the hypervisor can use as it is. */
  url(architecture: Architecture, hypervisor: Hypervisor): string | undefined;
}

const GIBIBYTE = 1024;
const FLATCAR_FILES = { kubevirt: { amd64: 'kubevirt_image.qcow2', arm64: 'kubevirt_image.qcow2' }, libvirt: { amd64: 'qemu_image.img', arm64: 'qemu_uefi_image.img' } };

const SYSTEMS: Record<OperatingSystem, System> = {
  'debian-13': {
    user: 'debian',
    provisioner: 'cloud-init',
    sizeMiB: 4 * GIBIBYTE,
    url: architecture => `https://cloud.debian.org/images/cloud/trixie/latest/debian-13-genericcloud-${architecture}.qcow2`,
  },
  'ubuntu-24.04': {
    user: 'ubuntu',
    provisioner: 'cloud-init',
    sizeMiB: 4 * GIBIBYTE,
    url: architecture => `https://cloud-images.ubuntu.com/releases/24.04/release/ubuntu-24.04-server-cloudimg-${architecture}.img`,
  },
  'flatcar': {
    user: 'core',
    provisioner: 'ignition',
    sizeMiB: 13 * GIBIBYTE,
    url: (architecture, hypervisor) =>
      `https://stable.release.flatcar-linux.net/${architecture}-usr/4593.2.5/flatcar_production_${FLATCAR_FILES[hypervisor][architecture]}`,
  },
  'fedora-coreos': {
    user: 'core',
    provisioner: 'ignition',
    sizeMiB: 10 * GIBIBYTE,
    url: (architecture, hypervisor) => hypervisor === 'kubevirt' && architecture === 'amd64' ? 'docker://quay.io/fedora/fedora-coreos-kubevirt:stable' : undefined,
  },
};

export const image = whole({
  os: oneOf(...Object.keys(SYSTEMS) as OperatingSystem[]),
  url: matching(/^[^\p{Cc}]+$/u, 'give the URL or path of a qcow2 image'),
  architecture: oneOf('amd64', 'arm64'),
} satisfies Shape<ImageOptions>, 'os');

export type ImageInput = Output<typeof image>;

export interface Image extends Pick<System, 'user' | 'provisioner' | 'sizeMiB'> {
  readonly os: OperatingSystem;
  readonly architecture: Architecture;
  readonly url: string;
  /** Whether `sizeMiB` is known, and not only what is usual for the system. */
  readonly isPublishers: boolean;
}

export function machineName(architecture: Architecture): string {
  return architecture === 'arm64' ? 'aarch64' : 'x86_64';
}

function askForImage(architecture: Architecture, hypervisor: Hypervisor, field: Field): string {
  field.at('url').report(hypervisor === 'libvirt'
    ? 'is required, because Fedora CoreOS publishes its QEMU image compressed. Give the path of the file that this makes: '
      + `coreos-installer download --platform qemu --format qcow2.xz --decompress --architecture ${machineName(architecture)}`
    : `is required, because Fedora CoreOS publishes no KubeVirt image for ${architecture}`);
  return 'https://unknown.invalid';
}

export function resolveImage(given: ImageInput | undefined, identity: ClusterIdentity, hypervisor: Hypervisor, field: Field): Image {
  const os = given?.os ?? identity.recorded<OperatingSystem>('image.os', 'debian-13', value => Object.hasOwn(SYSTEMS, String(value)));
  const architecture = given?.architecture ?? 'amd64';
  const { url: publishersUrl, ...system } = SYSTEMS[os];
  const today = publishersUrl(architecture, hypervisor);
  const key = `image.url.${os}${architecture === 'amd64' ? '' : `.${architecture}`}`;
  const url = given?.url ?? (today ? identity.recorded(key, today, accepts(text)) : askForImage(architecture, hypervisor, field));
  return { ...system, os, architecture, url, isPublishers: !given?.url };
}

export function refuseSmallDisk(diskMiB: number, imageMiB: number, field: Field): void {
  if (diskMiB < imageMiB) field.refuse(quantity(diskMiB), `the image needs ${quantity(imageMiB)}, so give at least that`);
}
