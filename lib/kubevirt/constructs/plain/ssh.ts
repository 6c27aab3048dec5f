import { KubeVirtInput } from './input';
import { KubernetesObject } from '../../../bootstrap/objects';
import { Field } from '../../../cluster/input/faults';
import { VmSpec } from '../../../cluster/pools';
import { SSH_PORT } from '../../../description/ports';
import { ServiceInput } from '../input';
import { serviceObject, tcpPort, withType } from '../services';
import { Tenant } from '../tenant';

/** Gives the options of the Services. */
export function planSsh({ via, service = {}, image }: NonNullable<KubeVirtInput['ssh']>, field: Field): ServiceInput {
  if (via === 'services') {
    if (image) field.at('image').report('is for a bastion; leave it out');
    (['loadBalancerIP', 'clusterIP'] as const).filter(prop => service[prop])
      .forEach(prop => field.at('service').at(prop).report('each node has a Service of its own, and they cannot share an address; leave it out'));
  }
  return withType(service, 'LoadBalancer', field.at('service'));
}

/** SSH is needed most for a node that is not ready. */
const UNREADY_TOO = { publishNotReadyAddresses: true };

export function sshService(tenant: Tenant, vm: VmSpec, options: ServiceInput): KubernetesObject {
  const request = { name: `${vm.vmName}-ssh`, labels: tenant.vmLabels(vm), selector: tenant.vmSelector(vm), ports: [tcpPort('ssh', SSH_PORT)], spec: UNREADY_TOO };
  return serviceObject(tenant, request, options);
}

/** Gives each node a name in the infra cluster's DNS, and resolves to all of them. The bastion forwards to those alone. */
export function nodesService(tenant: Tenant): KubernetesObject {
  const request = { name: tenant.name('nodes'), selector: tenant.nodesSelector, ports: [tcpPort('ssh', SSH_PORT)], spec: { ...UNREADY_TOO, clusterIP: 'None' } };
  return serviceObject(tenant, request, { type: 'ClusterIP' });
}
