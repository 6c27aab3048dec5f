import { InfraCluster } from './infra';
import { applyPatch } from '../../lib/util/merge';
import { labImages } from '../lab/harness/description';
import { Description } from '../support/synth';

export const NAMESPACE = 'tenants';
export const IMAGE_PATH = '/guest.qcow2';

const NO_ELECTION = { extraArgs: [{ name: 'leader-elect', value: 'false' }] };
const LONG_TIMEOUTS = {
  timeouts: { controlPlaneComponentHealthCheck: '20m', kubeletHealthCheck: '20m', kubernetesAPICall: '5m' },
};

/** A guest that sees these uses them, and QEMU then has more work. Those from "erms" on make it copy byte by byte. */
const COSTLY_CPU_FEATURES = ['la57', 'mpx', 'monitor', 'pku', 'pks', 'smap', 'erms', 'fsrm', 'fsrs', 'fsrc', 'fzrm'];
const EMULATED_VM = {
  readinessProbe: { timeoutSeconds: 20, failureThreshold: 5 },
  domain: { cpu: { features: COSTLY_CPU_FEATURES.map(name => ({ name, policy: 'disable' })) } },
};

/** An emulated guest can take seconds over what a real one answers at once. */
const FOR_EMULATION = {
  patches: {
    kubeadm: {
      init: LONG_TIMEOUTS,
      join: LONG_TIMEOUTS,
      cluster: { controllerManager: NO_ELECTION, scheduler: NO_ELECTION },
    },
  },
  kubevirt: { patch: { spec: { template: { spec: EMULATED_VM } } } },
};

/** A cluster of one controller and one worker. All that the lab needs is set through public props. */
export function guestCluster(infra: InfraCluster): Description {
  return applyPatch(labImages() as any, infra.mirror.props() as any, FOR_EMULATION, {
    image: { os: 'debian-13', url: `https://mirror.lab.test${IMAGE_PATH}` },
    apiEndpoint: { host: infra.address },
    controllers: { count: 1, cpus: 2, memory: '3Gi', diskSize: '10Gi', taints: [] },
    workerPools: { general: { count: 1, cpus: 1, memory: '2Gi', diskSize: '10Gi' } },
    kubevirt: { namespace: NAMESPACE, apiService: { type: 'NodePort' } },
  });
}
