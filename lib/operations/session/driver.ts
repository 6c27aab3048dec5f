/* What the command needs of a platform. Each platform implements this in its own folder, below driver/. */
import { Assets } from './assets';
import { ClusterAccess, DataLoss, InfraPlan } from './infra-plan';
import { ClientOptions, Via } from './options';
import { RemovableLeftover, Site, SiteOptions } from './site';
import { Supply } from './supply';
import { DescribedVm } from '../../description/cluster';

export type { Leftover } from './site';

/** `starting` covers everything between being asked for and running, such as the import of a disk. */
export type VmState = 'absent' | 'stopped' | 'starting' | 'running' | 'unknown';

export interface LiveVm extends DescribedVm {
  readonly state: VmState;
  /** The platform's own word for the state. */
  readonly detail?: string;
  /** Whether it is off because its host is drained. */
  readonly isHeld?: boolean;
}

/** An old VM that runs beside its successor, on a host that was given up and has come back. */
export interface Double {
  readonly name: string;
  readonly host: string;
  /** It then stays off, and keeps its disks. */
  switchOff(): Promise<void>;
}

/** The way to a VM's SSH port. */
export type Route =
  | { readonly via: 'direct'; readonly host: string; readonly port: number }
  | { readonly via: 'bastion'; readonly host: string }
  /** `jump` holds the arguments with which ssh logs in to the VM's host. */
  | { readonly via: 'host'; readonly host: string; readonly jump: string[] }
  | { readonly via: 'port-forward'; open(): Promise<NodeJS.ReadWriteStream> };

/** One finding of `doctor` or `verify`. */
export interface Check {
  /** What was checked. */
  readonly name: string;
  /** A warning does not stand in the way of a deploy, and does not fail `verify`. */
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

/**
 * Changes the VMs of a platform on which the command manages them. The order, the drains, etcd, the lock and the waits
 * for health are the same everywhere, and are not its concern.
 *
 * Each method can be killed at any moment and called again, and none waits for a guest to boot. A method that is given
 * VMs must not restart, replace or delete any other.
 */
export interface Machines {
  /**
   * Whether this machine has what it takes to apply the VM's description, such as Terraform's state or the chart.
   * Without that, only `stop`, `start`, `wipe`, `remove` and a restart with the deployed settings work.
   */
  canApply(vm: DescribedVm): Promise<boolean>;
  /** Where it cannot, the lines with which the user finishes a `wipe` or a `remove` from another machine. */
  stepsAfter(action: 'wipe' | 'remove', vm: DescribedVm): Promise<string[]>;
  /** Fetches the images for these VMs' next root disks, so that one that cannot be had takes no node down. */
  prepare?(vms: readonly DescribedVm[]): Promise<void>;
  /**
   * Creates these VMs and asks them to start, after applying the shared objects that they need. A VM that exists is
   * only started, and a data disk that exists is kept. It deletes nothing.
   */
  create(vms: readonly DescribedVm[]): Promise<void>;
  /** Gives the VM's disks their described sizes, without stopping it. The caller grows the file systems. */
  grow(vm: DescribedVm): Promise<void>;
  /** Returns when these drained VMs have been stopped, and asked to start with those settings. */
  restart(vms: readonly DescribedVm[], settings: 'described' | 'deployed'): Promise<void>;
  /** Deletes the VM and its root disk, and keeps its data disks for `create`. */
  wipe(vm: DescribedVm): Promise<void>;
  /** Ends the VM for good. Its disks, Services and Secrets go now, or at the latest in `purge` or `finish`. */
  remove(vm: DescribedVm): Promise<void>;
  /** After `remove`, deletes what `finish` would delete of this VM, and touches nothing else. */
  purge(vm: DescribedVm, withDataDisks: boolean): Promise<void>;
  /**
   * Asks the VM's guest to shut down, and returns when the VM is off. A guest that takes longer than `graceSeconds`
   * is switched off. The VM then stays off until `start`. It does nothing to a VM that is off already.
   */
  stop(vm: DescribedVm, graceSeconds: number): Promise<void>;
  /** Asks for the VM to run. It does nothing to a VM that runs already. */
  start(vm: DescribedVm): Promise<void>;
  /** Whether this VM, which is off, has ended without being asked to. A platform that restarts such a VM lacks this. */
  hasCrashed?(vm: DescribedVm): Promise<boolean>;
  /** Marks the VM as one of a drained host, which does not start with that host. Only VMs with a `host` need this. */
  setHeld?(vm: DescribedVm, isHeld: boolean): Promise<void>;
  /** Forgets the hosts of the plan's `stranded` VMs, and all that they have. It deletes nothing there. */
  abandon?(): Promise<void>;
  doubles?(): Promise<Double[]>;
}

/** What creates, names, upgrades and replaces the machines in the command's place, as Cluster API does. */
export interface MachineManager {
  /** What it has yet to create. Each entry completes "waiting for". */
  missingVms(existing: readonly LiveVm[]): string[];
  /** What it is still doing after `finish`, such as a rollout. Each entry completes "waiting for". */
  unsettled(cluster: ClusterAccess): Promise<string[]>;
  /** The data disks that go with the machine. */
  lostDisks(vm: DescribedVm): Promise<DataLoss[]>;
  /** Asks it to drain the machine, and to put a new one in its place. */
  replace(vm: DescribedVm): Promise<void>;
  /** A machine outlasts its VM, until the manager has deleted its Node too. */
  hasMachine(vm: DescribedVm): Promise<boolean>;
}

/** What serves the cluster from outside its VMs. */
export interface Components {
  /** Each entry completes "waiting for". */
  faults(cluster: ClusterAccess): Promise<string[]>;
  /** They fail while the cluster's API is down, and then wait for up to five minutes. This starts them now. */
  hasten(): Promise<void>;
}

/**
 * How the command talks to a platform. It has either `machines` or a `manager`. A deploy calls `plan`, changes the
 * machines in turn, and calls `finish`. A driver serves one command, because it holds a deploy to its plan.
 */
export interface Driver {
  readonly machines?: Machines;
  readonly manager?: MachineManager;
  readonly components?: Components;
  /** Whether the platform applies the addons too, under a field manager of its own. */
  readonly appliesAddons?: boolean;
  /** Whether the VMs' image passes through this machine, so that it can come from `Supply`. */
  readonly takesLocalImages?: boolean;
  /** The addresses that move between VMs, and so are no VM's own. */
  readonly floatingAddresses: readonly string[];
  /** The described VMs with their state. Under a manager, those that exist. */
  vms(): Promise<LiveVm[]>;
  /** Every address that the platform reports on one of the VM's networks, in the platform's order. */
  addresses(vm: DescribedVm, network: string): Promise<string[]>;
  /** The lines that make the cluster's names resolve on the user's machine, where the nodes have fixed addresses. */
  resolverLines?(): string[];
  route(vm: DescribedVm, via?: Via): Promise<Route>;
  endpoint(): Promise<Endpoint>;
  /** What the VM has written to its console. */
  console(vm: DescribedVm): Promise<string>;
  checks(): Promise<Check[]>;
  /** Compares the last synth with what the platform has now. It changes nothing. */
  plan(): Promise<InfraPlan>;
  /**
   * Applies all that is left of the last synth, the user's own objects included, and deletes what is no longer in it.
   * It is the only change on a first deploy, and under a manager.
   *
   * @param allowed the losses that the user has agreed to; it must throw before it deletes any other disk
   */
  finish(allowed: readonly DataLoss[], cluster: ClusterAccess): Promise<void>;
  /** Applies the last synth all at once and returns a report, where the command can do that. */
  apply?(): Promise<string>;
  /**
   * Everything that carries the infra-id, in the order in which it can be deleted.
   * @param silent the names of the sites that are not to be asked
   */
  leftovers(silent?: readonly string[]): Promise<RemovableLeftover[]>;
  /** The hosts or the namespace that the description puts the VMs in, where other clusters may be too. */
  sites(): Site[];
  /**
   * Makes the platform's own record of the deployment, such as Terraform's state, true after `destroy` has deleted
   * every leftover with this infra-id. Returns notes for the user.
   */
  forgetDeployment?(infraId: string): Promise<string[]>;
  /** The Kubernetes objects that synth has written for the platform, for the images that they name. */
  infraObjects?(): object[];
}

/** What a driver is made from. */
export interface DriverContext {
  readonly assets: Assets;
  readonly options: ClientOptions;
  readonly supply: Supply;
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
  readonly platformProps?: Record<string, string>;
  /** The packages that the project needs, with their version ranges. */
  readonly packages: Record<string, string>;
  readonly gitignore: string;
  /** The CDK's own settings by file name, for an app that this command line synthesizes. */
  settings(language: string, synthCommand: string): Record<string, string>;
}

/** A platform's entry in the list of drivers. */
export interface PlatformSupport<Description> {
  readonly template: ProjectTemplate;
  createDriver(context: DriverContext, platform: Description): Driver;
  /** The site that these options name, or undefined if they name none of this platform's. */
  openSite?(options: SiteOptions): Site | undefined;
}
