import { DescribedVm } from '../description/cluster';

/** `starting` covers all between asked for and running, such as a disk's import. */
export type VmState = 'absent' | 'stopped' | 'starting' | 'running' | 'unknown';

export interface LiveVm extends DescribedVm {
  readonly state: VmState;
  /** The platform's own word for it. */
  readonly detail?: string;
}

/** How SSH gets to a VM. */
export type Via = 'direct' | 'bastion' | 'host' | 'port-forward';

export type Route =
  | { readonly via: 'direct'; readonly host: string; readonly port: number }
  | { readonly via: 'bastion'; readonly host: string }
  /** `jump` is what follows `ssh` to log in to the libvirt host. */
  | { readonly via: 'host'; readonly host: string; readonly jump: string[] }
  | { readonly via: 'port-forward'; open(): Promise<NodeJS.ReadWriteStream> };

/** Something on the infra side that carries the cluster's infra-id. */
export interface Leftover {
  /** Such as `domain` or `Service`. */
  readonly kind: string;
  /** Its name there. */
  readonly name: string;
  /** The libvirt host, or the namespace. */
  readonly location: string;
}

/** What `doctor` found of one thing. */
export interface Check {
  /** What was looked at. */
  readonly name: string;
  /** A warning stops no deploy. */
  readonly result: 'ok' | 'warning' | 'failed';
  /** What was found. */
  readonly detail: string;
  /** What to do, unless it is ok. */
  readonly fix?: string;
}

/** Where clients reach the API. */
export interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly note?: string;
}

/** A platform, as the client needs it. Every call asks it anew. */
export interface Driver {
  /** Those that are described, or on Cluster API those that exist. */
  vms(): Promise<LiveVm[]>;
  /** All that the platform reports on one of the VM's networks, in its order. */
  addresses(vm: DescribedVm, network: string): Promise<string[]>;
  route(vm: DescribedVm, via?: Via): Promise<Route>;
  endpoint(): Promise<Endpoint>;
  /** Returns when the VM has been stopped and asked to start. */
  restart(vm: DescribedVm): Promise<void>;
  /** Deletes the VM and its root disk. Gives what the user does next. */
  wipe(vm: DescribedVm): Promise<string[]>;
  /** Ends the VM for good. Gives what the user does after taking it out of the description. */
  retire(vm: DescribedVm): Promise<string[]>;
  console(vm: DescribedVm): Promise<string>;
  /** In the order in which they can be deleted. */
  leftovers(): Promise<(Leftover & { remove(): Promise<unknown> })[]>;
  checks(): Promise<Check[]>;
}
