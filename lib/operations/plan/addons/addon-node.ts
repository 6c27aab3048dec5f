/* What only a controller can do for an addon, because only the nodes are sure to reach the mirrors and the proxy. */

import { createHash } from 'node:crypto';
import { addonFileText, releaseNameOf, settingsOf } from '../../../description/addon-file';
import { DesiredAddon } from '../../../description/desired-state';
import { base64, isMisread, plainLines } from '../../../util/encoding';
import { readYaml, YamlFault } from '../../../util/read-yaml';
import { ControlPlane } from '../../kube/control-plane';
import { asManifest, objectsIn, readManifest, WrittenObject } from '../../kube/objects';
import { ClientError, orError } from '../../session/errors';

/** For the downloads of a step, on top of the time that a chart's hooks may take. */
const DOWNLOAD_SECONDS = 900;

/**
 * Has a controller call one of the functions that it installs addons with, and returns the output.
 *
 * @param file the addon's file
 */
export async function runAddonStep(
  controlPlane: ControlPlane, file: string, call: string[], hookSeconds: number = 0,
): Promise<string> {
  const timeoutSeconds = DOWNLOAD_SECONDS + 2 * hookSeconds;
  const way = ['url', 'helm'].some(key => key in settingsOf(file)) ? 'callSupplied' : 'call';
  const output = await controlPlane[way]('addon.sh', ['addon_step', base64(file), ...call], { timeoutSeconds });
  const rest = output.slice(output.indexOf('\n') + 1);
  if (output.startsWith('done\n')) return rest;
  throw new ClientError(rest.trim());
}

/** Like `runAddonStep`, for a manifest with only these of the addon's objects. */
export function runObjectsStep(
  controlPlane: ControlPlane, { file }: DesiredAddon, objects: readonly WrittenObject[], ...call: string[]
): Promise<string> {
  const { namespace = 'default' } = settingsOf(file);
  const manifest = asManifest(objects.map(({ text }) => text));
  return runAddonStep(controlPlane, addonFileText([['namespace', namespace]], manifest), call);
}

/**
 * The objects that a chart would have, and those of its `crds/` that an upgrade would apply. Undefined if it cannot be
 * rendered yet, as before the nodes get its mirror.
 */
export async function renderObjects(
  controlPlane: ControlPlane, addon: DesiredAddon,
): Promise<{ objects: WrittenObject[]; crds: WrittenObject[] } | undefined> {
  const { file } = addon;
  const output = await orError(runAddonStep(controlPlane, file, ['print_release', releaseNameOf(addon)]));
  if (output instanceof ClientError) return undefined;
  const lines = output.split('\n');
  const crds = objectsIn(asManifest(lines.splice(0, lines.indexOf('')).sort()));
  return { objects: objectsIn(lines.join('\n'), settingsOf(file).namespace ?? 'default'), crds };
}

/** The objects of an addon that has a URL. */
export async function downloadObjects(controlPlane: ControlPlane, file: string): Promise<WrittenObject[]> {
  const { url, namespace, sha256 } = settingsOf(file);
  const manifest = await runAddonStep(controlPlane, file, ['print_manifest']);
  // A publisher's file may have a replacement character of its own, and then the checksum still fits.
  if (isMisread(manifest) && createHash('sha256').update(manifest).digest('hex') !== sha256) {
    throw new ClientError(`${url} is not text in UTF-8`);
  }
  const text = plainLines(manifest);
  const fault = readYaml(text, true);
  if (fault instanceof YamlFault) throw new ClientError(`${url} ${fault.message}`);
  const { objects, hasOthers } = readManifest(text, namespace);
  if (objects.length > 0 && !hasOthers) return objects;
  throw new ClientError(`${url} must hold only Kubernetes objects, each with apiVersion, kind and metadata.name`);
}
