import { sha256 } from './checksums';
import { matching, oneOf, Output, refine, requiredObject, Shape } from './readers';
import { redactUrls } from '../../util/redact';
import { ImageOptions, OperatingSystem } from '../props/pools';
import { SYSTEMS } from '../upstream/images';

export const operatingSystem = oneOf(...Object.keys(SYSTEMS) as OperatingSystem[]);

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
