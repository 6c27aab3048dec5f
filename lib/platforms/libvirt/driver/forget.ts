/*
 * Takes a destroyed cluster out of Terraform's state. "terraform destroy" would take the rest of the stack along, fails
 * on a paused VM or an inactive pool, and needs seconds for each VM, so the parts are deleted through libvirt instead.
 */

import { inputOf } from './stack';
import { StateResource, Terraform } from './terraform';
import { ClientError } from '../../../operations/session/errors';
import { logicalId } from '../names';

const CLUSTER_GUARD = logicalId('', '_cluster_guard');
/** Starts the ids of the guards of the whole stack. */
const STACK_GUARDS = 'virt_cluster_names_of_';

/** The addresses of the cluster's resources. Empty if the state has another cluster of that name. */
export function addressesOf(state: readonly StateResource[], infraId: string): string[] {
  const clusterGuards = state.filter(({ type, name }) => type === 'terraform_data' && name.endsWith(CLUSTER_GUARD));
  const own = clusterGuards.find(guard => inputOf(guard).infraId === infraId);
  if (!own) return [];
  const prefix = logicalId(own.name.slice(0, -CLUSTER_GUARD.length), '');
  return state.filter(({ type, name, values }) => {
    if (type === 'terraform_data' && name.startsWith(STACK_GUARDS)) return clusterGuards.length === 1;
    if (!name.startsWith(prefix)) return false;
    // A resource of the user's that happens to have such an id is told by its name, or by the hash that cdktf appends.
    if (type.startsWith('libvirt_')) return `${values.name}-`.startsWith(`${infraId}-`);
    return type === 'terraform_data' && name.slice(prefix.length).includes('_') && !/_[0-9A-F]{8}$/.test(name);
  }).map(({ address }) => address);
}

/**
 * Returns notes for the user.
 * @param uris those of the hosts on which nothing of the cluster is left
 */
export async function forgetCluster(terraform: Terraform, infraId: string, uris: string[]): Promise<string[]> {
  if (!terraform.isSynthesized) {
    return ['The stack is not synthesized here, so Terraform\'s state was left as it is. If it still has the cluster, '
      + 'synthesize and destroy again.'];
  }
  const state = await terraform.state();
  const addresses = addressesOf(state, infraId);
  const hostGuards = state.filter(({ address, name }) => addresses.includes(address) && name.includes('__host'));
  const elsewhere = hostGuards.map(guard => inputOf(guard).uri).find(uri => uri && !uris.includes(String(uri)));
  if (elsewhere) {
    throw new ClientError('Terraform\'s state has the cluster on a host that is no longer described. Set the URI back '
      + 'to the deployed one, and synthesize');
  }
  await terraform.forget(addresses);
  const others = state.length - addresses.length;
  return addresses.length > 0 && others > 0 ? [`The ${others} other resources in Terraform's state stay.`] : [];
}
