import { Target } from './catalog';
import { dataOf, Flags, flagsOf } from './flags';
import { PROGRAMS } from './tables/kubeadm';
import { FIELD_OF_FLAG, KUBELET } from './tables/kubelet';
import { JsonObject, JsonValue } from '../../util/json';
import { Field } from '../input/faults';
import { NodeSpec } from '../spec/pools';

/** The kubelet's unit reads further flags from this file, so with it a pool or a node can have its own. */
export const FLAGS_FILE = '/etc/default/kubelet';

/** The flags in a node's own file. One that quotes inside its value is beyond this reader, and is left unchecked. */
export function flagsInFile(node: NodeSpec, target: Target): Flags {
  const content = node.files.find(file => file.path === FLAGS_FILE)?.content.replace(/\\\r?\n/g, '') ?? '';
  const [, , line] = [...content.matchAll(/^\s*KUBELET_EXTRA_ARGS=(["']?)([^"'\n]*)\1\s*$/gm)].at(-1) ?? [];
  const field = node.origin('files');
  const read = line?.trim() ? flagsOf(KUBELET, PROGRAMS)(line, field.at(FLAGS_FILE), target) : [];
  return new Flags({ [FLAGS_FILE]: read }, field, FLAGS_FILE);
}

/** What one kubelet runs with: the patched fields, and over them the flags that stand for a field. */
export class KubeletSettings {
  private readonly settings: Map<string, { value: JsonValue; field: Field }>;

  /** @param flags in the order of the command line, where the last one counts */
  constructor(patch: JsonObject, private readonly field: Field, readonly flags: Flags[], target: Target) {
    this.settings = new Map(Object.entries(patch).map(([name, value]) => [name, { value, field: field.at(name) }]));
    for (const source of flags) {
      for (const { name: flag, value: text } of source.all.filter(({ name }) => FIELD_OF_FLAG.has(name))) {
        const [name, { type }, place] = [FIELD_OF_FLAG.get(flag)!, KUBELET.flags.get(flag)!, source.at(flag)];
        const read = type(dataOf(type, [text], place), place, target) ?? null;
        const value = name === 'featureGates' ? { ...this.map(name), ...read as JsonObject } : read;
        this.settings.set(name, { value, field: place });
      }
    }
  }

  /** Undefined for a setting that is left at its default, which empty text does too. */
  get(name: string): JsonValue | undefined {
    const value = this.settings.get(name)?.value ?? '';
    return value === '' ? undefined : value;
  }

  map(name: string): JsonObject {
    return Object.fromEntries(Object.entries(this.get(name) ?? {}).filter(([, value]) => value !== null));
  }

  /** Where the setting was given. */
  at(name: string): Field {
    return this.settings.get(name)?.field ?? this.field.at(name);
  }

  refuse(name: string, remedy: string): void {
    this.at(name).refuse(this.get(name), remedy);
  }
}
