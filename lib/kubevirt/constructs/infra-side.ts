import { Construct } from 'constructs';
import { cloudProvider } from './cloud-provider';
import { csiDriver, csiStorageClasses } from './csi';
import { Disks } from './disks';
import { addInfraComponent } from './infra-component';
import { planIngress } from './ingress';
import { TenantInput, VmInput } from './input';
import { checkPolicyOptions, disruptionBudget, Exposure, networkPolicies } from './policies';
import { checkSecretOptions, Secrets } from './secrets';
import { Tenant } from './tenant';
import { checkVm } from './virtual-machine';
import { refuseOverlap } from '../../cluster/input/addresses';
import { Field } from '../../cluster/input/faults';
import { domain } from '../../cluster/input/names';
import { accepts } from '../../cluster/input/readers';
import { Layers } from '../../cluster/layers';
import { PlatformContext, PlatformDefaults } from '../../cluster/platform';
import { NodeSpec } from '../../cluster/pools';
import { KubeVirtDescription } from '../../description/cluster';

export const DEFAULTS: PlatformDefaults = { hypervisor: 'kubevirt', podCidr: '10.216.0.0/14', serviceCidr: '10.220.0.0/16', overlayPort: 9879 };

/** The usual ports of VXLAN and Geneve. An infra cluster's own overlay may swallow packets to them. */
const INFRA_OVERLAY_PORTS = [4789, 6081, 8472];

export function infraDomainOf({ identity }: PlatformContext, input: TenantInput): string {
  return input.infraClusterDomain ?? identity.recorded('infraClusterDomain', 'cluster.local', accepts(domain));
}

/** What stands beside the VMs in their namespace, whoever creates those. */
export class InfraSide {
  readonly disks: Disks;
  private readonly addIngress: (scope: Construct) => void;
  /** Undefined stands for the default class. */
  private readonly storageClasses: Set<string | undefined> = new Set();

  constructor(
    private readonly context: PlatformContext, readonly tenant: Tenant, readonly secrets: Secrets, private readonly input: TenantInput, props: Field,
  ) {
    const { spec, identity } = context;
    const field = props.at('platform');
    input.infraCidrs?.forEach(range => refuseOverlap(range, field.at('infraCidrs'), { podCidrs: spec.podCidrs, serviceCidrs: spec.serviceCidrs }));
    if (spec.flannel && INFRA_OVERLAY_PORTS.includes(spec.flannel.port)) {
      props.at('cni').at('port').refuse(spec.flannel.port, 'the infra cluster\'s own overlay is likely to use it, so choose another');
    }
    checkSecretOptions(input, identity, field);
    checkPolicyOptions(input, spec, field);
    this.addIngress = planIngress(tenant, spec, input, field);
    this.disks = new Disks(tenant, spec, input.imageCache);
    if (input.csi) csiStorageClasses(input.csi).forEach(([, { infraStorageClassName }]) => this.storageClasses.add(infraStorageClassName));
  }

  check(node: NodeSpec, layers: Layers<VmInput>): void {
    const { csi } = this.input;
    const { storageClassName, dataStorageClassName } = layers.of(node);
    this.disks.check(node);
    checkVm(node, layers);
    if (csi && !csi.image && node.image.architecture !== 'amd64') {
      node.origin('image').at('architecture').refuse(node.image.architecture, 'the CSI driver is published for amd64 alone, so set platform.csi.image');
    }
    this.storageClasses.add(storageClassName);
    if (dataStorageClassName && node.dataDisks.length > 0) this.storageClasses.add(dataStorageClassName);
  }

  create(scope: Construct, apiService: string, exposure: Exposure): void {
    const { tenant, secrets, input, context: { spec, controllers } } = this;
    this.disks.addShared(scope);
    this.addIngress(scope);
    const policies = new Construct(scope, 'Policies');
    Object.entries(networkPolicies(tenant, spec, input, exposure)).forEach(([id, policy]) => tenant.add(policies, id, policy));
    if (input.disruptionBudget !== false) tenant.addAll(policies, disruptionBudget(tenant, controllers.nodes.length));

    const server = `https://${apiService}.${tenant.namespace}.svc:${exposure.apiPort}`;
    const components = { tenant, spec, secrets, server, kubernetesVersion: controllers.nodes[0].kubernetesVersion.full };
    if (input.cloudProvider) addInfraComponent(scope, 'CloudProvider', cloudProvider(tenant, input.cloudProvider), components);
    if (input.csi) addInfraComponent(scope, 'Csi', csiDriver(tenant, input.csi), components);
  }

  describe(): Pick<KubeVirtDescription, 'namespace' | 'ingressService' | 'storageClassNames' | 'usesDefaultStorageClass' | 'resources'> {
    return {
      namespace: this.tenant.namespace,
      ingressService: this.context.spec.ingress && this.tenant.name('ingress'),
      storageClassNames: [...this.storageClasses].filter(name => name !== undefined).sort(),
      resources: { ...this.tenant.resources, v1: [...new Set([...this.tenant.resources.v1 ?? [], 'secrets'])] },
      usesDefaultStorageClass: this.storageClasses.has(undefined),
    };
  }
}
