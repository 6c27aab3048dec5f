import { Command, JSON_OPTION, print } from './command';
import { table } from './table';
import { ClientError, ClusterDescription, DescribedVm } from '../client';

function size(mebibytes: number): string {
  return `${Number((mebibytes / 1024).toFixed(1))}Gi`;
}

function diskMiB(vm: DescribedVm): number {
  return vm.dataDisks.reduce((sum, disk) => sum + disk.sizeMiB, vm.diskMiB);
}

function totals(vms: readonly DescribedVm[]): { cpus: number; memoryMiB: number; diskMiB: number } {
  const sum = (read: (vm: DescribedVm) => number): number => vms.reduce((total, vm) => total + read(vm), 0);
  return { cpus: sum(vm => vm.cpus), memoryMiB: sum(vm => vm.memoryMiB), diskMiB: sum(diskMiB) };
}

function asTable({ name, infraId, endpoint, platform, vms }: ClusterDescription): string {
  const total = totals(vms);
  const sized = (vm: DescribedVm, own: string | number): string | number => vm.instancetype ?? own;
  return `${name} (${infraId}) on ${platform.kind}, with its API at ${endpoint.host}:${endpoint.port}\n\n${table([
    ['NODE', 'ROLE', 'POOL', 'SYSTEM', 'VERSION', 'CPUS', 'MEMORY', 'DISK', 'HOST', 'ADDRESS'],
    ...vms.map(vm => [
      vm.name, vm.role, vm.pool, vm.os, vm.kubernetesVersion, sized(vm, vm.cpus), sized(vm, size(vm.memoryMiB)), size(diskMiB(vm)), vm.host, vm.addresses.join(', ') || undefined,
    ]),
    ['total', '', '', '', '', total.cpus, size(total.memoryMiB), size(total.diskMiB)],
  ])}${vms.some(vm => vm.instancetype) ? '\n\nThe totals leave out what instance types give.' : ''}`;
}

function asMermaid({ endpoint, dnsDomain, vms }: ClusterDescription): string {
  const idOf = (vm: DescribedVm): string => `vm${vms.indexOf(vm)}`;
  const pools = [...new Set(vms.flatMap(vm => vm.pool ?? []))];
  const box = (vm: DescribedVm): string => `${idOf(vm)}["${[vm.name, vm.instancetype ?? `${vm.cpus} CPUs, ${size(vm.memoryMiB)}`, ...vm.addresses, vm.host ?? []].flat().join('<br/>')}"]`;
  const poolsWith = (test: (vm: DescribedVm) => boolean | undefined): string[] =>
    pools.flatMap((pool, index) => vms.some(vm => vm.pool === pool && test(vm)) ? [`pool${index}`] : []);
  const bastion = vms.find(vm => vm.role === 'bastion');
  return [
    'flowchart LR',
    ...[
      ...pools.flatMap((pool, index) => [`subgraph pool${index}["${pool}"]`, ...vms.filter(vm => vm.pool === pool).map(vm => `  ${box(vm)}`), 'end']),
      `api(["API<br/>${endpoint.host}:${endpoint.port}"]) --> pool0`,
      ...poolsWith(vm => vm.role === 'worker').map(pool => `${pool} -.-> api`),
      ...poolsWith(vm => vm.takesIngress).map(pool => `ingress(["#42;.apps.${dnsDomain}"]) --> ${pool}`),
      ...bastion ? [box(bastion), ...poolsWith(() => true).map(pool => `${idOf(bastion)} -- SSH --> ${pool}`)] : [],
    ].map(line => `  ${line}`),
  ].join('\n');
}

function asNames({ platform, apiName, dnsDomain, endpoint, vms }: ClusterDescription): string {
  if (platform.kind !== 'libvirt') throw new ClientError('On KubeVirt the nodes have no fixed addresses. "virt-cluster ssh-config" makes their names work for SSH', 'usage');
  const { network } = platform;
  const ingress = platform.ingressAddress && (vms.find(vm => vm.role === 'bastion')?.addresses[0] ?? platform.ingressAddress);
  const bridge = `"$(virsh -c qemu:///system net-info ${network.name} | awk '/^Bridge:/ { print $2 }')"`;
  return [
    '# For /etc/hosts:',
    ...platform.apiAddress ? [`${endpoint.host} ${apiName}`] : [],
    ...vms.map(vm => `${vm.addresses[0]} ${vm.name}.${dnsDomain}`),
    ...ingress ? [`# That file has no wildcards, so add a line for each app: ${ingress} APP.apps.${dnsDomain}`] : [],
    ...network.isOwn ? [
      '',
      '# Or on the libvirt host, with systemd-resolved, until the network restarts:',
      `sudo resolvectl dns ${bridge} ${network.gateway}`,
      `sudo resolvectl domain ${bridge} '~${dnsDomain}'`,
    ] : [],
  ].join('\n');
}

export const describe: Command = {
  usage: 'describe',
  summary: 'Show the nodes, their addresses and what they take, before anything exists',
  options: { ...JSON_OPTION, mermaid: ['Print a Mermaid picture'], names: ['Print the lines that make the names resolve on your machine'] },
  async run(call) {
    if (['json', 'mermaid', 'names'].filter(option => call.has(option)).length > 1) throw new ClientError('Give one of --json, --mermaid and --names', 'usage');
    const { description } = call.cluster;
    if (call.has('mermaid')) print(asMermaid(description));
    else if (call.has('names')) print(asNames(description));
    else call.answer({ ...description, totals: totals(description.vms) }, () => asTable(description));
  },
};
