import { libvirtChecks } from './doctor';
import { forgetCluster } from './forget';
import { findLeftovers } from './leftovers';
import { LibvirtMachines } from './machines';
import { holdOf } from './power';
import { resolverLines } from './resolver';
import { LibvirtSite } from './site';
import { Stack } from './stack';
import { Terraform } from './terraform';
import { Virsh } from './virsh';
import { ClusterDescription, DescribedVm } from '../../../description/cluster';
import { SSH_PORT } from '../../../description/ports';
import { ownAddresses } from '../../../operations/session/addresses';
import { Assets } from '../../../operations/session/assets';
import { Check, Driver, DriverContext, Endpoint, LiveVm, Route, VmState } from '../../../operations/session/driver';
import { ClientError, orElse, orError } from '../../../operations/session/errors';
import { DataLoss, InfraPlan } from '../../../operations/session/infra-plan';
import { Via } from '../../../operations/session/options';
import { mapFew } from '../../../operations/session/process';
import { RemovableLeftover, Site } from '../../../operations/session/site';
import { LibvirtDescription } from '../description';
import { consoleLog } from '../names';

const CONSOLE_BYTES = 1024 * 1024;
/** The guest agent knows best, a DHCP lease can be stale, and the host's ARP table is a last resort. */
const ADDRESS_SOURCES = ['agent', 'lease', 'arp'];

function stateOf(reported?: string): VmState {
  if (reported === undefined) return 'absent';
  return reported === 'running' ? 'running' : 'stopped';
}

/** Talks to the cluster's libvirt hosts through virsh. */
export class LibvirtDriver implements Driver {
  readonly machines: LibvirtMachines;
  readonly takesLocalImages = true;
  readonly floatingAddresses: readonly string[];
  readonly assets: Assets;
  readonly description: ClusterDescription;
  readonly hosts: Virsh[];
  readonly report: (line: string) => void;

  constructor(private readonly context: DriverContext, private readonly platform: LibvirtDescription) {
    this.floatingAddresses = platform.floatingAddresses;
    this.assets = context.assets;
    this.description = context.assets.description;
    this.hosts = platform.hosts.map(host => new Virsh(host));
    this.report = context.options.onProgress ?? (() => {});
    this.machines = new LibvirtMachines(new Terraform(context.assets.path(platform.stackFolder), this.report), this);
  }

  /** The VMs of a host that does not answer are `unknown`. Throws if no host answers. */
  async vms(): Promise<LiveVm[]> {
    const canSpareOne = this.hosts.length > 1;
    const statesByHost = await mapFew(this.hosts, virsh => orError(canSpareOne ? virsh.probe() : virsh.states()));
    if (statesByHost.every(states => states instanceof ClientError)) throw statesByHost[0];
    return mapFew(this.description.vms, async (vm): Promise<LiveVm> => {
      const states = statesByHost[this.hosts.indexOf(this.hostOf(vm))];
      if (states instanceof ClientError) return { ...vm, state: 'unknown' };
      const detail = states.get(vm.vmName);
      const state = stateOf(detail);
      const hold = vm.host && state === 'stopped' && await orElse(holdOf(this.hostOf(vm), vm.vmName), undefined);
      return { ...vm, detail, state, ...hold && { isHeld: true } };
    });
  }

  async addresses(vm: DescribedVm, network: string): Promise<string[]> {
    const macs = vm.macs ?? {};
    if (!Object.hasOwn(macs, network)) {
      const choices = Object.keys(macs).join(', ');
      throw new ClientError(`${vm.name} has no network "${network}"; use one of: ${choices}`, 'usage');
    }
    const virsh = this.hostOf(vm);
    if (await virsh.state(vm.vmName) !== 'running') return [];
    for (const source of ADDRESS_SOURCES) {
      const table = await orElse(virsh.run('domifaddr', '--domain', vm.vmName, '--source', source, '--full'), '');
      const rows = table.split('\n').map(line => line.trim().split(/\s+/));
      const reported = rows.flatMap(([, mac, , address = '']) => mac === macs[network] ? [address] : []);
      const own = ownAddresses(reported, this.description, this.floatingAddresses);
      if (own.length > 0) return own;
    }
    return [];
  }

  resolverLines(): string[] {
    return resolverLines(this.description, this.platform);
  }

  async route(vm: DescribedVm, via: Via = this.usualWayTo(vm)): Promise<Route> {
    const virsh = this.hostOf(vm);
    const [host] = vm.addresses;
    if (via === 'direct') return { via, host, port: SSH_PORT };
    if (via === 'bastion' && this.hasBastion()) return { via, host };
    if (via === 'host' && !virsh.isLocal) return { via, host, jump: virsh.jump };
    throw new ClientError(`This cluster cannot be reached via ${via}`, 'usage');
  }

  async endpoint(): Promise<Endpoint> {
    const { endpoint } = this.description;
    const [virsh] = this.hosts;
    const isBehindNat = endpoint.host === this.platform.apiAddress && this.platform.network.mode === 'nat';
    if (!isBehindNat || virsh.isLocal) return endpoint;
    const remedy = `From here, use "${this.context.commandLine('tunnel')}", or add a bastion.`;
    return { ...endpoint, note: `${endpoint.host} is behind the NAT of ${virsh.name}. ${remedy}` };
  }

  plan(): Promise<InfraPlan> {
    return this.machines.plan();
  }

  finish(allowed: readonly DataLoss[]): Promise<void> {
    return this.machines.finish(allowed);
  }

  async console(vm: DescribedVm): Promise<string> {
    const text = await orError(this.hostOf(vm).onHost('tail', '-c', String(CONSOLE_BYTES), consoleLog(vm.vmName)));
    if (text instanceof ClientError) throw new ClientError(`${text.message}. On most hosts only root may read it`);
    return text;
  }

  leftovers(silent: readonly string[] = []): Promise<RemovableLeftover[]> {
    const { infraId, vms } = this.description;
    const earlier = Object.keys(this.context.assets.record().slots);
    const nodes = ['bastion', ...earlier, ...vms.map(vm => vm.name)];
    const hosts = this.hosts.filter(({ name }) => !silent.includes(name));
    return findLeftovers(hosts, { infraId, nodes, report: this.report });
  }

  sites(): Site[] {
    return this.hosts.map(virsh => new LibvirtSite(virsh, this.report));
  }

  forgetDeployment(infraId: string): Promise<string[]> {
    const terraform = new Terraform(this.context.assets.path(this.platform.stackFolder));
    return forgetCluster(terraform, infraId, this.hosts.map(({ host }) => host.uri));
  }

  checks(): Promise<Check[]> {
    return libvirtChecks(this.hosts, this.description, this.platform);
  }

  async imagesFor(stack: Stack): Promise<Record<string, string>> {
    const images: Record<string, string> = {};
    for (const [tag, url] of stack.missingImages) {
      const file = await this.context.supply.disk(url);
      if (file) images[tag] = file;
    }
    return images;
  }

  /** The host that the description places the VM on. */
  hostOf(vm: DescribedVm): Virsh {
    return this.hosts.find(({ host }) => host.name === vm.host) ?? this.hosts[0];
  }

  private hasBastion(): boolean {
    return this.description.vms.some(({ role }) => role === 'bastion');
  }

  private usualWayTo(vm: DescribedVm): Via {
    const isOnLan = vm.role === 'bastion' || this.platform.network.mode === 'bridge';
    if (isOnLan) return 'direct';
    if (this.hasBastion()) return 'bastion';
    return this.hostOf(vm).isLocal ? 'direct' : 'host';
  }
}
