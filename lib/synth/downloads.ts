/* The content of `downloads.json`. The node's scripts build the same URLs, and a test compares the two. */

import { IdentityPlan } from './identity-plan';
import { DesiredCluster } from './platform-stages';
import { helmProgram } from '../bootstrap/addons/addon-files';
import { clusterAddons } from '../bootstrap/addons/addons';
import { BootContext } from '../bootstrap/model/wiring';
import { nodeVariables } from '../bootstrap/settings/node-data';
import { hasKubeProxy } from '../cluster/patches/has-kube-proxy';
import { NodeSpec, VmSpec } from '../cluster/pools';
import { ClusterSpec } from '../cluster/spec';
import { AddonSpec, InlineAddon } from '../description/addons';
import { entriesOf } from '../description/desired-state';
import { checkedFile, DescribedDownloads, Download, ReleaseInUse } from '../description/downloads';
import { withoutLogin } from '../util/redact';

/** Calico's operator starts these by itself, so no manifest names them. */
const CALICO_IMAGES = ['node', 'cni', 'kube-controllers', 'typha', 'apiserver', 'csi', 'node-driver-registrar'];

function systemOf({ image: { os, architecture, url } }: VmSpec, packages: string[]): Download[] {
  const purpose = `${os} for ${architecture}`;
  const isRemote = /^(https?|docker):\/\//.test(url);
  return [
    ...isRemote ? [{ kind: 'disk', source: withoutLogin(url), purpose } as const] : [],
    ...packages.map(source => ({ kind: 'package', source, purpose } as const)),
  ];
}

function ofNode(context: BootContext, node: NodeSpec): Download[] {
  const variables = nodeVariables(context, node);
  const { CONTAINERD_VERSION: containerd, RUNC_VERSION: runc, CNI_PLUGINS_VERSION: plugins } = variables;
  const { architecture } = node.image;
  const release = (repository: string, version: unknown): string =>
    `https://github.com/${repository}/releases/download/v${version}`;
  const withSuffix = (url: string, suffix: string, purpose: string): Download[] =>
    checkedFile(url, url + suffix, purpose);
  const kubernetes = `https://dl.k8s.io/release/v${node.kubernetesVersion.full}/bin/linux/${architecture}`;
  const programs = ['kubeadm', 'kubelet', ...node.role === 'controller' ? ['kubectl'] : []];
  const ofContainerd = release('containerd/containerd', containerd);
  const ofRunc = release('opencontainers/runc', runc);
  const ofPlugins = release('containernetworking/plugins', plugins);
  return [
    ...systemOf(node, [variables.PACKAGES, variables.DISK_PACKAGES].flat() as string[]),
    ...programs.flatMap(name => withSuffix(`${kubernetes}/${name}`, '.sha256', 'Kubernetes')),
    ...withSuffix(`${ofContainerd}/containerd-${containerd}-linux-${architecture}.tar.gz`, '.sha256sum', 'containerd'),
    ...checkedFile(`${ofRunc}/runc.${architecture}`, `${ofRunc}/runc.sha256sum`, 'runc'),
    ...withSuffix(`${ofPlugins}/cni-plugins-linux-${architecture}-v${plugins}.tgz`, '.sha256', 'CNI plugins'),
  ];
}

function ofHelm(spec: ClusterSpec, nodes: NodeSpec[]): Download[] {
  const [publisher, version] = helmProgram({ ...spec, mirrors: {} });
  return nodes.filter(node => node.role === 'controller').flatMap(({ image: { architecture } }) => {
    const url = `${publisher}/helm-v${version}-linux-${architecture}.tar.gz`;
    return checkedFile(url, `${url}.sha256sum`, 'Helm');
  });
}

function ofCalico({ overlay }: ClusterSpec): Download[] {
  const version = overlay?.plugin === 'calico' ? overlay.chart?.version : undefined;
  return version === undefined ? [] : CALICO_IMAGES.map(name =>
    ({ kind: 'image', source: `quay.io/calico/${name}:v${version}`, purpose: 'Calico' }));
}

function releasesOf(nodes: NodeSpec[]): ReleaseInUse[] {
  return [...new Set(nodes.map(node => node.kubernetesVersion.full))].map(version => {
    const controllers = nodes.filter(node => node.role === 'controller' && node.kubernetesVersion.full === version);
    return { version, controllerArchitectures: [...new Set(controllers.map(node => node.image.architecture))] };
  });
}

/** The static pods besides kubeadm's, which are kube-vip and those among the user's files, as one manifest. */
function staticPods(nodes: NodeSpec[], { states }: DesiredCluster): InlineAddon {
  const files = nodes.flatMap(node =>
    states.has(node.name) ? entriesOf(states.get(node.name)!.entries, 'file') : node.files);
  const pods = files.filter(({ path }) => /\/manifests\/[^/]+$/.test(path)).map(({ content }) => content);
  return { name: 'static pods', prop: 'files', manifest: [...new Set(pods)].join('\n---\n') };
}

/** Cluster API can scale a pool up that is described with no node. */
function nodesOf({ pools }: IdentityPlan): NodeSpec[] {
  return pools.flatMap(pool => pool.template ? [pool.template] : pool.nodes);
}

/** The downloads whose names follow from the description alone. */
export function knownDownloads(plan: IdentityPlan, context: BootContext, addons: AddonSpec[]): Download[] {
  const { bastion } = plan.platform;
  const nodes = nodesOf(plan);
  const known = [
    ...nodes.flatMap(node => ofNode(context, node)),
    ...bastion ? systemOf(bastion.vm, ['iptables', ...bastion.wiring.guestAgent ? ['qemu-guest-agent'] : []]) : [],
    ...addons.some(addon => 'helm' in addon) ? ofHelm(context.spec, nodes) : [],
    ...ofCalico(context.spec),
  ];
  return [...new Map(known.map(download => [`${download.source} ${download.purpose}`, download])).values()];
}

export function describeDownloads(plan: IdentityPlan, desired: DesiredCluster): DescribedDownloads {
  const { context } = desired;
  const nodes = nodesOf(plan);
  const addons = clusterAddons(context);
  return {
    known: knownDownloads(plan, context, addons),
    releases: releasesOf(nodes),
    kubeadmPatch: context.spec.patches.kubeadm?.cluster ?? {},
    hasKubeProxy: hasKubeProxy(context.spec),
    addons: [...addons, staticPods(nodes, desired)],
  };
}
