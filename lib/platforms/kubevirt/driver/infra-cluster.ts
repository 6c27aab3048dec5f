import { isOfCluster, readCharts } from './chart';
import { InfraComponents } from './components';
import { Target } from './deploy/target';
import { kubeVirtChecks } from './doctor';
import { Inventory, Report } from './inventory';
import { INSTANCE, Instance, KUBEVIRT_CLUSTER, VM, Vm } from './kinds';
import { deployedNamespace, leftoversIn } from './leftovers';
import { portForward } from './port-forward';
import { stateOf } from './power';
import { NamespaceSite } from './site';
import { ClusterDescription, DescribedVm } from '../../../description/cluster';
import { INFRA_ID_LABEL } from '../../../description/labels';
import { SSH_PORT } from '../../../description/ports';
import { Kubectl, KubeObject, localKubectl } from '../../../operations/kube/client';
import { Check, Driver, DriverContext, Endpoint, LiveVm, Route } from '../../../operations/session/driver';
import { ClientError } from '../../../operations/session/errors';
import { ClusterAccess, DataLoss, InfraPlan } from '../../../operations/session/infra-plan';
import { Via } from '../../../operations/session/options';
import { Site } from '../../../operations/session/site';
import { KubeVirtDescription } from '../description';
import { withStartFailures } from './start-failures';

interface Service {
  spec: { type: string; clusterIP: string; ports: { port: number }[] };
  status?: { loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] } };
}

function loadBalancerAddress(service?: Service): string | undefined {
  const [{ ip, hostname } = {}] = service?.status?.loadBalancer?.ingress ?? [];
  return ip ?? hostname;
}

export function withState(vm: DescribedVm, object?: Vm): LiveVm {
  return { ...vm, detail: object?.status?.printableStatus, state: stateOf(object) };
}

/** What the two platforms on KubeVirt have in common. It talks to the infra cluster through kubectl. */
export abstract class InfraClusterDriver implements Driver {
  readonly floatingAddresses = [];
  readonly components: InfraComponents;
  protected readonly description: ClusterDescription;
  protected readonly kubectl: Kubectl;
  /** The cluster that has Cluster API's objects. It is the infra cluster, unless that is an external one. */
  protected readonly management: Kubectl;
  private readonly report: Report;

  constructor(protected readonly context: DriverContext, protected readonly platform: KubeVirtDescription) {
    const { assets, options } = context;
    this.description = assets.description;
    this.report = options.onProgress ?? (() => {});
    this.kubectl = localKubectl(platform.namespace, options.kubeconfig, options.context);
    this.management = platform.externalInfraSecret
      ? localKubectl(platform.managementNamespace!, options.kubeconfig, options.managementContext)
      : this.kubectl;
    const sides = [
      ...platform.resources?.['apps/v1'] ? [this.kubectl] : [],
      ...platform.externalInfraSecret ? [this.management] : [],
    ];
    this.components = new InfraComponents(sides, this.description.infraId);
  }

  abstract vms(): Promise<LiveVm[]>;
  abstract plan(): Promise<InfraPlan>;
  abstract finish(allowed: readonly DataLoss[], cluster: ClusterAccess): Promise<void>;

  /** Interfaces are matched by the network's name, because their order varies and the guest reports its pods' too. */
  async addresses(vm: DescribedVm, network: string): Promise<string[]> {
    const instance = await this.kubectl.get<Instance>(INSTANCE, vm.vmName);
    const networks = instance?.spec.networks?.map(({ name }) => name);
    if (networks && !networks.includes(network)) {
      throw new ClientError(`${vm.name} has no network "${network}"; use one of: ${networks.join(', ')}`, 'usage');
    }
    return (instance?.status?.interfaces ?? [])
      .filter(({ name }) => name === network)
      .flatMap(({ ipAddress = '', ipAddresses = [] }) => [ipAddress, ...ipAddresses]);
  }

  /** A Service for SSH is used once its load balancer has an address. Until then the way is port forwarding. */
  async route(vm: DescribedVm, via?: Via): Promise<Route> {
    const { ssh, nodesDomain } = this.platform;
    const isBehindBastion = ssh === 'bastion' && vm.role !== 'bastion';
    if (via === 'host' || (via === 'bastion' && !isBehindBastion)) {
      throw new ClientError(`This cluster cannot be reached via ${via}`, 'usage');
    }
    const throughBastion: Route = { via: 'bastion', host: `${vm.name}.${nodesDomain}` };
    const forwarded: Route = { via: 'port-forward', open: () => portForward(this.kubectl, vm.vmName, SSH_PORT) };
    if (via === 'bastion') return throughBastion;
    if (via === 'port-forward') return forwarded;
    if (isBehindBastion && !via) {
      return await this.sshServiceAddress(`${this.description.infraId}-bastion`) ? throughBastion : forwarded;
    }

    const host = ssh && !isBehindBastion ? await this.sshServiceAddress(vm.vmName) : undefined;
    if (host) return { via: 'direct', host, port: SSH_PORT };
    if (!via) return forwarded;
    const [podAddress] = (await this.addresses(vm, 'default')).filter(Boolean);
    if (!podAddress) throw new ClientError(`${vm.name} has no address yet`, 'pending');
    return { via, host: podAddress, port: SSH_PORT };
  }

  async endpoint(): Promise<Endpoint> {
    const { endpoint } = this.description;
    if (endpoint.isGiven) return endpoint;
    const { apiService } = this.platform;
    const service = await this.kubectl.get<Service>('service', apiService);
    if (!service) {
      throw new ClientError(`The Service ${apiService} does not exist yet. Deploy the cluster first`, 'pending');
    }
    const host = loadBalancerAddress(service);
    if (host) return { host, port: endpoint.port };
    const subject = service.spec.type === 'LoadBalancer' ? 'The load balancer has no address yet, so this' : 'This';
    const note = `${subject} is the Service's ClusterIP, which works inside the infra cluster. `
      + `From outside, use "${this.context.commandLine('tunnel')}".`;
    return { host: service.spec.clusterIP, port: service.spec.ports[0].port, note };
  }

  async console(vm: DescribedVm): Promise<string> {
    const instance = await this.kubectl.get(INSTANCE, vm.vmName);
    if (!instance) throw new ClientError(`${vm.name} is not running`, 'pending');
    const launcherPod = `--selector=kubevirt.io/created-by=${instance.metadata.uid}`;
    return this.kubectl.run(['logs', launcherPod, '--container=guest-console-log', '--tail=-1']);
  }

  async leftovers(): ReturnType<Driver['leftovers']> {
    const { management, kubectl, platform: { firstNamespace } } = this;
    const { infraId } = this.description;
    const moved = firstNamespace && firstNamespace !== management.namespace
      ? await deployedNamespace(management.inNamespace(firstNamespace), infraId, this.context.assets)
      : undefined;
    const inventories = [
      ...moved && moved !== management.namespace ? [this.inventoryOf(management, moved)] : [],
      ...[...new Set([management, kubectl])].map(side => this.inventoryOf(side)),
    ];
    return (await Promise.all(inventories.map(one => leftoversIn(one, infraId, this.otherNamespaces)))).flat();
  }

  sites(): Site[] {
    return [new NamespaceSite(this.kubectl, this.report)];
  }

  infraObjects(): object[] {
    const { infra, management } = readCharts(this.context, this.platform);
    return [...infra, ...management].filter(object => isOfCluster(object, this.description.infraId));
  }

  checks(): Promise<Check[]> {
    return kubeVirtChecks(this.kubectl, this.management, this.context, this.platform);
  }

  /** @param elsewhere the cluster's objects for its other API server */
  protected targetOf(side: Kubectl, objects: KubeObject[], elsewhere?: KubeObject[]): Target {
    return new Target(this.inventoryOf(side), this.description.infraId, objects, this.otherNamespaces, elsewhere);
  }

  protected async vmObjects(): Promise<Vm[]> {
    return withStartFailures(this.kubectl, this.description.infraId, await this.ownObjects<Vm>(VM));
  }

  protected ownObjects<T = object>(...kinds: string[]): Promise<(KubeObject & T)[]> {
    return this.kubectl.list<T>(kinds.join(), `--selector=${INFRA_ID_LABEL}=${this.description.infraId}`);
  }

  /** Where the cluster has objects outside its namespace. `destroy` asks this of any release's description. */
  private get otherNamespaces(): string[] {
    const { firstNamespace, needs }: Partial<KubeVirtDescription> = this.platform;
    return [...firstNamespace ? [firstNamespace] : [], ...needs?.imageNamespaces ?? []];
  }

  private inventoryOf(side: Kubectl, namespace: string = side.namespace): Inventory {
    return new Inventory(side.inNamespace(namespace), [side === this.kubectl ? VM : KUBEVIRT_CLUSTER], this.report);
  }

  private async sshServiceAddress(vmName: string): Promise<string | undefined> {
    return loadBalancerAddress(await this.kubectl.get<Service>('service', `${vmName}-ssh`));
  }
}
