/* What the cluster knows of its addons besides their objects: each one's Secret, and Helm's revisions. */

import { ControlPlane } from './control-plane';
import { LiveObject, Reference, RELEASE_ANNOTATIONS } from './objects';
import { ADDON_LABEL, addonSecret, REQUEST_KEY } from '../../description/addon-file';
import { DesiredAddon } from '../../description/desired-state';
import { shortDigest } from '../../util/digest';
import { base64 } from '../../util/encoding';

/** The content of an addon's Secret. An inline addon that has never failed has none. */
export interface AddonRecord {
  /** Cluster API has handed the addon over, and no controller has installed it yet. */
  readonly isRequested: boolean;
  /** Why a controller's last try has failed. It is out of date once no controller tries any more. */
  readonly waiting?: string;
  /** Why the last sync has failed, and a digest of the addon that it tried. */
  readonly failure?: string;
  readonly tried?: string;
  /** The objects of a manifest that was applied from a URL. */
  readonly objects?: Reference[];
}

/** One revision of a Helm release, as the labels of its Secret describe it. */
export interface Revision {
  readonly name: string;
  readonly namespace: string;
  /** The name of its Secret. */
  readonly secret: string;
  readonly status: string;
  /** Undefined if the release is no addon's. */
  readonly digest?: string;
}

function referenceIn(line: string): Reference {
  const [apiVersion, kind, namespace, ...name] = line.split(' ');
  return { apiVersion, kind, metadata: { name: name.join(' '), namespace: namespace === '-' ? undefined : namespace } };
}

function lineFor({ apiVersion, kind, metadata: { name, namespace } }: Reference): string {
  return [apiVersion, kind, namespace || '-', name].join(' ');
}

/** By the addon's name. */
export async function readRecords(controlPlane: ControlPlane): Promise<Map<string, AddonRecord>> {
  const secrets = await controlPlane
    .list<LiveObject>('secrets', '--namespace=kube-system', `--selector=${ADDON_LABEL}`);
  return new Map(secrets.map(({ metadata, data = {} }) => {
    const [waiting, failure, tried, objects] = ['waiting', 'failure', 'tried', 'objects']
      .map(key => data[key] ? Buffer.from(data[key], 'base64').toString() : undefined);
    const isRequested = Object.keys(data).some(key => key.startsWith(REQUEST_KEY));
    const record = { isRequested, waiting, failure, tried, objects: objects?.split('\n').map(referenceIn) };
    return [metadata.labels![ADDON_LABEL], record];
  }));
}

/** Replaces an addon's Secret. */
export async function writeRecord(
  controlPlane: ControlPlane, { name, file }: DesiredAddon, { failure, objects }: Partial<AddonRecord>,
): Promise<void> {
  const texts = { failure, tried: failure && shortDigest(file), objects: objects?.map(lineFor).join('\n') };
  const data = Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, text && base64(text)]));
  const input = JSON.stringify({ ...addonSecret(name), data });
  await controlPlane.kubectl(['replace', '--force', '--filename=-'], { input });
}

/** Why sync could not install the addon as it is described now. */
export function failureOf({ file }: DesiredAddon, record?: AddonRecord): string | undefined {
  return record?.failure && record.tried === shortDigest(file) ? record.failure : undefined;
}

/** The revisions of all releases, the newest first. */
export async function listRevisions(controlPlane: ControlPlane): Promise<Revision[]> {
  const call = ['with_addon', '/dev/null', 'list_revisions'];
  const lines = await controlPlane.call('addon.sh', call, { timeoutSeconds: 30 });
  return lines.split('\n').filter(Boolean).map(line => {
    const [, status, digest, , secret, namespace, name] = line.split(/[ /]/);
    return { name, namespace, secret, status, digest: digest === '-' ? undefined : digest };
  });
}

/** The newest revision of each release that is not uninstalled. */
export function currentRevisions(all: readonly Revision[]): Revision[] {
  return all.filter(one => revisionsOf(all, one.name, one.namespace)[0] === one && one.status !== 'uninstalled');
}

export function revisionsOf(all: readonly Revision[], name: string, namespace: string = 'default'): Revision[] {
  return all.filter(revision => revision.name === name && revision.namespace === namespace);
}

/** Whether Helm has marked the object as one of this release's. */
export function ownsObject(release: Revision, object: { metadata: { annotations?: Record<string, string> } }): boolean {
  const { [RELEASE_ANNOTATIONS.name]: name, [RELEASE_ANNOTATIONS.namespace]: namespace } =
    object.metadata.annotations ?? {};
  return name === release.name && namespace === release.namespace;
}
