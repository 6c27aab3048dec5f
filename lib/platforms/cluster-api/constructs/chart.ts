import path from 'node:path';
import { App, Chart, Names } from 'cdk8s';
import { Construct } from 'constructs';
import { ResourceSet } from './addons';
import { addAutoscaler } from './autoscaler';
import { frozenUnderClusterApi } from './frozen';
import { addAuthorities } from './handover';
import { MachineInput } from './input';
import { filesTag, fileValues, kubeadmConfig, machineScripts, withPodPatches } from './kubeadm-config';
import { cloneGrant, evictionStrategyOf, networkFiles, readinessProbeOf } from './machine';
import {
  capiObject, clusterMetadata, clusterObjects, controlPlane, healthCheck, infraAccount, infraSecretRef,
  machineDeployment,
} from './objects';
import { ClusterApiPlan } from './plan';
import { managedBootContext } from '../../../bootstrap/model/wiring';
import { holdsStandIn } from '../../../cluster/input/references';
import { ClusterSpec } from '../../../cluster/spec';
import { NodeSpec } from '../../../cluster/spec/pools';
import { DEFAULT_API_PORT } from '../../../description/ports';
import { NodePlan, PlatformObjects, PlatformOutput, PoolScopes, WholeCluster } from '../../../synth/platform-stages';
import { shortDigest } from '../../../util/digest';
import { JsonObject } from '../../../util/json';
import { relativePath } from '../../../util/paths';
import { withNamespace } from '../../kubevirt/constructs/first-namespace';
import { addGuards } from '../../kubevirt/constructs/guards';
import { InfraSide } from '../../kubevirt/constructs/infra-side';
import { handOverSecrets } from '../../kubevirt/constructs/input';
import { applyLine } from '../../kubevirt/constructs/next-steps';
import { Secrets } from '../../kubevirt/constructs/secrets';
import { chartOf } from '../../kubevirt/constructs/tenant';
import { checkPatchedVm, vmSpec } from '../../kubevirt/constructs/virtual-machine';
import { KubeVirtDescription } from '../../kubevirt/description';

const PUBLIC_REFERENCE = 'Cluster API has these patches in the public output, so only the control plane\'s extraEnvs '
  + 'and extraArgs take a reference';
const SHAPING_REFERENCE = 'a reference gives more than a secret, such as a flag\'s public value, a host or a file\'s '
  + 'path, which Cluster API needs in the public output; type that part, and keep the reference for the secret alone';

/** The Kubernetes objects that hand one cluster to Cluster API. */
export class ClusterApiObjects implements PlatformObjects<NodePlan> {
  /** The Secrets of the management cluster. */
  private readonly secrets: Secrets;
  private readonly addons: ResourceSet;
  private readonly infra: InfraSide;
  private readonly leastMachines: Record<string, number> = {};

  constructor(private readonly plan: ClusterApiPlan) {
    const { cluster, management, input, infra: { tenant: infraTenant } } = plan;
    const { scope, spec, identity } = cluster;
    this.secrets = new Secrets(scope, management, input, identity);
    addGuards(cluster, management, plan.firstNamespace, frozenUnderClusterApi(plan));
    addAuthorities(scope, management, this.secrets);
    this.addons = new ResourceSet(scope, management, this.secrets, managedBootContext(spec, plan.wiring));
    if (input.externalInfra) {
      const chart = new Chart(App.of(scope), management.name('infra'));
      const infraSecrets = new Secrets(chart, infraTenant, input, identity, 'secrets.infra.k8s.yaml');
      this.infra = new InfraSide(plan.infra, chart, infraSecrets);
      infraTenant.addAll(new Construct(chart, 'Account'), infraAccount(infraTenant));
    } else {
      this.infra = new InfraSide(plan.infra, scope, this.secrets);
    }
    this.infra.addShared(infraTenant.name('lb'), { apiPort: DEFAULT_API_PORT }, { survivesEviction: false });
    management.addAll(scope, clusterObjects(management, infraTenant, spec, input));
    addAutoscaler(plan, this.secrets);
  }

  addPool({ pool, scope }: PoolScopes<NodePlan>): void {
    const { cluster: { spec, props }, management, input, layers, infra, wiring } = this.plan;
    const bootContext = managedBootContext(spec, wiring);
    const template = withPodPatches(bootContext, pool.template!);
    const options = layers.of(template);
    const withNetwork = (machine: NodeSpec, read: ClusterSpec): NodeSpec =>
      ({ ...machine, files: [...networkFiles(read, infra.tenant, options, input.mtu), ...machine.files] });
    const node = withNetwork(template, spec);
    const labels = management.poolLabels(node);
    this.leastMachines[pool.name] = options.autoscale?.min ?? pool.nodes.length;
    // Cluster API replaces machines when a template's name changes, and CAPK refuses any other change to a template.
    const addTemplate = (kind: string, content: object): string => {
      const name = management.name(`${pool.name}-${shortDigest(JSON.stringify(content))}`);
      const metadata = clusterMetadata(management, name, labels);
      management.add(scope, kind, capiObject(kind, metadata, { template: { spec: content } }));
      return name;
    };

    const filesSecret = management.name(`${pool.name}-files-${filesTag(this.plan, template, node)}`);
    const config = kubeadmConfig(bootContext, node, filesSecret);
    if (holdsStandIn(JSON.stringify(config))) props.at('patches').at('kubeadm').report(PUBLIC_REFERENCE);
    const scripts = this.plan.input.externalSecrets && machineScripts();
    this.secrets.add(scope, 'Files', {
      metadata: clusterMetadata(management, filesSecret, labels),
      what: `The files of the pool ${pool.name}`,
      scripts,
      values: ({ context, credentials, pools }) => {
        // This reading has the secrets, and the public objects were made without them.
        const read = pools.find(({ name }) => name === pool.name)!.template!;
        const machine = withNetwork(withPodPatches(context, read), context.spec);
        const isSame = JSON.stringify(kubeadmConfig(context, machine, filesSecret)) === JSON.stringify(config);
        if (!isSame) pool.field.report(SHAPING_REFERENCE);
        return fileValues(context, machine, credentials, scripts);
      },
    });
    const machineTemplate = addTemplate('KubevirtMachineTemplate', this.machineSpec(node, options));
    const parts = { node, options, count: pool.nodes.length, machineTemplate };
    const machines = node.role === 'controller'
      ? controlPlane(management, parts, config)
      : machineDeployment(management, parts, addTemplate('KubeadmConfigTemplate', config));
    scope.node.defaultChild = management.add(scope, machines.kind, machines);
    management.addAll(scope, healthCheck(management, parts));
  }

  addAddon(name: string): void {
    this.addons.add(name);
  }

  finish({ pools, allocations, desired, assetFolder }: WholeCluster): PlatformOutput {
    const { cluster, management, input, layers } = this.plan;
    layers.refuseUnknown(pools);
    const allSecrets = [...new Set([this.secrets, this.infra.secrets])];
    return {
      allocations: withNamespace(allocations, cluster.identity, management.namespace),
      description: this.describe(assetFolder),
      files: desired ? allSecrets.flatMap(secrets => secrets.render(desired)) : [],
      deploySteps: this.deploySteps(assetFolder),
      afterSave: () => handOverSecrets(input, allSecrets.flatMap(secrets => secrets.manifests)),
    };
  }

  private describe(assetFolder: string): KubeVirtDescription {
    const { secrets, infra, plan: { cluster, management, input, firstNamespace } } = this;
    const output = relativePath(assetFolder, path.resolve(App.of(cluster.scope).outdir));
    return {
      kind: 'cluster-api',
      ...this.infra.describe(),
      firstNamespace,
      apiService: management.name('lb'),
      managementNamespace: management.namespace,
      externalInfraSecret: input.externalInfra?.secretName,
      leastMachines: this.leastMachines,
      manifests: [...secrets.needsFile ? [secrets.file] : [], output],
      infraSecrets: input.externalInfra && infra.secrets.needsFile ? infra.secrets.file : undefined,
    };
  }

  private deploySteps(assetFolder: string): string[] {
    const { cluster: { scope }, management, input: { externalInfra } } = this.plan;
    const { outdir, outputFileExtension } = App.of(scope);
    const apply = (secrets: Secrets, within: Construct): string => applyLine(management.infraId, [
      ...secrets.needsFile ? [path.join(assetFolder, secrets.file)] : [],
      externalInfra ? path.join(outdir, Names.toDnsLabel(chartOf(within)!) + outputFileExtension) : outdir,
    ]);
    const managementSteps = [
      `# With Cluster API, its KubeVirt provider and the namespace ${management.namespace}:`,
      apply(this.secrets, scope),
    ];
    if (!externalInfra) return managementSteps;
    return [
      `# On the infra cluster, with KubeVirt, CDI and the namespace ${externalInfra.namespace}:`,
      apply(this.infra.secrets, this.infra.scope),
      `# On the management cluster, first put a kubeconfig with the token of ${management.name('capk')} `
        + `into the Secret ${externalInfra.secretName}.`,
      ...managementSteps,
    ];
  }

  /** Returns the spec of a pool's KubevirtMachineTemplate, and adds the cached image and the grant that it needs. */
  private machineSpec(node: NodeSpec, options: MachineInput): object {
    const { management, input, layers, grantsImageAccess, infra: { tenant } } = this.plan;
    const labels = tenant.poolLabels(node);
    const disks = this.infra.addDisksOf(node, options);
    const evictionStrategy = evictionStrategyOf(node, input);
    // CAPK adds the cloud-init volume, and puts the machine's name before those of the disks.
    const own: JsonObject = {
      // A controller that started again would have another address, so a VM that stops is replaced.
      runStrategy: evictionStrategy === 'External' ? this.plan.drainedRunStrategy : 'Once',
      dataVolumeTemplates: disks.map(({ name, spec }) => ({ metadata: { name, labels }, spec })),
      template: { spec: { readinessProbe: readinessProbeOf(node, options) } },
    };
    const isEmulated = this.plan.wiring.slow;
    const request = { vm: node, options, labels, disks, diskPrefix: '', evictionStrategy, isEmulated, own };
    const spec = vmSpec(tenant, request);
    checkPatchedVm(spec, node, layers);
    for (const object of grantsImageAccess ? cloneGrant(tenant, node, spec) : []) {
      tenant.add(this.infra.scope, `Clone${object.kind}-${node.pool}`, object);
      this.infra.imageNamespaces.add(object.metadata.namespace!);
    }
    const { labels: givenLabels, annotations } = options.vmMetadata ?? {};
    const metadata = { namespace: tenant.namespace, labels: { ...givenLabels, ...labels }, annotations };
    return {
      infraClusterSecretRef: infraSecretRef(management, input),
      // By default CAPK checks a machine by SSH, which neither the NetworkPolicy nor external infra lets in.
      virtualMachineBootstrapCheck: { checkStrategy: 'none' },
      virtualMachineTemplate: { metadata, spec },
    };
  }
}
