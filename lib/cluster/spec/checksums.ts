/* What the keys of the prop `checksums` stand for. */

import { ClusterSpec } from '.';
import { HelmAddon, UrlAddon } from '../../description/addons';
import { programOf } from '../../description/releases';
import { withoutLogin } from '../../util/redact';
import { Architecture } from '../props/pools';

/** The pins of programs as a node reads them: the hash, a colon, and the path, which is the same on every mirror. */
export function programChecksums({ checksums }: ClusterSpec, architecture: Architecture): string[] {
  return Object.keys(checksums).filter(url => programOf(url) && url.includes(architecture)).sort()
    .map(url => `${checksums[url]}:${new URL(url).pathname}`);
}

/** The key that pins an addon's manifest or chart. */
export function checksumKeyOf(addon: UrlAddon | HelmAddon): string {
  if ('url' in addon) return withoutLogin(addon.url);
  const { repository, chart, version } = addon.helm;
  // A tag cannot hold a plus, so Helm writes an underscore.
  const tag = repository.startsWith('oci://') ? version.replaceAll('+', '_') : version;
  return `${withoutLogin(repository)}/${chart}:${tag}`;
}
