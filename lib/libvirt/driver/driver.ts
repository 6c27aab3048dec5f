import { libvirtChecks } from './doctor';
import { leftoversOn } from './leftovers';
import { Virsh } from './virsh';
import { ownAddresses } from '../../client/addresses';
import { Assets } from '../../client/assets';
import { Check, Driver, Endpoint, LiveVm, Route, Via } from '../../client/driver';
import { ClientError, orError } from '../../client/errors';
import { mapFew, until } from '../../client/process';
import { DescribedVm, LibvirtDescription } from '../../description/cluster';
import { SSH_PORT } from '../../description/ports';
import { IdentityRecord, RECORD_FILE } from '../../identity/format';
import { typedPath } from '../../util/paths';
import { consoleLog, logicalId, rootVolume, SEED_EXTENSIONS, seedVolume } from '../names';

const SHUTDOWN_SECONDS = 90;
const CONSOLE_BYTES = 1024 * 1024;

export class LibvirtDriver implements Driver {
  private readonly hosts: Virsh[];

  constructor(private readonly assets: Assets, private readonly platform: LibvirtDescription) {
    this.hosts = platform.hosts.map(host => new Virsh(host));
  }

  async vms(): Promise<LiveVm[]> {
    const states = await mapFew(this.hosts, virsh => orError(virsh.states()));
    if (states.every(found => found instanceof ClientError)) throw states[0];
    return this.assets.description.vms.map(vm => {
      const found = states[this.hosts.indexOf(this.hostOf(vm))];
      if (found instanceof ClientError) return { ...vm, state: 'unknown' };
      const detail = found.get(vm.vmName);
      return { ...vm, detail, state: detail === undefined ? 'absent' : detail === 'running' ? detail : 'stopped' };
    });
  }

  /** The agent knows best, a lease can be stale, and the host's neighbours are a last resort. */
  async addresses(vm: DescribedVm, network: string): Promise<string[]> {
    const macs = vm.macs ?? {};
    if (!Object.hasOwn(macs, network)) throw new ClientError(`${vm.name} has no network "${network}"; use one of: ${Object.keys(macs).join(', ')}`, 'usage');
    const virsh = this.hostOf(vm);
    if ((await virsh.states()).get(vm.vmName) !== 'running') return [];
    for (const source of ['agent', 'lease', 'arp']) {
      const table = await orError(virsh.run('domifaddr', '--domain', vm.vmName, '--source', source, '--full'));
      const rows = table instanceof ClientError ? [] : table.split('\n').map(line => line.trim().split(/\s+/));
      const found = ownAddresses(rows.filter(([, mac]) => mac === macs[network]).map(row => row[3] ?? ''), this.assets.description);
      if (found.length > 0) return found;
    }
    return [];
  }

  async route(vm: DescribedVm, given?: Via): Promise<Route> {
    const virsh = this.hostOf(vm);
    const [host] = vm.addresses;
    const hasBastion = this.assets.description.vms.some(({ role }) => role === 'bastion');
    const isOnLan = vm.role === 'bastion' || this.platform.network.mode === 'bridge';
    const via = given ?? (isOnLan ? 'direct' : hasBastion ? 'bastion' : virsh.isLocal ? 'direct' : 'host');
    if (via === 'direct') return { via, host, port: SSH_PORT };
    if (via === 'bastion' && hasBastion) return { via, host };
    if (via === 'host' && !virsh.isLocal) return { via, host, jump: virsh.jump };
    throw new ClientError(`This cluster cannot be reached via ${via}`, 'usage');
  }

  async endpoint(): Promise<Endpoint> {
    const { endpoint } = this.assets.description;
    const isHidden = endpoint.host === this.platform.apiAddress && this.platform.network.mode === 'nat' && !this.hosts[0].isLocal;
    return { ...endpoint, note: isHidden ? `${endpoint.host} is behind the NAT of ${this.hosts[0].name}. From here, use "virt-cluster tunnel", or add a bastion.` : undefined };
  }

  /** Off and on, because a reboot keeps QEMU's process, and with it the old seed. */
  async restart(vm: DescribedVm): Promise<void> {
    const virsh = this.hostOf(vm);
    const state = (await virsh.states()).get(vm.vmName);
    if (!state) throw new ClientError(`${virsh.name} has no VM ${vm.vmName}. Deploy first`);
    if (state === 'running') {
      await virsh.run('shutdown', '--domain', vm.vmName);
      await orError(until('the shutdown', SHUTDOWN_SECONDS, async () => (await virsh.states()).get(vm.vmName) === 'shut off'));
    }
    await virsh.powerOff(vm.vmName);
    await virsh.run('start', '--domain', vm.vmName);
  }

  /** A missing disk frees the node's guard. The seed goes too, which Terraform would forget if the node came back on another host. */
  async wipe(vm: DescribedVm): Promise<string[]> {
    const virsh = await this.find(vm) ?? this.hostOf(vm);
    const pool = virsh.host.storagePool ?? this.assets.description.infraId;
    const own = [rootVolume(vm.vmName), ...Object.values(SEED_EXTENSIONS).map(extension => seedVolume(vm.vmName, extension))];
    if ((await virsh.states()).has(vm.vmName)) await virsh.deleteDomain(vm.vmName);
    for (const volume of (await virsh.volumes(pool)).filter(name => own.includes(name))) await virsh.run('vol-delete', '--pool', pool, '--vol', volume);
    return ['# Synthesize, and create it anew:', this.apply(`-target=libvirt_domain.${this.logicalId(vm, 'domain')}`)];
  }

  /** Its disks are left to Terraform, which asks before it deletes a data disk. */
  async retire(vm: DescribedVm): Promise<string[]> {
    await (await this.find(vm))?.deleteDomain(vm.vmName);
    const confirmed = [...vm.role === 'controller' ? ['removed'] : [], ...vm.dataDisks.map(({ name }) => `data_${name}_removed`)];
    return ['# Then synthesize, and delete its disks:', this.apply(...confirmed.map(id => `-replace=terraform_data.${this.logicalId(vm, id)}`))];
  }

  async console(vm: DescribedVm): Promise<string> {
    const virsh = this.hostOf(vm);
    const text = await orError(virsh.onHost('tail', '-c', String(CONSOLE_BYTES), consoleLog(vm.vmName)));
    if (text instanceof ClientError) throw new ClientError(`${text.message}. On most hosts only root may read it`);
    return text;
  }

  async leftovers(): ReturnType<Driver['leftovers']> {
    const nodes = ['bastion', ...Object.keys(this.assets.json<IdentityRecord>(RECORD_FILE).slots)];
    return (await mapFew(this.hosts, virsh => leftoversOn(virsh, this.assets.description.infraId, nodes))).flat();
  }

  checks(): Promise<Check[]> {
    return libvirtChecks(this.hosts, this.assets.description, this.platform);
  }

  private hostOf(vm: DescribedVm): Virsh {
    return this.hosts.find(({ host }) => host.name === vm.host) ?? this.hosts[0];
  }

  /** Where its domain is, which is not the described host if its pin has changed. */
  private async find(vm: DescribedVm): Promise<Virsh | undefined> {
    for (const virsh of new Set([this.hostOf(vm), ...this.hosts])) {
      if ((await virsh.states()).has(vm.vmName)) return virsh;
    }
    return undefined;
  }

  private logicalId(vm: DescribedVm, part: string): string {
    return logicalId(this.assets.description.name, `${vm.name}_${part}`);
  }

  private apply(...options: string[]): string {
    return ['terraform', `-chdir=${typedPath(this.assets.path(this.platform.stackFolder))}`, 'apply', ...options].join(' ');
  }
}
