import path from 'node:path';
import { AddressPlan, defaultRange, Reservation } from './address-plan';
import { checkCluster, checkImage, claimHost } from './checks';
import { addDomain } from './domain';
import { LibvirtInput } from './input';
import { isoImage } from './iso';
import { addNetwork } from './network';
import { seedFile, Sources, workingFolder } from './sources';
import { Storage } from './storage';
import { Module, Resource } from './terraform';
import { SeedRenderer, seedRenderer } from '../bootstrap/seeds';
import { KUBECONFIG_FILE } from '../cluster/access';
import { Cidr } from '../cluster/cidr';
import { Field } from '../cluster/input/faults';
import { typedPath } from '../cluster/paths';
import { Deployment, HostAndPort, PlatformContext } from '../cluster/platform';
import { NodeSpec, Pool } from '../cluster/pools';
import { DEFAULT_API_PORT } from '../cluster/ports';
import { AssetFile } from '../identity/atomic-files';
import { Credentials } from '../identity/credentials';
import { RECORD_FILE } from '../identity/format';

/** What the nodes share. */
interface Shared {
  readonly module: Module;
  readonly network: Resource;
  readonly storage: Storage;
  readonly sources: Sources;
}

export class LibvirtDeployment implements Deployment {
  readonly clientEndpoint: HostAndPort;
  private readonly uri: string;
  private readonly emulated: boolean;
  private readonly plan: AddressPlan;
  private readonly renderSeed: SeedRenderer;
  private readonly nodes: NodeSpec[] = [];
  private shared?: Shared;

  constructor(private readonly context: PlatformContext, input: LibvirtInput, props: Field) {
    const { spec, identity } = context;
    this.uri = input.uri ?? 'qemu:///system';
    this.emulated = input.accelerator === 'tcg';
    this.plan = new AddressPlan(input.network?.cidr ?? new Cidr(identity.recorded('network.cidr', defaultRange(spec.infraId))), spec.infraId);
    checkCluster(context, this.uri, this.plan, props);

    const { host: balancer, port = identity.recorded('apiEndpoint.port', DEFAULT_API_PORT) } = spec.apiEndpoint;
    this.clientEndpoint = { host: balancer ?? this.plan.api, port };
    this.renderSeed = seedRenderer(context, {
      api: { host: balancer ?? spec.apiName, port },
      bindPort: balancer ? DEFAULT_API_PORT : port,
      floating: balancer ? undefined : { address: this.plan.api, routerId: this.plan.routerId },
      apiAliases: [this.clientEndpoint.host],
      nodeRanges: [this.plan.range],
      slow: this.emulated,
      locate: node => ({ address: this.reservationOf(node.name).ip }),
    });
  }

  check(pools: Pool[]): void {
    const nodes = pools.flatMap(pool => pool.nodes);
    nodes.forEach(checkImage);
    const { range, room } = this.plan;
    if (!this.context.identity.slotsFit(nodes.map(node => node.name), room)) {
      pools.at(-1)!.field.report(`the network ${range} has addresses for ${room} nodes, and they are used up. Before the first deploy, widen `
        + `platform.network.cidr. Removed nodes keep theirs until you delete their lines from "slots" in ${RECORD_FILE}`);
    }
  }

  create(): void {
    const { scope, spec } = this.context;
    claimHost(this.context, this.uri, this.plan);
    const module = new Module(scope, spec.name, this.uri);
    const sources = new Sources(this.context);
    this.shared = { module, sources, network: addNetwork(module, spec, this.plan), storage: new Storage(module, spec.infraId) };
    module.output('endpoint', 'The Kubernetes API', `https://${this.clientEndpoint.host}:${this.clientEndpoint.port}`);
    module.output('kubeconfig', 'The admin kubeconfig, from the project\'s root', `${sources.assetFolder}/${KUBECONFIG_FILE}`);
  }

  addPool(pool: Pool): void {
    const { module, network, storage, sources } = this.shared!;
    for (const node of pool.nodes) {
      this.nodes.push(node);
      const { mac, ip } = this.reservationOf(node.name);
      const volumes = storage.addVolumes(node, sources.image(node), sources.seed(node));
      addDomain(module, node, { ...volumes, infraId: this.context.spec.infraId, network, mac, emulated: this.emulated });
      module.output(`${node.name}_address`, `The address of the node ${node.name}`, ip);
    }
  }

  assets(credentials: Credentials): AssetFile[] {
    return this.nodes.map(node => {
      const { userData, metaData, networkConfig } = this.renderSeed(node, credentials);
      return { path: seedFile(node), content: isoImage('cidata', { 'user-data': userData, 'meta-data': metaData, 'network-config': networkConfig }) };
    });
  }

  addressesOf(node: string): string[] {
    return [this.reservationOf(node).ip];
  }

  nextSteps(assetFolder: string): string[] {
    // cdktf's own command is already taking the next step, and shows the outputs.
    if (process.env.CDKTF_OUTDIR) return [];
    const terraform = `terraform -chdir=${typedPath(workingFolder(this.context.scope))}`;
    return [
      `# With access to ${this.uri}, run "cdktf deploy", or:`,
      `${terraform} init && ${terraform} apply`,
      '# Some minutes later:',
      `kubectl --kubeconfig ${typedPath(path.join(assetFolder, KUBECONFIG_FILE))} get nodes`,
    ];
  }

  private reservationOf(node: string): Reservation {
    return this.plan.reservation(this.context.identity.slotOf(node));
  }
}
