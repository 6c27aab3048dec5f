import { bastionSetup, BastionWiring } from './bastion';
import { cloudInitSeed, CloudInitSeed } from './cloud-init';
import { ignitionSeed, IgnitionSeed } from './ignition';
import { nodeSetup } from './node-setup';
import { BootContext, Wiring } from './wiring';
import { PlatformContext } from '../cluster/platform';
import { NodeSpec, VmSpec } from '../cluster/pools';
import { Credentials } from '../identity/credentials';
import { Recipe } from '../identity/recipes';
import { digest } from '../util/digest';

export type Seed = CloudInitSeed | IgnitionSeed;

/** All that a platform needs of the bootstrap: what to hand each VM. */
export class Seeds {
  private readonly context: BootContext;
  private contextDigest?: string;

  constructor({ spec, identity, controllers: { nodes: controllers } }: PlatformContext, wiring: Wiring) {
    this.context = { spec, wiring, controllers, founder: identity.founderAmong(controllers.map(node => node.name)) };
  }

  ofNode(node: NodeSpec, credentials: Credentials): Recipe<Seed> {
    return this.recipe([node, this.context.wiring.locate(node)], () => {
      const setup = nodeSetup(this.context, node, credentials);
      return node.image.provisioner === 'ignition' ? ignitionSeed(setup, node.image) : cloudInitSeed(setup);
    });
  }

  ofBastion(vm: VmSpec, wiring: BastionWiring, credentials: Credentials): Recipe<Seed> {
    return this.recipe([vm, wiring], () => cloudInitSeed(bastionSetup(this.context, vm, wiring, credentials)));
  }

  private recipe(own: unknown[], render: () => Seed): Recipe<Seed> {
    const { context } = this;
    this.contextDigest ??= digest(JSON.stringify([context, context.controllers.map(node => context.wiring.locate(node))])).toString('hex');
    return { inputs: [this.contextDigest, ...own], render };
  }
}
