import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { seedName } from './secrets';
import { NEVER_PRUNE, Tenant } from './tenant';
import { quantity } from '../cluster/input/sizes';
import { NodeSpec } from '../cluster/pools';
import { stableUuid } from '../identity/digest';

export interface DiskOptions {
  readonly storageClassName?: string;
  /** A ConfigMap with certificates that the image's server may be signed by. */
  readonly certConfigMap?: string;
}

function rootDiskName(node: NodeSpec): string {
  return `${node.vmName}-root`;
}

/** Not a template of the VM, which would own the disk and take it along when deleted. */
export function addRootDisk(scope: Construct, tenant: Tenant, node: NodeSpec, { storageClassName, certConfigMap }: DiskOptions): void {
  const { url } = node.image;
  new ApiObject(scope, 'RootDisk', {
    apiVersion: 'cdi.kubevirt.io/v1beta1',
    kind: 'DataVolume',
    metadata: tenant.metadata(rootDiskName(node), tenant.nodeLabels(node), NEVER_PRUNE),
    spec: {
      source: { [url.startsWith('docker://') ? 'registry' : 'http']: { url, certConfigMap } },
      storage: { storageClassName, resources: { requests: { storage: quantity(node.diskMiB) } } },
    },
  });
}

function controllerSettings(tenant: Tenant, apiPort: number): object {
  const apart = { labelSelector: { matchLabels: tenant.controllerSelector }, topologyKey: 'kubernetes.io/hostname' };
  return {
    // Preferred, so that an infra cluster of one node can run three controllers.
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: apart }] } },
    // Keeps a controller out of the API Service until it serves, and takes it out within seconds when it stops.
    readinessProbe: { httpGet: { scheme: 'HTTPS', port: apiPort, path: '/readyz' }, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2 },
  };
}

export function addVirtualMachine(scope: Construct, tenant: Tenant, node: NodeSpec, apiPort: number): void {
  const labels = tenant.nodeLabels(node);
  const seed = { name: seedName(node) };
  const virtio = { bus: 'virtio' };
  new ApiObject(scope, 'VirtualMachine', {
    apiVersion: 'kubevirt.io/v1',
    kind: 'VirtualMachine',
    metadata: tenant.metadata(node.vmName, labels),
    spec: {
      runStrategy: 'Always',
      template: {
        metadata: { labels },
        spec: {
          hostname: node.name,
          // The infra cluster's default may be to migrate, which a VM on a bridged pod network blocks for ever.
          evictionStrategy: 'None',
          ...node.role === 'controller' && controllerSettings(tenant, apiPort),
          domain: {
            cpu: { cores: node.cpus },
            memory: { guest: quantity(node.memoryMiB) },
            // cloud-init's instance-id. Left to KubeVirt, a VM that is made again on its old disk would count as new.
            firmware: { uuid: stableUuid('uuid', tenant.namespace, node.vmName), serial: stableUuid('serial', tenant.namespace, node.vmName) },
            devices: {
              disks: [{ name: 'root', disk: virtio, bootOrder: 1 }, { name: 'seed', disk: virtio }],
              // With masquerade, every node would have the same address.
              interfaces: [{ name: 'default', bridge: {} }],
              rng: {},
            },
          },
          networks: [{ name: 'default', pod: {} }],
          volumes: [
            { name: 'root', dataVolume: { name: rootDiskName(node) } },
            { name: 'seed', cloudInitNoCloud: { secretRef: seed, networkDataSecretRef: seed } },
          ],
        },
      },
    },
  });
}
