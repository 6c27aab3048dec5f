import path from 'node:path';
import { App } from 'cdk8s';
import { Construct } from 'constructs';
import { apiService, controllerService } from './api-service';
import { formerFounders } from './founder';
import { PlainVmInput } from './input';
import { KubeVirtNode, KubeVirtPlan } from './plan';
import { bastionOptions, nodesService, sshService } from './ssh';
import { ownVmSpec, seedContent, seedName } from './vm';
import { frozenSettings } from '../../../../cluster/spec/frozen';
import { VmSpec } from '../../../../cluster/spec/pools';
import { chooseFounder } from '../../../../identity/allocations';
import { PlatformObjects, PlatformOutput, PoolScopes, WholeCluster } from '../../../../synth/platform-stages';
import { relativePath, typedPath } from '../../../../util/paths';
import { KubeVirtDescription } from '../../description';
import { balancedLabels } from '../cloud-provider';
import { DATA_VOLUME } from '../disks';
import { withNamespace } from '../first-namespace';
import { addGuards } from '../guards';
import { InfraSide } from '../infra-side';
import { handOverSecrets } from '../input';
import { applyLine } from '../next-steps';
import { Secrets } from '../secrets';
import { NEVER_REPLACE } from '../tenant';
import { checkPatchedVm, vmSpec } from '../virtual-machine';

/** The Kubernetes objects of one cluster whose VMs the library creates itself. */
export class KubeVirtObjects implements PlatformObjects<KubeVirtNode> {
  private readonly secrets: Secrets;
  private readonly infra: InfraSide;

  constructor(private readonly plan: KubeVirtPlan) {
    const { cluster, tenant, input, api, bastion } = plan;
    const { scope, spec, identity } = cluster;
    this.secrets = new Secrets(scope, tenant, input, identity);
    this.infra = new InfraSide(plan, scope, this.secrets);
    addGuards(cluster, tenant, plan.firstNamespace, {
      ...frozenSettings(spec),
      'apiService.port': `port ${api.port}`,
      'infraClusterDomain': tenant.infraDomain,
      'founder': chooseFounder(identity.allocations, cluster.controllers.nodes.map(({ name }) => name)),
    });
    tenant.add(scope, 'ApiService', apiService(tenant, api));
    tenant.add(scope, 'NodesService', nodesService(tenant));
    this.infra.addShared(tenant.name('api'), { apiPort: api.port, ssh: input.ssh?.via }, { survivesEviction: true });
    if (bastion) this.addVm(new Construct(scope, 'Bastion'), bastion.vm, bastionOptions(input));
  }

  addPool({ nodes }: PoolScopes<KubeVirtNode>): void {
    const { tenant, api } = this.plan;
    for (const { plan: { spec: node, options }, scope } of nodes) {
      if (node.role === 'controller') tenant.add(scope, 'Service', controllerService(tenant, node, api.port));
      this.addVm(scope, node, options);
    }
  }

  finish({ pools, allocations, desired, assetFolder }: WholeCluster): PlatformOutput {
    const { secrets, plan: { cluster, tenant, input, layers } } = this;
    layers.refuseUnknown(pools);
    const manifests = [
      ...secrets.needsFile ? [path.join(assetFolder, secrets.file)] : [],
      path.resolve(App.of(cluster.scope).outdir),
    ];
    // The CSI driver adds its volumes to the VMs, and kubectl would stop at those or take them away.
    const apply = input.csi
      ? `npx virt-cluster apply --assets ${typedPath(assetFolder)}`
      : applyLine(tenant.infraId, manifests);
    return {
      allocations:
        withNamespace({ ...allocations, guarded: formerFounders(cluster) }, cluster.identity, tenant.namespace),
      description: this.describe(manifests.map(part => relativePath(assetFolder, part))),
      files: desired ? secrets.render(desired) : [],
      deploySteps: [`# On an infra cluster with KubeVirt, CDI and the namespace ${tenant.namespace}:`, apply],
      afterSave: () => handOverSecrets(input, secrets.manifests),
    };
  }

  private describe(manifests: string[]): KubeVirtDescription {
    const { tenant, input, firstNamespace } = this.plan;
    return {
      kind: 'kubevirt',
      ...this.infra.describe(),
      firstNamespace,
      apiService: tenant.name('api'),
      ssh: input.ssh?.via,
      nodesDomain: tenant.serviceHost(tenant.name('nodes')),
      manifests,
    };
  }

  /** Without workers, the controllers run the pods, and a load balancer would otherwise lead nowhere. */
  private takesBalancedTraffic({ role, name }: VmSpec): boolean {
    const { cluster: { controllers, workers }, input } = this.plan;
    if (role !== 'controller' || !input.cloudProvider) return role === 'worker';
    return workers.every(pool => pool.nodes.length === 0)
      && controllers.nodes.some(node => node.name === name && node.taints.length === 0);
  }

  /** Adds the VM with its seed, its disks and its Service for SSH, and makes the VM the default child of `scope`. */
  private addVm(scope: Construct, vm: VmSpec, options: PlainVmInput): void {
    const { tenant, input, api, layers, bastion, sshService: sshOptions } = this.plan;
    const labels = tenant.vmLabels(vm);
    this.secrets.add(scope, 'Seed', {
      metadata: tenant.metadata(seedName(vm), { labels }),
      what: `The seed of ${vm.name}`,
      ...seedContent(vm, input.externalSecrets !== undefined),
    });
    const isReachedDirectly = vm.role === 'bastion' || !bastion;
    if (sshOptions && isReachedDirectly) tenant.add(scope, 'SshService', sshService(tenant, vm, sshOptions));

    // The disks are objects of their own. As templates of the VM, they would be deleted with it.
    const disks = this.infra.addDisksOf(vm, options);
    for (const { name, serial, spec } of disks) {
      const metadata = tenant.metadata(`${vm.vmName}-${name}`, { labels, annotations: NEVER_REPLACE });
      tenant.add(scope, serial ? `DataDisk-${serial}` : 'RootDisk', { ...DATA_VOLUME, metadata, spec });
    }
    const spec = vmSpec(tenant, {
      vm,
      options,
      disks,
      labels: { ...labels, ...this.takesBalancedTraffic(vm) && balancedLabels(tenant) },
      diskPrefix: `${vm.vmName}-`,
      evictionStrategy: 'None',
      isEmulated: this.plan.wiring.slow,
      own: ownVmSpec(tenant, vm, options, api.port, input.sshKeysSecret),
    });
    if (vm.role !== 'bastion') checkPatchedVm(spec, vm, layers);
    const { labels: givenLabels, annotations } = options.vmMetadata ?? {};
    const metadata = tenant.metadata(vm.vmName, { labels: { ...givenLabels, ...labels }, annotations });
    const kind = 'VirtualMachine';
    scope.node.defaultChild = tenant.add(scope, kind, { apiVersion: 'kubevirt.io/v1', kind, metadata, spec });
  }
}
