import { PlainVmInput } from './input';
import { Nic, PRIMARY_NIC } from '../../../bootstrap/nics';
import { Seed } from '../../../bootstrap/seeds';
import { VmSpec } from '../../../cluster/pools';
import { KUBELET_PORT } from '../../../description/ports';
import { digest, stableUuid } from '../../../util/digest';
import { JsonObject } from '../../../util/json';
import { Tenant } from '../tenant';
import { VIRTIO } from '../virtual-machine';

export function seedName(vm: VmSpec): string {
  return `${vm.vmName}-seed`;
}

export function seedValues(seed: Seed): Record<string, string> {
  return seed.format === 'ignition' ? { userdata: seed.config } : { userdata: seed.userData, networkdata: seed.networkConfig };
}

/** Locally administered. Only Multus networks get one: some pod networks drop packets from any MAC but the pod's. */
function macOf(tenant: Tenant, vm: VmSpec, network: string): string {
  return `02${digest('mac', tenant.namespace, vm.vmName, network).toString('hex', 0, 5)}`.replace(/..(?!$)/g, '$&:');
}

export function nicsOf(tenant: Tenant, vm: VmSpec, { networks = [] }: PlainVmInput, dualStack: boolean): Nic[] {
  return [
    { id: PRIMARY_NIC, dhcp4: true, dhcp6: dualStack || undefined },
    ...networks.map(({ name, address }) =>
      ({ id: name, mac: macOf(tenant, vm, name), dhcp4: !address, addresses: address && [`${address.host}/${address.range.prefix}`] })),
  ];
}

function readinessProbe({ role }: VmSpec, apiPort: number): JsonObject | null {
  // Keeps a controller out of the API Service until it serves, and takes it out within seconds when it stops.
  if (role === 'controller') return { httpGet: { scheme: 'HTTPS', port: apiPort, path: '/readyz' }, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2 };
  return role === 'worker' ? { tcpSocket: { port: KUBELET_PORT }, periodSeconds: 5, timeoutSeconds: 2, failureThreshold: 3 } : null;
}

/** The part of a VM's spec that Cluster API would otherwise see to. */
export function ownVmSpec(tenant: Tenant, vm: VmSpec, { networks = [] }: PlainVmInput, apiPort: number, sshKeysSecret?: string): JsonObject {
  const secretRef = { name: seedName(vm) };
  const seed: JsonObject = vm.image.provisioner === 'ignition'
    ? { cloudInitConfigDrive: { secretRef } }
    : { cloudInitNoCloud: { secretRef, networkDataSecretRef: secretRef } };
  const propagationMethod = { qemuGuestAgent: { users: [vm.image.user] } };
  return {
    runStrategy: 'Always',
    template: {
      spec: {
        hostname: vm.name,
        subdomain: vm.role === 'bastion' ? null : tenant.name('nodes'),
        readinessProbe: readinessProbe(vm, apiPort),
        accessCredentials: sshKeysSecret ? [{ sshPublicKey: { source: { secret: { secretName: sshKeysSecret } }, propagationMethod } }] : null,
        domain: {
          // cloud-init's instance-id. Left to KubeVirt, a VM that is made again on its old disk would count as new.
          firmware: { uuid: stableUuid('uuid', tenant.namespace, vm.vmName), serial: stableUuid('serial', tenant.namespace, vm.vmName) },
          devices: {
            disks: [{ name: 'seed', disk: VIRTIO }],
            interfaces: networks.map(({ name }) => ({ name, bridge: {}, macAddress: macOf(tenant, vm, name) })),
          },
        },
        networks: networks.map(({ name, networkName }) => ({ name, multus: { networkName } })),
        volumes: [{ name: 'seed', ...seed }],
      },
    },
  };
}
