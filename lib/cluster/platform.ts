import { Construct } from 'constructs';
import { Hypervisor } from './images';
import { Field } from './input/faults';
import { Pool, PoolContext, VmSpec } from './pools';
import { ClusterSpec } from './spec';
import { ClusterDescription, DescribedVm } from '../description/cluster';
import { Credentials } from '../identity/credentials';
import { Asset } from '../identity/recipes';

/** Where a cluster's VMs run. Use one of the library's own: this is not an extension point. */
export interface Platform {
  /** Ends the name of the default asset folder. */
  readonly name: string;

  /** @internal */
  readonly defaults: PlatformDefaults;

  /**
   * Checks the platform's props against the cluster, and reports faults at `props`. It creates nothing.
   * @internal
   */
  configure(context: PlatformContext, props: Field): Deployment;
}

/**
 * The ranges and the port differ between platforms, so that a cluster on one can be the infra cluster of another.
 * @internal
 */
export interface PlatformDefaults {
  readonly hypervisor: Hypervisor;
  readonly podCidr: string;
  readonly serviceCidr: string;
  readonly overlayPort: number;
}

/** @internal */
export interface PlatformContext extends PoolContext {
  readonly scope: Construct;
  readonly spec: ClusterSpec;
  readonly controllers: Pool;
}

/** @internal */
export interface HostAndPort {
  readonly host: string;
  readonly port: number;
}

/**
 * One cluster on its platform.
 * @internal
 */
export interface Deployment {
  /** What the admin kubeconfig dials. */
  readonly clientEndpoint: HostAndPort;
  /** What the API servers listen on. */
  readonly bindPort: number;
  readonly bastion?: VmSpec;
  /** Reports what the platform cannot do for these pools, which are about to be added together. */
  check(pools: Pool[]): void;
  /** Creates what the nodes share. Called once, when no fault was found. */
  create(): void;
  addPool(pool: Pool): void;
  /** At synth, when every pool has been added: reports what can be known only then, and adds what depends on it. */
  finish(pools: Pool[]): void;
  /** The platform's secret files, for the asset folder. */
  assets(credentials: Credentials): Asset[];
  /** Called when the asset folder has been written, secrets included. */
  saved?(): void;
  describe(assetFolder: string): ClusterDescription['platform'];
  describeVm?(vm: VmSpec): Partial<DescribedVm>;
  /** What to run next. */
  nextSteps(assetFolder: string): string[];
}
