import { Cidr } from '../cluster/cidr';
import { HostAndPort } from '../cluster/platform';
import { NodeSpec } from '../cluster/pools';
import { ClusterSpec } from '../cluster/spec';

/** How a platform's nodes find the API and each other. */
export interface Wiring {
  /** What nodes dial. */
  readonly api: HostAndPort;
  /** What the API servers listen on. */
  readonly bindPort: number;
  /** An address for `api.host` that the controllers pass among themselves. */
  readonly floating?: { readonly address: string; readonly routerId: number };
  /** Further names and addresses for the API's certificate. */
  readonly apiAliases: string[];
  /** The ranges that nodes and the platform's own services are in, as far as they are known. */
  readonly nodeRanges: Cidr[];
  /** The VMs are emulated, and everything takes many times as long. */
  readonly slow: boolean;
  /** Where a node is. A name stands for an address that outlives the node's own, and only controllers have one. */
  locate(node: NodeSpec): { readonly address?: string; readonly stableName?: string };
}

/** What the seeds of one cluster have in common. */
export interface BootContext {
  readonly spec: ClusterSpec;
  readonly wiring: Wiring;
  readonly controllers: NodeSpec[];
  readonly founder: string;
}
