import { Construct } from 'constructs';
import { accessFiles, describeCluster, descriptionFile } from './access';
import { cluster as readCluster } from './input/cluster';
import { Field } from './input/faults';
import { clusterName } from './input/names';
import { pool as readPool, poolName } from './input/pool';
import { claimIdentity, openIdentity } from './open-identity';
import { Deployment } from './platform';
import { checkIngress, checkPools } from './pool-checks';
import { PoolProps } from './pool-props';
import { ClusterNode, Pool, PoolContext, resolveControllers, resolveWorkers } from './pools';
import { ClusterProps } from './props';
import { ClusterSpec, resolveSpec } from './spec';
import { EXAMPLE_VERSION, versionOf } from './versions';

function nameFromId(id: string): string {
  return id.toLowerCase().replace(/[^a-z0-9]+/g, '-').replace(/^-|-$/g, '');
}

/**
 * A Kubernetes cluster of VMs. It adds its platform's resources to the chart or stack,
 * and at synth writes its identity, keys and kubeconfig to the asset folder.
 */
export class Cluster extends Construct {
  /** Starts the name of every object on the infra side, and is the value of its `INFRA_ID_LABEL`. */
  readonly infraId: string;

  private readonly spec: ClusterSpec;
  private readonly poolContext: PoolContext;
  private readonly deployment: Deployment;
  private readonly pools: Pool[] = [];
  private readonly field: Field = Field.root();
  private assetsAreWritten: boolean = false;

  constructor(scope: Construct, id: string, props: ClusterProps) {
    super(scope, id);
    const { field } = this;
    const given = readCluster(props, field) ?? {};
    if (!given.platform) field.throwIfFaulty(this.node.path);
    const platform = given.platform!;

    // Stand-ins for faulty props keep the checks going. They are never used: the faults are thrown below.
    const name = given.name ?? (props.name === undefined ? clusterName(nameFromId(id), field.at('name')) : undefined) ?? 'unnamed';
    const dnsDomain = given.dnsDomain ?? 'unnamed.invalid';
    const kubernetesVersion = given.kubernetesVersion ?? given.controllers?.kubernetesVersion ?? versionOf(EXAMPLE_VERSION);

    const identity = openIdentity(this, given, name, platform.name, field);
    this.infraId = identity.infraId;
    this.spec = resolveSpec({ ...given, name, dnsDomain }, platform.defaults, identity, field);
    this.poolContext = { identity, hypervisor: platform.defaults.hypervisor, image: given.image, kubernetesVersion };
    const controllers = resolveControllers(given.controllers ?? {}, this.poolContext, field);
    const workers = Object.entries(given.workerPools ?? {}).map(([key, pool]) => resolveWorkers(key, pool, this.poolContext, field));
    this.deployment = platform.configure({ ...this.poolContext, scope: this, spec: this.spec, controllers }, field);
    this.check([controllers, ...workers]);

    claimIdentity(this, identity);
    this.deployment.create();
    [controllers, ...workers].forEach(pool => this.add(pool));
    // The one hook that both CDKs run at synth, when every pool has been added.
    this.node.addValidation({ validate: () => this.writeAssets() });
  }

  /** The controllers, then the workers in the order of their pools. */
  get nodes(): readonly ClusterNode[] {
    return this.pools.flatMap(({ nodes }) => nodes.map(({ name, role, pool }) => ({ name, role, pool })));
  }

  /** Adds a pool of workers, as an entry of `workerPools` does. */
  addWorkerPool(name: string, props: PoolProps = {}): void {
    const { field } = this;
    const poolField = field.at('workerPools').at(String(name));
    const pool = resolveWorkers(poolName(name, poolField) ?? 'unnamed', readPool(props, poolField) ?? {}, this.poolContext, field);
    this.check([pool]);
    this.add(pool);
  }

  private check(pools: Pool[]): void {
    checkPools(this.spec, this.pools, pools);
    this.deployment.check(pools);
    this.field.throwIfFaulty(this.node.path);
  }

  private add(pool: Pool): void {
    this.pools.push(pool);
    this.assetsAreWritten = false;
    this.deployment.addPool(pool);
  }

  private writeAssets(): string[] {
    // cdk8s validates the app once more for each chart.
    if (this.assetsAreWritten) return [];
    const { identity } = this.poolContext;
    try {
      checkIngress(this.spec, this.pools, this.field);
      this.deployment.finish(this.pools);
      this.field.throwIfFaulty(this.node.path);
      const description = describeCluster(this.spec, this.pools.flatMap(pool => pool.nodes), this.deployment, identity.folder ?? '.');
      identity.save(credentials => [...accessFiles(description, credentials), ...this.deployment.assets(credentials)], [descriptionFile(description)]);
    } catch (error) {
      return [(error as Error).message];
    }
    this.assetsAreWritten = true;
    if (identity.folder && identity.hasSecrets) {
      this.deployment.saved?.();
      this.announce(this.deployment.nextSteps(identity.folder));
    }
    return [];
  }

  /** On standard error, so that a synth to standard output stays clean. */
  private announce(steps: string[]): void {
    if (steps.length === 0) return;
    const runsPods = this.pools.some(pool => pool.nodes.some(node => node.role === 'worker' || node.taints.length === 0));
    const notes = runsPods ? [] : ['# No node takes ordinary pods: add a worker pool, or give the controllers "taints: []".'];
    process.stderr.write(`Cluster ${this.infraId} is synthesized. Next:\n${[...steps, ...notes].map(step => `  ${step}\n`).join('')}`);
  }
}
