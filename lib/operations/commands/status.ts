/* The status and the diff of one moment. They are found side by side, and ask nothing twice. */

import { clusterStatus, ClusterStatus } from '../observe/status';
import { ClusterDiff } from '../plan/difference';
import { diff } from '../plan/survey';
import { ClientError, orError } from '../session/errors';
import { Nodes } from '../session/nodes';
import { Session } from '../session/session';

/** A cluster's status, with how its nodes and addons compare with the last synth. */
export interface Overview {
  /** How far the cluster is. */
  readonly status: ClusterStatus;
  /** The differences, or why they are not known. Undefined if no node has answered. */
  readonly diff?: ClusterDiff | ClientError;
}

/** Only for calls that change nothing. One that has failed can be tried again. */
function remembering(remote: Nodes): Nodes {
  const answers = new Map<string, Promise<string>>();
  return {
    open: (...args) => remote.open(...args),
    call(vm, script, calls, options) {
      const key = JSON.stringify([vm.name, script, calls, options?.input]);
      const ask = (): Promise<string> => remote.call(vm, script, calls, options).catch(error => {
        answers.delete(key);
        throw error;
      });
      return answers.get(key) ?? answers.set(key, ask()).get(key)!;
    },
  };
}

export async function overview(own: Session): Promise<Overview> {
  const session = own.withRemote(remembering(own.remote));
  let compare!: (isAnswered: boolean) => void;
  // The diff of a cluster that is off would only wait for timeouts.
  const compared = new Promise(resolve => compare = resolve).then(is => is ? orError(diff(session, {})) : undefined);
  const [status, found] = await Promise.all([clusterStatus(session, compare), compared]);
  return { status, diff: found };
}
