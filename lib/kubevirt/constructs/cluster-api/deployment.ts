import path from 'node:path';
import { App, Chart, Names } from 'cdk8s';
import { Construct } from 'constructs';
import { checkCluster, checkPool } from './checks';
import { addAddons, addAuthorities } from './handover';
import { ClusterApiInput, MachineInput } from './input';
import { filesTag, fileValues, kubeadmConfig } from './kubeadm-config';
import { cloneGrant, evictionStrategyOf, networkFiles, readinessProbeOf } from './machine';
import { capiObject, clusterMetadata, clusterObjects, controlPlane, healthCheck, infraAccount, infraSecretRef, machineDeployment } from './objects';
import { poolHostKeyName } from '../../../bootstrap/machine-setup';
import { BootContext } from '../../../bootstrap/wiring';
import { accessSteps } from '../../../cluster/access';
import { frozenSettings } from '../../../cluster/frozen';
import { Field } from '../../../cluster/input/faults';
import { Layers } from '../../../cluster/layers';
import { Deployment, HostAndPort, PlatformContext } from '../../../cluster/platform';
import { NodeSpec, Pool, VmSpec } from '../../../cluster/pools';
import { DescribedVm } from '../../../description/cluster';
import { KubeVirtDescription } from '../../description';
import { DEFAULT_API_PORT } from '../../../description/ports';
import { Credentials } from '../../../identity/credentials';
import { Asset } from '../../../identity/recipes';
import { shortDigest } from '../../../util/digest';
import { JsonObject } from '../../../util/json';
import { addGuards } from '../guards';
import { infraDomainOf, InfraSide } from '../infra-side';
import { applyLine } from '../next-steps';
import { Secrets } from '../secrets';
import { chartOf, resolveNamespace, Tenant } from '../tenant';
import { describeSize, vmSpec, warnOfBrokenRules } from '../virtual-machine';

export class ClusterApiDeployment implements Deployment {
  readonly clientEndpoint: HostAndPort;
  readonly bindPort: number = DEFAULT_API_PORT;
  /** Where Cluster API's objects are. Without external infra, the VMs are there too. */
  private readonly tenant: Tenant;
  private readonly secrets: Secrets;
  private readonly infra: InfraSide;
  private readonly layers: Layers<MachineInput>;
  private readonly boot: BootContext;
  private readonly leastMachines: Record<string, number> = {};
  private readonly grantsImageAccess: boolean;
  private infraScope: Construct;

  constructor(private readonly context: PlatformContext, private readonly input: ClusterApiInput, props: Field) {
    const { scope, spec } = context;
    const field = props.at('platform');
    const infraDomain = infraDomainOf(context, input);
    this.tenant = new Tenant(spec.infraId, resolveNamespace(scope, input.namespace, 'ClusterApiPlatform', field), infraDomain, field);
    this.secrets = new Secrets(this.tenant, input);
    const infra = input.externalInfra ? new Tenant(spec.infraId, input.externalInfra.namespace, infraDomain, field) : this.tenant;
    this.infra = new InfraSide(context, infra, input.externalInfra ? new Secrets(infra, input, 'secrets.infra.k8s.yaml') : this.secrets, input, props);
    this.infraScope = scope;
    this.layers = new Layers(input, field);
    // An older cluster may be applied by somebody who has no rights in the image's namespace.
    const grantsByDefault = context.identity.recordedIfNew<string>('grantImageAccess', 'yes', 'no') === 'yes';
    this.grantsImageAccess = input.grantImageAccess ?? grantsByDefault;
    checkCluster(context, input, infraDomain, props);

    const serviceHost = infra.serviceHost(infra.name('lb'));
    const { host = input.apiService?.type === 'LoadBalancer' ? spec.apiName : serviceHost, port = DEFAULT_API_PORT } = spec.apiEndpoint;
    this.clientEndpoint = { host, port };
    const wiring = { api: this.clientEndpoint, bindPort: DEFAULT_API_PORT, apiAliases: [serviceHost], nodeRanges: input.infraCidrs ?? [], slow: false };
    this.boot = { spec, controllers: [], wiring: { ...wiring, locate: () => ({ nics: [] }) } };
  }

  check(pools: Pool[]): void {
    for (const pool of pools) {
      checkPool(pool, pool.template, this.layers, this.tenant.name(pool.name));
      this.infra.check(pool.template, this.layers);
    }
  }

  create(): void {
    const { tenant, infra, input, context: { scope, spec, identity } } = this;
    // Cluster API follows a change of the rest, by new machines or by applying the addons again.
    const { podCidrs, serviceCidrs, clusterDomain, cni, patches } = frozenSettings({ ...spec, patches: { ...spec.patches, kubeadm: undefined } });
    const apiEndpoint = spec.apiEndpoint.host ? `${this.clientEndpoint.host}:${this.clientEndpoint.port}` : 'the Service\'s';
    const apiService = JSON.stringify({ type: 'ClusterIP', ...input.apiService, namespace: infra.tenant.namespace });
    addGuards(scope, tenant, identity, { podCidrs, serviceCidrs, clusterDomain, cni, patches, apiEndpoint, apiService });
    addAuthorities(scope, tenant, this.secrets);
    addAddons(scope, tenant, this.secrets, spec);
    if (input.externalInfra) {
      this.infraScope = new Chart(App.of(scope), tenant.name('infra'));
      infra.tenant.addAll(new Construct(this.infraScope, 'Account'), infraAccount(infra.tenant));
    }
    infra.create(this.infraScope, infra.tenant.name('lb'), { apiPort: DEFAULT_API_PORT }, false);
    tenant.addAll(scope, clusterObjects(tenant, infra.tenant, spec, input));
  }

  addPool({ template, nodes }: Pool): void {
    const { tenant, boot } = this;
    const options = this.layers.of(template);
    const network = networkFiles(boot.spec, this.infra.tenant, options, this.input.mtu);
    const node = { ...template, files: [...network, ...template.files] };
    const group = new Construct(this.context.scope, `Pool-${node.pool}`);
    const labels = tenant.poolLabels(node);
    this.leastMachines[node.pool] = options.autoscale?.min ?? nodes.length;
    // Cluster API replaces machines when a template's name changes, and CAPK refuses any other change to one.
    const addTemplate = (kind: string, spec: object): string => {
      const metadata = clusterMetadata(tenant, tenant.name(`${node.pool}-${shortDigest(JSON.stringify(spec))}`), labels);
      tenant.add(group, kind, capiObject(kind, metadata, { template: { spec } }));
      return metadata.name;
    };

    const files = clusterMetadata(tenant, tenant.name(`${node.pool}-files-${filesTag(boot, node)}`), labels);
    this.secrets.add(group, 'Files', { metadata: files, what: `The files of the pool ${node.pool}`, values: credentials => fileValues(boot, node, credentials) });
    const config = kubeadmConfig(boot, node, files.name);
    const parts = { node, options, count: nodes.length, machineTemplate: addTemplate('KubevirtMachineTemplate', this.machineSpec(node, options)) };
    tenant.addAll(group, [
      node.role === 'controller' ? controlPlane(tenant, parts, config) : machineDeployment(tenant, parts, addTemplate('KubeadmConfigTemplate', config)),
      ...healthCheck(tenant, parts),
    ]);
  }

  finish(pools: Pool[]): void {
    this.layers.refuseUnknown(pools);
  }

  assets(credentials: Credentials): Asset[] {
    return this.allSecrets.flatMap(secrets => secrets.asset(credentials));
  }

  saved(): void {
    this.input.onSecrets?.(this.allSecrets.flatMap(secrets => secrets.manifests));
  }

  describe(): KubeVirtDescription {
    return {
      kind: 'cluster-api',
      ...this.infra.describe(),
      apiService: this.tenant.name('lb'),
      managementNamespace: this.tenant.namespace,
      externalInfraSecret: this.input.externalInfra?.secretName,
      leastMachines: this.leastMachines,
      manifests: [],
    };
  }

  describeVm(vm: VmSpec): Partial<DescribedVm> {
    return { ...describeSize(this.layers.of(vm)), hostKeyName: `${poolHostKeyName(vm.pool!)}.${this.context.spec.dnsDomain}` };
  }

  nextSteps(assetFolder: string): string[] {
    const { tenant, infra, input: { externalInfra }, context: { scope } } = this;
    const { outdir, outputFileExtension } = App.of(scope);
    const apply = (secrets: Secrets, within: Construct): string => applyLine(tenant.infraId, [
      ...secrets.areInChart || secrets.isEmpty ? [] : [path.join(assetFolder, secrets.file)],
      externalInfra ? path.join(outdir, Names.toDnsLabel(chartOf(within)!) + outputFileExtension) : outdir,
    ]);
    return [
      ...externalInfra ? [
        `# On the infra cluster, with KubeVirt, CDI and the namespace ${externalInfra.namespace}:`,
        apply(infra.secrets, this.infraScope),
        `# On the management cluster, first put a kubeconfig with the token of ${tenant.name('capk')} into the Secret ${externalInfra.secretName}.`,
      ] : [],
      `# With Cluster API, its KubeVirt provider and the namespace ${tenant.namespace}:`,
      apply(this.secrets, scope),
      ...accessSteps(assetFolder),
    ];
  }

  private get allSecrets(): Secrets[] {
    return [...new Set([this.secrets, this.infra.secrets])];
  }

  private machineSpec(node: NodeSpec, options: MachineInput): object {
    const { tenant: infra, disks: sources } = this.infra;
    const labels = infra.poolLabels(node);
    const disks = sources.of(this.infraScope, node, options);
    // CAPK adds the cloud-init volume, and puts the machine's name before those of the disks.
    // A controller that started again would have another address, so a VM that stops is replaced.
    const own: JsonObject = { runStrategy: 'Once', dataVolumeTemplates: disks.map(({ name, spec }) => ({ metadata: { name, labels }, spec })) };
    own.template = { spec: { readinessProbe: readinessProbeOf(node, options) } };
    const evictionStrategy = evictionStrategyOf(node, this.input);
    const spec = vmSpec(infra, { vm: node, options, labels, disks, diskPrefix: '', evictionStrategy, own });
    warnOfBrokenRules(this.context.scope, spec, node, this.layers);
    for (const object of this.grantsImageAccess ? cloneGrant(infra, node, spec) : []) {
      infra.add(this.infraScope, `Clone${object.kind}-${node.pool}`, object);
      this.infra.imageNamespaces.add(object.metadata.namespace!);
    }
    const { labels: ownLabels, annotations } = options.vmMetadata ?? {};
    return {
      infraClusterSecretRef: infraSecretRef(this.tenant, this.input),
      // The other check is by SSH, which neither the NetworkPolicy nor an external infra cluster lets in.
      virtualMachineBootstrapCheck: { checkStrategy: 'none' },
      virtualMachineTemplate: { metadata: { namespace: infra.namespace, labels: { ...ownLabels, ...labels }, annotations }, spec },
    };
  }
}
