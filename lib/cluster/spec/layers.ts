import { Pool, VmSpec } from './pools';
import { isPlainObject } from '../../util/json';
import { suggest } from '../../util/suggest';
import { Field } from '../input/faults';

type Layered<T> = T & { readonly pools?: Record<string, T>; readonly nodes?: Record<string, T> };

/** Objects merge, and everything else replaces. */
function overlay(below: unknown, above: unknown): unknown {
  if (!isPlainObject(below) || !isPlainObject(above)) return above;
  const merged = Object.entries(above).map(([key, value]) => [key, overlay(below[key], value)]);
  return { ...below, ...Object.fromEntries(merged) };
}

/** A platform's settings for its VMs, which can be given for all, for a pool and for a node. */
export class Layers<T extends object> {
  constructor(private readonly input: Layered<T>, private readonly field: Field) {}

  /** The settings for all VMs, overlaid with those of the VM's pool and then with its own. */
  of(vm: VmSpec): T {
    return this.layersOf(vm).map(([settings]): unknown => settings).reduce(overlay) as T;
  }

  /** The prop that a VM's setting came from, to report a fault there. */
  origin(vm: VmSpec, setting: keyof T & string): Field {
    return (this.layersOf(vm).findLast(([settings]) => setting in settings)?.[1] ?? this.field).at(setting);
  }

  /** Reports settings for a pool or node that the cluster lacks. Call it when every pool has been added. */
  refuseUnknown(pools: Pool[]): void {
    const known = {
      pools: pools.map(pool => pool.name),
      nodes: pools.flatMap(pool => pool.nodes.map(node => node.name)),
    };
    for (const kind of ['pools', 'nodes'] as const) {
      for (const name of Object.keys(this.input[kind] ?? {}).filter(key => !known[kind].includes(key))) {
        const hint = suggest(name, known[kind].slice(0, 50));
        this.field.at(kind).at(name).report(`the cluster has no such ${kind === 'pools' ? 'pool' : 'node'}; ${hint}`);
      }
    }
  }

  private layersOf(vm: VmSpec): [T, Field][] {
    const own = (kind: 'pools' | 'nodes', name = ''): [T, Field][] =>
      Object.hasOwn(this.input[kind] ?? {}, name) ? [[this.input[kind]![name], this.field.at(kind).at(name)]] : [];
    return [[this.input, this.field], ...own('pools', vm.pool), ...own('nodes', vm.name)];
  }
}
