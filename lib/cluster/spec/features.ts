/* Settles `features` and `cni`. `bootstrap/features` makes "presets" of them: addons that the library describes. */

import { Defaults } from './defaults';
import { JsonObject } from '../../util/json';
import { ClusterInput } from '../input/cluster';
import { release } from '../input/components';
import { Field } from '../input/faults';
import { policyRelease } from '../input/features';
import { PatchSet } from '../input/patches';
import { accepts } from '../input/readers';
import { Values } from '../input/values';
import { LoadBalancerRange } from '../props/features';
import { PlatformTraits } from '../props/platform';

/** What a preset installs in a cluster that has recorded no version for it. */
const DEFAULT_VERSIONS = {
  'features.metrics.version': '0.9.0',
  'features.storage.version': '0.0.37',
  'features.loadBalancer.version': '0.16.1',
  'features.networkPolicy.version': '1.1.1',
  'features.ingressController.version': '41.3.0',
  'features.ingressController.gatewayApiVersion': '1.5.1',
  'cni.cilium.version': '1.20.0',
  'cni.calico.version': '3.32.1',
};
/** metrics-server 0.9 needs Kubernetes 1.34. */
const METRICS_FOR_KUBERNETES_33 = '0.8.1';
const DEFAULT_STORAGE_PATH = '/var/lib/local-path-provisioner';

export interface ChartPreset {
  readonly version: string;
  /** The user's own. */
  readonly values?: Values;
}

/** A pod network that the library installs. All of them send pods' packets through VXLAN. */
export interface OverlaySpec {
  readonly plugin: 'flannel' | 'cilium' | 'calico';
  readonly port: number;
  readonly mtu?: number;
  /** Undefined for flannel, which has no chart. */
  readonly chart?: ChartPreset;
}

/** An entry is undefined where the feature is off, or the pod network provides it. */
export interface FeatureSpec {
  readonly metrics?: ChartPreset;
  readonly storage?: ChartPreset & { readonly path: string };
  /** It has no chart on a platform that has load balancers of its own. */
  readonly loadBalancer?: { readonly chart?: ChartPreset; readonly range?: LoadBalancerRange };
  readonly networkPolicy?: { readonly version: string };
  readonly ingressController?: ChartPreset & { readonly gatewayApiVersion: string };
}

function recordedVersion(
  defaults: Defaults, key: keyof typeof DEFAULT_VERSIONS, today: string = DEFAULT_VERSIONS[key],
): string {
  return defaults.get(key, today, accepts(key === 'features.networkPolicy.version' ? policyRelease : release(today)));
}

export function resolveOverlay(
  { cni }: ClusterInput, traits: PlatformTraits, defaults: Defaults,
): OverlaySpec | undefined {
  const { plugin = 'flannel', port, mtu, version, values } = cni ?? {};
  if (plugin === 'none') return undefined;
  const chart = plugin === 'flannel'
    ? undefined
    : { version: version ?? recordedVersion(defaults, `cni.${plugin}.version`), values };
  return { plugin, port: port ?? defaults.get('cni.port', traits.overlayPort), mtu, chart };
}

export function resolveFeatures(input: ClusterInput, traits: PlatformTraits, defaults: Defaults): FeatureSpec {
  const { metrics, storage, loadBalancer, networkPolicy, ingressController } = input.features ?? {};
  const withVersion = (name: keyof FeatureSpec, given: Partial<ChartPreset>, today?: string): ChartPreset =>
    ({ version: given.version ?? recordedVersion(defaults, `features.${name}.version`, today), values: given.values });
  const kubernetes = input.controllers?.kubernetesVersion ?? input.kubernetesVersion;
  return {
    ...metrics && {
      metrics: withVersion('metrics', metrics, kubernetes?.minor === 33 ? METRICS_FOR_KUBERNETES_33 : undefined),
    },
    ...storage && { storage: { ...withVersion('storage', storage), path: storage.path ?? DEFAULT_STORAGE_PATH } },
    ...loadBalancer && {
      loadBalancer: traits.hasLoadBalancers
        ? {}
        : { chart: withVersion('loadBalancer', loadBalancer), range: loadBalancer.range },
    },
    ...networkPolicy && !enforcesPolicies(input) && { networkPolicy: withVersion('networkPolicy', networkPolicy) },
    ...ingressController && {
      ingressController: {
        ...withVersion('ingressController', ingressController),
        gatewayApiVersion: ingressController.gatewayApiVersion
          ?? recordedVersion(defaults, 'features.ingressController.gatewayApiVersion'),
      },
    },
  };
}

function enforcesPolicies({ cni }: ClusterInput): boolean {
  return cni?.plugin === 'cilium' || cni?.plugin === 'calico';
}

/** The user's patches, with the settings of the kubelet and kube-proxy that the features depend on. */
export function withFeaturePatches(patches: PatchSet, { metrics, loadBalancer }: FeatureSpec): PatchSet {
  const { kubelet, kubeProxy } = patches;
  return {
    ...patches,
    ...metrics && { kubelet: { ...kubelet, serverTLSBootstrap: true } },
    // In the mode ipvs every node has every Service's address, and would answer ARP requests in MetalLB's place.
    ...loadBalancer?.chart && kubeProxy?.mode === 'ipvs' && {
      kubeProxy: { ...kubeProxy, ipvs: { strictARP: true, ...kubeProxy.ipvs as JsonObject } },
    },
  };
}

/** Reports options that would be ignored, and other props that contradict a feature. */
export function checkFeatures(input: ClusterInput, traits: PlatformTraits, props: Field): void {
  const { metrics, loadBalancer, networkPolicy, ingressController } = input.features ?? {};
  const field = props.at('features');
  const bootstrap = input.patches?.kubelet?.serverTLSBootstrap;
  if (metrics && bootstrap !== undefined && String(bootstrap) !== 'true') {
    props.at('patches').at('kubelet').at('serverTLSBootstrap')
      .refuse(bootstrap, 'features.metrics verifies the kubelets\' certificates, so leave it out');
  }
  for (const option of traits.hasLoadBalancers ? Object.keys(loadBalancer || {}) : []) {
    field.at('loadBalancer').at(option)
      .report('is for MetalLB on libvirt. On KubeVirt the infra cluster gives the addresses, so leave it out');
  }
  if (networkPolicy && networkPolicy.version && enforcesPolicies(input)) {
    field.at('networkPolicy').at('version')
      .refuse(networkPolicy.version, `${input.cni?.plugin} enforces the policies itself, so leave it out`);
  }
  if (ingressController && input.ingress === false) {
    props.at('ingress').refuse(false, 'features.ingressController answers at the ingress\'s address, so leave it out');
  }
}
