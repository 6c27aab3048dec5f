import { Action } from '../../description/desired-state';

/** One thing in which the cluster differs from its description. */
export interface Difference {
  /** The prop that sets it, such as `patches.kubelet`. For the library's own files it is `cdk-virt-cluster`. */
  readonly prop: string;
  /** What differs, such as a flag, a file or an object. */
  readonly subject: string;
  /** The nodes that differ in this way. Empty for what belongs to the whole cluster. */
  readonly nodes: string[];
  /** What is there now, with no secret in it. Undefined where it is missing. */
  readonly from?: string;
  /** What is described, with no secret in it. Undefined where it is to be removed. */
  readonly to?: string;
  /** What the change costs: `nothing`, or what is restarted, drained, deleted or needs a new disk. */
  readonly cost: string;
  /** Why `sync` leaves it as it is, and what to do instead. Undefined where `sync` makes the change. */
  readonly obstacle?: string;
  /** Whether it is about a VM or another object of the platform, which only `deploy` changes. */
  readonly isOnPlatform?: boolean;
}

/** Something that could not be compared or changed. */
export interface Skipped {
  /** A node, `cluster` for what is kept in the API, or `platform` for the VMs. */
  readonly name: string;
  /** Why. */
  readonly reason: string;
}

/** How a cluster differs from the last synth. */
export interface ClusterDiff {
  /** Empty where all that could be compared is as described. */
  readonly differences: Difference[];
  /** What could not be compared, such as a node that is off. */
  readonly skipped: Skipped[];
  /** Says what is never compared on this platform. Undefined where everything is. */
  readonly scope?: string;
}

/** A difference on one node or in the cluster, with what removes it. */
export interface Edit extends Pick<Difference, 'prop' | 'subject' | 'from' | 'to' | 'obstacle'> {
  readonly actions: readonly Action[];
  /** It follows from another edit, so it is shown only where it stands alone. */
  readonly isQuiet?: boolean;
  readonly write?: { readonly path: string; readonly content: string; readonly mode: string };
  readonly remove?: string;
}

const RESTART_NAMES: Partial<Record<Action, string>> = {
  'restart-maintenance': '',
  'restart-vm': 'the VM',
  'restart-pods': 'its pods',
  'restart-kubelet': 'the kubelet',
  'restart-floating-address': 'keepalived',
  'restart-forwards': 'the ingress\'s port forwarding',
};

/** What a user could notice of these actions: the things that restart. */
export function restartsOf(actions: readonly Action[]): string[] {
  return [...new Set(actions)]
    .filter(action => action.startsWith('restart-'))
    .map(action => RESTART_NAMES[action] ?? action.slice('restart-'.length))
    .filter(Boolean);
}

export function costOf(actions: readonly Action[]): string {
  if (actions.includes('refuse')) return 'refused';
  if (actions.includes('new-disk')) return 'a new disk';
  if (actions.includes('delete-data')) return 'its data';
  const restarts = restartsOf(actions);
  const costs = [
    ...actions.includes('drain') ? ['a drain'] : [],
    ...restarts.length > 0 ? [`a restart of ${restarts.join(', ')}`] : [],
  ];
  return costs.join(' and ') || 'nothing';
}

/** The edits that a user is shown. */
export function visible(edits: readonly Edit[]): readonly Edit[] {
  const loud = edits.filter(edit => !edit.isQuiet);
  return loud.length > 0 ? loud : edits;
}

/** Tells differences apart, whichever nodes have them. */
export function keyOf({ prop, subject, from, to, cost, obstacle }: Difference): string {
  return JSON.stringify([prop, subject, from, to, cost, obstacle]);
}

/**
 * Joins the edits that several nodes have in common.
 * @param groups the edits of each node, and with no node those of the whole cluster
 */
export function differencesOf(groups: { node?: string; edits: readonly Edit[] }[]): Difference[] {
  const found = new Map<string, Difference>();
  for (const { node, edits } of groups) {
    for (const { prop, subject, from, to, actions, obstacle } of edits) {
      const difference: Difference = { prop, subject, nodes: [], from, to, cost: costOf(actions), obstacle };
      const key = keyOf(difference);
      const { nodes } = found.get(key) ?? found.set(key, difference).get(key)!;
      if (node && nodes.at(-1) !== node) nodes.push(node);
    }
  }
  return [...found.values()];
}
