import { cloudInitSeed, CloudInitSeed } from './cloud-init';
import { ignitionSeed, IgnitionSeed } from './ignition';
import { VmSpec } from '../../cluster/spec/pools';
import { VmSetup } from '../model/vm-setup';

/** A VM's boot data. */
export type Seed = CloudInitSeed | IgnitionSeed;

/**
 * Renders a VM's desired state in the format that its image reads.
 * @param isPacked whether an Ignition configuration must be as small as it can be, rather than easy to inspect
 */
export function renderSeed({ image }: VmSpec, state: VmSetup, isPacked: boolean = false): Seed {
  return image.provisioner === 'ignition' ? ignitionSeed(state, image, isPacked) : cloudInitSeed(state, image.user);
}
