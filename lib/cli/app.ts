/* Runs the project's app, for the commands that act on the description or vouch for it. */

import fs from 'node:fs';
import { Call, note } from './command';
import { ClientError, synthesizeProject } from '../client';
import { findAssetFolder } from '../operations/session/assets';
import { hasApp } from '../operations/session/synth';
import { ifExists } from '../util/atomic-files';
import { projectRoot, typedPath } from '../util/paths';

export const SYNTH_OPTION = { 'no-synth': ['Use the last synth, and do not run the app again'] } as const;

/** The project that holds the folder of --assets, or else the one around the current folder. */
export function projectOf(call: Call): string {
  const around = projectRoot(call.text('assets'));
  return hasApp(around) ? around : projectRoot();
}

/**
 * An asset folder outlives its cluster's place in the app, because it holds the keys. Says so if the app has been run,
 * and has not written this one.
 */
export function absenceFromApp({ synthesized }: Call, folder: string): string | undefined {
  const real = ifExists(() => fs.realpathSync(folder));
  if (!synthesized || !real || synthesized.includes(real)) return undefined;
  const assets = typedPath(folder);
  return `The app no longer describes the cluster in ${assets}, so it was left as it is. Put it back into the app, or `
    + `delete it with "virt-cluster destroy --assets ${assets}".`;
}

/**
 * Runs the app, unless --no-synth was given. Throws if it does not describe the call's cluster.
 * @param isRequired whether to throw if there is no app, rather than go on with the last synth
 */
export async function runApp(call: Call, { isRequired = false } = {}): Promise<void> {
  if (call.has('no-synth')) return;
  const root = projectOf(call);
  if (!isRequired && !hasApp(root)) return note('No cdktf.json or cdk8s.yaml has an app, so this uses the last synth.');
  call.synthesized = await synthesizeProject(root);
  if (call.has('all')) return;
  const absence = absenceFromApp(call, call.text('assets') ?? findAssetFolder(call.text('cluster')));
  if (absence) throw new ClientError(absence, 'usage');
}
