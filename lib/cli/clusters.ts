/* Runs a command for several of a project's clusters. */

import { absenceFromApp } from './app';
import { Call, EXIT, note, print } from './command';
import { ClientError } from '../client';
import { projectClusters } from '../operations/session/assets';

export const ALL_OPTION = { all: ['Run for every cluster in the folder clusters/, one after the other'] } as const;

/** Of several exit codes, the first in this list counts. */
const WORST_FIRST = [EXIT.failed, EXIT.usage, EXIT.pending];

export interface EachOptions {
  /** Leaves the other clusters alone once one has not ended with 0, so that a bad change reaches only one. */
  readonly stopsAtFailure?: boolean;
}

/**
 * Runs the action for the call's cluster, or with --all for each of the project's. Then their JSON answers are printed
 * as one object, by the clusters' names, and the exit code is the worst of them.
 */
export async function forEachCluster(
  call: Call, run: (call: Call) => Promise<number | void>, { stopsAtFailure = false }: EachOptions = {},
): Promise<number | void> {
  if (!call.has('all')) return run(call);
  if (call.namesCluster) throw new ClientError('Give either --all, or one cluster', 'usage');
  const clusters = projectClusters({ isRequired: true });
  const answers: Record<string, unknown> = {};
  const codes: number[] = [];
  for (const { label, folder } of clusters) {
    const absence = absenceFromApp(call, folder);
    if (absence) {
      note(absence);
      continue;
    }
    if (stopsAtFailure && codes.some(code => code !== EXIT.done)) {
      note(`${label} was left as it is.`);
      answers[label] = { error: 'It was left as it is, because an earlier cluster had failed' };
      continue;
    }
    if (call.has('json')) note(`== ${label}`);
    else print(`${codes.length > 0 ? '\n' : ''}== ${label}`);
    try {
      codes.push(await run(call.withAssets(folder, answer => answers[label] = answer)) ?? EXIT.done);
    } catch (error) {
      if (!(error instanceof ClientError)) throw error;
      note(`${label}: ${error.message}`);
      answers[label] = { ...answers[label] as object, error: error.message };
      codes.push(EXIT[error.kind]);
    }
  }
  if (codes.length === 0) throw new ClientError('The app describes none of the clusters in clusters/', 'usage');
  if (call.has('json')) call.answer(answers, () => '');
  return WORST_FIRST.find(code => codes.includes(code));
}
