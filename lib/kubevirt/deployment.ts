import { ApiObject, App, Chart, Lazy } from 'cdk8s';
import { k8s } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { KubeVirtInput } from './input';
import { nextSteps } from './next-steps';
import { SECRETS_MANIFEST, seedData, seedSecret } from './secrets';
import { addApiService, addControllerService, ApiExposure, planApiExposure } from './services';
import { Tenant } from './tenant';
import { addRootDisk, addVirtualMachine } from './virtual-machine';
import { SeedRenderer, seedRenderer } from '../bootstrap/seeds';
import { refuseOverlap } from '../cluster/cidr';
import { Field } from '../cluster/input/faults';
import { dnsLabel } from '../cluster/input/names';
import { Deployment, HostAndPort, PlatformContext } from '../cluster/platform';
import { NodeSpec, Pool } from '../cluster/pools';
import { AssetFile } from '../identity/atomic-files';
import { Credentials } from '../identity/credentials';
import { PUBLIC_ONLY_VARIABLE } from '../identity/environment';
import { toYaml } from '../identity/yaml';

export class KubeVirtDeployment implements Deployment {
  readonly clientEndpoint: HostAndPort;
  private readonly tenant: Tenant;
  private readonly api: ApiExposure;
  private readonly renderSeed: SeedRenderer;
  private readonly nodes: NodeSpec[] = [];

  constructor(private readonly context: PlatformContext, private readonly input: KubeVirtInput, props: Field) {
    const { scope, spec, identity } = context;
    const field = props.at('platform');
    const chart = scope.node.scopes.findLast(Chart.isChart);
    if (!chart) field.report('KubeVirtPlatform needs the Cluster to be inside a cdk8s Chart');
    if (input.secretsInChart && !identity.hasSecrets) field.at('secretsInChart').refuse(true, `that needs the secrets, so unset ${PUBLIC_ONLY_VARIABLE}`);
    const infraCidrs = input.infraCidrs ?? [];
    infraCidrs.forEach(range => refuseOverlap(range, field.at('infraCidrs'), { podCidrs: spec.podCidrs, serviceCidrs: spec.serviceCidrs }));

    const namespace = input.namespace ?? dnsLabel(chart?.namespace ?? 'default', field.at('namespace')) ?? 'default';
    const tenant = new Tenant(spec.infraId, namespace, input.infraClusterDomain ?? identity.recorded('infraClusterDomain', 'cluster.local'));
    this.tenant = tenant;
    this.api = planApiExposure(context, tenant, input.apiService ?? {}, props);
    this.clientEndpoint = this.api.client;
    const apiHost = tenant.serviceHost(tenant.apiServiceName);
    this.renderSeed = seedRenderer(context, {
      api: { host: apiHost, port: this.api.port },
      bindPort: this.api.port,
      apiAliases: [apiHost, `${tenant.apiServiceName}.${namespace}.svc`],
      nodeRanges: infraCidrs,
      slow: false,
      locate: node => node.role === 'controller' ? { stableName: tenant.serviceHost(node.vmName) } : {},
    });
  }

  check(pools: Pool[]): void {
    for (const node of pools.flatMap(pool => pool.nodes)) {
      if (!/^(https?|docker):\/\/\S+$/.test(node.image.url)) {
        node.origin('image').at('url').refuse(node.image.url, 'KubeVirt imports from http://, https:// and docker:// only, so serve the image there');
      }
    }
  }

  create(): void {
    const { scope, spec } = this.context;
    addApiService(scope, this.tenant, this.api);
    if (spec.extraCaCertificates) {
      new k8s.KubeConfigMap(scope, 'ExtraCa', { metadata: this.tenant.metadata(this.tenant.caBundleName), data: { 'ca.pem': spec.extraCaCertificates } });
    }
  }

  addPool(pool: Pool): void {
    const { tenant, input, api, context: { scope, spec, identity } } = this;
    for (const node of pool.nodes) {
      this.nodes.push(node);
      const group = new Construct(scope, `Node-${node.name}`);
      if (input.secretsInChart) {
        // Lazy, because the keys are settled only when the identity is saved.
        new ApiObject(group, 'Seed', seedSecret(tenant, node, Lazy.any({ produce: () => seedData(node, this.renderSeed(node, identity.credentials)) })));
      }
      if (node.role === 'controller') addControllerService(group, tenant, node, api.port);
      addRootDisk(group, tenant, node, { storageClassName: input.storageClassName, certConfigMap: spec.extraCaCertificates ? tenant.caBundleName : undefined });
      addVirtualMachine(group, tenant, node, api.port);
    }
  }

  assets(credentials: Credentials): AssetFile[] {
    // Rendered even where they go into the chart, so that one that is too large stops the synth before it writes.
    const secrets = this.nodes.map(node => seedSecret(this.tenant, node, seedData(node, this.renderSeed(node, credentials))));
    return [{ path: SECRETS_MANIFEST, content: toYaml(...secrets) }];
  }

  addressesOf(): string[] {
    return [];
  }

  nextSteps(assetFolder: string): string[] {
    const { outdir } = App.of(this.context.scope);
    return nextSteps(this.context, this.tenant, this.api, { outdir, assetFolder, secretsInChart: this.input.secretsInChart ?? false });
  }
}
