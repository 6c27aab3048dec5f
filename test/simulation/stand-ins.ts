/* Takes the real time, child processes and waits for the disk away from the command, which would spoil a seed. */
import fs from 'node:fs';
import timers from 'node:timers/promises';
import { Clock } from './clock';
import * as fields from '../../lib/operations/kube/fields';
import * as certificates from '../../lib/operations/plan/nodes/certificates';
import * as scratch from '../../lib/util/scratch';
import * as yaml from '../../lib/util/yaml';

/** The same few texts are read and written again and again, which would take most of the time. */
function remembering(compute: (...args: any[]) => unknown) {
  const known = new Map<string, string>();
  return (...args: unknown[]) => {
    const key = JSON.stringify(args);
    return JSON.parse(known.get(key) ?? known.set(key, JSON.stringify(compute(...args))).get(key)!);
  };
}

const [documentsOf, toYaml] = [fields.documentsOf, yaml.toYaml].map(remembering);

/** Jest's spies would keep every call. */
export async function withStandIns<T>(clock: Clock, more: [object, object][], work: () => Promise<T>) {
  const cancel = (timer?: () => void) => timer?.();
  const replacements: [object, object][] = [
    ...more,
    [Date, { now: () => clock.now }],
    [globalThis, {
      ...{ clearTimeout: cancel, clearInterval: cancel },
      setTimeout: (run: () => void, ms: number) => clock.after(ms / 1000, run),
      setInterval: (run: () => void, ms: number) => clock.every(ms / 1000, run),
    }],
    [timers, { setTimeout: (ms: number) => clock.sleep(ms / 1000) }],
    [fs, { fsyncSync() {}, createReadStream: (file: string) => [fs.readFileSync(file)] }],
    [scratch, { withScratchPath: (target: string, use: () => Promise<unknown>) => use().finally(() => fs.rmSync(target, { force: true })) }],
    // The machines have none.
    [certificates, { compareCertificates: () => [] }],
    [fields, { documentsOf }],
    [yaml, { toYaml }],
  ];
  const originals = replacements.map(([target, own]) => [target, Object.fromEntries(Object.keys(own).map(key => [key, target[key]]))]);
  replacements.forEach(([target, own]) => Object.assign(target, own));
  try {
    return await clock.run(work());
  } finally {
    originals.forEach(([target, own]) => Object.assign(target, own));
  }
}
