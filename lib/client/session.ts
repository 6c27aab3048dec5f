import path from 'node:path';
import { Assets } from './assets';
import { Driver, Via } from './driver';
import { ClientError } from './errors';
import { Ssh } from './ssh';
import { ClusterDescription, DescribedVm } from '../description/cluster';
import { KubeVirtDriver } from '../kubevirt/driver/driver';
import { LibvirtDriver } from '../libvirt/driver/driver';
import { suggest } from '../util/suggest';

/** How to find a cluster and its platform. */
export interface ClientOptions {
  /**
   * The cluster's asset folder.
   * @default - the only one in the project's `clusters/`
   */
  readonly assets?: string;

  /**
   * The kubeconfig of the infra cluster.
   * @default - as kubectl finds it
   */
  readonly kubeconfig?: string;

  /**
   * The context of the infra cluster, where the VMs are.
   * @default - the current one
   */
  readonly context?: string;

  /**
   * The context of Cluster API's management cluster, where it has `externalInfra`.
   * @default - the current one
   */
  readonly managementContext?: string;

  /**
   * How SSH gets to the nodes.
   * @default - what the description offers
   */
  readonly via?: Via;

  /**
   * Gets a line for each step of a long operation.
   * @default - nothing is reported
   */
  readonly onProgress?: (line: string) => void;
}

/** What every operation on one cluster needs. */
export class Session {
  readonly assets: Assets;
  readonly description: ClusterDescription;
  readonly driver: Driver;
  readonly ssh: Ssh;
  readonly report: (line: string) => void;

  constructor(readonly options: ClientOptions) {
    this.assets = new Assets(options.assets);
    this.description = this.assets.description;
    this.report = options.onProgress ?? (() => {});
    // The proxy runs in another folder.
    const kubeconfig = options.kubeconfig && path.resolve(options.kubeconfig);
    const { platform } = this.description;
    this.driver = platform.kind === 'libvirt' ? new LibvirtDriver(this.assets, platform) : new KubeVirtDriver(this.assets, platform, { ...options, kubeconfig });
    const flags = Object.entries({ assets: this.assets.folder, kubeconfig, context: options.context });
    this.ssh = new Ssh(this.assets, this.driver, flags.flatMap(([flag, value]) => value ? [`--${flag}=${value}`] : []), options.via);
  }

  get isManaged(): boolean {
    return this.description.platform.kind === 'cluster-api';
  }

  /** With the bastion. Only Cluster API must be asked for their names. */
  async vms(): Promise<readonly DescribedVm[]> {
    return this.isManaged ? this.driver.vms() : this.description.vms;
  }

  async nodes(): Promise<DescribedVm[]> {
    return (await this.vms()).filter(vm => vm.role !== 'bastion');
  }

  async controllers(): Promise<DescribedVm[]> {
    return (await this.vms()).filter(vm => vm.role === 'controller');
  }

  /** By its name, its VM's, or its name in the cluster's domain. */
  async vm(name: string): Promise<DescribedVm> {
    const vms = await this.vms();
    const found = vms.find(vm => [vm.name, vm.vmName, `${vm.name}.${this.description.dnsDomain}`].includes(name));
    if (found) return found;
    if (vms.length === 0) throw new ClientError('Cluster API has created no VM yet', 'pending');
    throw new ClientError(`The cluster has no node "${name}"; ${suggest(name, vms.slice(0, 50).map(vm => vm.name))}`, 'usage');
  }

  refuseIfManaged(instead: string): void {
    if (this.isManaged) throw new ClientError(`Cluster API manages this cluster's machines. ${instead}`, 'usage');
  }
}
