/* What KubeVirt's webhooks ask of a VM beyond its schema, and what its controller needs to make a pod. */

import { valueAt } from '../../cluster/input/patches';
import { isPlainObject, JsonObject, JsonValue } from '../../util/json';

/** A rule in words, and whether the VM keeps it. */
type Verdict = [rule: string, kept: boolean];

const RUN_STRATEGIES = ['Always', 'RerunOnFailure', 'Manual', 'Halted', 'Once'];
const EVICTION_STRATEGIES = ['None', 'LiveMigrate', 'LiveMigrateIfPossible', 'External'];
const BINDINGS = ['bridge', 'masquerade', 'sriov', 'binding', 'passtBinding'];
const UNITS: Record<string, number> = { '': 1, 'k': 1e3, 'M': 1e6, 'G': 1e9, 'T': 1e12, 'Ki': 2 ** 10, 'Mi': 2 ** 20, 'Gi': 2 ** 30, 'Ti': 2 ** 40, 'm': 1e-3 };
const MOST_INLINE_BYTES = 2048;

function objectAt(from: JsonObject, path: string): JsonObject {
  const value = valueAt(from, path);
  return isPlainObject(value) ? value as JsonObject : {};
}

function listAt(from: JsonObject, path: string): JsonObject[] {
  const value = valueAt(from, path);
  return Array.isArray(value) ? value.filter(isPlainObject) as JsonObject[] : [];
}

function amountAt(from: JsonObject, path: string): number | undefined {
  const [, number, unit] = /^([\d.]+)(\w*)$/.exec(String(valueAt(from, path))) ?? [];
  return number ? Number(number) * UNITS[unit] : undefined;
}

const countOf = (object: JsonObject, keys: string[]): number => keys.filter(key => object[key] !== undefined).length;
const isLabel = (value: JsonValue | undefined, longest: number = 63): boolean =>
  value === undefined || (typeof value === 'string' && value.length <= longest && /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(value));
const differ = (values: (JsonValue | undefined)[]): boolean => values.every((value, index) => value === undefined || values.indexOf(value) === index);
const namesOf = (objects: JsonObject[]): JsonValue[] => objects.map(({ name }) => name);

function storageRules(vm: JsonObject, spec: JsonObject): Verdict[] {
  const [disks, volumes, templates] = [listAt(spec, 'domain.devices.disks'), listAt(spec, 'volumes'), listAt(vm, 'dataVolumeTemplates')];
  const used = volumes.flatMap(volume => [valueAt(volume, 'dataVolume.name'), valueAt(volume, 'persistentVolumeClaim.claimName')]);
  const seeds = volumes.filter(volume => volume.cloudInitNoCloud ?? volume.cloudInitConfigDrive);
  const seedSources = seeds.map(volume => (volume.cloudInitNoCloud ?? volume.cloudInitConfigDrive) as JsonObject);
  const isSoundSeed = (source: JsonObject): boolean => {
    const counts = [['secretRef', 'userData', 'userDataBase64'], ['networkDataSecretRef', 'networkData', 'networkDataBase64']].map(keys => countOf(source, keys));
    return Math.max(...counts) === 1 && [source.userData, source.networkData].every(data => Buffer.byteLength(String(data)) <= MOST_INLINE_BYTES);
  };
  const bootOrders = [...disks, ...listAt(spec, 'domain.devices.interfaces')].map(({ bootOrder }) => bootOrder);
  return [
    ['every disk needs a volume of its name', disks.every(({ name }) => namesOf(volumes).includes(name))],
    ['disks and volumes need names of their own, which are DNS labels', differ(namesOf(disks)) && differ(namesOf(volumes)) && namesOf(disks).every(name => isLabel(name))],
    ['a volume has exactly one source', volumes.every(volume => Object.keys(volume).length === 2)],
    ['a DataVolume template needs a name that a volume uses, no namespace, and either pvc or storage', templates.every(template =>
      used.includes(valueAt(template, 'metadata.name') ?? '') && !valueAt(template, 'metadata.namespace') && countOf(objectAt(template, 'spec'), ['pvc', 'storage']) === 1)],
    [`cloud-init takes one source each of user and network data, of at most ${MOST_INLINE_BYTES} bytes inline`, seedSources.every(isSoundSeed)],
    ['there is at most one cloud-init volume, and its name has at most 57 characters', seeds.length <= 1 && seeds.every(({ name }) => isLabel(name, 57))],
    ['boot orders differ and are above 0', differ(bootOrders) && bootOrders.every(order => order === undefined || Number(order) > 0)],
    ['no disk is on IDE, and no CD-ROM on virtio', disks.every(disk => valueAt(disk, 'disk.bus') !== 'ide' && !['ide', 'virtio'].includes(String(valueAt(disk, 'cdrom.bus'))))],
    ['a serial has only letters, digits and "_.+-"', disks.every(({ serial }) => serial === undefined || /^[\w.+-]+$/.test(String(serial)))],
  ];
}

function networkRules(spec: JsonObject): Verdict[] {
  const [interfaces, networks] = [listAt(spec, 'domain.devices.interfaces'), listAt(spec, 'networks')];
  const podNetworks = networks.filter(network => network.pod);
  const ports = interfaces.flatMap(nic => listAt(nic, 'ports'));
  const probes = ['readinessProbe', 'livenessProbe'].filter(name => spec[name]).map(name => objectAt(spec, name));
  return [
    ['interfaces and networks match one to one, by names of letters, digits, "-" and "_"', differ(namesOf(interfaces))
      && String(namesOf(interfaces).sort()) === String(namesOf(networks).sort()) && interfaces.every(({ name }) => /^[\w-]+$/.test(String(name)))],
    ['an interface has one binding, and none of slirp, macvtap and passt', interfaces.every(nic => countOf(nic, BINDINGS) <= 1 && countOf(nic, ['slirp', 'macvtap', 'passt']) === 0)],
    ['there is at most one pod network or default Multus network', podNetworks.length + networks.filter(network => valueAt(network, 'multus.default')).length <= 1],
    ['a Multus network needs a networkName', networks.every(network => !network.multus || valueAt(network, 'multus.networkName'))],
    ['masquerade is for the pod network', interfaces.every(nic => !nic.masquerade || namesOf(podNetworks).includes(nic.name))],
    ['a MAC has 48 bits', interfaces.every(({ macAddress }) => macAddress === undefined || /^[0-9a-f]{2}([:-][0-9a-f]{2}){5}$/i.test(String(macAddress)))],
    ['ports are TCP or UDP, from 1 to 65535, with names of their own', differ(namesOf(ports))
      && ports.every(({ port, protocol = 'TCP' }) => Number(port) >= 1 && Number(port) <= 65535 && ['TCP', 'UDP'].includes(String(protocol)))],
    ['hostname and subdomain are DNS labels', isLabel(spec.hostname) && isLabel(spec.subdomain)],
    ['a probe has exactly one handler, and for HTTP or TCP needs the pod network', probes.every(probe =>
      countOf(probe, ['httpGet', 'tcpSocket', 'exec', 'guestAgentPing']) === 1 && (podNetworks.length > 0 || countOf(probe, ['httpGet', 'tcpSocket']) === 0))],
    ['dnsPolicy None needs a name server in dnsConfig', spec.dnsPolicy !== 'None' || [valueAt(spec, 'dnsConfig.nameservers') ?? []].flat().length > 0],
  ];
}

function machineRules(vm: JsonObject, spec: JsonObject): Verdict[] {
  const domain = objectAt(spec, 'domain');
  const [request, limit, page] = ['resources.requests.memory', 'resources.limits.memory', 'memory.hugepages.pageSize'].map(path => amountAt(domain, path));
  const memory = request ?? amountAt(domain, 'memory.guest') ?? limit;
  const cpus = ['requests', 'limits'].map(kind => amountAt(domain, `resources.${kind}.cpu`) ?? 1);
  const bootloader = objectAt(domain, 'firmware.bootloader');
  const isSoundCredential = (credential: JsonObject): boolean => {
    const method = objectAt(credential, 'sshPublicKey.propagationMethod');
    const hasSeed = (kind: string): boolean => listAt(spec, 'volumes').some(volume => volume[kind]);
    return Object.keys(method).length === 1 && isLabel(valueAt(credential, 'sshPublicKey.source.secret.secretName') as string ?? '', 51)
      && (method.noCloud ? hasSeed('cloudInitNoCloud') : method.configDrive ? hasSeed('cloudInitConfigDrive') : [valueAt(method, 'qemuGuestAgent.users') ?? []].flat().length > 0);
  };
  return [
    [`it needs either running or a runStrategy, one of ${RUN_STRATEGIES.join(', ')}`,
      countOf(vm, ['running', 'runStrategy']) === 1 && (vm.running !== undefined || RUN_STRATEGIES.includes(String(vm.runStrategy)))],
    [`evictionStrategy is one of ${EVICTION_STRATEGIES.join(', ')}`, EVICTION_STRATEGIES.includes(String(spec.evictionStrategy ?? 'None'))],
    ['it needs memory, of at least 1M and within its limit', vm.instancetype !== undefined || (memory !== undefined && memory >= 1e6 && memory <= (limit ?? Infinity))],
    ['an instance type leaves no room for cpu and memory', !vm.instancetype || (!valueAt(domain, 'cpu.cores') && memory === undefined)],
    ['huge pages must divide the memory', !page || !memory || memory % page === 0],
    ['dedicated CPUs are whole', !valueAt(domain, 'cpu.dedicatedCpuPlacement') || cpus.every(Number.isInteger)],
    ['it has EFI or BIOS, not both', countOf(bootloader, ['efi', 'bios']) <= 1],
    ['SecureBoot, which is on unless turned off, needs SMM', !bootloader.efi || valueAt(bootloader, 'efi.secureBoot') === false || Boolean(valueAt(domain, 'features.smm'))],
    ['an SSH credential has one method that the VM supports, and a Secret whose name has at most 51 characters and no dot',
      listAt(spec, 'accessCredentials').filter(credential => credential.sshPublicKey).every(isSoundCredential)],
  ];
}

/** The rules that the `spec` of a VirtualMachine breaks. */
export function brokenRules(vm: JsonObject): string[] {
  const spec = objectAt(vm, 'template.spec');
  return [...storageRules(vm, spec), ...networkRules(spec), ...machineRules(vm, spec)].filter(([, kept]) => !kept).map(([rule]) => rule);
}
