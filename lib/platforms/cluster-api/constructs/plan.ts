/* Checks a cluster against what Cluster API can do, and settles its endpoint. Nothing here creates an object. */

import { checkCluster, checkImageChecksum, checkPool } from './checks';
import { ClusterApiInput, MachineInput } from './input';
import { poolHostKeyName } from '../../../bootstrap/machine-setup';
import { CheckedCluster } from '../../../cluster/read-cluster';
import { Defaults } from '../../../cluster/spec/defaults';
import { Layers } from '../../../cluster/spec/layers';
import { Pool } from '../../../cluster/spec/pools';
import { DEFAULT_API_PORT } from '../../../description/ports';
import { ClusterPlan, PlannedNodes } from '../../../synth/platform-stages';
import { hasDefaultStorageClass, withFeatures } from '../../kubevirt/constructs/features';
import { firstNamespaceOf } from '../../kubevirt/constructs/first-namespace';
import { checkNode, infraDomainOf, InfraPlan, planInfra } from '../../kubevirt/constructs/infra-plan';
import { refuseMisreadText } from '../../kubevirt/constructs/input';
import { resolveNamespace, Tenant } from '../../kubevirt/constructs/tenant';
import { describeSize } from '../../kubevirt/constructs/virtual-machine';

export interface ClusterApiPlan extends ClusterPlan {
  readonly cluster: CheckedCluster;
  readonly input: ClusterApiInput;
  readonly layers: Layers<MachineInput>;
  /** The namespace of Cluster API's objects. Without an external infra cluster, the VMs are there too. */
  readonly management: Tenant;
  readonly firstNamespace: string;
  readonly infra: InfraPlan;
  readonly grantsImageAccess: boolean;
  /** The run strategy of a VM whose eviction is left to CAPK. */
  readonly drainedRunStrategy: string;
}

export function planCluster(cluster: CheckedCluster, given: ClusterApiInput): ClusterApiPlan {
  const input = withFeatures(cluster, cluster.arrange(given));
  const { scope, spec, identity, props } = cluster;
  const field = props.at('platform');
  refuseMisreadText(input, field);
  const defaults = new Defaults(identity);
  const infraDomain = infraDomainOf(input, defaults);
  const tenantIn = (namespace: string): Tenant => new Tenant(spec.infraId, namespace, infraDomain, field);
  const management = tenantIn(resolveNamespace(scope, input.namespace, 'ClusterApiPlatform', field));
  const infraTenant = input.externalInfra ? tenantIn(input.externalInfra.namespace) : management;
  const infra = planInfra(cluster, infraTenant, input, defaults);
  // An older cluster may be applied by somebody who has no rights in the image's namespace.
  const grantsByDefault = defaults.getIfNew<string>('grantImageAccess', 'yes', 'no') === 'yes';
  // CAPK cordons such a Node for good and deletes its instance, which "Once" would start again. An older cluster keeps
  // that, because another template would replace its workers.
  const drainedRunStrategy = defaults.getIfNew<string>('drainedRunStrategy', 'RerunOnFailure', 'Once');
  checkCluster(cluster, input, infraDomain, props);

  const serviceHost = infraTenant.serviceHost(infraTenant.name('lb'));
  const defaultHost = input.apiService?.type === 'LoadBalancer' ? spec.apiName : serviceHost;
  const api = { host: spec.apiEndpoint.host ?? defaultHost, port: spec.apiEndpoint.port ?? DEFAULT_API_PORT };
  const nodeRanges = input.infraCidrs ?? [];
  return {
    cluster,
    input,
    management,
    infra,
    layers: new Layers<MachineInput>(input, field),
    firstNamespace: firstNamespaceOf(cluster, management.namespace),
    grantsImageAccess: input.grantImageAccess ?? grantsByDefault,
    drainedRunStrategy,
    clientEndpoint: api,
    wiring: {
      api,
      bindPort: DEFAULT_API_PORT,
      apiAliases: [serviceHost],
      nodeRanges,
      hasDefaultStorageClass: hasDefaultStorageClass(input),
      slow: input.accelerator === 'tcg',
    },
    defaults: defaults.used,
    settled: { accelerator: 'kvm', namespace: management.namespace },
    checkAgain: read => checkCluster(read, input, infraDomain, read.props),
  };
}

/** Cluster API names the real machines. These nodes only tell the command how many a pool has, and of what kind. */
export function planNodes(plan: ClusterApiPlan, pools: Pool[], { allocations }: PlannedNodes): PlannedNodes {
  const { cluster: { spec: { dnsDomain } }, management, infra, layers } = plan;
  for (const pool of pools) {
    checkPool(pool, pool.template!, layers, management.name(pool.name));
    checkNode(infra, pool.template!, layers);
    checkImageChecksum(pool.template!, plan.input);
  }
  const nodes = pools.flatMap(pool => pool.nodes).map(spec => ({
    spec,
    wiring: { nics: [] },
    described: { ...describeSize(layers.of(spec)), hostKeyName: `${poolHostKeyName(spec.pool)}.${dnsDomain}` },
  }));
  return { nodes, allocations };
}
