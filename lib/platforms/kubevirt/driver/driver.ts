import { Applier } from './apply';
import { isOfCluster, readCharts } from './chart';
import { KubeVirtDeployer } from './deploy/plain';
import { Target } from './deploy/target';
import { withDeployedDisks } from './disks';
import { kubeVirtChecks } from './doctor';
import { Inventory, Report } from './inventory';
import { CLAIM, DATA_VOLUME, INSTANCE, KUBEVIRT_CLUSTER, MACHINE, VM } from './kinds';
import { Kubectl, KubeObject } from './kubectl';
import { deployedNamespace, leftoversIn } from './leftovers';
import { portForward } from './port-forward';
import { existingVm, startVm, stateOf, stopVm, VmObject } from './power';
import { NamespaceSite } from './site';
import { retireVm, selectorOf, wipeVm } from './vm-deletion';
import { ClusterDescription, DescribedVm } from '../../../description/cluster';
import { INFRA_ID_LABEL, POOL_LABEL } from '../../../description/labels';
import { SSH_PORT } from '../../../description/ports';
import { ClusterAccess, DataLoss, Deployer } from '../../../operations/session/deployer';
import { Check, Driver, DriverContext, Endpoint, LiveVm, Route } from '../../../operations/session/driver';
import { ClientError } from '../../../operations/session/errors';
import { Via } from '../../../operations/session/options';
import { Site } from '../../../operations/session/site';
import { shellQuote } from '../../../util/shell';
import { ClusterApiDeployer, dataDisksOf, MachineVm } from '../../cluster-api/driver/deployer';
import { KubeVirtDescription } from '../description';

interface Instance {
  spec: { networks?: { name: string }[] };
  status?: { interfaces?: { name?: string; ipAddress?: string; ipAddresses?: string[] }[] };
}

interface Service {
  spec: { type: string; clusterIP: string; ports: { port: number }[] };
  status?: { loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] } };
}

function loadBalancerAddress(service?: Service): string | undefined {
  const [{ ip, hostname } = {}] = service?.status?.loadBalancer?.ingress ?? [];
  return ip ?? hostname;
}

function withState(vm: DescribedVm, object?: VmObject): LiveVm {
  return { ...vm, detail: object?.status?.printableStatus, state: stateOf(object) };
}

/** What the two platforms on KubeVirt have in common. It talks to the infra cluster through kubectl. */
abstract class InfraClusterDriver implements Driver {
  abstract readonly isManaged: boolean;
  readonly floatingAddresses = [];
  protected readonly description: ClusterDescription;
  protected readonly kubectl: Kubectl;
  /** The cluster that has Cluster API's objects. It is the infra cluster, unless that is an external one. */
  protected readonly management: Kubectl;
  private readonly report: Report;

  constructor(protected readonly context: DriverContext, protected readonly platform: KubeVirtDescription) {
    const { assets, options } = context;
    this.description = assets.description;
    this.report = options.onProgress ?? (() => {});
    this.kubectl = new Kubectl(platform.namespace, options.kubeconfig, options.context);
    this.management = platform.externalInfraSecret
      ? new Kubectl(platform.managementNamespace!, options.kubeconfig, options.managementContext)
      : this.kubectl;
  }

  abstract vms(): Promise<LiveVm[]>;
  abstract wipe(vm: DescribedVm): Promise<string[]>;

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

  /** Deletes the instance. The VM then makes a new one, with every edit that was waiting for a restart. */
  async restart(vm: DescribedVm): Promise<void> {
    await existingVm(this.kubectl, vm.vmName);
    await this.kubectl.delete(INSTANCE, vm.vmName);
    await startVm(this.kubectl, vm.vmName);
  }

  async retire(vm: DescribedVm): Promise<string[]> {
    await retireVm(this.kubectl, this.description.infraId, vm);
    const selector = selectorOf(this.description.infraId, vm);
    const hasDataDisks = (await this.kubectl.list(DATA_VOLUME, `--selector=${selector}`)).length > 0;
    const deletion = this.kubectlLine(`delete datavolumes -l ${selector}`);
    return [
      '# Then synthesize, and:',
      this.context.commandLine('apply'),
      ...hasDataDisks ? ['# Its data disks are kept. To delete them:', deletion] : [],
    ];
  }

  async console(vm: DescribedVm): Promise<string> {
    const instance = await this.kubectl.get<{ metadata: { uid: string } }>(INSTANCE, vm.vmName);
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

  protected vmObjects(): Promise<VmObject[]> {
    return this.kubectl.list<VmObject>(VM, `--selector=${INFRA_ID_LABEL}=${this.description.infraId}`);
  }

  /** Where the description puts objects outside the cluster's namespace. */
  private get otherNamespaces(): string[] {
    const { firstNamespace, needs } = this.platform;
    return [...firstNamespace ? [firstNamespace] : [], ...needs?.imageNamespaces ?? []];
  }

  private inventoryOf(side: Kubectl, namespace: string = side.namespace): Inventory {
    return new Inventory(side.inNamespace(namespace), [side === this.kubectl ? VM : KUBEVIRT_CLUSTER], this.report);
  }

  private async sshServiceAddress(vmName: string): Promise<string | undefined> {
    return loadBalancerAddress(await this.kubectl.get<Service>('service', `${vmName}-ssh`));
  }

  /** A command line for the user to run against the cluster's namespace. */
  private kubectlLine(words: string): string {
    const { kubeconfig, context } = this.context.options;
    const flags = Object.entries({ kubeconfig, context })
      .flatMap(([flag, value]) => value ? [`--${flag} ${shellQuote(value)}`] : []);
    return ['kubectl', ...flags, '-n', this.platform.namespace, words].join(' ');
  }
}

/** The plain KubeVirt platform, where synth writes each VM. */
export class KubeVirtDriver extends InfraClusterDriver {
  readonly isManaged = false;

  async vms(): Promise<LiveVm[]> {
    const objects = await this.vmObjects();
    return this.description.vms.map(vm => withState(vm, objects.find(({ metadata }) => metadata.name === vm.vmName)));
  }

  /** A disk that `deploy` has grown keeps its DataVolume. CDI refuses any other disk that differs. */
  async apply(): Promise<string> {
    const { kubectl, description: { infraId } } = this;
    const { infra: objects } = readCharts(this.context, this.platform);
    const disks = await kubectl.list(`${DATA_VOLUME},${CLAIM}`, `--selector=${INFRA_ID_LABEL}=${infraId}`);
    return new Applier(kubectl, infraId).apply(withDeployedDisks(objects, disks, disk => disk.isAsDescribed));
  }

  deployer(cluster: ClusterAccess): Deployer {
    const openTarget = (): Target => this.targetOf(this.kubectl, readCharts(this.context, this.platform).infra);
    return new KubeVirtDeployer(openTarget, this.description, cluster);
  }

  stop(vm: DescribedVm, graceSeconds: number): Promise<void> {
    return stopVm(this.kubectl, vm.vmName, graceSeconds);
  }

  start(vm: DescribedVm): Promise<void> {
    return startVm(this.kubectl, vm.vmName);
  }

  async wipe(vm: DescribedVm): Promise<string[]> {
    await wipeVm(this.kubectl, vm);
    return ['# Synthesize, and create it again, unless your GitOps tool does:', this.context.commandLine('apply')];
  }
}

/** The platform on which Cluster API creates and names the VMs. */
export class ClusterApiDriver extends InfraClusterDriver {
  readonly isManaged = true;

  /** Each VM that exists is described like the first one of its pool. */
  async vms(): Promise<LiveVm[]> {
    return (await this.vmObjects()).flatMap(object => {
      const { name, labels } = object.metadata;
      const model = this.description.vms.find(vm => vm.pool === labels?.[POOL_LABEL]);
      return model ? [withState({ ...model, name, vmName: name }, object)] : [];
    });
  }

  deployer(cluster: ClusterAccess): Deployer {
    const { externalInfraSecret } = this.platform;
    const charts = readCharts(this.context, this.platform);
    const infra = this.targetOf(this.kubectl, charts.infra, charts.management);
    const management = externalInfraSecret ? this.targetOf(this.management, charts.management, charts.infra) : infra;
    return new ClusterApiDeployer({ infra, management }, this.description.infraId, cluster, externalInfraSecret);
  }

  missingVms(existing: readonly LiveVm[]): string[] {
    return Object.entries(this.platform.leastMachines ?? {})
      .filter(([pool, least]) => existing.filter(vm => vm.pool === pool).length < least)
      .map(([pool]) => `Cluster API to create the machines of ${pool}`);
  }

  async lostDisks({ name, vmName }: DescribedVm): Promise<DataLoss[]> {
    return dataDisksOf(await existingVm(this.kubectl, vmName) as KubeObject as MachineVm, name, name);
  }

  /** Asks for a remediation. Unlike a deletion, that lets Cluster API refuse where etcd would lose its quorum. */
  async wipe(vm: DescribedVm): Promise<string[]> {
    const machines = await this.management.list<{ spec: { infrastructureRef: { name: string } } }>(MACHINE);
    // The KubeVirt provider names a VM after its KubevirtMachine.
    const name = machines.find(({ spec }) => spec.infrastructureRef.name === vm.vmName)?.metadata.name;
    if (!name) throw new ClientError(`No Machine has the VM ${vm.vmName}`);
    await this.management.run(['annotate', '--overwrite', MACHINE, name, 'cluster.x-k8s.io/remediate-machine=']);
    return ['# Cluster API now drains and replaces it. To follow that:', this.context.commandLine('wait')];
  }
}
