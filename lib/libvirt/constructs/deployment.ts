import { Lazy } from 'cdktf';
import { AddressPlan } from './address-plan';
import { bastionWiring } from './bastion';
import { checkCluster, checkDomain, checkHolders, checkImage, stackOf } from './checks';
import { addClaim, checkClaim, Claim, claimDevice } from './claims';
import { domainAttributes, DomainRequest } from './domain';
import { confirmWith, Guards } from './guards';
import { Host, Hosts } from './hosts';
import { DomainInput, LibvirtInput } from './input';
import { addNetwork, bridgeSource, dnsRecord, frozenNetwork, interfaceSource } from './network';
import { seedAsset, Sources, workingFolder } from './sources';
import { Storage, StorageContext } from './storage';
import { Module, Resource } from './terraform';
import { Seeds } from '../../bootstrap/seeds';
import { accessSteps } from '../../cluster/access';
import { frozenSettings, wayThrough } from '../../cluster/frozen';
import { Field } from '../../cluster/input/faults';
import { quantity } from '../../cluster/input/sizes';
import { TEXT_TOKENS } from '../../cluster/input/tokens';
import { Layers } from '../../cluster/layers';
import { Deployment, HostAndPort, PlatformContext } from '../../cluster/platform';
import { NodeSpec, Pool, resolveBastion, VmSpec } from '../../cluster/pools';
import { takesIngress } from '../../cluster/spec';
import { DescribedVm } from '../../description/cluster';
import { LibvirtDescription } from '../description';
import { DEFAULT_API_PORT } from '../../description/ports';
import { Credentials } from '../../identity/credentials';
import { KUBECONFIG_FILE, RECORD_FILE } from '../../identity/format';
import { Asset } from '../../identity/recipes';
import { shortDigest } from '../../util/digest';
import { relativePath } from '../../util/paths';
import { terraformCommand } from '../terraform-program';

export class LibvirtDeployment implements Deployment {
  readonly clientEndpoint: HostAndPort;
  readonly bindPort: number;
  readonly bastion?: VmSpec;
  private readonly emulated: boolean;
  private readonly plan: AddressPlan;
  private readonly layers: Layers<DomainInput>;
  private readonly hosts: Hosts;
  private readonly claim: Claim;
  private readonly seeds: Seeds;
  private readonly nodes: NodeSpec[] = [];
  private readonly storages: Map<Host, Storage> = new Map();
  /** What the nodes share, from `create` on. */
  private shared!: StorageContext & { readonly network?: Resource };

  constructor(private readonly context: PlatformContext, private readonly input: LibvirtInput, props: Field) {
    const { scope, spec, identity } = context;
    const field = props.at('platform');
    const plan = new AddressPlan(context, input.network ?? {}, field.at('network'));
    this.plan = plan;
    this.emulated = input.accelerator === 'tcg';
    this.layers = new Layers(input, field);
    this.hosts = new Hosts(input, plan, this.layers, identity, field);
    this.claim = { stack: stackOf(scope), name: spec.name, hosts: this.hosts.all, plan, bastionAddress: input.bastion?.address.host, devices: new Map() };
    checkCluster(context, input, plan, props);
    checkClaim(context, this.claim, props);
    this.bastion = input.bastion && resolveBastion(input.bastion.image, context, field.at('bastion'));
    if (this.bastion) checkImage(this.bastion);

    const { host: balancer, port = identity.recorded('apiEndpoint.port', DEFAULT_API_PORT) } = spec.apiEndpoint;
    this.clientEndpoint = { host: balancer ?? input.bastion?.address.host ?? plan.api, port };
    this.bindPort = balancer ? DEFAULT_API_PORT : port;
    this.seeds = new Seeds(context, {
      api: { host: balancer ?? spec.apiName, port },
      bindPort: this.bindPort,
      floating: { api: balancer ? undefined : { address: plan.api, routerId: plan.routerId }, ingress: { address: plan.ingress, routerId: plan.routerId + 1 } },
      apiAliases: [balancer ?? plan.api],
      nodeRanges: [plan.range, plan.range6 ?? []].flat(),
      slow: this.emulated,
      locate: ({ name }) => {
        const slot = identity.slotOf(name);
        // Without a lease of libvirt's own, only the agent can tell it the node's address.
        return { address: plan.reservation(slot).ip, address6: plan.address6(slot), nics: [plan.nic(slot)], guestAgent: !plan.isOwn };
      },
    });
  }

  check(pools: Pool[]): void {
    const nodes = pools.flatMap(pool => pool.nodes);
    for (const node of nodes) {
      checkImage(node);
      checkDomain(node, this.layers, this.emulated);
      this.hosts.check(node);
    }
    const { spec, identity } = this.context;
    const all = [...this.nodes, ...nodes];
    if (!spec.apiEndpoint.host) checkHolders(all.filter(node => node.role === 'controller'), 'the API\'s address');
    checkHolders(all.filter(node => takesIngress(spec, node)), 'the ingress\'s address');
    const { range, room, isOwn } = this.plan;
    if (!identity.slotsFit(nodes.map(node => node.name), room)) {
      pools.at(-1)!.field.report(`the network ${range} has addresses for ${room} nodes, and they are used up. `
        + `${isOwn ? 'Before the first deploy, widen platform.network.cidr' : 'Raise platform.network.range.last'}. `
        + `Removed nodes keep theirs until you delete their lines from "slots" in ${RECORD_FILE}`);
    }
  }

  create(): void {
    const { plan, hosts, bastion, input, context: { scope, spec, identity } } = this;
    addClaim(this.context, this.claim);
    const module = new Module(scope, spec.name, hosts.all.map(host => host.uri));
    const guards = new Guards(module, identity);
    const guard = guards.freeze('_cluster', {
      subject: `the cluster ${spec.name}`,
      frozen: {
        infraId: spec.infraId,
        // Lazy, because a first synth's identity is settled only when it is saved.
        identity: Lazy.stringValue({ produce: () => `CA ${identity.fingerprint}` }),
        ...frozenSettings(spec),
        ...frozenNetwork(plan),
        apiEndpoint: `${spec.apiEndpoint.host ?? plan.api}:${this.clientEndpoint.port}`,
        hosts: input.hosts ? 'by name' : 'one, at uri',
      },
      wayThrough: (prop, address) => wayThrough(prop, confirmWith(address)),
    });
    const sources = new Sources(this.context);
    const network = plan.isOwn ? addNetwork(module, hosts.all[0], spec, plan, guard) : undefined;
    this.shared = { module, guards, guard, sources, infraId: spec.infraId, network };

    module.output('endpoint', 'The Kubernetes API', `https://${this.clientEndpoint.host}:${this.clientEndpoint.port}`);
    module.output('kubeconfig', 'The admin kubeconfig, from the project\'s root', `${sources.assetFolder}/${KUBECONFIG_FILE}`);
    const ingress = input.bastion?.address.host ?? plan.ingress;
    if (spec.ingress) module.output('ingress', `The address for *.${spec.appsDomain}`, ingress);
    if (!plan.isOwn || bastion) {
      module.output('dns_records', 'For your DNS, if you want names. The cluster needs none of them', [
        ...spec.apiEndpoint.host ? [] : [dnsRecord(spec.apiName, this.clientEndpoint.host)],
        ...spec.ingress ? [dnsRecord(`*.${spec.appsDomain}`, ingress)] : [],
      ]);
    }
    if (!bastion || !input.bastion) return;
    const interfaces = [
      { mac: plan.bastionLanMac, source: bridgeSource(input.bastion.bridge) },
      { mac: plan.bastion.mac, source: interfaceSource(plan, hosts.all[0], this.shared.network) },
    ];
    this.addVm(bastion, { uefi: input.uefi, cpuMode: input.cpuMode }, interfaces, {});
  }

  addPool(pool: Pool): void {
    const { plan, shared: { module, network }, context: { spec, identity } } = this;
    this.hosts.place(pool.nodes);
    for (const node of pool.nodes) {
      this.nodes.push(node);
      const host = this.hosts.of(node.name);
      const options = this.layers.of(node);
      const { mac, ip } = plan.reservation(identity.slotOf(node.name));
      options.pciDevices?.forEach(device => claimDevice(this.context, this.claim, host, device, node.name, this.layers.origin(node, 'pciDevices')));
      const nic = { mac, source: interfaceSource(plan, host, network), mtu: plan.isOwn ? undefined : plan.input.mtu };
      this.addVm(node, options, [nic], { role: node.role, address: ip });
      module.output(`${node.name}_address`, `The address of the node ${node.name}`, ip);
      if (plan.isOwn) continue;
      const records = this.describeVm(node).addresses!.map(address => dnsRecord(`${node.name}.${spec.dnsDomain}`, address));
      module.output(`${node.name}_dns_records`, `For your DNS, if you want a name for ${node.name}`, records);
    }
  }

  finish(pools: Pool[]): void {
    this.layers.refuseUnknown(pools);
    this.shared.guards.finish();
  }

  assets(credentials: Credentials): Asset[] {
    const { bastion, input, plan, seeds, context: { spec } } = this;
    const wiring = input.bastion && bastionWiring(input.bastion, spec, plan, this.clientEndpoint.port);
    return [
      ...this.nodes.map(node => seedAsset(node, seeds.ofNode(node, credentials))),
      ...bastion && wiring ? [seedAsset(bastion, seeds.ofBastion(bastion, wiring, credentials))] : [],
    ];
  }

  describe(assetFolder: string): LibvirtDescription {
    const { plan, input, context: { scope, spec } } = this;
    return {
      kind: 'libvirt',
      hosts: this.hosts.all.map(host => ({ ...host, bridge: host.bridge ?? input.bastion?.bridge })),
      accelerator: input.accelerator ?? 'kvm',
      network: { mode: plan.mode, name: plan.isOwn ? spec.infraId : plan.input.existing, isOwn: plan.isOwn, cidr: String(plan.range), gateway: plan.gateway },
      apiAddress: spec.apiEndpoint.host ? undefined : plan.api,
      ingressAddress: spec.ingress && plan.ingress,
      floatingAddresses: [plan.api, plan.ingress],
      stackFolder: relativePath(assetFolder, workingFolder(scope)),
    };
  }

  describeVm(vm: VmSpec): Partial<DescribedVm> {
    const { plan } = this;
    const host = this.hosts.of(vm.name).name;
    if (vm.role === 'bastion') {
      return { host, addresses: [this.input.bastion!.address.host, plan.bastion.ip], macs: { default: plan.bastionLanMac, cluster: plan.bastion.mac } };
    }
    const slot = this.context.identity.slotOf(vm.name);
    const { mac, ip } = plan.reservation(slot);
    return { host, addresses: [ip, plan.address6(slot) ?? []].flat(), macs: { default: mac } };
  }

  nextSteps(assetFolder: string): string[] {
    // cdktf's own command is already taking the next step, and shows the outputs.
    if (process.env.CDKTF_OUTDIR) return [];
    const folder = workingFolder(this.context.scope);
    return [
      `# With access to ${this.hosts.all.map(host => host.uri).join(' and ')}, run "cdktf deploy", or:`,
      `${terraformCommand(folder, 'init')} && ${terraformCommand(folder, 'apply')}`,
      ...accessSteps(assetFolder),
    ];
  }

  private addVm(vm: VmSpec, options: DomainInput, interfaces: DomainRequest['interfaces'], frozen: Record<string, string>): void {
    const { module, guards, infraId } = this.shared;
    const host = this.hosts.of(vm.name);
    const storage = this.storages.get(host) ?? this.storages.set(host, new Storage(this.shared, host)).get(host)!;
    const volumes = storage.addVolumes(vm, frozen);
    const attributes = domainAttributes(vm, options, { ...volumes, infraId, interfaces, emulated: this.emulated });
    const disks = [volumes.root, ...volumes.data];
    const dependsOn = [...volumes.prerequisites];
    if (vm.role === 'controller') {
      // A token's own text changes with the code around it, so Terraform compares its value.
      const domain = JSON.stringify(attributes);
      const rest = { digestOfDomain: shortDigest(domain.replace(TEXT_TOKENS, '')), tokens: domain.match(TEXT_TOKENS) ?? undefined };
      dependsOn.push(guards.watchRestarts(vm, { cpus: vm.cpus, memory: quantity(vm.memoryMiB), disks: disks.map(disk => disk.ref('id')), ...rest }));
    }
    // On another host its disk would seem lost, and a lost disk frees the node's own guard.
    if (host.name) {
      dependsOn.push(guards.freeze(`${vm.name}_placement`, {
        subject: vm.name,
        frozen: { host: host.name },
        wayThrough: (_, address) => 'VMs do not move. Pin it to the deployed host, or let it start anew on the other: run '
          + `"virt-cluster node replace ${vm.name}", and ${confirmWith(address)}.`
          + (vm.dataDisks.length > 0 ? ' It gets blank data disks there. The old ones stay behind, for you to copy and delete.' : ''),
      }));
    }
    module.resource('libvirt_domain', `${vm.name}_domain`, attributes, {
      uri: host.uri,
      dependsOn,
      lifecycle: { replaceTriggeredBy: disks.map(disk => `${disk.address}.id`) },
    });
  }
}
