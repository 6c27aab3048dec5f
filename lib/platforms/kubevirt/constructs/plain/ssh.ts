import { KubeVirtInput, PlainVmInput } from './input';
import { KubernetesObject } from '../../../../bootstrap/model/objects';
import { Field } from '../../../../cluster/input/faults';
import { VmSpec } from '../../../../cluster/spec/pools';
import { SSH_PORT } from '../../../../description/ports';
import { ServiceInput } from '../input';
import { serviceObject, tcpPort, withType } from '../services';
import { Tenant } from '../tenant';

/** Checks the `ssh` prop, and returns the options of its Services. */
export function planSsh({ via, service = {}, image }: NonNullable<KubeVirtInput['ssh']>, field: Field): ServiceInput {
  if (via === 'services') {
    if (image) field.at('image').report('is for a bastion; leave it out');
    const remedy = 'each node has a Service of its own, and they cannot share an address; leave it out';
    for (const prop of ['loadBalancerIP', 'clusterIP'] as const) {
      if (service[prop]) field.at('service').at(prop).report(remedy);
    }
  }
  return withType(service, 'LoadBalancer', field.at('service'));
}

/** The bastion shares the platform's storage and placement, but not its sizes, devices, networks or patch. */
export function bastionOptions(input: KubeVirtInput): PlainVmInput {
  const { vmMetadata, storageClassName, accessMode, volumeMode, nodeSelector, tolerations, liveMigration } = input;
  return { vmMetadata, storageClassName, accessMode, volumeMode, nodeSelector, tolerations, liveMigration };
}

/** SSH is needed most for a node that is not ready. */
const UNREADY_TOO = { publishNotReadyAddresses: true };

export function sshService(tenant: Tenant, vm: VmSpec, options: ServiceInput): KubernetesObject {
  return serviceObject(tenant, {
    name: `${vm.vmName}-ssh`,
    labels: tenant.vmLabels(vm),
    selector: tenant.vmSelector(vm),
    ports: [tcpPort('ssh', SSH_PORT)],
    spec: UNREADY_TOO,
  }, options);
}

/**
 * A headless Service that gives each node a name in the infra cluster's DNS. Its own name resolves to all nodes, and
 * the bastion forwards to those addresses only.
 */
export function nodesService(tenant: Tenant): KubernetesObject {
  return serviceObject(tenant, {
    name: tenant.name('nodes'),
    selector: tenant.nodesSelector,
    ports: [tcpPort('ssh', SSH_PORT)],
    spec: { ...UNREADY_TOO, clusterIP: 'None' },
  }, { type: 'ClusterIP' });
}
