import { LibvirtDeployer, SHUTDOWN_SECONDS } from './deployer';
import { libvirtChecks } from './doctor';
import { forgetCluster } from './forget';
import { findLeftovers } from './leftovers';
import { shutDown, switchOn, wakeShared } from './power';
import { resolverLines } from './resolver';
import { LibvirtSite } from './site';
import { Terraform } from './terraform';
import { unlessGone, Virsh } from './virsh';
import { ClusterDescription, DescribedVm } from '../../../description/cluster';
import { SSH_PORT } from '../../../description/ports';
import { IdentityRecord, RECORD_FILE } from '../../../identity/format';
import { ownAddresses } from '../../../operations/session/addresses';
import { Deployer } from '../../../operations/session/deployer';
import { Check, Driver, DriverContext, Endpoint, LiveVm, Route, VmState } from '../../../operations/session/driver';
import { ClientError, orError } from '../../../operations/session/errors';
import { Via } from '../../../operations/session/options';
import { mapFew } from '../../../operations/session/process';
import { RemovableLeftover, Site } from '../../../operations/session/site';
import { LibvirtDescription } from '../description';
import { consoleLog, logicalId, rootVolume, SEED_EXTENSIONS, seedVolume } from '../names';
import { terraformCommand } from '../terraform-program';

const CONSOLE_BYTES = 1024 * 1024;
/** The guest agent knows best, a DHCP lease can be stale, and the host's ARP table is a last resort. */
const ADDRESS_SOURCES = ['agent', 'lease', 'arp'];

function stateOf(reported?: string): VmState {
  if (reported === undefined) return 'absent';
  return reported === 'running' ? 'running' : 'stopped';
}

/** Talks to the cluster's libvirt hosts through virsh. */
export class LibvirtDriver implements Driver {
  readonly isManaged = false;
  readonly floatingAddresses: readonly string[];
  private readonly description: ClusterDescription;
  private readonly hosts: Virsh[];

  constructor(private readonly context: DriverContext, private readonly platform: LibvirtDescription) {
    this.floatingAddresses = platform.floatingAddresses;
    this.description = context.assets.description;
    this.hosts = platform.hosts.map(host => new Virsh(host));
  }

  /** The VMs of a host that does not answer are `unknown`. Throws if no host answers. */
  async vms(): Promise<LiveVm[]> {
    const statesByHost = await mapFew(this.hosts, virsh => orError(virsh.states()));
    if (statesByHost.every(states => states instanceof ClientError)) throw statesByHost[0];
    return this.description.vms.map(vm => {
      const states = statesByHost[this.hosts.indexOf(this.hostOf(vm))];
      if (states instanceof ClientError) return { ...vm, state: 'unknown' };
      const detail = states.get(vm.vmName);
      return { ...vm, detail, state: stateOf(detail) };
    });
  }

  async addresses(vm: DescribedVm, network: string): Promise<string[]> {
    const macs = vm.macs ?? {};
    if (!Object.hasOwn(macs, network)) {
      const choices = Object.keys(macs).join(', ');
      throw new ClientError(`${vm.name} has no network "${network}"; use one of: ${choices}`, 'usage');
    }
    const virsh = this.hostOf(vm);
    if ((await virsh.states()).get(vm.vmName) !== 'running') return [];
    for (const source of ADDRESS_SOURCES) {
      const table = await orError(virsh.run('domifaddr', '--domain', vm.vmName, '--source', source, '--full'));
      const rows = table instanceof ClientError ? [] : table.split('\n').map(line => line.trim().split(/\s+/));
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

  deployer(): Deployer {
    const terraform = new Terraform(this.context.assets.path(this.platform.stackFolder), line => this.report(line));
    return new LibvirtDeployer(terraform, {
      driver: this,
      description: this.description,
      hosts: this.hosts,
      hostOf: vm => this.hostOf(vm),
      report: line => this.report(line),
    });
  }

  /** Switches the VM off and on, because a reboot keeps QEMU's process, and with it the old seed. */
  async restart(vm: DescribedVm): Promise<void> {
    const virsh = this.hostOf(vm);
    if (!(await virsh.states()).has(vm.vmName)) {
      throw new ClientError(`${virsh.name} has no VM ${vm.vmName}. Deploy first`);
    }
    await shutDown(virsh, vm.vmName, SHUTDOWN_SECONDS);
    await virsh.run('start', '--domain', vm.vmName);
  }

  /**
   * With its root disk missing, the node's guard lets Terraform create it again. The seed is deleted too, because
   * Terraform would leave it behind if the node came back on another host.
   */
  async wipe(vm: DescribedVm): Promise<string[]> {
    const virsh = await this.actualHostOf(vm) ?? this.hostOf(vm);
    const pool = virsh.host.storagePool ?? this.description.infraId;
    const seeds = Object.values(SEED_EXTENSIONS).map(extension => seedVolume(vm.vmName, extension));
    const doomed = [rootVolume(vm.vmName), ...seeds];
    if ((await virsh.states()).has(vm.vmName)) await virsh.deleteDomain(vm.vmName);
    for (const volume of (await unlessGone(virsh.volumes(pool)) ?? []).filter(name => doomed.includes(name))) {
      await virsh.run('vol-delete', '--pool', pool, '--vol', volume);
    }
    const target = `-target=libvirt_domain.${this.logicalId(vm, 'domain')}`;
    return ['# Synthesize, and create it again:', this.applyLine(target)];
  }

  /** The VM's disks are left to Terraform, whose guards ask before a data disk is deleted. */
  async retire(vm: DescribedVm): Promise<string[]> {
    await (await this.actualHostOf(vm))?.deleteDomain(vm.vmName);
    const guards = [
      ...vm.role === 'controller' ? ['removed'] : [],
      ...vm.dataDisks.map(({ name }) => `data_${name}_removed`),
    ];
    const confirmations = guards.map(guard => `-replace=terraform_data.${this.logicalId(vm, guard)}`);
    return ['# Then synthesize, and delete its disks:', this.applyLine(...confirmations)];
  }

  async console(vm: DescribedVm): Promise<string> {
    const text = await orError(this.hostOf(vm).onHost('tail', '-c', String(CONSOLE_BYTES), consoleLog(vm.vmName)));
    if (text instanceof ClientError) throw new ClientError(`${text.message}. On most hosts only root may read it`);
    return text;
  }

  leftovers(): Promise<RemovableLeftover[]> {
    const { infraId, vms } = this.description;
    const earlier = Object.keys(this.context.assets.json<IdentityRecord>(RECORD_FILE).slots);
    const nodes = ['bastion', ...earlier, ...vms.map(vm => vm.name)];
    return findLeftovers(this.hosts, { infraId, nodes, report: line => this.report(line) });
  }

  sites(): Site[] {
    return this.hosts.map(virsh => new LibvirtSite(virsh, line => this.report(line)));
  }

  async stop(vm: DescribedVm, graceSeconds: number): Promise<void> {
    const virsh = await this.actualHostOf(vm);
    if (!virsh || await shutDown(virsh, vm.vmName, graceSeconds)) return;
    this.report(`${vm.name} did not shut down within ${graceSeconds} s, so its VM was switched off`);
  }

  async start(vm: DescribedVm): Promise<void> {
    await wakeShared(this.hostOf(vm), this.description.infraId);
    await switchOn(this.hostOf(vm), vm.vmName);
  }

  forgetDeployment(infraId: string): Promise<string[]> {
    const terraform = new Terraform(this.context.assets.path(this.platform.stackFolder));
    return forgetCluster(terraform, infraId, this.hosts.map(({ host }) => host.uri));
  }

  checks(): Promise<Check[]> {
    return libvirtChecks(this.hosts, this.description, this.platform);
  }

  private report(line: string): void {
    this.context.options.onProgress?.(line);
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

  /** The host that the description places the VM on. */
  private hostOf(vm: DescribedVm): Virsh {
    return this.hosts.find(({ host }) => host.name === vm.host) ?? this.hosts[0];
  }

  /** The host that has the VM's domain. That is not the described one if the VM has since been placed elsewhere. */
  private async actualHostOf(vm: DescribedVm): Promise<Virsh | undefined> {
    for (const virsh of new Set([this.hostOf(vm), ...this.hosts])) {
      if ((await virsh.states()).has(vm.vmName)) return virsh;
    }
    return undefined;
  }

  private logicalId(vm: DescribedVm, part: string): string {
    return logicalId(this.description.name, `${vm.name}_${part}`);
  }

  private applyLine(...options: string[]): string {
    return terraformCommand(this.context.assets.path(this.platform.stackFolder), 'apply', ...options);
  }
}
