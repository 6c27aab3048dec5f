import path from 'node:path';
import { activityLog, Track } from './activity';
import { Assets, findAssetFolder } from './assets';
import { Driver, DriverContext, Machines } from './driver';
import { ClientError, ForeignNodeError, orError } from './errors';
import { Nodes } from './nodes';
import { ClientOptions } from './options';
import { Ssh } from './ssh';
import { NO_SUPPLY, Supply } from './supply';
import { ClusterDescription, DescribedVm } from '../../description/cluster';
import { shellQuote } from '../../util/shell';
import { suggest } from '../../util/suggest';

const SUGGESTED_NAMES = 50;

/** What every operation on one cluster needs. */
export class Session {
  readonly assets: Assets;
  readonly description: ClusterDescription;
  readonly driver: Driver;
  readonly ssh: Ssh;
  /** The way into the VMs. */
  readonly remote: Nodes;
  /** What brings the nodes their downloads. */
  readonly supply: Supply = NO_SUPPLY;
  /** The controller that has last answered, which is asked first. */
  readonly answering: { controller?: string } = {};
  /** Tells the user of an operation's progress. */
  readonly report: (line: string) => void;
  /** Tells the user how far one named thing is, such as a node or a download. */
  readonly track: Track;
  private readonly openDriver: (supply: Supply) => Driver;

  /** @param remote takes the place of SSH */
  constructor(readonly options: ClientOptions, createDriver: (context: DriverContext) => Driver, remote?: Nodes) {
    if (options.assets !== undefined && options.cluster !== undefined) {
      throw new ClientError('Give either the cluster\'s name, or its asset folder', 'usage');
    }
    this.assets = new Assets(options.assets ?? findAssetFolder(options.cluster));
    this.description = this.assets.description;
    this.report = options.onProgress ?? (() => {});
    this.track = options.onActivity ?? activityLog(this.report);
    // ssh runs the proxy in another folder, so its paths must be absolute.
    const kubeconfig = options.kubeconfig && path.resolve(options.kubeconfig);
    this.openDriver = supply => createDriver({
      supply,
      assets: this.assets,
      options: { ...options, kubeconfig },
      commandLine: words => this.commandLine(words),
    });
    this.driver = this.openDriver(this.supply);
    const proxyFlags = Object.entries({ assets: this.assets.folder, kubeconfig, context: options.context })
      .flatMap(([flag, value]) => value ? [`--${flag}=${value}`] : []);
    this.ssh = new Ssh(this.assets, this.driver, proxyFlags, options.via);
    this.remote = remote ?? this.ssh;
  }

  /** The VMs that the command creates and changes itself. Under a manager the described ones are only models. */
  get ownVms(): readonly DescribedVm[] {
    return this.driver.machines ? this.description.vms : [];
  }

  /** Those of these VMs that are among `ownVms`. */
  own<T extends DescribedVm>(vms: readonly T[]): T[] {
    const names = new Set(this.ownVms.map(({ name }) => name));
    return vms.filter(({ name }) => names.has(name));
  }

  /** The VMs that the platform's manager has created, and which only the platform can name. */
  async managedVms(): Promise<readonly DescribedVm[]> {
    return this.driver.manager ? this.driver.vms() : [];
  }

  /** The same session, with a driver that remembers no earlier plan and no earlier synth. */
  withNewDriver(): Session {
    return this.withSupply(this.supply);
  }

  withSupply(supply: Supply): Session {
    return this.copyWith({ supply, driver: this.openDriver(supply) });
  }

  withRemote(remote: Nodes): Session {
    return this.copyWith({ remote });
  }

  /** The same session, for a cluster that is described without these VMs. */
  without(names: readonly string[]): Session {
    const vms = this.description.vms.filter(({ name }) => !names.includes(name));
    return this.copyWith({ description: { ...this.description, vms } });
  }

  /** A command line for the user to run, with the flags that it needs to reach this same cluster from here. */
  commandLine(words: string): string {
    const { kubeconfig, context, managementContext, via } = this.options;
    const flags = Object.entries({ kubeconfig, context, 'management-context': managementContext, via })
      .flatMap(([flag, value]) => value ? [`--${flag} ${shellQuote(value)}`] : []);
    return ['virt-cluster', words, ...this.assets.flags(), ...flags].join(' ');
  }

  /** Every VM, the bastion included. */
  async vms(): Promise<readonly DescribedVm[]> {
    return [...this.ownVms, ...await this.managedVms()];
  }

  async nodes(): Promise<DescribedVm[]> {
    return (await this.vms()).filter(vm => vm.role !== 'bastion');
  }

  async controllers(): Promise<DescribedVm[]> {
    return (await this.vms()).filter(vm => vm.role === 'controller');
  }

  /** Throws if one of these VMs belongs to another identity. */
  async refuseForeign(vms: readonly DescribedVm[]): Promise<void> {
    const answers = await Promise.all(vms.map(vm => orError(this.remote.call(vm, 'ask.sh', [['answer']]))));
    const foreign = answers.find(answer => answer instanceof ForeignNodeError);
    if (foreign) throw foreign;
  }

  /** Finds a VM by its node's name, its name on the platform, or its name in the cluster's domain. */
  async vm(name: string): Promise<DescribedVm> {
    const vms = await this.vms();
    const found = vms.find(vm => [vm.name, vm.vmName, `${vm.name}.${this.description.dnsDomain}`].includes(name));
    if (found) return found;
    if (vms.length === 0) throw new ClientError('Cluster API has created no VM yet', 'pending');
    const names = vms.slice(0, SUGGESTED_NAMES).map(vm => vm.name);
    throw new ClientError(`The cluster has no node "${name}"; ${suggest(name, names)}`, 'usage');
  }

  /** @param instead a sentence that says what to do where Cluster API manages them */
  requireMachines(instead: string = 'Change them in the description.'): Machines {
    if (this.driver.machines) return this.driver.machines;
    throw new ClientError(`Cluster API manages this cluster's machines. ${instead}`, 'usage');
  }

  private copyWith(changes: Partial<Session>): Session {
    return Object.assign(Object.create(Session.prototype), this, changes);
  }
}
