/* Tells a node of another identity from one that shows its image's own host key for a moment of its first boot. */

import { ForeignNodeError } from './errors';
import { DescribedVm } from '../../description/cluster';

/** For how long a node may show another key. The longer time is for one that this command has seen coming up. */
const GRACE_SECONDS = 10;
const BOOT_GRACE_SECONDS = 300;

/** Follows the host keys that the nodes show to one command. */
export class HostKeyWatch {
  private readonly booting = new Set<string>();
  private readonly wrongSince = new Map<string, number>();

  constructor(private readonly described: readonly DescribedVm[]) {}

  /**
   * Takes note of how a connection has ended, and returns whether it is worth trying again in a moment. Throws once
   * the node has shown another key for too long.
   *
   * @param failure what ssh has said, if it did not get in
   */
  isUndecided({ name, hostKeyName }: DescribedVm, failure?: string): boolean {
    // The refusal can be that of a jump: to the bastion, or to a libvirt host, whose key is the user's affair.
    const refused = /(?:Host key for|host key is known for) (\S+)/.exec(failure ?? '')?.[1] ?? hostKeyName;
    const owner = refused === hostKeyName ? name : this.described.find(vm => vm.hostKeyName === refused)?.name;
    if (!owner || !failure?.includes('Host key verification failed')) {
      this.wrongSince.delete(name);
      if (failure === undefined) this.booting.delete(name);
      else this.booting.add(name);
      return false;
    }
    const since = this.wrongSince.get(name) ?? this.wrongSince.set(name, Date.now()).get(name)!;
    const isBooting = this.booting.has(name);
    if (Date.now() - since < (isBooting ? BOOT_GRACE_SECONDS : GRACE_SECONDS) * 1000) return !isBooting;
    throw new ForeignNodeError(`${owner} belongs to another identity: its SSH host key is not the one that this asset `
      + 'folder gives it. If the cluster was created or rotated from another asset folder, get its identity.json and '
      + 'secrets.json, and synthesize again. Otherwise another machine has this node\'s address');
  }
}
