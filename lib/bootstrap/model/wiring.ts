import { Nic } from './nics';
import { HostAndPort } from '../../cluster/props/platform';
import { ClusterSpec } from '../../cluster/spec';
import { NodeSpec, Pool } from '../../cluster/spec/pools';
import { Cidr } from '../../util/cidr';

/** An address that a group of nodes pass among themselves. */
export interface FloatingAddress {
  readonly address: string;
  readonly routerId: number;
}

/** What a platform gives one node. */
export interface NodeWiring {
  /** Where the platform assigns them. */
  readonly address?: string;
  readonly address6?: string;
  /** Stands for an address that outlives the node's own. Only controllers have one. */
  readonly stableName?: string;
  readonly nics: Nic[];
  /** The platform learns the node's addresses, or hands it keys, through QEMU's agent. */
  readonly guestAgent?: boolean;
  /** For its Node. */
  readonly annotations?: Record<string, string>;
}

/** How a platform's nodes find the API and each other. */
export interface Wiring {
  /** What nodes dial. */
  readonly api: HostAndPort;
  /** What the API servers listen on. */
  readonly bindPort: number;
  /** The one for the API stands for `api.host`. */
  readonly floating?: { readonly api?: FloatingAddress; readonly ingress: FloatingAddress };
  /** Further names and addresses for the API's certificate. */
  readonly apiAliases: string[];
  /** The ranges that nodes and the platform's own services are in, as far as they are known. */
  readonly nodeRanges: Cidr[];
  /** The addresses for Services of the type LoadBalancer, as `first-last`, where the cluster hands them out itself. */
  readonly loadBalancerRanges?: string[];
  /** Whether the platform brings the cluster's default StorageClass. */
  readonly hasDefaultStorageClass?: boolean;
  /** The VMs are emulated, and everything takes many times as long. */
  readonly slow: boolean;
  /** The stable names of earlier founders. While one resolves, its disk may hold the cluster's data. */
  readonly formerFounders?: string[];
  locate(node: NodeSpec): NodeWiring;
}

/** What the seeds of one cluster have in common. */
export interface BootContext {
  readonly spec: ClusterSpec;
  readonly wiring: Wiring;
  readonly controllers: NodeSpec[];
  /** Empty under Cluster API. A node's state must not depend on another node, or adding one would change them all. */
  readonly pools: readonly Pool[];
  /** Undefined where Cluster API founds the cluster. */
  readonly founder?: string;
  /** True while a rotation replaces the CA. */
  readonly trustsTwoAuthorities?: boolean;
}

/** The context where Cluster API makes the machines, so that synth knows no controller and no node's address. */
export function managedBootContext(spec: ClusterSpec, wiring: Omit<Wiring, 'locate'>): BootContext {
  return { spec, controllers: [], pools: [], wiring: { ...wiring, locate: () => ({ nics: [] }) } };
}
