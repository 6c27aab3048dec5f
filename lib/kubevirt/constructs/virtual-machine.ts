import { Disk } from './disks';
import { VmInput } from './input';
import { Labels, Tenant } from './tenant';
import { brokenRules } from './vm-rules';
import { quantity } from '../../cluster/input/sizes';
import { Layers } from '../../cluster/layers';
import { NodeSpec, VmSpec } from '../../cluster/pools';
import { DescribedVm } from '../../description/cluster';
import { POOL_LABEL } from '../../description/labels';
import { JsonObject } from '../../util/json';
import { applyPatch } from '../../util/merge';

export const VIRTIO = { bus: 'virtio' };

export interface VmRequest {
  readonly vm: VmSpec;
  readonly options: VmInput;
  /** For its instance and its pod. */
  readonly labels: Labels;
  readonly disks: Disk[];
  /** Comes before a disk's name in that of its DataVolume. */
  readonly diskPrefix: string;
  /** What it has when it cannot migrate. */
  readonly evictionStrategy: 'None' | 'External';
  /** The platform's own part of the VM's spec, merged as a patch is. */
  readonly own: JsonObject;
}

export function checkVm(node: NodeSpec, layers: Layers<VmInput>): void {
  const { instancetype, liveMigration, accessMode, gpus = [], hostDevices = [] } = layers.of(node);
  for (const setting of (['cpus', 'memory'] as const).filter(prop => instancetype && node.isGiven(prop))) {
    node.origin(setting).report(`${layers.origin(node, 'instancetype').path} sets it too, and KubeVirt refuses both; leave one out`);
  }
  if (!liveMigration) return;
  const field = layers.origin(node, 'liveMigration');
  if (accessMode === 'ReadWriteOnce') field.report('a VM cannot migrate with ReadWriteOnce disks; set accessMode to "ReadWriteMany"');
  if (gpus.length + hostDevices.length > 0) field.report(`a VM with a GPU or host device cannot migrate; turn it off for the pool ${node.pool}`);
}

export function describeSize({ instancetype }: VmInput): Partial<DescribedVm> {
  return instancetype ? { instancetype: instancetype.name, cpus: 0, memoryMiB: 0 } : {};
}

function placement(tenant: Tenant, { role, pool = '' }: VmSpec, { nodeSelector, tolerations, spread }: VmInput): object {
  const apart = { labelSelector: { matchLabels: tenant.controllersSelector }, topologyKey: 'kubernetes.io/hostname' };
  return {
    nodeSelector,
    tolerations: tolerations?.map(toleration => ({ ...toleration, operator: toleration.value === undefined ? 'Exists' : 'Equal' })),
    // Preferred, so that an infra cluster of one node can run three controllers.
    affinity: role === 'controller' ? { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: apart }] } } : undefined,
    topologySpreadConstraints: spread && [{
      maxSkew: 1,
      topologyKey: spread.topologyKey,
      whenUnsatisfiable: spread.required ? 'DoNotSchedule' : 'ScheduleAnyway',
      labelSelector: { matchLabels: tenant.selector({ [POOL_LABEL]: pool }) },
    }],
  };
}

function devices(prefix: string, resources: string[] = []): object[] | undefined {
  return resources.length > 0 ? resources.map((deviceName, index) => ({ name: `${prefix}-${index}`, deviceName })) : undefined;
}

function reference(kind: string, given: VmInput['instancetype']): object | undefined {
  return given && { name: given.name, kind: `VirtualMachine${given.namespaced ? '' : 'Cluster'}${kind}` };
}

/** The `spec` of a VirtualMachine, with the user's patch in it. */
export function vmSpec(tenant: Tenant, { vm, options, labels, disks, diskPrefix, evictionStrategy, own }: VmRequest): JsonObject {
  const { vmMetadata = {}, instancetype, liveMigration } = options;
  const annotations = { ...vmMetadata.annotations, ...liveMigration && { 'kubevirt.io/allow-pod-bridge-network-live-migration': '' } };
  const common = {
    instancetype: reference('Instancetype', instancetype),
    preference: reference('Preference', options.preference),
    template: {
      metadata: { labels: { ...vmMetadata.labels, ...labels }, annotations: Object.keys(annotations).length > 0 ? annotations : undefined },
      spec: {
        architecture: vm.image.architecture,
        // Never the infra cluster's default. That may be to migrate, which a VM on a bridged pod network blocks for ever.
        evictionStrategy: liveMigration ? 'LiveMigrate' : evictionStrategy,
        ...placement(tenant, vm, options),
        domain: {
          // Cores, because a change of the sockets starts a hot-plug.
          ...!instancetype && { cpu: { cores: vm.cpus }, memory: { guest: quantity(vm.memoryMiB) } },
          devices: {
            disks: disks.map(({ name, serial }, index) => ({ name, serial, disk: VIRTIO, bootOrder: index === 0 ? 1 : undefined })),
            // With masquerade, every node would have the same address.
            interfaces: [{ name: 'default', bridge: {} }],
            gpus: devices('gpu', options.gpus),
            hostDevices: devices('device', options.hostDevices),
            rng: {},
          },
        },
        networks: [{ name: 'default', pod: {} }],
        volumes: disks.map(({ name }) => ({ name, dataVolume: { name: diskPrefix + name } })),
      },
    },
  };
  return applyPatch({ spec: common as unknown as JsonObject }, { spec: own }, options.patch).spec as JsonObject;
}

/** What the library itself writes keeps KubeVirt's rules, so only a patched VM is checked. */
export function checkPatched(spec: JsonObject, vm: VmSpec, layers: Layers<VmInput>): void {
  if (!layers.of(vm).patch) return;
  brokenRules(spec).forEach(rule => layers.origin(vm, 'patch').report(`KubeVirt would refuse the VM, or never start it: ${rule}`));
}
