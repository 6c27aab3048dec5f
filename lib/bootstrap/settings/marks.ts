/* A Node's labels and taints, its "marks", come from its pool, and also from the kubelet's flags in a patch. */

import { labelsOf } from './role-labels';
import { valueAt } from '../../cluster/input/patches';
import { commaList, Flag } from '../../cluster/patches/flags';
import { extended } from '../../cluster/patches/required-entries';
import { NodeSpec, taintList } from '../../cluster/spec/pools';
import { Entry } from '../../description/desired-state';
import { labelList } from '../../description/labels';
import { JsonObject } from '../../util/json';
import { BootContext } from '../model/wiring';

type MarkFlag = 'node-labels' | 'register-with-taints';

function poolsMarks(node: NodeSpec): Record<MarkFlag, string> {
  return { 'node-labels': labelList(labelsOf(node).own), 'register-with-taints': taintList(node) };
}

/** The entries of a patch's flag, less those for which the pool has a label of that key, or a taint of that effect. */
function patchedMarks(patch: JsonObject | undefined, node: NodeSpec, name: MarkFlag): string[] | undefined {
  const flags = valueAt(patch ?? {}, 'nodeRegistration.kubeletExtraArgs') as Flag[] | undefined;
  const given = flags?.find(flag => flag.name === name);
  const withoutValue = (entry: string): string => entry.replace(/=[^:]*/, '');
  const taken = commaList(poolsMarks(node)[name]).map(withoutValue);
  return given && commaList(given.value).filter(entry => !taken.includes(withoutValue(entry)));
}

/** A patch's flag replaces the generated one of that name, so the pool's marks are put into it. */
export function withOwnMarks(patch: JsonObject | undefined, node: NodeSpec): JsonObject | undefined {
  const merged = Object.entries(poolsMarks(node)).flatMap(([name, own]) => {
    const others = patchedMarks(patch, node, name as MarkFlag);
    return own && others ? [{ name, value: [own, ...others].join(',') }] : [];
  });
  return patch && extended(patch, 'nodeRegistration', 'kubeletExtraArgs', merged);
}

export function markEntries({ spec, founder }: BootContext, node: NodeSpec): Entry[] {
  const patch = spec.patches.kubeadm?.[node.name === founder ? 'init' : 'join'];
  const labels = (patchedMarks(patch, node, 'node-labels') ?? []).map(label => label.split('='));
  const taints = (patchedMarks(patch, node, 'register-with-taints') ?? []).map(taint => {
    const [, key, value, effect] = /^([^=:]*)(?:=(.*))?:(.*)$/.exec(taint)!;
    return { key, ...value && { value }, effect };
  });
  return [
    ...[...Object.entries(node.labels), ...labels].map(([key, value]): Entry => ({ kind: 'label', key, value })),
    ...[...node.taints, ...taints].map((taint): Entry => ({ kind: 'taint', ...taint })),
  ];
}
