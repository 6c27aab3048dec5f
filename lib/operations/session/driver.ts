/* What the command needs of a platform. Each platform implements this in its own folder, below driver/. */
import { Assets } from './assets';
import { ClusterAccess, DataLoss, Deployer } from './deployer';
import { ClientOptions, Via } from './options';
import { RemovableLeftover, Site, SiteOptions } from './site';
import { DescribedVm } from '../../description/cluster';

export type { Leftover } from './site';

/** `starting` covers everything between being asked for and running, such as the import of a disk. */
export type VmState = 'absent' | 'stopped' | 'starting' | 'running' | 'unknown';

export interface LiveVm extends DescribedVm {
  readonly state: VmState;
  /** The platform's own word for the state. */
  readonly detail?: string;
}

/** The way to a VM's SSH port. */
export type Route =
  | { readonly via: 'direct'; readonly host: string; readonly port: number }
  | { readonly via: 'bastion'; readonly host: string }
  /** `jump` holds the arguments with which ssh logs in to the VM's host. */
  | { readonly via: 'host'; readonly host: string; readonly jump: string[] }
  | { readonly via: 'port-forward'; open(): Promise<NodeJS.ReadWriteStream> };

/** One finding of `doctor`. */
export interface Check {
  /** What was checked. */
  readonly name: string;
  /** A warning does not stand in the way of a deploy. */
  readonly result: 'ok' | 'warning' | 'failed';
  /** What was found. */
  readonly detail: string;
  /** What to do about it. Undefined if the result is `ok`. */
  readonly fix?: string;
}

/** Where clients reach the API. */
export interface Endpoint {
  readonly host: string;
  readonly port: number;
  /** A warning for the user, such as that the address is private. */
  readonly note?: string;
}

/** How the command talks to a platform. It keeps no state, so every call asks the platform anew. */
export interface Driver {
  /** Whether something else, such as Cluster API, creates, names and upgrades the machines. */
  readonly isManaged: boolean;
  /** The addresses that move between VMs, and so are no VM's own. */
  readonly floatingAddresses: readonly string[];
  /** The described VMs with their state. For a managed cluster, those that exist. */
  vms(): Promise<LiveVm[]>;
  /** For a managed cluster, what has yet to be created. Each entry completes "waiting for". */
  missingVms?(existing: readonly LiveVm[]): string[];
  /** Every address that the platform reports on one of the VM's networks, in the platform's order. */
  addresses(vm: DescribedVm, network: string): Promise<string[]>;
  /** The lines that make the cluster's names resolve on the user's machine, where the nodes have fixed addresses. */
  resolverLines?(): string[];
  route(vm: DescribedVm, via?: Via): Promise<Route>;
  endpoint(): Promise<Endpoint>;
  /** Applies the last synth and returns a report, where the command can do that. */
  apply?(): Promise<string>;
  /** What changes the platform for one run of `deploy`. */
  deployer?(cluster: ClusterAccess): Deployer;
  /** Returns when the VM has been stopped and asked to start. */
  restart(vm: DescribedVm): Promise<void>;
  /** Deletes the VM and its root disk. Returns the steps with which the user creates them again. */
  wipe(vm: DescribedVm): Promise<string[]>;
  /** For a managed cluster, the data disks that `wipe` deletes with the machine. */
  lostDisks?(vm: DescribedVm): Promise<DataLoss[]>;
  /** Ends the VM for good. Returns the steps that follow when the user has taken it out of the description. */
  retire(vm: DescribedVm): Promise<string[]>;
  /** What the VM has written to its console. */
  console(vm: DescribedVm): Promise<string>;
  /** Lists them in the order in which they can be deleted. */
  leftovers(): Promise<RemovableLeftover[]>;
  /** The hosts or the namespace that the description puts the VMs in, where other clusters may be too. */
  sites?(): Site[];
  /**
   * Asks the VM's guest to shut down, and returns when the VM is off. A guest that takes longer than `graceSeconds`
   * is switched off. The VM then stays off until `start`. It does nothing to a VM that is off already.
   * A platform that cannot keep its VMs off leaves out both methods, and the commands then refuse.
   */
  stop?(vm: DescribedVm, graceSeconds: number): Promise<void>;
  /** Asks for the VM to run, and does not wait for its guest. It does nothing to a VM that runs already. */
  start?(vm: DescribedVm): Promise<void>;
  /**
   * Makes the platform's own record of the deployment, such as Terraform's state, true after `destroy` has deleted
   * every leftover with this infra-id. Returns notes for the user.
   */
  forgetDeployment?(infraId: string): Promise<string[]>;
  checks(): Promise<Check[]>;
  /** The Kubernetes objects that synth has written for the platform, for the images that they name. */
  infraObjects?(): object[];
}

/** What a driver is made from. */
export interface DriverContext {
  readonly assets: Assets;
  readonly options: ClientOptions;
  /** A command line for the user to run, with the flags that it needs to reach this cluster. */
  commandLine(words: string): string;
}

/** What is particular to a platform in the project that `virt-cluster init` writes. */
export interface ProjectTemplate {
  /** The package that exports `App`. */
  readonly cdk: string;
  /** The CDK's class that holds the cluster. */
  readonly scopeClass: string;
  /** The entry point of this library that exports the platform's class. */
  readonly entryPoint: string;
  readonly platformClass: string;
  /** The platform's props, as source text. */
  readonly platformProps?: string;
  /** The packages that the project needs, with their version ranges. */
  readonly packages: Record<string, string>;
  readonly gitignore: string;
  /** The CDK's own settings by file name, for an app that this command line synthesizes. */
  settings(synthCommand: string): Record<string, string>;
}

/** A platform's entry in the list of drivers. */
export interface PlatformSupport<Description> {
  readonly template: ProjectTemplate;
  createDriver(context: DriverContext, platform: Description): Driver;
  /** The site that these options name, or undefined if they name none of this platform's. */
  openSite?(options: SiteOptions): Site | undefined;
}
