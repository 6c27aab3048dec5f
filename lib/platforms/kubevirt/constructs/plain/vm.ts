import { PlainVmInput } from './input';
import { Nic, PRIMARY_NIC } from '../../../../bootstrap/model/nics';
import { commonScripts } from '../../../../bootstrap/model/scripts';
import { furtherFiles } from '../../../../bootstrap/seeds/cloud-init';
import { aroundConfig } from '../../../../bootstrap/seeds/ignition';
import { renderSeed, Seed } from '../../../../bootstrap/seeds/seeds';
import { VmSpec } from '../../../../cluster/spec/pools';
import { KUBELET_PORT } from '../../../../description/ports';
import { digest, stableUuid } from '../../../../util/digest';
import { gzip } from '../../../../util/gzip';
import { JsonObject } from '../../../../util/json';
import { SecretRequest, SecretValues } from '../secrets';
import { SharedScripts } from '../shared-scripts';
import { Tenant } from '../tenant';
import { apiReadinessProbe, VIRTIO } from '../virtual-machine';

/** The name of the Secret that holds a VM's seed, which is its boot data. */
export function seedName(vm: VmSpec): string {
  return `${vm.vmName}-seed`;
}

const scriptsByFormat: Partial<Record<Seed['format'], SharedScripts>> = {};

/** The scripts of all nodes that read the same format. cloud-init unpacks a row of gzip streams as one. */
function sharedScripts(format: Seed['format']): SharedScripts {
  return scriptsByFormat[format] ??= new SharedScripts(format, {
    userdata: format === 'ignition'
      ? { ...aroundConfig(commonScripts('node')), isEncoded: true }
      : { after: gzip(furtherFiles(commonScripts('node'))) },
  });
}

/** @param isForStore whether to make it small, because secret stores limit the size */
export function seedContent(vm: VmSpec, isForStore: boolean): Pick<SecretRequest, 'isJson' | 'scripts' | 'values'> {
  const scripts = isForStore && vm.role !== 'bastion' ? sharedScripts(vm.image.provisioner) : undefined;
  const leftOut = scripts ? commonScripts('node').map(({ path }) => path) : [];
  return {
    isJson: vm.image.provisioner === 'ignition',
    scripts,
    values({ states }): SecretValues {
      const state = states.get(vm.name)!;
      const entries = state.entries.filter(entry => entry.kind !== 'file' || !leftOut.includes(entry.path));
      const seed = renderSeed(vm, { ...state, entries }, isForStore);
      if (seed.format === 'ignition') return { userdata: seed.config };
      return { userdata: isForStore ? gzip(seed.userData) : seed.userData, networkdata: seed.networkConfig };
    },
  };
}

/** A fixed MAC for a Multus network. The pod network gets none, because some drop packets from any but the pod's. */
function macOf(tenant: Tenant, vm: VmSpec, network: string): string {
  const locallyAdministered = '02';
  const rest = digest('mac', tenant.namespace, vm.vmName, network).toString('hex', 0, 5);
  return (locallyAdministered + rest).replace(/..(?!$)/g, '$&:');
}

/** The interfaces as the guest configures them: the pod network first, then each Multus network. */
export function nicsOf(
  tenant: Tenant, vm: VmSpec, { networks = [] }: PlainVmInput, mtu?: number,
): Nic[] {
  return [
    // DHCP does not always bring the search domain: OVN-Kubernetes sends none to a VM that can migrate.
    { id: PRIMARY_NIC, dhcp4: true, mtu, searchDomains: [tenant.infraDomain] },
    ...networks.map(({ name, address }) => ({
      id: name,
      mac: macOf(tenant, vm, name),
      dhcp4: !address,
      addresses: address && [`${address.host}/${address.range.prefix}`],
    })),
  ];
}

function readinessProbe({ role }: VmSpec, apiPort: number): JsonObject | null {
  if (role === 'controller') return apiReadinessProbe(apiPort);
  if (role === 'bastion') return null;
  return { tcpSocket: { port: KUBELET_PORT }, periodSeconds: 5, timeoutSeconds: 2, failureThreshold: 3 };
}

/** The part of a VM's spec that only `KubeVirtPlatform` writes: its seed, its names and its further networks. */
export function ownVmSpec(
  tenant: Tenant, vm: VmSpec, { networks = [] }: PlainVmInput, apiPort: number, sshKeysSecret?: string,
): JsonObject {
  const secretRef = { name: seedName(vm) };
  const seed: JsonObject = vm.image.provisioner === 'ignition'
    ? { cloudInitConfigDrive: { secretRef } }
    : { cloudInitNoCloud: { secretRef, networkDataSecretRef: secretRef } };
  const propagationMethod = { qemuGuestAgent: { users: [vm.image.user] } };
  const keysFrom = (secretName: string): JsonObject =>
    ({ sshPublicKey: { source: { secret: { secretName } }, propagationMethod } });
  const uuidFor = (purpose: string): string => stableUuid(purpose, tenant.namespace, vm.vmName);
  return {
    runStrategy: 'Always',
    template: {
      spec: {
        hostname: vm.name,
        subdomain: vm.role === 'bastion' ? null : tenant.name('nodes'),
        readinessProbe: readinessProbe(vm, apiPort),
        accessCredentials: sshKeysSecret ? [keysFrom(sshKeysSecret)] : null,
        domain: {
          // The UUID is cloud-init's instance-id. With a random one, a VM recreated on its disk would count as new.
          firmware: { uuid: uuidFor('uuid'), serial: uuidFor('serial') },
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
