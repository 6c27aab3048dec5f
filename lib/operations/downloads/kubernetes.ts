/* The images of Kubernetes itself. The tags of etcd, CoreDNS and pause can change with any patch release. */

import { OLDEST_ETCD_BEFORE } from '../../cluster/upstream/versions';
import { DescribedDownloads, Download, ReleaseInUse } from '../../description/downloads';
import { releaseFiles } from '../../description/releases';
import { JsonObject } from '../../util/json';
import { minorOf, versionIn } from '../../util/version';
import { ClientError, orError } from '../session/errors';
import { run } from '../session/process';

const DEFAULT_REPOSITORY = 'registry.k8s.io';
const SOURCE = 'https://raw.githubusercontent.com/kubernetes/kubernetes';
export const KUBERNETES_PURPOSE = 'Kubernetes';
/** The purpose of an image that no new node needs. */
export const FOR_UPGRADE = 'etcd upgrade';
const CONTROL_PLANE = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

interface Tags {
  readonly etcd: string;
  readonly coredns: string;
  readonly pause: string;
}

interface ImageSettings {
  readonly imageRepository?: string;
  readonly imageTag?: string;
}

/** The part of kubeadm's ClusterConfiguration that chooses images. */
interface ImagePatch {
  readonly imageRepository?: string;
  readonly dns?: ImageSettings;
  readonly etcd?: { readonly local?: ImageSettings };
}

function tagsIn(text: string, patterns: Record<keyof Tags, RegExp>): Tags | undefined {
  const [etcd, coredns, pause] =
    [patterns.etcd, patterns.coredns, patterns.pause].map(pattern => pattern.exec(text)?.[1]);
  return etcd && coredns && pause ? { etcd, coredns, pause } : undefined;
}

/** Only the kubeadm of that very release knows them. */
async function tagsOfOwnKubeadm(version: string): Promise<Tags | undefined> {
  const installed = await orError(run('kubeadm', ['version', '--output=short']));
  if (installed instanceof ClientError || installed.trim() !== `v${version}`) return undefined;
  const listed = await run('kubeadm', ['config', 'images', 'list', `--kubernetes-version=v${version}`]);
  return tagsIn(listed, { etcd: /\/etcd:(\S+)/, coredns: /\/coredns:(\S+)/, pause: /\/pause:(\S+)/ });
}

/** kubeadm is published for Linux alone, and its source can be read on any system. */
async function tagsInSource(version: string, fetchText: (url: string) => Promise<string>): Promise<Tags> {
  const url = `${SOURCE}/v${version}/cmd/kubeadm/app/constants/constants.go`;
  const source = await orError(fetchText(url));
  const tags = source instanceof ClientError ? undefined : tagsIn(source, {
    // The table may lack the release itself, as that of 1.37 does. kubeadm then takes its highest entry, the last one.
    etcd: new RegExp(`SupportedEtcdVersion += map[^}]*?(?:\\b${minorOf(version)}:|:(?=[^:}]*})) +"([^"]+)"`),
    coredns: /\bCoreDNSVersion += "([^"]+)"/,
    pause: /\bPauseVersion += "([^"]+)"/,
  });
  if (tags) return tags;
  const reason = source instanceof ClientError ? source.message : `${url} does not name them`;
  throw new ClientError(`${reason}. Put kubeadm ${version} on the PATH, and it is asked instead`);
}

function repositoryOf(patch: JsonObject): string {
  return (patch as ImagePatch).imageRepository ?? DEFAULT_REPOSITORY;
}

function images(...sources: string[]): Download[] {
  return sources.map(source => ({ kind: 'image', source, purpose: KUBERNETES_PURPOSE }));
}

/** The images whose tag is the controllers' release. That goes for the kube-proxy of an older worker too. */
export function controlPlaneImages({ kubeadmPatch, hasKubeProxy }: DescribedDownloads, version: string): Download[] {
  const names = [...CONTROL_PLANE, ...hasKubeProxy ? ['kube-proxy'] : []];
  return images(...names.map(name => `${repositoryOf(kubeadmPatch)}/${name}:v${version}`));
}

/** The images of etcd 3.6.0 to 3.6.4 cannot restore a snapshot, so a controller then downloads etcd's release. */
function restoreTool(etcdTag: string, architectures: readonly string[]): Download[] {
  const version = /^v?(3\.6\.[0-4])(?!\d)/.exec(etcdTag)?.[1];
  return version ? architectures.flatMap(architecture => releaseFiles('etcd', version, architecture)) : [];
}

/** The image that an upgrade to this release of etcd goes through, if any. */
function etcdOnTheWay(repository: string, etcdTag: string): Download[] {
  const version = OLDEST_ETCD_BEFORE[minorOf(versionIn(etcdTag) ?? '')];
  return version ? [{ kind: 'image', source: `${repository}:${version}-0`, purpose: FOR_UPGRADE }] : [];
}

/** Where kubeadm takes each of these from, without the tag. */
function repositoriesOf({ kubeadmPatch }: DescribedDownloads): Tags {
  const repository = repositoryOf(kubeadmPatch);
  const { dns, etcd } = kubeadmPatch as ImagePatch;
  // Only in the default registry does CoreDNS have a folder of its own.
  const dnsRepository = dns?.imageRepository ?? repository;
  const dnsFolder = dnsRepository === DEFAULT_REPOSITORY ? `${dnsRepository}/coredns` : dnsRepository;
  const etcdFolder = etcd?.local?.imageRepository ?? repository;
  return { pause: `${repository}/pause`, etcd: `${etcdFolder}/etcd`, coredns: `${dnsFolder}/coredns` };
}

export function isChosenByKubeadm(described: DescribedDownloads, image: string): boolean {
  return Object.values(repositoriesOf(described)).includes(image.replace(/:[\w.-]+$/, ''));
}

export function isForControllers(described: DescribedDownloads, image: string): boolean {
  const names = CONTROL_PLANE.map(name => `${repositoryOf(described.kubeadmPatch)}/${name}`);
  return [...names, repositoriesOf(described).etcd].some(name => image.startsWith(`${name}:`));
}

export function controllersRelease({ releases }: DescribedDownloads): string {
  return releases.find(release => release.controllerArchitectures.length > 0)!.version;
}

/** The downloads whose versions the release's kubeadm chooses. */
export async function chosenByKubeadm(
  described: DescribedDownloads, { version, controllerArchitectures }: ReleaseInUse, hasDns: boolean,
  fetchText: (url: string) => Promise<string>,
): Promise<Download[]> {
  const tags = await tagsOfOwnKubeadm(version) ?? await tagsInSource(version, fetchText);
  const repositories = repositoriesOf(described);
  const pause = images(`${repositories.pause}:${tags.pause}`);
  if (controllerArchitectures.length === 0) return pause;
  const { dns, etcd } = described.kubeadmPatch as ImagePatch;
  const etcdTag = etcd?.local?.imageTag ?? tags.etcd;
  return [
    ...pause,
    ...images(`${repositories.etcd}:${etcdTag}`),
    ...etcdOnTheWay(repositories.etcd, etcdTag),
    ...hasDns ? images(`${repositories.coredns}:${dns?.imageTag ?? tags.coredns}`) : [],
    ...restoreTool(etcdTag, controllerArchitectures),
  ];
}
