import { cloudInitSeed, CloudInitSeed } from './cloud-init';
import { nodeSetup } from './node-setup';
import { Wiring } from './wiring';
import { PlatformContext } from '../cluster/platform';
import { NodeSpec } from '../cluster/pools';
import { Credentials } from '../identity/credentials';

export type SeedRenderer = (node: NodeSpec, credentials: Credentials) => CloudInitSeed;

/** All that a platform needs of the bootstrap: what to hand each VM. */
export function seedRenderer({ spec, identity, controllers: { nodes: controllers } }: PlatformContext, wiring: Wiring): SeedRenderer {
  const founder = identity.founderAmong(controllers.map(node => node.name));
  return (node, credentials) => cloudInitSeed(nodeSetup({ spec, wiring, controllers, founder }, node, credentials));
}
