/*
 * Kubernetes lets no node give itself a label `node-role.kubernetes.io/*`, so the controllers set those. They go by
 * the node's name, which its credential vouches for.
 */

import { ROLE_LABEL_PREFIX } from '../../cluster/input/pool';
import { NodeSpec, Pool } from '../../cluster/spec/pools';
import { OWN_MARKS_ANNOTATION } from '../../description/desired-state';

/** Splits a node's labels into those that its kubelet registers with, and those that a controller must set. */
export function labelsOf({ labels }: NodeSpec): Record<'own' | 'roles', Record<string, string>> {
  const entries = Object.entries(labels);
  const isRole = ([key]: [string, string]): boolean => key.startsWith(ROLE_LABEL_PREFIX);
  return {
    own: Object.fromEntries(entries.filter(entry => !isRole(entry))),
    roles: Object.fromEntries(entries.filter(isRole)),
  };
}

function ruleFor(pattern: string, node: NodeSpec): string[] {
  const labels = labelsOf(node).roles;
  const annotations = { [OWN_MARKS_ANNOTATION]: Object.keys(labels).join(',') };
  return Object.keys(labels).length > 0 ? [`${pattern} ${JSON.stringify({ metadata: { labels, annotations } })}`] : [];
}

/**
 * Each rule is a pattern for nodes' names, a space, and a patch for those Nodes. The first that matches applies.
 * A counted pool has one rule, so that a further node changes no controller.
 */
export function roleLabelRules(given: readonly Pool[]): string[] {
  const pools = given.toSorted((a, b) => a.name < b.name ? -1 : 1);
  const isNamed = (pool: Pool, node: NodeSpec): boolean =>
    pool.input.names !== undefined || Object.hasOwn(pool.input.overrides ?? {}, node.name);
  const byName = pools.flatMap(pool => pool.nodes.filter(node => isNamed(pool, node)));
  const counted = pools.flatMap(pool => pool.nodes.find(node => !isNamed(pool, node)) ?? []);
  const patterns = counted.flatMap(node => ruleFor(node.name.replace(/\d+$/, '[0-9]+'), node));
  // A node of another pool can have a name that such a pattern matches, and must then stop at a rule of its own.
  const isMatched = ({ name }: NodeSpec): boolean =>
    patterns.some(rule => new RegExp(`^${rule.split(' ')[0]}$`).test(name));
  const ownRule = (node: NodeSpec): string[] => {
    const rule = ruleFor(node.name, node);
    return rule.length === 0 && isMatched(node) ? [`${node.name} {}`] : rule;
  };
  return [...byName.flatMap(ownRule), ...patterns];
}
