import { isIP } from 'node:net';
import { floatingAddresses, usesKubeVip } from './floating';
import { imageRepository } from './kubeadm';
import { roleLabelRules } from './role-labels';
import { defaultShutdown } from './upkeep';
import { proxyRoute } from '../../cluster/proxy-route';
import { programChecksums } from '../../cluster/spec/checksums';
import { frozenSettings } from '../../cluster/spec/frozen';
import { hasCoreDns, hasKubeProxy } from '../../cluster/spec/kubeadm-addons';
import { NodeSpec } from '../../cluster/spec/pools';
import { KUBELET_SKEW } from '../../cluster/upstream/versions';
import { REVISION_VARIABLE } from '../../description/desired-state';
import { HANDSHAKE_PORT } from '../../description/ports';
import { PUBLISHERS } from '../../description/releases';
import { blankServerName } from '../../identity/credentials';
import { SCRIPTS_REVISION } from '../model/scripts';
import { Variables } from '../model/variables';
import { DownloadSettings } from '../model/vm-setup';
import { BootContext } from '../model/wiring';

/** What a node downloads if its image lacks it: containerd's long-term release, and what that is tested with. */
const DEFAULT_VERSIONS = { containerd: '2.3.4', runc: '1.4.3', cniPlugins: '1.9.1' };

export function softwareVersions({ spec }: BootContext): typeof DEFAULT_VERSIONS {
  return { ...DEFAULT_VERSIONS, ...spec.components };
}

/** Only a version that the user has pinned replaces what a node has, so a new default moves no running node. */
function softwareVariables(context: BootContext): Variables {
  const { components } = context.spec;
  const { containerd, runc, cniPlugins } = softwareVersions(context);
  return {
    CONTAINERD_VERSION: containerd,
    RUNC_VERSION: runc,
    CNI_PLUGINS_VERSION: cniPlugins,
    PINNED_CONTAINERD: components.containerd,
    PINNED_RUNC: components.runc,
    PINNED_CNI_PLUGINS: components.cniPlugins,
  };
}

export function downloadSettings({ spec, wiring }: BootContext): DownloadSettings {
  return { proxy: proxyRoute(spec, wiring), aptMirror: spec.mirrors.apt, caBundle: spec.extraCaCertificates };
}

function controllerVariables({ spec, wiring, controllers, founder, pools }: BootContext, node: NodeSpec): Variables {
  // Only the founder lists the other controllers, so that a new controller changes no seed but the founder's.
  const peers = node.name === founder ? controllers.filter(other => other.name !== founder) : [];
  return {
    FOUNDER: node.name === founder,
    PEER_NAMES: peers.map(peer => peer.name),
    PEER_SERVER_NAMES: peers.map(peer => blankServerName(peer.name)),
    PEER_HOSTS: peers.map(peer => wiring.locate(peer)).map(({ address, stableName }) => address ?? stableName!),
    FORMER_FOUNDERS: node.name === founder ? wiring.formerFounders ?? [] : [],
    HANDSHAKE_PORT,
    // Whether /etc/hosts can point the API's name at this controller's own API server.
    API_CAN_BE_LOCAL: !isIP(wiring.api.host) && wiring.api.port === wiring.bindPort,
    SNAPSHOT_MINUTES: spec.etcdSnapshots.intervalMinutes,
    SNAPSHOTS_KEPT: spec.etcdSnapshots.keep,
    // No script reads this. It lets sync refuse a change to or from these plugins.
    POD_NETWORK: spec.overlay?.chart && frozenSettings(spec)['cni.plugin'],
    KUBEADM_ADDONS: [...hasCoreDns(spec) ? ['coredns'] : [], ...hasKubeProxy(spec) ? ['kube-proxy'] : []],
    ROLE_LABEL_RULES: founder ? roleLabelRules(pools) : [],
  };
}

/** The variables that say where, and through which proxy, a VM downloads. */
export function downloadVariables(context: BootContext): Variables {
  const { mirrors } = context.spec;
  const { proxy } = downloadSettings(context);
  return {
    KUBERNETES_MIRROR: mirrors.kubernetes ?? PUBLISHERS.kubernetes,
    GITHUB_MIRROR: mirrors.github ?? PUBLISHERS.github,
    APT_MIRROR: mirrors.apt,
    PROXY: proxy?.url,
    NO_PROXY_LIST: proxy?.exceptions.join(','),
  };
}

/** The variables of `node.env`, the file from which the node's scripts take all their settings. */
export function nodeVariables(context: BootContext, node: NodeSpec): Variables {
  const { spec, wiring } = context;
  const isController = node.role === 'controller';
  const { address, address6, stableName, guestAgent, annotations } = wiring.locate(node);
  // These are the floating addresses that keepalived holds, with the protocol VRRP.
  const vrrp = Object.entries(usesKubeVip(node) ? {} : floatingAddresses(context, node));
  const holdsIngress = vrrp.some(([purpose]) => purpose === 'ingress');
  const mountedDisks = node.dataDisks.filter(disk => disk.mountPath);
  // Flatcar and Fedora CoreOS have no package manager, so they get no packages.
  const packages = (names: string[]): string[] => node.image.provisioner === 'ignition' ? [] : [...new Set(names)];
  return {
    [REVISION_VARIABLE]: SCRIPTS_REVISION,
    NODE_NAME: node.name,
    ROLE: node.role,
    NODE_PATCH: annotations && JSON.stringify({ metadata: { annotations } }),
    PLANNED_ADDRESS: address,
    PLANNED_ADDRESS6: address6,
    DUAL_STACK: spec.dualStack,
    STABLE_NAME: stableName,
    API_HOST: wiring.api.host,
    API_PORT: wiring.api.port,
    FLOATING_ADDRESS: wiring.floating?.api?.address,
    VRRP_INSTANCES: vrrp.map(([purpose, floating]) => `${purpose}:${floating.address}:${floating.routerId}`),
    INGRESS_PORTS: holdsIngress ? [spec.ingress!.httpPort, spec.ingress!.httpsPort].map(String) : [],
    DATA_DISKS: mountedDisks.map(disk => `${disk.name}:${disk.mountPath}:${disk.filesystem}`),
    DISK_PACKAGES: packages(mountedDisks.map(disk => disk.filesystem === 'xfs' ? 'xfsprogs' : 'e2fsprogs')),
    KUBERNETES_VERSION: node.kubernetesVersion.full,
    ALLOWED_SKEW: isController ? 0 : KUBELET_SKEW,
    ...softwareVariables(context),
    CHECKSUMS: programChecksums(spec, node.image.architecture),
    PACKAGES: packages([
      'iptables',
      ...vrrp.length > 0 ? ['keepalived'] : [],
      ...guestAgent ? ['qemu-guest-agent'] : [],
    ]),
    USER_PACKAGES: node.packages,
    USER_UNITS: node.units,
    DEFAULT_SHUTDOWN: defaultShutdown(spec) !== undefined,
    IMAGE_REPOSITORY: imageRepository(spec),
    ...downloadVariables(context),
    BUNDLE_URL: spec.bundle?.url,
    BUNDLE_SHA256: spec.bundle?.sha256,
    ...isController && controllerVariables(context, node),
  };
}
