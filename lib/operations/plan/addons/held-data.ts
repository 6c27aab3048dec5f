/* Finds the data that goes with an object. Kubernetes deletes all that an object owns, through any number of steps. */

import { printable, redact } from '../../../util/redact';
import { Owner } from '../../kube/client';
import { ControlPlane } from '../../kube/control-plane';
import { LiveObject, LiveObjects, nameOf, Reference } from '../../kube/objects';
import { lastLine, orError } from '../../session/errors';

const CLAIM = 'PersistentVolumeClaim';
const DATA_KINDS = [
  'CustomResourceDefinition', 'Namespace', CLAIM, 'PersistentVolume', 'VolumeSnapshot', 'VolumeSnapshotContent',
];
/** Only these fields are asked for, because CRDs are large. */
const FIELDS = '{.kind} {.metadata.namespace} {.metadata.name} {.metadata.ownerReferences}';
const LIST_DATA = [
  'get', 'crds,namespaces,persistentvolumeclaims,persistentvolumes', '--all-namespaces',
  `--output=jsonpath={range .items[*]}${FIELDS}{"\\n"}{end}`,
];

interface StatefulSetSpec {
  readonly replicas?: number;
  readonly ordinals?: { start?: number };
  readonly volumeClaimTemplates?: { metadata: { name: string } }[];
  readonly persistentVolumeClaimRetentionPolicy?: { whenDeleted?: string; whenScaled?: string };
}

interface Owned {
  readonly kind: string;
  readonly metadata: Reference['metadata'] & { readonly ownerReferences?: Owner[] };
}

/** Whether the object is data itself, whatever it owns. */
export function isData({ kind }: Reference): boolean {
  return DATA_KINDS.includes(kind);
}

/** How the names of a StatefulSet's claims begin. Each ends in its pod's number. */
function claimPrefixes({ kind, metadata: { name, namespace }, spec }: LiveObject): string[] {
  const { volumeClaimTemplates = [] }: StatefulSetSpec = kind === 'StatefulSet' ? spec! : {};
  return volumeClaimTemplates.map(template => `${CLAIM} ${namespace}/${template.metadata.name}-${name}-`);
}

/** The claims that a StatefulSet deletes when it gets this spec, because it then has other pods. */
export function claimsLostByScaling(live: LiveObject, wanted: StatefulSetSpec = {}): string[] {
  if (wanted.persistentVolumeClaimRetentionPolicy?.whenScaled !== 'Delete') return [];
  const numbersOf = ({ replicas = live.spec?.replicas as number, ordinals }: StatefulSetSpec): number[] =>
    Array.from({ length: replicas }, (_, index) => index + (ordinals?.start ?? 0));
  const staying = numbersOf(wanted);
  return numbersOf(live.spec!).filter(number => !staying.includes(number))
    .flatMap(number => claimPrefixes(live).map(prefix => prefix + number));
}

function referencesToOwners({ metadata: { namespace, ownerReferences: owners = [] } }: Owned): Reference[] {
  return owners.map(({ apiVersion, kind, name }) => ({ apiVersion, kind, metadata: { name, namespace } }));
}

/** Such a claim is a pod's scratch space, and goes whenever the pod is replaced. */
function isEphemeralIn(owner: LiveObject, { metadata }: Owned): boolean {
  const volumes = (owner.kind === 'Pod' && owner.spec?.volumes || []) as { name: string; ephemeral?: object }[];
  return volumes.some(({ name, ephemeral }) => ephemeral && metadata.name === `${owner.metadata.name}-${name}`);
}

function ownedIn(line: string): Owned {
  const [kind, namespace, name, ...owners] = line.split(' ');
  const ownerReferences = JSON.parse(owners.join(' ') || '[]');
  return { kind, metadata: { name, namespace: namespace || undefined, ownerReferences } };
}

/** Reads the data, and its owners up to those that nothing owns. */
async function readOwners(controlPlane: ControlPlane): Promise<HeldData> {
  const listing = await controlPlane.kubectl(LIST_DATA, { timeoutSeconds: 120 });
  const data = listing.split('\n').filter(Boolean).map(ownedIn);
  const owners = new Map<string, LiveObject>();
  for (let level: Owned[] = data; level.length > 0;) {
    const found = (await LiveObjects.read(controlPlane, level.flatMap(referencesToOwners))).all
      .filter(({ metadata }) => !owners.has(metadata.uid));
    found.forEach(owner => owners.set(owner.metadata.uid, owner));
    level = found;
  }
  return new HeldData(data, owners);
}

/** The cluster's data, and what owns it. Data is named as by `nameOf`. */
export class HeldData {
  /** @param candidates the objects that will be asked about */
  static async read(controlPlane: ControlPlane, candidates: readonly LiveObject[]): Promise<HeldData> {
    const found = candidates.length === 0 ? new HeldData([], new Map()) : await orError(readOwners(controlPlane));
    if (found instanceof HeldData) return found;
    // An error here would also block the upgrade that mends an owner's operator.
    return new HeldData([], new Map(), printable(redact(lastLine(found.message))));
  }

  private readonly names: string[];
  private readonly byOwner: Map<string, string[]> = new Map();

  /**
   * @param owners by their UIDs
   * @param failure why they could not be read, in which case any object may own data
   */
  constructor(data: readonly Owned[], owners: Map<string, LiveObject>, private readonly failure?: string) {
    const ownersOf = ({ metadata }: Owned): LiveObject[] =>
      metadata.ownerReferences?.flatMap(({ uid }) => owners.get(uid) ?? []) ?? [];
    this.names = data.map(nameOf);
    for (const one of data) {
      const chain = new Set(ownersOf(one).filter(owner => !isEphemeralIn(owner, one)));
      for (const owner of chain) {
        ownersOf(owner).forEach(next => chain.add(next));
        this.byOwner.set(owner.metadata.uid, [...this.byOwner.get(owner.metadata.uid) ?? [], nameOf(one)]);
      }
    }
  }

  /** What is lost if the object is deleted. */
  lostWith(object: LiveObject): string[] {
    if (isData(object)) return [nameOf(object)];
    if (this.failure) return [`data that cannot be ruled out (${this.failure})`];
    const { persistentVolumeClaimRetentionPolicy: policy }: StatefulSetSpec = object.spec ?? {};
    // A StatefulSet may have yet to make its claims, or to mark them as its own.
    const ofPods = policy?.whenDeleted !== 'Delete' ? [] : claimPrefixes(object).flatMap(prefix => {
      const claims = this.claimsWith(prefix);
      return claims.length > 0 ? claims : `${prefix}*`;
    });
    return [...new Set([...this.byOwner.get(object.metadata.uid) ?? [], ...ofPods])];
  }

  /** The claims that a StatefulSet has made, and that outlive it. */
  leftBy(object: LiveObject): string[] {
    const lost = this.lostWith(object);
    return claimPrefixes(object).flatMap(prefix => this.claimsWith(prefix)).filter(claim => !lost.includes(claim));
  }

  private claimsWith(prefix: string): string[] {
    return this.names.filter(name => name.startsWith(prefix) && /^\d+$/.test(name.slice(prefix.length)));
  }
}
