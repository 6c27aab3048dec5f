import {
  entriesOf, Entry, KEYS_VARIABLE, REVISION_VARIABLE, VariableEntry, variablesText,
} from '../../../description/desired-state';
import { IDENTITY, LIBRARY } from '../../../description/file-effects';
import { VARIABLES_FILE } from '../../../description/node-paths';
import { shownServers } from '../../kube/fields';
import { NodeFacts } from '../../observe/inspect';
import { Edit, FROZEN } from '../difference';

/** The variables of the node's `node.env`, with their quotes. */
export function variablesOn(facts: NodeFacts): Map<string, string> {
  const lines = (facts.get('text', VARIABLES_FILE) ?? '').matchAll(/^(\w+)=(.*)$/gm);
  return new Map([...lines].map(([, name, value]) => [name, value]));
}

/** A variable's value as a user would write it. Undefined where it is empty. */
export function plain(value: string = ''): string | undefined {
  return value.replace(/^\((.*)\)$/, '$1').replace(/^'(.*)'$/, '$1') || undefined;
}

function compareRevision(wanted: VariableEntry, from: string = '0'): Edit[] {
  const common = { prop: LIBRARY, subject: 'revision of the node scripts', from, to: wanted.value };
  if (Number(from) <= Number(wanted.value)) return from === wanted.value ? [] : [{ ...common, actions: [] }];
  const obstacle = 'A newer release of cdk-virt-cluster has set up this node. Upgrade yours, and synthesize again.';
  return [{ ...common, actions: ['refuse'], obstacle }];
}

/** Keys from before a rotation would lock everybody out, or leave the Secrets unreadable. */
function compareKeys(wanted?: string, present?: string): Edit[] {
  const [from, to] = [present, wanted].map(value => plain(value) ?? '0');
  const common = { prop: IDENTITY, subject: 'revision of the keys', from, to };
  if (from === to) return [];
  if (parseInt(from, 10) < parseInt(to, 10)) return [{ ...common, actions: [] }];
  const obstacle = 'The keys have been rotated from another asset folder. Get its identity.json and secrets.json, and '
    + 'synthesize again.';
  return [{ ...common, actions: ['refuse'], obstacle }];
}

function compareVariable(wanted: VariableEntry, present?: string): Edit[] {
  const { name, prop, onChange: actions } = wanted;
  if (name === REVISION_VARIABLE) return compareRevision(wanted, present);
  if (present === wanted.value || name === KEYS_VARIABLE) return [];
  const [from, to] = [present, wanted.value].map(plain);
  const subject = name.toLowerCase().replaceAll('_', ' ');
  const edit = { prop, subject, from: shownServers(from), to: shownServers(to), actions };
  const isFrozen = actions.includes('refuse');
  // An earlier release did not have the variable, which for the node's scripts is the same as an empty one.
  if (from === to || (isFrozen && present === undefined)) return [{ ...edit, actions: [], isQuiet: true }];
  return [isFrozen ? { ...edit, obstacle: FROZEN } : { ...edit, isQuiet: prop === LIBRARY }];
}

export function compareVariables(entries: readonly Entry[], facts: NodeFacts): Edit[] {
  const wanted = entriesOf(entries, 'variable');
  const present = variablesOn(facts);
  const write = { path: VARIABLES_FILE, content: variablesText(wanted), mode: '0600' };
  const edits = [
    ...wanted.flatMap(variable => compareVariable(variable, present.get(variable.name))),
    ...compareKeys(wanted.find(({ name }) => name === KEYS_VARIABLE)?.value, present.get(KEYS_VARIABLE)),
  ];
  if (edits.length === 0 && facts.get('text', VARIABLES_FILE) !== write.content) {
    const actions = ['restart-maintenance'] as const;
    edits.push({ prop: LIBRARY, subject: VARIABLES_FILE, from: 'other lines', to: 'the described lines', actions });
  }
  return edits.map(edit => ({ ...edit, write }));
}
