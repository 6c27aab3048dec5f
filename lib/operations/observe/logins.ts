import { ACCOUNTS } from '../../cluster/upstream/images';
import { DescribedVm } from '../../description/cluster';
import { ClientError, orError } from '../session/errors';
import { mapFew } from '../session/process';
import { Session } from '../session/session';

/**
 * Each system has an account of its own, so a node that is described with another system than it runs refuses the
 * described one. This finds the account that such a node has, and has the session use it.
 */
export async function findLogins({ ssh, remote }: Session, vms: readonly DescribedVm[]): Promise<void> {
  await mapFew(vms.filter(({ role }) => role !== 'bastion'), async vm => {
    for (const user of new Set([vm.user, ...ACCOUNTS])) {
      const refusal = await orError(remote.call({ ...vm, user }, 'ask.sh', [['answer']]));
      if (!(refusal instanceof ClientError)) return user === vm.user || ssh.formerUsers.set(vm.name, user);
      if (!refusal.message.includes('Permission denied')) break;
    }
    return false;
  });
}
