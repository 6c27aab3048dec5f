import { Disk } from './disks';
import { VmInput } from './input';
import { Labels, Tenant } from './tenant';
import { brokenRules } from './vm-rules';
import { valueAt } from '../../../cluster/input/patches';
import { Layers } from '../../../cluster/spec/layers';
import { NodeSpec, VmSpec, wantsWatchdogDevice } from '../../../cluster/spec/pools';
import { DescribedVm } from '../../../description/cluster';
import { POOL_LABEL } from '../../../description/labels';
import { JsonObject } from '../../../util/json';
import { applyPatch } from '../../../util/merge';
import { quantity } from '../../../util/quantity';

export const VIRTIO = { bus: 'virtio' };
/** A reset keeps the instance, and so its address. */
const WATCHDOG = { name: 'watchdog', i6300esb: { action: 'reset' } };

/** A guest that sees these uses them, and QEMU then has more work. Those from "erms" on make it copy byte by byte. */
const COSTLY_CPU_FEATURES = ['la57', 'mpx', 'monitor', 'pku', 'pks', 'smap', 'erms', 'fsrm', 'fsrs', 'fsrc', 'fzrm'];

/** Keeps a controller out of the API Service until it serves, and takes it out within seconds when it stops. */
export function apiReadinessProbe(port: number): JsonObject {
  const httpGet = { scheme: 'HTTPS', port, path: '/readyz' };
  return { httpGet, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 2 };
}

export interface VmRequest {
  readonly vm: VmSpec;
  readonly options: VmInput;
  /** The labels of the VM's instance and pod. */
  readonly labels: Labels;
  readonly disks: Disk[];
  /** A disk's DataVolume is named with this prefix and the disk's name. */
  readonly diskPrefix: string;
  /** The strategy for a VM without `liveMigration`. */
  readonly evictionStrategy: 'None' | 'External';
  readonly isEmulated: boolean;
  /** The part of the VM's spec that differs between the two platforms. It is merged in like a patch. */
  readonly own: JsonObject;
}

/** Reports the combinations of VM settings that KubeVirt refuses. */
export function checkVm(node: NodeSpec, layers: Layers<VmInput>): void {
  const { instancetype, liveMigration, accessMode, gpus = [], hostDevices = [] } = layers.of(node);
  for (const setting of ['cpus', 'memory'] as const) {
    if (!instancetype || !node.isGiven(setting)) continue;
    const other = layers.origin(node, 'instancetype').path;
    node.origin(setting).report(`${other} sets it too, and KubeVirt refuses both; leave one out`);
  }
  if (node.watchdog && node.image.architecture === 'arm64') {
    node.origin('watchdog').refuse(true, 'KubeVirt has no such device on arm64; leave it out for the kernel\'s timer');
  }
  if (!liveMigration) return;
  const field = layers.origin(node, 'liveMigration');
  if (accessMode === 'ReadWriteOnce') {
    field.report('a VM cannot migrate with ReadWriteOnce disks; set accessMode to "ReadWriteMany"');
  }
  if (gpus.length + hostDevices.length > 0) {
    field.report(`a VM with a GPU or host device cannot migrate; turn it off for the pool ${node.pool}`);
  }
}

/** Synth does not know the size of an instance type, so the description of such a VM gives 0. */
export function describeSize({ instancetype, gpus = [], hostDevices = [] }: VmInput): Partial<DescribedVm> {
  const devices = [...gpus, ...hostDevices];
  return {
    ...instancetype && { instancetype: instancetype.name, cpus: 0, memoryMiB: 0 },
    ...devices.length > 0 && { devices },
  };
}

/** Controllers prefer different infra nodes. It is no requirement, so that one infra node can run three of them. */
function controllerAffinity(tenant: Tenant): object {
  const labelSelector = { matchLabels: tenant.controllersSelector };
  const term = { weight: 100, podAffinityTerm: { labelSelector, topologyKey: 'kubernetes.io/hostname' } };
  return { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [term] } };
}

function placement(tenant: Tenant, { role, pool = '' }: VmSpec, options: VmInput): object {
  const { nodeSelector, tolerations, spread } = options;
  return {
    nodeSelector,
    tolerations: tolerations?.map(given => ({ ...given, operator: given.value === undefined ? 'Exists' : 'Equal' })),
    affinity: role === 'controller' ? controllerAffinity(tenant) : undefined,
    topologySpreadConstraints: spread && [{
      maxSkew: 1,
      topologyKey: spread.topologyKey,
      whenUnsatisfiable: spread.required ? 'DoNotSchedule' : 'ScheduleAnyway',
      labelSelector: { matchLabels: tenant.selector({ [POOL_LABEL]: pool }) },
    }],
  };
}

function passedDevices(prefix: string, resources: string[] = []): object[] | undefined {
  if (resources.length === 0) return undefined;
  return resources.map((deviceName, index) => ({ name: `${prefix}-${index}`, deviceName }));
}

function reference(kind: 'Instancetype' | 'Preference', given: VmInput['instancetype']): object | undefined {
  return given && { name: given.name, kind: `VirtualMachine${given.namespaced ? '' : 'Cluster'}${kind}` };
}

function instanceMetadata({ vmMetadata = {}, liveMigration }: VmInput, labels: Labels): object {
  const annotations = {
    ...vmMetadata.annotations,
    ...liveMigration && { 'kubevirt.io/allow-pod-bridge-network-live-migration': '' },
  };
  const hasAnnotations = Object.keys(annotations).length > 0;
  return { labels: { ...vmMetadata.labels, ...labels }, annotations: hasAnnotations ? annotations : undefined };
}

function virtualHardware({ vm, options, disks }: VmRequest): object {
  return {
    // The CPUs are cores and not sockets, because KubeVirt answers a change of the sockets with a hot-plug.
    ...!options.instancetype && { cpu: { cores: vm.cpus }, memory: { guest: quantity(vm.memoryMiB) } },
    devices: {
      disks: disks.map(({ name, serial }, index) =>
        ({ name, serial, disk: VIRTIO, bootOrder: index === 0 ? 1 : undefined })),
      // With masquerade in place of a bridge, every node would have the same address.
      interfaces: [{ name: 'default', bridge: {} }],
      gpus: passedDevices('gpu', options.gpus),
      hostDevices: passedDevices('device', options.hostDevices),
      rng: {},
      watchdog: wantsWatchdogDevice(vm) && vm.image.architecture !== 'arm64' ? WATCHDOG : undefined,
    },
  };
}

/** An emulated guest can take seconds over what a real one answers at once. */
function forEmulation({ vm, own }: VmRequest): JsonObject {
  const features = COSTLY_CPU_FEATURES.map(name => ({ name, policy: 'disable' }));
  const hasProbe = Boolean(valueAt(own, 'template.spec.readinessProbe'));
  const spec = {
    ...hasProbe && { readinessProbe: { timeoutSeconds: 20, periodSeconds: 10, failureThreshold: 6 } },
    ...vm.image.architecture === 'amd64' && { domain: { cpu: { features } } },
  };
  return { spec: { template: { spec } } };
}

/** The `spec` of a VirtualMachine, with the user's patch in it. */
export function vmSpec(tenant: Tenant, request: VmRequest): JsonObject {
  const { vm, options, labels, disks, diskPrefix, evictionStrategy, own } = request;
  const common = {
    instancetype: reference('Instancetype', options.instancetype),
    preference: reference('Preference', options.preference),
    template: {
      metadata: instanceMetadata(options, labels),
      spec: {
        architecture: vm.image.architecture,
        // The infra cluster's default may be to migrate. A VM that cannot would then block every drain of its node.
        evictionStrategy: options.liveMigration ? 'LiveMigrate' : evictionStrategy,
        ...placement(tenant, vm, options),
        domain: virtualHardware(request),
        networks: [{ name: 'default', pod: {} }],
        volumes: disks.map(({ name }) => ({ name, dataVolume: { name: diskPrefix + name } })),
      },
    },
  };
  const patches = [{ spec: own }, request.isEmulated ? forEmulation(request) : undefined, options.patch];
  return applyPatch({ spec: common as unknown as JsonObject }, ...patches).spec as JsonObject;
}

/** Reports each rule of KubeVirt that a user's patch breaks. */
export function checkPatchedVm(spec: JsonObject, vm: VmSpec, layers: Layers<VmInput>): void {
  if (!layers.of(vm).patch) return;
  for (const rule of brokenRules(spec)) {
    layers.origin(vm, 'patch').report(`KubeVirt would refuse the VM, or never start it: ${rule}`);
  }
}
