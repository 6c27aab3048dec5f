import path from 'node:path';
import { Construct, IConstruct } from 'constructs';
import { afterSynth, PendingWrite, watchSynth } from './after-synth';
import { finishCluster } from './finish';
import { IdentityPlan, planIdentity, planPools, stagesOf } from './identity-plan';
import { NodePool, PoolNode } from './node-pool';
import { NodePlan, PlatformObjects } from './platform-stages';
import { throwIfFaulty } from '../cluster/input/faults';
import { claimIdentity, defaultAssetDir } from '../cluster/open-identity';
import { PoolProps } from '../cluster/pool-props';
import { Pool } from '../cluster/pools';
import { ClusterProps } from '../cluster/props';
import { readCluster, readWorkerPool } from '../cluster/read-cluster';
import { acknowledge } from '../cluster/warnings';
import { KUBECONFIG_FILE } from '../identity/format';

/** Marks a `Cluster`. `instanceof` would fail in a project that holds two copies of this package. */
const CLUSTER_SYMBOL = Symbol.for('cdk-virt-cluster.Cluster');

/** Where clients reach a cluster's Kubernetes API. */
export interface ClusterEndpoint {
  /** A DNS name or an IPv4 address. */
  readonly host: string;

  /** The TCP port. */
  readonly port: number;

  /** `https://<host>:<port>`. */
  readonly url: string;
}

/**
 * A Kubernetes cluster of VMs. It adds its platform's resources to the chart or stack. When the app's synth has
 * succeeded, it writes its identity, keys and kubeconfig to the asset folder.
 */
export class Cluster extends Construct {
  /** Returns the cluster that the construct is, or is inside of. Throws if there is none. */
  static of(construct: IConstruct): Cluster {
    const cluster = construct.node.scopes.findLast((scope): scope is Cluster => CLUSTER_SYMBOL in scope);
    if (!cluster) throw new Error(`The construct "${construct.node.path}" is not inside a Cluster`);
    return cluster;
  }

  /** Starts the name of every object on the infra side, and is the value of its `INFRA_ID_LABEL`. */
  readonly infraId: string;

  /** The Kubernetes API, as the admin kubeconfig dials it. */
  readonly endpoint: ClusterEndpoint;

  /** The certificate of the CA that signs the API's certificate, in PEM. It is known without the secrets too. */
  readonly caCertificate: string;

  /**
   * The absolute path of the admin kubeconfig, which exists once synth has succeeded.
   * With `Identity.forTesting()` it is a fixed relative path, and no file is written.
   */
  readonly kubeconfigPath: string;

  private plan: IdentityPlan;
  private readonly objects: PlatformObjects<NodePlan>;
  private readonly poolConstructs: NodePool[] = [];
  /** Faults that show only as the objects are created, such as two with one name. Every synth reports them. */
  private readonly objectFaults: string[] = [];
  private finished?: PendingWrite;

  constructor(scope: Construct, id: string, props: ClusterProps) {
    super(scope, id);
    Object.defineProperty(this, CLUSTER_SYMBOL, { value: true });
    const cluster = readCluster(this, props);
    this.plan = planIdentity(cluster);
    throwIfFaulty(this.node.path, cluster.props.takeFaults());

    const { identity, spec, platform } = cluster;
    const { host, port } = this.plan.platform.clientEndpoint;
    this.infraId = identity.infraId;
    this.endpoint = { host, port, url: `https://${host}:${port}` };
    this.caCertificate = identity.certificates().certificates.kubernetes;
    this.kubeconfigPath = identity.folder
      ? path.join(identity.folder, KUBECONFIG_FILE)
      : `${defaultAssetDir({ name: spec.name, platform: platform.name })}/${KUBECONFIG_FILE}`;

    claimIdentity(this, identity);
    this.objects = stagesOf(cluster).createObjects(this.plan.platform);
    this.plan.pools.forEach(pool => this.createPool(pool));
    this.findNodesAsChildren();
    watchSynth(this);
    // Validation is the one hook that both CDKs run at synth, when every pool has been added.
    this.node.addValidation({ validate: () => this.prepareAssets() });
  }

  /** The controllers, then the workers in the order of their pools. */
  get nodes(): readonly PoolNode[] {
    return this.poolConstructs.flatMap(pool => pool.nodes);
  }

  /** Adds a pool of workers, as an entry of `workerPools` does. A pool that is refused leaves no trace. */
  addWorkerPool(name: string, props: PoolProps = {}): NodePool {
    const { cluster } = this.plan;
    const pool = readWorkerPool(cluster, name, props);
    const extended = planPools(this.plan, [pool]);
    throwIfFaulty(this.node.path, cluster.props.takeFaults());
    this.plan = extended;
    this.finished = undefined;
    return this.createPool(pool);
  }

  /** Keeps synth from printing this cluster's warnings with that id. Each warning ends with its id. */
  acknowledgeWarning(id: string): void {
    acknowledge(this, id);
  }

  private createPool(pool: Pool): NodePool {
    const plans = this.plan.nodes.filter(node => node.spec.pool === pool.name);
    const nodes = plans.map(({ spec, wiring }) => ({ ...spec, address: wiring.address }));
    const scope = new NodePool(this, pool.name, nodes);
    this.objects.addPool({ pool, scope, nodes: plans.map((plan, index) => ({ plan, scope: scope.nodes[index] })) });
    this.objectFaults.push(...this.plan.cluster.props.takeFaults());
    this.poolConstructs.push(scope);
    return scope;
  }

  /**
   * Users' escape hatches look a node up with `cluster.node.findChild('Node-<name>')`, and its Terraform resources with
   * `findChild('<name>_domain')` and the like. Those constructs are inside the pools, so the lookup searches there too.
   */
  private findNodesAsChildren(): void {
    const findDirectChild = this.node.tryFindChild.bind(this.node);
    const findInPools = (id: string): IConstruct | undefined => id.includes('_')
      ? this.nodes.find(node => id.startsWith(`${node.name}_`))?.node.tryFindChild(id)
      : this.nodes.find(node => node.node.id === id);
    this.node.tryFindChild = id => findDirectChild(id) ?? findInPools(id);
  }

  private prepareAssets(): string[] {
    try {
      // cdk8s validates the whole app once more for each chart, so the result is kept.
      this.finished ??= finishCluster(this.plan, this.objects, this.objectFaults);
    } catch (error) {
      return [(error as Error).message];
    }
    afterSynth(this, this.finished);
    return [];
  }
}
