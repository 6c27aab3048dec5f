/* What the keys of the prop `checksums` stand for. */

import { HelmAddon, UrlAddon } from '../../description/addons';
import { withoutLogin } from '../../util/redact';
import { Architecture } from '../props/pools';
import { ClusterSpec } from '../spec';

const VERSION = String.raw`\d+\.\d+\.\d+[\w.-]*`;
const ARCHITECTURE = '(amd64|arm64)';

function onGitHub(repository: string, file: string): string {
  return `github.com/${repository}/releases/download/v${VERSION}/${file}`;
}

const PROGRAM_URL = new RegExp(`^https://(${[
  `dl.k8s.io/release/v${VERSION}/bin/linux/${ARCHITECTURE}/kube(adm|let|ctl)`,
  onGitHub('containerd/containerd', `containerd-${VERSION}-linux-${ARCHITECTURE}.tar.gz`),
  onGitHub('opencontainers/runc', `runc.${ARCHITECTURE}`),
  onGitHub('containernetworking/plugins', `cni-plugins-linux-${ARCHITECTURE}-v${VERSION}.tgz`),
  onGitHub('etcd-io/etcd', `etcd-v${VERSION}-linux-${ARCHITECTURE}.tar.gz`),
  `get.helm.sh/helm-v${VERSION}-linux-${ARCHITECTURE}.tar.gz`,
].join('|')})$`);

/**
 * The program of which this publisher's URL is a release, by the first word of the file's name, as install.sh knows it
 * too. Undefined if nodes download no such program.
 */
export function programOf(url: string): string | undefined {
  return PROGRAM_URL.test(url) ? /\/(\w+)[^/]*$/.exec(url)![1] : undefined;
}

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
