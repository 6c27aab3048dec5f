/* What KubeVirt's webhooks ask of a VM beyond its schema, and what its controller needs to make a pod, as of v1.9. */

import { valueAt } from '../../../cluster/input/patches';
import { isPlainObject, JsonObject, JsonValue, objectsIn } from '../../../util/json';
import { amountOf } from '../../../util/quantity';

/** A rule in words, and whether the VM keeps it. */
type Verdict = [rule: string, isKept: boolean];
type Value = JsonValue | undefined;

const RUN_STRATEGIES = ['Always', 'RerunOnFailure', 'Manual', 'Halted', 'Once'];
const EVICTION_STRATEGIES = ['None', 'LiveMigrate', 'LiveMigrateIfPossible', 'External'];
const BINDINGS = ['bridge', 'masquerade', 'sriov', 'binding', 'passtBinding'];
const REMOVED_BINDINGS = ['slirp', 'macvtap', 'passt'];
const USER_DATA_SOURCES = ['secretRef', 'userData', 'userDataBase64'];
const NETWORK_DATA_SOURCES = ['networkDataSecretRef', 'networkData', 'networkDataBase64'];
const MOST_INLINE_BYTES = 2048;

function objectAt(from: JsonObject, path: string): JsonObject {
  const value = valueAt(from, path);
  return isPlainObject(value) ? value as JsonObject : {};
}

function objectsAt(from: JsonObject, path: string): JsonObject[] {
  return objectsIn(valueAt(from, path));
}

function hasEntriesAt(from: JsonObject, path: string): boolean {
  return [valueAt(from, path) ?? []].flat().length > 0;
}

function quantityAt(from: JsonObject, path: string): number | undefined {
  const value = valueAt(from, path) ?? undefined;
  return value === undefined ? undefined : amountOf(value);
}

/** How many of these keys the object sets. */
function countSet(object: JsonObject, keys: string[]): number {
  return keys.filter(key => object[key] !== undefined).length;
}

function isUnsetOrDnsLabel(value: Value, longest: number = 63): boolean {
  if (value === undefined) return true;
  return typeof value === 'string' && value.length <= longest && /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(value);
}

function isUnsetOrMatches(value: Value, pattern: RegExp): boolean {
  return value === undefined || pattern.test(String(value));
}

/** Unset values do not count. */
function areDistinct(values: Value[]): boolean {
  return values.every((value, index) => value === undefined || values.indexOf(value) === index);
}

function namesOf(objects: JsonObject[]): JsonValue[] {
  return objects.map(({ name }) => name);
}

function diskRules(spec: JsonObject): Verdict[] {
  const disks = objectsAt(spec, 'domain.devices.disks');
  const volumes = objectsAt(spec, 'volumes');
  const bootOrders = [...disks, ...objectsAt(spec, 'domain.devices.interfaces')].map(({ bootOrder }) => bootOrder);
  const hasValidBus = (disk: JsonObject): boolean =>
    valueAt(disk, 'disk.bus') !== 'ide' && !['ide', 'virtio'].includes(String(valueAt(disk, 'cdrom.bus')));
  return [
    ['every disk needs a volume of its name', disks.every(({ name }) => namesOf(volumes).includes(name))],
    [
      'disks and volumes need names of their own, which are DNS labels',
      [disks, volumes].map(namesOf).every(areDistinct) && disks.every(({ name }) => isUnsetOrDnsLabel(name)),
    ],
    // One key is the name, and the other is the source.
    ['a volume has exactly one source', volumes.every(volume => Object.keys(volume).length === 2)],
    [
      'boot orders differ and are above 0',
      areDistinct(bootOrders) && bootOrders.every(order => order === undefined || Number(order) > 0),
    ],
    ['no disk is on IDE, and no CD-ROM on virtio', disks.every(hasValidBus)],
    ['a serial has only letters, digits and "_.+-"', disks.every(disk => isUnsetOrMatches(disk.serial, /^[\w.+-]+$/))],
  ];
}

function dataVolumeRules(vm: JsonObject, spec: JsonObject): Verdict[] {
  const usedNames = objectsAt(spec, 'volumes')
    .flatMap(volume => [valueAt(volume, 'dataVolume.name'), valueAt(volume, 'persistentVolumeClaim.claimName')]);
  const isValid = (template: JsonObject): boolean => usedNames.includes(valueAt(template, 'metadata.name') ?? '')
    && !valueAt(template, 'metadata.namespace')
    && countSet(objectAt(template, 'spec'), ['pvc', 'storage']) === 1;
  return [[
    'a DataVolume template needs a name that a volume uses, no namespace, and either pvc or storage',
    objectsAt(vm, 'dataVolumeTemplates').every(isValid),
  ]];
}

function cloudInitRules(spec: JsonObject): Verdict[] {
  const sourceOf = (volume: JsonObject): JsonObject =>
    (volume.cloudInitNoCloud ?? volume.cloudInitConfigDrive) as JsonObject;
  const volumes = objectsAt(spec, 'volumes').filter(sourceOf);
  const isValid = (source: JsonObject): boolean => {
    const mostSources = Math.max(countSet(source, USER_DATA_SOURCES), countSet(source, NETWORK_DATA_SOURCES));
    const inlineBytes = [source.userData, source.networkData].map(data => Buffer.byteLength(String(data)));
    return mostSources === 1 && Math.max(...inlineBytes) <= MOST_INLINE_BYTES;
  };
  return [
    [
      `cloud-init takes one source each of user and network data, of at most ${MOST_INLINE_BYTES} bytes inline`,
      volumes.map(sourceOf).every(isValid),
    ],
    [
      'there is at most one cloud-init volume, and its name has at most 57 characters',
      volumes.length <= 1 && volumes.every(({ name }) => isUnsetOrDnsLabel(name, 57)),
    ],
  ];
}

function interfaceRules(spec: JsonObject): Verdict[] {
  const interfaces = objectsAt(spec, 'domain.devices.interfaces');
  const networks = objectsAt(spec, 'networks');
  const podNetworks = networks.filter(network => network.pod);
  const defaultMultusNetworks = networks.filter(network => valueAt(network, 'multus.default'));
  const names = namesOf(interfaces);
  const namesMatch = areDistinct(names) && String(names.toSorted()) === String(namesOf(networks).sort());
  const ports = interfaces.flatMap(nic => objectsAt(nic, 'ports'));
  const isValidPort = ({ port, protocol = 'TCP' }: JsonObject): boolean =>
    Number(port) >= 1 && Number(port) <= 65535 && ['TCP', 'UDP'].includes(String(protocol));
  return [
    [
      'interfaces and networks match one to one, by names of letters, digits, "-" and "_"',
      namesMatch && names.every(name => /^[\w-]+$/.test(String(name))),
    ],
    [
      'an interface has one binding, and none of slirp, macvtap and passt',
      interfaces.every(nic => countSet(nic, BINDINGS) <= 1 && countSet(nic, REMOVED_BINDINGS) === 0),
    ],
    [
      'there is at most one pod network or default Multus network',
      podNetworks.length + defaultMultusNetworks.length <= 1,
    ],
    [
      'a Multus network needs a networkName',
      networks.every(network => !network.multus || valueAt(network, 'multus.networkName')),
    ],
    [
      'masquerade is for the pod network',
      interfaces.every(nic => !nic.masquerade || namesOf(podNetworks).includes(nic.name)),
    ],
    [
      'a MAC has 48 bits',
      interfaces.every(nic => isUnsetOrMatches(nic.macAddress, /^[0-9a-f]{2}([:-][0-9a-f]{2}){5}$/i)),
    ],
    [
      'ports are TCP or UDP, from 1 to 65535, with names of their own',
      areDistinct(namesOf(ports)) && ports.every(isValidPort),
    ],
  ];
}

function podRules(spec: JsonObject): Verdict[] {
  const hasPodNetwork = objectsAt(spec, 'networks').some(network => network.pod);
  const probes = ['readinessProbe', 'livenessProbe'].filter(name => spec[name]).map(name => objectAt(spec, name));
  const isValidProbe = (probe: JsonObject): boolean => {
    const networkHandlers = countSet(probe, ['httpGet', 'tcpSocket']);
    const agentHandlers = countSet(probe, ['exec', 'guestAgentPing']);
    return networkHandlers + agentHandlers === 1 && (hasPodNetwork || networkHandlers === 0);
  };
  return [
    ['hostname and subdomain are DNS labels', isUnsetOrDnsLabel(spec.hostname) && isUnsetOrDnsLabel(spec.subdomain)],
    ['a probe has exactly one handler, and for HTTP or TCP needs the pod network', probes.every(isValidProbe)],
    [
      'dnsPolicy None needs a name server in dnsConfig',
      spec.dnsPolicy !== 'None' || hasEntriesAt(spec, 'dnsConfig.nameservers'),
    ],
  ];
}

function lifecycleRules(vm: JsonObject, spec: JsonObject): Verdict[] {
  const isKnownStrategy = vm.runStrategy === undefined || RUN_STRATEGIES.includes(String(vm.runStrategy));
  return [
    [
      `it needs either running or a runStrategy, one of ${RUN_STRATEGIES.join(', ')}`,
      countSet(vm, ['running', 'runStrategy']) === 1 && isKnownStrategy,
    ],
    [
      `evictionStrategy is one of ${EVICTION_STRATEGIES.join(', ')}`,
      EVICTION_STRATEGIES.includes(String(spec.evictionStrategy ?? 'None')),
    ],
  ];
}

function hardwareRules(vm: JsonObject, spec: JsonObject): Verdict[] {
  const domain = objectAt(spec, 'domain');
  const limit = quantityAt(domain, 'resources.limits.memory');
  const memory = quantityAt(domain, 'resources.requests.memory') ?? quantityAt(domain, 'memory.guest') ?? limit;
  const hasValidMemory = memory !== undefined && memory >= 1e6 && memory <= (limit ?? Infinity);
  const hasOwnSize = Boolean(valueAt(domain, 'cpu.cores')) || memory !== undefined;
  const pageSize = quantityAt(domain, 'memory.hugepages.pageSize');
  const cpus = ['requests', 'limits'].map(kind => quantityAt(domain, `resources.${kind}.cpu`) ?? 1);
  const bootloader = objectAt(domain, 'firmware.bootloader');
  const hasSecureBoot = bootloader.efi && valueAt(bootloader, 'efi.secureBoot') !== false;
  return [
    ['it needs memory, of at least 1M and within its limit', vm.instancetype !== undefined || hasValidMemory],
    ['an instance type leaves no room for cpu and memory', !vm.instancetype || !hasOwnSize],
    ['huge pages must divide the memory', !pageSize || !memory || memory % pageSize === 0],
    ['dedicated CPUs are whole', !valueAt(domain, 'cpu.dedicatedCpuPlacement') || cpus.every(Number.isInteger)],
    ['it has EFI or BIOS, not both', countSet(bootloader, ['efi', 'bios']) <= 1],
    ['SecureBoot, which is on unless turned off, needs SMM', !hasSecureBoot || !!valueAt(domain, 'features.smm')],
  ];
}

function sshKeyRules(spec: JsonObject): Verdict[] {
  const hasVolume = (kind: string): boolean => objectsAt(spec, 'volumes').some(volume => volume[kind]);
  const isSupported = (method: JsonObject): boolean => {
    if (method.noCloud) return hasVolume('cloudInitNoCloud');
    if (method.configDrive) return hasVolume('cloudInitConfigDrive');
    return hasEntriesAt(method, 'qemuGuestAgent.users');
  };
  const isValid = (credential: JsonObject): boolean => {
    const method = objectAt(credential, 'sshPublicKey.propagationMethod');
    const secretName = objectAt(credential, 'sshPublicKey.source.secret').secretName ?? '';
    return Object.keys(method).length === 1 && isSupported(method) && isUnsetOrDnsLabel(secretName, 51);
  };
  return [[
    'an SSH credential has one method that the VM supports, '
      + 'and a Secret whose name has at most 51 characters and no dot',
    objectsAt(spec, 'accessCredentials').filter(credential => credential.sshPublicKey).every(isValid),
  ]];
}

/** The rules that the `spec` of a VirtualMachine breaks, in words. */
export function brokenRules(vm: JsonObject): string[] {
  const spec = objectAt(vm, 'template.spec');
  const verdicts = [
    ...diskRules(spec),
    ...dataVolumeRules(vm, spec),
    ...cloudInitRules(spec),
    ...interfaceRules(spec),
    ...podRules(spec),
    ...lifecycleRules(vm, spec),
    ...hardwareRules(vm, spec),
    ...sshKeyRules(spec),
  ];
  return verdicts.filter(([, isKept]) => !isKept).map(([rule]) => rule);
}
