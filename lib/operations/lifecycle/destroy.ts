import { ClientError, orError } from '../session/errors';
import { mapFew } from '../session/process';
import { Leftover, RemovableLeftover } from '../session/site';

/** Something that keeps creating the cluster's objects, such as a GitOps tool, would never let the deletion end. */
const MOST_ROUNDS = 5;
const MOST_NAMED = 10;

/** How to destroy a cluster. */
export interface DestroyOptions {
  /**
   * Only lists what would be deleted, which is everything on the platform that carries the infra-id.
   * @default false
   */
  readonly dryRun?: boolean;
}

/** What `destroy` has done. */
export interface DestroyResult {
  /** The cluster that it was for. */
  readonly infraId: string;
  /** Everything that it deleted, or in a dry run would. Empty if nothing of the cluster existed. */
  readonly deleted: Leftover[];
  /**
   * What the user should know, such as that other resources stay in Terraform's state. In a dry run, it names the
   * hosts that do not answer.
   */
  readonly notes: string[];
}

function describeLeftover({ kind, name, location }: Leftover): string {
  return `${kind} ${name} in ${location}`;
}

/** The leftover as plain data. */
function withoutRemoval({ kind, name, location }: Leftover): Leftover {
  return { kind, name, location };
}

/** Splits the list wherever the kind changes. The entries of one kind do not depend on each other. */
function runsOfOneKind(leftovers: readonly RemovableLeftover[]): RemovableLeftover[][] {
  const runs: RemovableLeftover[][] = [];
  for (const leftover of leftovers) {
    if (runs.at(-1)?.[0].kind === leftover.kind) runs.at(-1)!.push(leftover);
    else runs.push([leftover]);
  }
  return runs;
}

/** Returns the errors of the first kind that had any, because the later kinds may still be in use by that one. */
async function deleteInOrder(leftovers: RemovableLeftover[], report: (line: string) => void): Promise<string[]> {
  for (const run of runsOfOneKind(leftovers)) {
    const errors = (await mapFew(run, async leftover => {
      report(`Deleting ${describeLeftover(leftover)}`);
      const result = await orError(leftover.remove());
      return result instanceof ClientError ? [`${describeLeftover(leftover)}: ${result.message}`] : [];
    })).flat();
    if (errors.length > 0) return errors;
  }
  return [];
}

/**
 * Deletes what `find` lists until it lists nothing, and returns all of that. One round is not enough, because a running
 * cluster can create a volume or a Service at the last moment, and an inactive storage pool hides its disks.
 */
export async function deleteAll(
  find: () => Promise<RemovableLeftover[]>, report: (line: string) => void, { dryRun }: DestroyOptions = {},
): Promise<Leftover[]> {
  if (dryRun) return (await find()).map(withoutRemoval);
  const seen = new Map<string, Leftover>();
  let [before, errors]: [string[], string[]] = [[], []];
  for (let round = 0; ; round++) {
    const found = await find();
    if (found.length === 0) return [...seen.values()];
    const names = found.map(describeLeftover);
    const isStuck = errors.length > 0 && names.join() === before.join();
    if (isStuck || round === MOST_ROUNDS) {
      const cause = errors.length > 0
        ? 'These could not be deleted. Fix the cause, and destroy again'
        : 'Something creates these again, such as a GitOps tool. Take the cluster out of that, and destroy again';
      throw new ClientError([`${cause}:`, ...(errors.length > 0 ? errors : names).slice(0, MOST_NAMED)].join('\n  '));
    }
    found.forEach((leftover, index) => seen.set(names[index], withoutRemoval(leftover)));
    [before, errors] = [names, await deleteInOrder(found, report)];
  }
}
