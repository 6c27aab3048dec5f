import { bastionSetup, BastionWiring } from './bastion';
import { cloudInitSeed, CloudInitSeed } from './cloud-init';
import { ignitionSeed, IgnitionSeed } from './ignition';
import { nodeSetup } from './node-setup';
import { BootContext, Wiring } from './wiring';
import { PlatformContext } from '../cluster/platform';
import { NodeSpec, VmSpec } from '../cluster/pools';
import { Credentials } from '../identity/credentials';

export type Seed = CloudInitSeed | IgnitionSeed;

/** All that a platform needs of the bootstrap: what to hand each VM. */
export class Seeds {
  private readonly context: BootContext;

  constructor({ spec, identity, controllers: { nodes: controllers } }: PlatformContext, wiring: Wiring) {
    this.context = { spec, wiring, controllers, founder: identity.founderAmong(controllers.map(node => node.name)) };
  }

  ofNode(node: NodeSpec, credentials: Credentials): Seed {
    const setup = nodeSetup(this.context, node, credentials);
    return node.image.provisioner === 'ignition' ? ignitionSeed(setup, node.image.os) : cloudInitSeed(setup);
  }

  ofBastion(vm: VmSpec, wiring: BastionWiring, credentials: Credentials): Seed {
    return cloudInitSeed(bastionSetup(this.context, vm, wiring, credentials));
  }
}
