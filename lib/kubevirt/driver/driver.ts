import { applyManifests } from './apply';
import { kubeVirtChecks } from './doctor';
import { Kubectl } from './kubectl';
import { leftoversIn } from './leftovers';
import { portForward } from './port-forward';
import { Assets } from '../../client/assets';
import { Check, Driver, Endpoint, LiveVm, Route, Via, VmState } from '../../client/driver';
import { ClientError } from '../../client/errors';
import type { ClientOptions } from '../../client/session';
import { DescribedVm, KubeVirtDescription } from '../../description/cluster';
import { INFRA_ID_LABEL, NODE_LABEL, POOL_LABEL } from '../../description/labels';
import { SSH_PORT } from '../../description/ports';

const VM = 'virtualmachines.kubevirt.io';
const INSTANCE = 'virtualmachineinstances.kubevirt.io';
const STATES: Record<string, VmState> = { Running: 'running', Migrating: 'running', Stopped: 'stopped', Stopping: 'stopped', Paused: 'stopped', Terminating: 'stopped' };

interface Instance {
  spec: { networks?: { name: string }[] };
  status?: { interfaces?: { name?: string; ipAddress?: string; ipAddresses?: string[] }[] };
}

interface Service {
  spec: { type: string; clusterIP: string; ports: { port: number }[] };
  status?: { loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] } };
}

function balancerOf(service?: Service): string | undefined {
  const [{ ip, hostname } = {}] = service?.status?.loadBalancer?.ingress ?? [];
  return ip ?? hostname;
}

/** Both platforms on KubeVirt. */
export class KubeVirtDriver implements Driver {
  private readonly kubectl: Kubectl;
  /** Where Cluster API's objects are. */
  private readonly management: Kubectl;

  constructor(private readonly assets: Assets, private readonly platform: KubeVirtDescription, private readonly options: ClientOptions) {
    this.kubectl = new Kubectl(platform.namespace, options.kubeconfig, options.context);
    this.management = platform.externalInfraSecret ? new Kubectl(platform.managementNamespace!, options.kubeconfig, options.managementContext) : this.kubectl;
  }

  async vms(): Promise<LiveVm[]> {
    const { vms: described, infraId } = this.assets.description;
    const live = await this.kubectl.list<{ status?: { printableStatus?: string } }>(VM, `--selector=${INFRA_ID_LABEL}=${infraId}`);
    const withState = (vm: DescribedVm): LiveVm => {
      const found = live.find(({ metadata }) => metadata.name === vm.vmName);
      const detail = found?.status?.printableStatus;
      return { ...vm, detail, state: found ? STATES[detail ?? ''] ?? 'starting' : 'absent' };
    };
    if (this.platform.kind === 'kubevirt') return described.map(withState);
    return live.flatMap(({ metadata: { name, labels } }) => described.filter(vm => vm.pool === labels?.[POOL_LABEL])
      .slice(0, 1).map(vm => withState({ ...vm, name, vmName: name })));
  }

  /** By the network's name: the interfaces come in no fixed order, and those of the guest's pods have none. */
  async addresses(vm: DescribedVm, network: string): Promise<string[]> {
    const instance = await this.kubectl.get<Instance>(INSTANCE, vm.vmName);
    const networks = instance?.spec.networks?.map(({ name }) => name);
    if (networks && !networks.includes(network)) throw new ClientError(`${vm.name} has no network "${network}"; use one of: ${networks.join(', ')}`, 'usage');
    return (instance?.status?.interfaces ?? []).filter(({ name }) => name === network).flatMap(({ ipAddress = '', ipAddresses = [] }) => [ipAddress, ...ipAddresses]);
  }

  /** A Service is taken only once it has an outside address. */
  async route(vm: DescribedVm, via?: Via): Promise<Route> {
    const { ssh, nodesDomain } = this.platform;
    const throughBastion = ssh === 'bastion' && vm.role !== 'bastion';
    if (via === 'host' || (via === 'bastion' && !throughBastion)) throw new ClientError(`This cluster cannot be reached via ${via}`, 'usage');
    const service = `${throughBastion ? `${this.assets.description.infraId}-bastion` : vm.vmName}-ssh`;
    const host = ssh && via !== 'port-forward' && !(via && throughBastion) ? balancerOf(await this.kubectl.get<Service>('service', service)) : undefined;
    if (throughBastion && (via === 'bastion' || host)) return { via: 'bastion', host: `${vm.name}.${nodesDomain}` };
    if (host) return { via: 'direct', host, port: SSH_PORT };
    if (via !== 'direct') return { via: 'port-forward', open: () => portForward(this.kubectl, vm.vmName, SSH_PORT) };
    const [address] = (await this.addresses(vm, 'default')).filter(Boolean);
    if (!address) throw new ClientError(`${vm.name} has no address yet`, 'pending');
    return { via, host: address, port: SSH_PORT };
  }

  async endpoint(): Promise<Endpoint> {
    const { endpoint } = this.assets.description;
    if (endpoint.isGiven) return endpoint;
    const service = await this.kubectl.get<Service>('service', this.platform.apiService);
    if (!service) throw new ClientError(`The Service ${this.platform.apiService} does not exist yet. Apply the cluster first`, 'pending');
    const host = balancerOf(service);
    if (host) return { host, port: endpoint.port };
    const reason = service.spec.type === 'LoadBalancer' ? 'The load balancer has no address yet, so this' : 'This';
    const note = `${reason} is the Service's ClusterIP, which works inside the infra cluster. From outside, use "virt-cluster tunnel".`;
    return { host: service.spec.clusterIP, port: service.spec.ports[0].port, note };
  }

  /** The VM makes a new instance, with every edit that waited for a restart. */
  async restart(vm: DescribedVm): Promise<void> {
    if (!await this.kubectl.get(VM, vm.vmName)) throw new ClientError(`${this.platform.namespace} has no VM ${vm.vmName}. Apply the cluster first`);
    await this.kubectl.delete(INSTANCE, vm.vmName);
  }

  async wipe(vm: DescribedVm): Promise<string[]> {
    if (this.platform.kind === 'cluster-api') {
      // CAPK names a VM after its KubevirtMachine.
      const machines = await this.management.list<{ spec: { infrastructureRef: { name: string } } }>('machines.cluster.x-k8s.io');
      const machine = machines.find(({ spec }) => spec.infrastructureRef.name === vm.vmName);
      if (!machine) throw new ClientError(`No Machine has the VM ${vm.vmName}`);
      // Unlike a deletion, this lets Cluster API refuse where etcd could not bear it.
      await this.management.run(['annotate', '--overwrite', 'machines.cluster.x-k8s.io', machine.metadata.name, 'cluster.x-k8s.io/remediate-machine=']);
      return ['# Its health check has Cluster API drain and replace it. To follow that:', 'virt-cluster wait'];
    }
    await this.deleteVm(vm);
    return ['# Synthesize, and create it anew, unless your GitOps tool does:', 'virt-cluster apply'];
  }

  async retire(vm: DescribedVm): Promise<string[]> {
    await this.deleteVm(vm);
    const selector = `${INFRA_ID_LABEL}=${this.assets.description.infraId},${NODE_LABEL}=${vm.name}`;
    await this.kubectl.run(['delete', 'services,secrets', `--selector=${selector}`]);
    const keptDisks = ['# Its data disks are kept. To delete them:', `kubectl -n ${this.platform.namespace} delete datavolumes -l ${selector}`];
    return ['# Then synthesize, and:', 'virt-cluster apply', ...(await this.kubectl.list('datavolumes.cdi.kubevirt.io', `--selector=${selector}`)).length > 0 ? keptDisks : []];
  }

  async console(vm: DescribedVm): Promise<string> {
    const instance = await this.kubectl.get<{ metadata: { uid: string } }>(INSTANCE, vm.vmName);
    if (!instance) throw new ClientError(`${vm.name} is not running`, 'pending');
    return this.kubectl.run(['logs', `--selector=kubevirt.io/created-by=${instance.metadata.uid}`, '--container=guest-console-log', '--tail=-1']);
  }

  async leftovers(): ReturnType<Driver['leftovers']> {
    const sides = [...new Set([this.management, this.kubectl])];
    const { infraId } = this.assets.description;
    const report = this.options.onProgress ?? (() => {});
    const found = sides.map(kubectl =>
      leftoversIn(kubectl, infraId, report, kubectl === this.kubectl ? this.platform.needs?.imageNamespaces : []));
    return (await Promise.all(found)).flat();
  }

  checks(): Promise<Check[]> {
    return kubeVirtChecks(this.kubectl, this.management, this.assets.description, this.platform);
  }

  apply(): Promise<string> {
    return applyManifests(this.kubectl, this.assets.description.infraId, this.platform.manifests.map(part => this.assets.path(part)));
  }

  /** The claim too, and before returning: a new DataVolume would adopt one that is still there. */
  private async deleteVm({ vmName }: DescribedVm): Promise<void> {
    for (const kind of [VM, INSTANCE]) await this.kubectl.delete(kind, vmName);
    for (const kind of ['datavolumes.cdi.kubevirt.io', 'persistentvolumeclaims']) await this.kubectl.delete(kind, `${vmName}-root`);
  }
}
