import { InfraCluster } from './infra';
import { applyPatch } from '../../lib/util/merge';
import { labImages } from '../lab/harness/description';
import { Description } from '../support/synth';

export const NAMESPACE = 'tenants';
export const IMAGE_PATH = '/guest.qcow2';

const NO_ELECTION = { extraArgs: [{ name: 'leader-elect', value: 'false' }] };
/** After each restart, the only controller would wait two minutes for its own leases. */
export const NO_ELECTIONS = { patches: { kubeadm: { cluster: { controllerManager: NO_ELECTION, scheduler: NO_ELECTION } } } };

/** A cluster of one controller and one worker. All that the lab needs is set through public props. */
export function guestCluster(infra: InfraCluster): Description {
  return applyPatch(labImages() as any, infra.mirror.props() as any, {
    image: { os: 'debian-13', url: `https://mirror.lab.test${IMAGE_PATH}` },
    apiEndpoint: { host: infra.address },
    controllers: { count: 1, cpus: 2, memory: '3Gi', diskSize: '10Gi', taints: [] },
    workerPools: { general: { count: 1, cpus: 1, memory: '2Gi', diskSize: '10Gi' } },
    kubevirt: { namespace: NAMESPACE, apiService: { type: 'NodePort' }, accelerator: 'tcg', accessMode: 'ReadWriteOnce', volumeMode: 'Filesystem' },
  });
}
