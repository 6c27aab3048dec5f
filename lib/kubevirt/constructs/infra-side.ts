import { Construct } from 'constructs';
import { cloudProvider } from './cloud-provider';
import { csiDriver } from './csi';
import { Disks } from './disks';
import { addInfraComponent, PodUser } from './infra-component';
import { planIngress } from './ingress';
import { TenantInput, VmInput } from './input';
import { vmNeeds, VmWithOptions } from './needs';
import { checkPolicyOptions, disruptionBudget, Exposure, networkPolicies } from './policies';
import { checkSecretOptions, Secrets } from './secrets';
import { Tenant } from './tenant';
import { checkVm } from './virtual-machine';
import { warn } from '../../cluster/warnings';
import { refuseOverlap } from '../../cluster/input/addresses';
import { Field } from '../../cluster/input/faults';
import { domain } from '../../cluster/input/names';
import { accepts } from '../../cluster/input/readers';
import { Layers } from '../../cluster/layers';
import { PlatformContext, PlatformDefaults } from '../../cluster/platform';
import { NodeSpec, VmSpec } from '../../cluster/pools';
import { KubeVirtDescription } from '../description';

export const DEFAULTS: PlatformDefaults = { hypervisor: 'kubevirt', podCidr: '10.216.0.0/14', serviceCidr: '10.220.0.0/16', overlayPort: 9879 };

/** The usual ports of VXLAN and Geneve. An infra cluster's own overlay may swallow packets to them. */
const INFRA_OVERLAY_PORTS = [4789, 6081, 8472];

/** What VXLAN adds to each packet over IPv4. */
const VXLAN_OVERHEAD = 50;
/** The id of the user `nonroot` in distroless images. */
const NON_ROOT_USER = 65532;

/** The props that run a controller beside the VMs. */
const COMPONENTS = ['cloudProvider', 'csi'] as const;

export function infraDomainOf({ identity }: PlatformContext, input: TenantInput): string {
  return input.infraClusterDomain ?? identity.recorded('infraClusterDomain', 'cluster.local', accepts(domain));
}

/** What stands beside the VMs in their namespace, whoever creates those. */
export class InfraSide {
  readonly disks: Disks;
  private readonly addIngress: (scope: Construct) => void;
  /** The other namespaces in which the cluster has objects. */
  readonly imageNamespaces: Set<string> = new Set();
  private readonly vms: Map<string, VmWithOptions> = new Map();
  private readonly defaultUser: PodUser;

  constructor(
    private readonly context: PlatformContext, readonly tenant: Tenant, readonly secrets: Secrets, private readonly input: TenantInput, props: Field,
  ) {
    const { spec, identity } = context;
    const field = props.at('platform');
    input.infraCidrs?.forEach(range => refuseOverlap(range, field.at('infraCidrs'), { podCidrs: spec.podCidrs, serviceCidrs: spec.serviceCidrs }));
    if (spec.flannel && INFRA_OVERLAY_PORTS.includes(spec.flannel.port)) {
      props.at('cni').at('port').refuse(spec.flannel.port, 'the infra cluster\'s own overlay is likely to use it, so choose another');
    }
    if (input.mtu && spec.flannel?.mtu && spec.flannel.mtu + VXLAN_OVERHEAD > input.mtu) {
      const remedy = `platform.mtu leaves room for ${input.mtu - VXLAN_OVERHEAD} inside VXLAN, so give at most that`;
      props.at('cni').at('mtu').refuse(spec.flannel.mtu, remedy);
    }
    if (spec.dualStack) {
      warn(context.scope, 'kubevirt-dual-stack', 'podCidrs: the cluster is dual stack, but KubeVirt\'s bridge binding '
        + 'gives a VM no IPv6 address, and each node waits until it has one. Leave the IPv6 ranges out, unless '
        + 'something else in the infra cluster gives the VMs such addresses.');
    }
    checkSecretOptions(input, identity, field);
    checkPolicyOptions(input, spec, field);
    this.addIngress = planIngress(tenant, spec, input, field);
    // An older cluster keeps what it had: its disks cannot change, and OpenShift would refuse a fixed user id.
    const cacheAccessMode = identity.recordedIfNew<string>('imageCache.accessMode', 'disks', 'profile');
    this.defaultUser = identity.recordedIfNew<PodUser>('runAsUser', NON_ROOT_USER, 'image');
    this.disks = new Disks(tenant, spec, input.imageCache, cacheAccessMode === 'disks');
  }

  check(node: NodeSpec, layers: Layers<VmInput>): void {
    const { csi } = this.input;
    this.checkDisks(node, layers.of(node));
    checkVm(node, layers);
    if (csi && !csi.image && node.image.architecture !== 'amd64') {
      node.origin('image').at('architecture').refuse(node.image.architecture, 'the CSI driver is published for amd64 alone, so set platform.csi.image');
    }
  }

  /** Checks a VM's image, and counts the VM in what the cluster needs of the infra cluster. */
  checkDisks(vm: VmSpec, options: VmInput): void {
    this.disks.check(vm);
    this.vms.set(`${vm.pool}/${vm.name}`, { vm, options });
  }

  /** @param survivesEviction whether an evicted controller starts again on its old disk */
  create(scope: Construct, apiService: string, exposure: Exposure, survivesEviction: boolean): void {
    const { tenant, secrets, input, context: { spec, controllers } } = this;
    this.disks.addShared(scope);
    this.addIngress(scope);
    const policies = new Construct(scope, 'Policies');
    Object.entries(networkPolicies(tenant, spec, input, exposure)).forEach(([id, policy]) => tenant.add(policies, id, policy));
    if (input.disruptionBudget !== false) tenant.addAll(policies, disruptionBudget(tenant, controllers.nodes.length, survivesEviction));

    const server = `https://${apiService}.${tenant.namespace}.svc:${exposure.apiPort}`;
    const components = { tenant, spec, secrets, server, kubernetesVersion: controllers.nodes[0].kubernetesVersion.full };
    if (input.cloudProvider) {
      const component = cloudProvider(tenant, input.cloudProvider);
      addInfraComponent(scope, 'CloudProvider', component, { ...components, runAsUser: this.userOf('cloudProvider')! });
    }
    if (input.csi) {
      addInfraComponent(scope, 'Csi', csiDriver(tenant, input.csi), { ...components, runAsUser: this.userOf('csi')! });
    }
  }

  describe(): Pick<KubeVirtDescription, 'namespace' | 'ingressService' | 'storageClassNames' | 'usesDefaultStorageClass' | 'resources' | 'needs'> {
    const needs = {
      ...vmNeeds([...this.vms.values()], this.disks, this.input),
      imageNamespaces: [...this.imageNamespaces].sort(),
      mtu: this.input.mtu,
      fixedUsers: COMPONENTS.filter(prop => typeof this.userOf(prop) === 'number'),
    };
    // Undefined stands for the default class.
    const storageClasses = new Set(needs.storage.map(({ storageClassName }) => storageClassName));
    return {
      namespace: this.tenant.namespace,
      ingressService: this.context.spec.ingress && this.tenant.name('ingress'),
      storageClassNames: [...storageClasses].filter(name => name !== undefined).sort(),
      resources: { ...this.tenant.resources, v1: [...new Set([...this.tenant.resources.v1 ?? [], 'secrets'])] },
      usesDefaultStorageClass: storageClasses.has(undefined),
      needs,
    };
  }

  /** The user that a component's pod runs as. Undefined if the component is off. */
  private userOf(prop: typeof COMPONENTS[number]): PodUser | undefined {
    const options = this.input[prop];
    return options ? options.runAsUser ?? this.defaultUser : undefined;
  }
}
