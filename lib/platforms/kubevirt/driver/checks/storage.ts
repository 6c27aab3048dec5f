/* Whether the infra cluster's storage can give the cluster its disks. */

import { warnIfForbidden } from './access';
import { Kubectl, KubeObject } from '../../../../operations/kube/client';
import { check, insist } from '../../../../operations/session/checks';
import { Check } from '../../../../operations/session/driver';
import { ClientError, orError } from '../../../../operations/session/errors';
import { StorageNeed } from '../../needs';

/** The annotations that mark a default storage class, in the order in which CDI prefers them. */
const DEFAULT_CLASS_MARKS = [
  'storageclass.kubevirt.io/is-default-virt-class',
  'storageclass.kubernetes.io/is-default-class',
];

/** What CDI knows of the storage class of the same name. It lists no modes for a provisioner that it does not know. */
interface StorageProfile {
  status?: { claimPropertySets?: { accessModes?: string[]; volumeMode?: string }[] };
}

function defaultClassOf(classes: KubeObject[]): string | undefined {
  const markedBy = (mark: string): KubeObject[] =>
    classes.filter(({ metadata }) => metadata.annotations?.[mark] === 'true');
  return DEFAULT_CLASS_MARKS.flatMap(markedBy)[0]?.metadata.name;
}

async function requireClasses(kubectl: Kubectl, needs: readonly StorageNeed[]): Promise<string> {
  const wantedClasses = new Set(needs.map(({ storageClassName }) => storageClassName));
  const storageClassNames = [...wantedClasses].filter(name => name !== undefined).sort();
  const usesDefaultStorageClass = wantedClasses.has(undefined);
  const classes = await kubectl.list('storageclasses');
  const missing = storageClassNames.filter(wanted => !classes.some(({ metadata }) => metadata.name === wanted));
  const defaultClass = defaultClassOf(classes);
  insist(missing.length === 0, `there is no class ${missing.join(', ')}`);
  insist(defaultClass || !usesDefaultStorageClass, 'there is no default class');
  return [...storageClassNames, ...usesDefaultStorageClass ? [`${defaultClass} (the default)`] : []].join(', ');
}

function fixForAccessMode({ accessModeProp }: StorageNeed): string {
  const inProfile = 'the infra cluster\'s admin add claimPropertySets to that StorageProfile';
  if (!accessModeProp) return `No prop sets the access mode of the CSI driver's volumes, so have ${inProfile}`;
  return `Set platform.${accessModeProp} to "ReadWriteOnce", or have ${inProfile}`;
}

/** CDI admits a DataVolume for which it finds no access mode, and then never creates its claim. */
async function checkAccessModes(kubectl: Kubectl, needs: readonly StorageNeed[]): Promise<Check> {
  const name = 'access modes';
  const leftToCdi = needs.filter(({ accessMode }) => !accessMode);
  if (leftToCdi.length === 0) return { name, result: 'ok', detail: 'every disk names its own' };

  const profiles = await orError(kubectl.list<StorageProfile>('storageprofiles.cdi.kubevirt.io'));
  if (profiles instanceof ClientError) {
    const detail = `CDI's storage profiles cannot be read: ${profiles.message.split('\n')[0]}`;
    return { name, result: 'warning', detail, fix: fixForAccessMode(leftToCdi[0]) };
  }
  const defaultClass = defaultClassOf(await kubectl.list('storageclasses'));
  for (const need of leftToCdi) {
    const { storageClassName = defaultClass, volumeMode } = need;
    const known = profiles.find(({ metadata }) => metadata.name === storageClassName)?.status?.claimPropertySets ?? [];
    if (known.some(set => set.accessModes?.length && (!volumeMode || set.volumeMode === volumeMode))) continue;
    const volumes = volumeMode ? `${volumeMode} volumes of ` : '';
    const detail = `CDI knows no access mode for ${volumes}the class ${storageClassName}, so a disk would get no claim`;
    return { name, result: 'failed', detail, fix: fixForAccessMode(need) };
  }
  return { name, result: 'ok', detail: 'CDI\'s storage profiles have them' };
}

export async function storageChecks(kubectl: Kubectl, needs: readonly StorageNeed[]): Promise<Check[]> {
  const fix = 'Set platform.storageClassName to one that "kubectl get storageclasses" lists';
  const classes = await warnIfForbidden(check('storage class', fix, () => requireClasses(kubectl, needs)));
  if (classes.result !== 'ok') return [classes];
  return [classes, await checkAccessModes(kubectl, needs)];
}
