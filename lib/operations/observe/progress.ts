import { ClusterStatus, NodeStatus } from './status';
import { printable } from '../../util/redact';

export function detailOf({ waitingFor, lastError, warning }: NodeStatus): string {
  const parts = [
    waitingFor && `waiting for ${waitingFor}`,
    lastError && `last error: ${lastError}`,
    warning && `warning: ${warning}`,
  ];
  return parts.filter(Boolean).join('; ');
}

/** Returns a function that reports a line whenever a node or the cluster says something new. */
export function statusLog(report: (line: string) => void): (status: ClusterStatus) => void {
  const told = new Map<string, string>();
  const tell = (subject: string, text: string): void => {
    // Reasons often differ only in a measured time.
    const gist = text.replace(/\d/g, '');
    if (told.get(subject) !== gist) report(printable(`${subject}: ${text}`));
    told.set(subject, gist);
  };
  return ({ nodes, addons = [], waitingFor, isReady }) => {
    for (const node of nodes) {
      const state = node.isReady ? 'Ready' : node.phase && `phase ${node.phase}`;
      tell(node.name, [state, detailOf(node)].filter(Boolean).join(', '));
    }
    for (const { name, state, reason } of addons) tell(`The addon ${name}`, reason ? `${state}, ${reason}` : state);
    if (!isReady && nodes.every(node => node.isReady)) tell('The cluster', `waiting for ${waitingFor.join(', ')}`);
  };
}
