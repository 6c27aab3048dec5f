import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Virsh } from './virsh';
import { check, checkSsh, insist, toolVersion } from '../../client/checks';
import { Check } from '../../client/driver';
import { mapFew } from '../../client/process';
import { ClusterDescription, DescribedVm, LibvirtDescription } from '../../description/cluster';
import { Cidr } from '../../util/cidr';

function gibibytes(mebibytes: number): string {
  return `${(mebibytes / 1024).toFixed(1)} GiB`;
}

async function findKvm(virsh: Virsh): Promise<string> {
  await virsh.run('domcapabilities', '--virttype', 'kvm');
  // In a VM without nesting, libvirt can offer KVM all the same.
  if (virsh.isLocal && os.arch() === 'x64') insist(/\b(vmx|svm)\b/.test(fs.readFileSync('/proc/cpuinfo', 'utf8')), 'the CPU has neither VT-x nor AMD-V');
  return 'available';
}

async function findMemory(virsh: Virsh, vms: DescribedVm[]): Promise<string> {
  const figures = [...(await virsh.run('nodememstats')).matchAll(/^(?:free|buffers|cached)\s*:\s*(\d+)/gm)];
  const free = figures.reduce((sum, [, kibibytes]) => sum + Number(kibibytes) / 1024, 0);
  const needed = vms.reduce((sum, vm) => sum + vm.memoryMiB, 0);
  const detail = `${gibibytes(free)} free, and the VMs still to start have ${gibibytes(needed)}`;
  insist(free >= needed, detail);
  return detail;
}

async function findDisk(virsh: Virsh, vms: DescribedVm[]): Promise<string> {
  const { storagePool, storageFolder } = virsh.host;
  let folder = storageFolder;
  while (virsh.isLocal && !fs.existsSync(folder)) folder = path.dirname(folder);
  const bytes = storagePool
    ? Number(/^Available:\s*(\d+)/m.exec(await virsh.run('pool-info', '--bytes', '--pool', storagePool))?.[1])
    : Number((await virsh.onHost('df', '-Pk', folder)).split('\n')[1].split(/\s+/)[3]) * 1024;
  const needed = vms.reduce((sum, vm) => sum + vm.dataDisks.reduce((disks, disk) => disks + disk.sizeMiB, vm.diskMiB), 0);
  const detail = `${gibibytes(bytes / 2 ** 20)} free, and the new disks can grow to ${gibibytes(needed)}`;
  insist(bytes / 2 ** 20 >= needed, detail);
  return detail;
}

async function findSubnetFree(virsh: Virsh, { network }: LibvirtDescription): Promise<string> {
  const range = new Cidr(network.cidr);
  const names = await virsh.names('net-list');
  for (const name of names.filter(other => other !== network.name)) {
    const [, address, prefix, mask] = /<ip [^>]*address='([\d.]+)'[^>]*?(?:prefix='(\d+)'|netmask='([\d.]+)')/.exec(await virsh.run('net-dumpxml', '--network', name)) ?? [];
    const bits = prefix ?? mask?.split('.').map(part => Number(part).toString(2)).join('').replaceAll('0', '').length;
    insist(!address || !range.overlaps(new Cidr(`${address}/${bits}`)), `${range} overlaps the libvirt network ${name}`);
  }
  if (virsh.isLocal && !names.includes(network.name!)) {
    for (const [name, addresses = []] of Object.entries(os.networkInterfaces())) {
      insist(!addresses.some(({ cidr }) => cidr && range.overlaps(new Cidr(cidr))), `${range} overlaps the network of the interface ${name}`);
    }
  }
  return `${range} is free`;
}

async function hostChecks(virsh: Virsh, { vms }: ClusterDescription, platform: LibvirtDescription): Promise<Check[]> {
  const named = (what: string): string => virsh.host.name ? `${virsh.name}: ${what}` : what;
  const access = await check(named('libvirt'), `Start libvirtd, and let your user in (the group libvirt), so that "virsh -c ${virsh.host.uri} list" works`,
    async () => /daemon: (.*)/.exec(await virsh.run('version', '--daemon'))?.[1] ?? 'answers');
  if (access.result !== 'ok') return [access];

  const states = await virsh.states();
  const own = vms.filter(vm => vm.host === virsh.host.name);
  const { bridge, storagePool } = virsh.host;
  const { network } = platform;
  const findActive = (kind: 'pool' | 'net', name: string) => async (): Promise<string> => {
    insist(await virsh.isActive(kind, name), `${name} is not active`);
    return name;
  };
  const checks: (false | undefined | '' | (() => Promise<Check>))[] = [
    platform.accelerator === 'kvm' && (() => check(named('KVM'), 'Turn virtualization on in the firmware and load the kvm module, or set accelerator: \'tcg\'', () => findKvm(virsh))),
    () => check(named('memory'), 'Free some, or give the pools less memory', () => findMemory(virsh, own.filter(vm => states.get(vm.vmName) !== 'running'))),
    storagePool && (() => check(named('storage pool'), 'Create and start that pool, or leave storagePool out', findActive('pool', storagePool))),
    () => check(named('disk'), 'Free some, give the pools a smaller diskSize, or set storageFolder', () => findDisk(virsh, own.filter(vm => !states.has(vm.vmName))), 'warning'),
    network.isOwn && (() => check(named('subnet'), 'Set platform.network.cidr to a free range', () => findSubnetFree(virsh, platform))),
    !network.isOwn && network.name && (() => check(named('network'), 'Create and start that network', findActive('net', network.name!))),
    bridge && (() => check(named('bridge'), `Create the bridge ${bridge} on the host, with the LAN's interface in it`,
      () => virsh.onHost('ls', '-d', `/sys/class/net/${bridge}/bridge`).then(() => bridge), virsh.isLocal ? 'failed' : 'warning')),
  ];
  return [access, ...await mapFew(checks.filter(entry => typeof entry === 'function'), start => start())];
}

export async function libvirtChecks(hosts: Virsh[], description: ClusterDescription, platform: LibvirtDescription): Promise<Check[]> {
  // The guards need plantimestamp() and check blocks.
  const terraform = (program: string): Promise<string> => toolVersion(program, ['version', '-json'], [1, 5]);
  const given = process.env.TERRAFORM_BINARY_NAME;
  const tools = await Promise.all([
    check('Terraform', 'Install Terraform 1.5 or later, or OpenTofu and set TERRAFORM_BINARY_NAME=tofu',
      () => given ? terraform(given) : terraform('terraform').catch(error => terraform('tofu').catch(() => Promise.reject(error)))),
    check('virsh', 'Install libvirt\'s client, such as the package libvirt-clients', () => toolVersion('virsh', ['--version'])),
    checkSsh(),
  ]);
  return [...tools, ...tools[1].result === 'ok' ? (await mapFew(hosts, virsh => hostChecks(virsh, description, platform))).flat() : []];
}
