import { OUTSIDE } from './network';
import { applyPatch } from '../../../lib/util/merge';
import { Description, PlatformName } from '../../support/synth';
import { hasProgram } from '../../support/tools';

export const NODE_NAME = { name: 'NODE_NAME', valueFrom: { fieldRef: { fieldPath: 'spec.nodeName' } } };

export function daemonSet(name: string, podSpec: object) {
  const labels = { app: name };
  return {
    apiVersion: 'apps/v1',
    kind: 'DaemonSet',
    metadata: { name, namespace: 'default' },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { tolerations: [{ operator: 'Exists' }], terminationGracePeriodSeconds: 0, ...podSpec } },
    },
  };
}

/** A web server on port 8080 of each node stands in for an ingress controller. It answers with this variable. */
export function ingress(answer: object): Description {
  const pod = { hostNetwork: true, containers: [{ name: 'web', image: 'registry.lab.test/web:1', env: [answer] }] };
  return { ingress: { httpPort: 8080 }, addons: [{ name: 'ingress', manifest: [daemonSet('ingress', pod)] }] };
}

const RBAC = 'rbac.authorization.k8s.io';

/** Stands in for flannel, through the props that a user with another pod network would use. */
const ROUTES = [
  { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'routes', namespace: 'default' } },
  { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name: 'routes' }, rules: [{ apiGroups: [''], resources: ['nodes'], verbs: ['list', 'watch'] }] },
  {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: 'routes' },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'routes' },
    subjects: [{ kind: 'ServiceAccount', name: 'routes', namespace: 'default' }],
  },
  daemonSet('routes', {
    hostNetwork: true,
    serviceAccountName: 'routes',
    containers: [{
      name: 'routes',
      image: 'registry.lab.test/routes:1',
      env: [NODE_NAME],
      securityContext: { capabilities: { add: ['NET_ADMIN'] } },
      volumeMounts: [{ name: 'networks', mountPath: '/etc/cni/net.d' }],
    }],
    volumes: [{ name: 'networks', hostPath: { path: '/etc/cni/net.d', type: 'DirectoryOrCreate' } }],
  }),
];

/** A web server on every node, behind a Service. */
const WEB = [
  daemonSet('web', { containers: [{ name: 'web', image: 'registry.lab.test/web:1', env: [NODE_NAME] }] }),
  {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'web', namespace: 'default' },
    spec: { selector: { app: 'web' }, ports: [{ port: 80, targetPort: 8080 }] },
  },
];

const NO_KERNEL_CHECK = { nodeRegistration: { ignorePreflightErrors: ['SystemVerification'] } };
const NO_LOWER_OOM_SCORE = { restrict_oom_score_adj: true };

/** What container nodes need, and VMs do not. */
const CONTAINER_PATCHES = {
  kubeadm: { init: NO_KERNEL_CHECK, join: NO_KERNEL_CHECK },
  // The nodes share one disk, whose state is not theirs to act on.
  kubelet: { imageGCHighThresholdPercent: 100, evictionHard: { 'nodefs.available': '0%', 'imagefs.available': '0%' } },
  kubeProxy: { conntrack: { maxPerCore: 0 } },
  containerd: { plugins: { 'io.containerd.grpc.v1.cri': NO_LOWER_OOM_SCORE, 'io.containerd.cri.v1.runtime': NO_LOWER_OOM_SCORE } },
};

const DEBIAN_ETCD = { etcd: { local: { imageTag: '3.5.16-0' } } };

/** Cluster API has no field that turns DNS off. */
const SKIP_DNS_PHASE = { patches: { kubeadm: { cluster: { dns: null }, init: { skipPhases: ['addon/coredns'] } } } };

/** What any cluster needs to run on the images that the lab has. */
export function labImages(version = '1.34.3'): Description {
  const web = { name: 'web', manifest: WEB };
  const cluster = {
    ...(version.startsWith('1.33') || !hasProgram('etcd')) && DEBIAN_ETCD,
    ...!hasProgram('coredns') && { dns: { disabled: true } },
  };
  const network = hasProgram('flanneld') ? { addons: [web] } : { cni: 'none' as const, addons: [{ name: 'routes', manifest: ROUTES }, web] };
  return { ...network, patches: { kubeadm: { cluster } } };
}

export function onContainers(version?: string): Description {
  return applyPatch(labImages(version) as any, { patches: CONTAINER_PATCHES });
}

/** The description with what the lab needs, all of it set through public props. */
export function labDescription(platform: PlatformName, description: Description): Description {
  const reachable = { apiEndpoint: { host: OUTSIDE }, kubevirt: { namespace: 'tenants', apiService: { type: 'NodePort' } } };
  return applyPatch(
    onContainers(description.kubernetesVersion) as any,
    platform === 'kubevirt' ? reachable : {},
    platform === 'cluster-api' && !hasProgram('coredns') ? SKIP_DNS_PHASE : {},
    JSON.parse(JSON.stringify(description)),
  );
}
