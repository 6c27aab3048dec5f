import path from 'node:path';
import { App } from 'cdk8s';
import { Construct } from 'constructs';
import { ApiExposure, apiService, controllerService, planApiExposure } from './api-service';
import { KubeVirtInput, PlainVmInput } from './input';
import { bastionOptions, nodesService, planSsh, sshService } from './ssh';
import { nicsOf, ownVmSpec, seedName, seedValues } from './vm';
import { Seed, Seeds } from '../../../bootstrap/seeds';
import { accessSteps } from '../../../cluster/access';
import { frozenSettings } from '../../../cluster/frozen';
import { Field } from '../../../cluster/input/faults';
import { Layers } from '../../../cluster/layers';
import { Deployment, HostAndPort, PlatformContext } from '../../../cluster/platform';
import { NodeSpec, Pool, resolveBastion, VmSpec } from '../../../cluster/pools';
import { DescribedVm } from '../../../description/cluster';
import { KubeVirtDescription } from '../../description';
import { Credentials } from '../../../identity/credentials';
import { Asset, Recipe } from '../../../identity/recipes';
import { relativePath, typedPath } from '../../../util/paths';
import { balancedLabels } from '../cloud-provider';
import { csiNodeAnnotations } from '../csi';
import { DATA_VOLUME } from '../disks';
import { addGuards } from '../guards';
import { infraDomainOf, InfraSide } from '../infra-side';
import { ServiceInput } from '../input';
import { applyLine } from '../next-steps';
import { Secrets } from '../secrets';
import { NEVER_REPLACE, resolveNamespace, Tenant } from '../tenant';
import { describeSize, vmSpec, warnOfBrokenRules } from '../virtual-machine';

export class KubeVirtDeployment implements Deployment {
  readonly clientEndpoint: HostAndPort;
  readonly bindPort: number;
  readonly bastion?: VmSpec;
  private readonly tenant: Tenant;
  private readonly infra: InfraSide;
  private readonly layers: Layers<PlainVmInput>;
  private readonly api: ApiExposure;
  private readonly sshService?: ServiceInput;
  private readonly seeds: Seeds;
  /** Which node has each fixed Multus address. */
  private readonly addresses: Map<string, string> = new Map();

  constructor(private readonly context: PlatformContext, private readonly input: KubeVirtInput, props: Field) {
    const { scope, spec } = context;
    const field = props.at('platform');
    const tenant = new Tenant(spec.infraId, resolveNamespace(scope, input.namespace, 'KubeVirtPlatform', field), infraDomainOf(context, input), field);
    this.tenant = tenant;
    this.infra = new InfraSide(context, tenant, new Secrets(tenant, input), input, props);
    this.layers = new Layers(input, field);
    this.api = planApiExposure(context, tenant, input.apiService ?? {}, props);
    this.clientEndpoint = this.api.client;
    this.bindPort = this.api.port;
    this.sshService = input.ssh && planSsh(input.ssh, field.at('ssh'));
    if (input.ssh?.via === 'bastion') {
      this.bastion = resolveBastion(input.ssh.image, context, field.at('ssh'));
      this.infra.checkDisks(this.bastion, bastionOptions(input));
    }

    const apiHost = tenant.serviceHost(tenant.name('api'));
    this.seeds = new Seeds(context, {
      api: { host: apiHost, port: this.api.port },
      bindPort: this.api.port,
      apiAliases: [apiHost, `${tenant.name('api')}.${tenant.namespace}.svc`, this.api.loadBalancerIP ?? [], this.api.clusterIP ?? []].flat(),
      nodeRanges: input.infraCidrs ?? [],
      slow: false,
      locate: node => {
        const options = this.layers.of(node);
        return {
          stableName: node.role === 'controller' ? tenant.serviceHost(node.vmName) : undefined,
          nics: nicsOf(tenant, node, options, spec.dualStack, input.mtu),
          guestAgent: Boolean(input.sshKeysSecret ?? options.networks?.length),
          annotations: csiNodeAnnotations(tenant, node),
        };
      },
    });
  }

  check(pools: Pool[]): void {
    for (const node of pools.flatMap(pool => pool.nodes)) {
      this.infra.check(node, this.layers);
      if (this.input.sshKeysSecret && node.image.os === 'fedora-coreos') {
        node.origin('image').at('os').refuse(node.image.os, 'it has no guest agent to bring the keys of platform.sshKeysSecret, so use sshAuthorizedKeys');
      }
      for (const { networkName, address } of this.layers.of(node).networks ?? []) {
        const key = `${address?.host} on ${networkName}`;
        const other = this.addresses.get(key) ?? node.name;
        if (other !== node.name) this.layers.origin(node, 'networks').report(`${other} and ${node.name} would both have ${key}; give addresses in platform.nodes`);
        else if (address) this.addresses.set(key, node.name);
      }
    }
  }

  create(): void {
    const { tenant, api, bastion, input, context: { scope, spec, identity } } = this;
    addGuards(scope, tenant, identity, { ...frozenSettings(spec), 'apiService.port': `port ${api.port}`, 'infraClusterDomain': tenant.infraDomain });
    tenant.add(scope, 'ApiService', apiService(tenant, spec, api));
    tenant.add(scope, 'NodesService', nodesService(tenant));
    this.infra.create(scope, tenant.name('api'), { apiPort: api.port, ssh: input.ssh?.via }, true);
    if (!bastion) return;

    const wiring = { nics: nicsOf(tenant, bastion, {}, false, input.mtu), nodes: { name: tenant.serviceHost(tenant.name('nodes')) }, guestAgent: Boolean(input.sshKeysSecret) };
    this.addVm(new Construct(scope, 'Bastion'), bastion, bastionOptions(input), credentials => this.seeds.ofBastion(bastion, wiring, credentials));
  }

  addPool(pool: Pool): void {
    pool.nodes.forEach(node => this.addNode(node));
  }

  finish(pools: Pool[]): void {
    this.layers.refuseUnknown(pools);
  }

  assets(credentials: Credentials): Asset[] {
    return this.infra.secrets.asset(credentials);
  }

  saved(): void {
    this.input.onSecrets?.(this.infra.secrets.manifests);
  }

  describe(assetFolder: string): KubeVirtDescription {
    const { tenant } = this;
    return {
      kind: 'kubevirt',
      ...this.infra.describe(),
      apiService: tenant.name('api'),
      ssh: this.input.ssh?.via,
      nodesDomain: tenant.serviceHost(tenant.name('nodes')),
      manifests: this.manifests(assetFolder).map(part => relativePath(assetFolder, part)),
    };
  }

  describeVm(vm: VmSpec): Partial<DescribedVm> {
    return vm.role === 'bastion' ? {} : describeSize(this.layers.of(vm));
  }

  nextSteps(assetFolder: string): string[] {
    return [
      `# On an infra cluster with KubeVirt, CDI and the namespace ${this.tenant.namespace}:`,
      // The CSI driver adds its volumes to the VMs, and kubectl would stop at those or take them away.
      this.input.csi ? `npx virt-cluster apply --assets ${typedPath(assetFolder)}` : applyLine(this.tenant.infraId, this.manifests(assetFolder)),
      ...accessSteps(assetFolder),
    ];
  }

  private manifests(assetFolder: string): string[] {
    const { secrets } = this.infra;
    return [...secrets.areInChart ? [] : [path.join(assetFolder, secrets.file)], path.resolve(App.of(this.context.scope).outdir)];
  }

  private addNode(node: NodeSpec): void {
    const group = new Construct(this.context.scope, `Node-${node.name}`);
    if (node.role === 'controller') this.tenant.add(group, 'Service', controllerService(this.tenant, node, this.api.port));
    this.addVm(group, node, this.layers.of(node), credentials => this.seeds.ofNode(node, credentials));
  }

  private addVm(group: Construct, vm: VmSpec, options: PlainVmInput, seed: (credentials: Credentials) => Recipe<Seed>): void {
    const { tenant, infra, input } = this;
    const labels = tenant.vmLabels(vm);
    infra.secrets.add(group, 'Seed', {
      metadata: tenant.metadata(seedName(vm), { labels }),
      what: `The seed of ${vm.name}`,
      values: credentials => seedValues(seed(credentials).render()),
      inputs: credentials => seed(credentials).inputs,
    });
    if (this.sshService && (vm.role === 'bastion' || !this.bastion)) tenant.add(group, 'SshService', sshService(tenant, vm, this.sshService));

    // Not templates of the VM, which would own the disks and take them along when deleted.
    const disks = infra.disks.of(this.context.scope, vm, options);
    for (const { name, serial, spec } of disks) {
      tenant.add(group, serial ? `DataDisk-${serial}` : 'RootDisk', {
        ...DATA_VOLUME, metadata: tenant.metadata(`${vm.vmName}-${name}`, { labels, annotations: NEVER_REPLACE }), spec,
      });
    }
    const spec = vmSpec(tenant, {
      vm,
      options,
      disks,
      labels: { ...labels, ...vm.role === 'worker' && balancedLabels(tenant) },
      diskPrefix: `${vm.vmName}-`,
      evictionStrategy: 'None',
      own: ownVmSpec(tenant, vm, options, this.api.port, input.sshKeysSecret),
    });
    if (vm.role !== 'bastion') warnOfBrokenRules(this.context.scope, spec, vm, this.layers);
    const metadata = tenant.metadata(vm.vmName, { labels: { ...options.vmMetadata?.labels, ...labels }, annotations: options.vmMetadata?.annotations });
    tenant.add(group, 'VirtualMachine', { apiVersion: 'kubevirt.io/v1', kind: 'VirtualMachine', metadata, spec });
  }
}
