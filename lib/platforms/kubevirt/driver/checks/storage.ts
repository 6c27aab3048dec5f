/* Whether the infra cluster's storage can give the cluster its disks. */

import { warnIfForbidden } from './access';
import { Kubectl, KubeObject } from '../../../../operations/kube/client';
import { check, insist } from '../../../../operations/session/checks';
import { Check } from '../../../../operations/session/driver';
import { ClientError, orError } from '../../../../operations/session/errors';
import { StorageNeed } from '../../needs';
import { Claim } from '../disks';
import { CLAIM } from '../kinds';
import { BLOCK_REMEDY } from '../start-failures';

const CDI = 'cdi.kubevirt.io/storage';

/** The annotations that mark a default storage class, in the order in which CDI prefers them. */
const DEFAULT_CLASS_MARKS = [
  'storageclass.kubevirt.io/is-default-virt-class',
  'storageclass.kubernetes.io/is-default-class',
];

/** What CDI knows of the storage class of the same name. It lists no modes for a provisioner that it does not know. */
interface StorageProfile extends KubeObject {
  status?: { claimPropertySets?: Modes[] };
}

interface Modes {
  accessModes?: string[];
  volumeMode?: string;
}

type Profiles = StorageProfile[] | ClientError;

/** CDI takes the first entry of the class's profile that has what the disk asks for. */
function modesFor({ storageClassName, accessMode, volumeMode }: StorageNeed, profiles: Profiles): Modes | undefined {
  if (profiles instanceof ClientError) return undefined;
  return profiles.find(({ metadata }) => metadata.name === storageClassName)?.status?.claimPropertySets
    ?.find(set => set.accessModes?.some(mode => !accessMode || mode === accessMode)
      && (!volumeMode || set.volumeMode === volumeMode));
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
function checkAccessModes(needs: readonly StorageNeed[], profiles: Profiles): Check {
  const name = 'access modes';
  const leftToCdi = needs.filter(({ accessMode }) => !accessMode);
  if (leftToCdi.length === 0) return { name, result: 'ok', detail: 'every disk names its own' };
  if (profiles instanceof ClientError) {
    const detail = `CDI's storage profiles cannot be read: ${profiles.message.split('\n')[0]}`;
    return { name, result: 'warning', detail, fix: fixForAccessMode(leftToCdi[0]) };
  }
  for (const need of leftToCdi) {
    const { storageClassName, volumeMode } = need;
    if (modesFor(need, profiles)) continue;
    const volumes = volumeMode ? `${volumeMode} volumes of ` : '';
    const detail = `CDI knows no access mode for ${volumes}the class ${storageClassName}, so a disk would get no claim`;
    return { name, result: 'failed', detail, fix: fixForAccessMode(need) };
  }
  return { name, result: 'ok', detail: 'CDI\'s storage profiles have them' };
}

/** CDI's importer is not root, and the setting that lets it open a device cannot be read through the API. */
function checkVolumeModes(kubectl: Kubectl, needs: readonly StorageNeed[], profiles: Profiles): Promise<Check> {
  // The CSI driver's volumes are blank, so nothing is imported into them.
  const onBlock = needs
    .find(need => need.accessModeProp && (need.volumeMode ?? modesFor(need, profiles)?.volumeMode) === 'Block');
  return check('volume mode', BLOCK_REMEDY, async () => {
    if (!onBlock) return 'no disk is known to be a Block volume';
    const hasWorked = (await kubectl.list<Claim>(CLAIM)).some(({ metadata: { annotations = {} }, spec }) =>
      spec.volumeMode === 'Block' && annotations[`${CDI}.import.endpoint`]
      && annotations[`${CDI}.pod.phase`] === 'Succeeded');
    // OpenShift has the setting on.
    insist(hasWorked || (await kubectl.apiVersions()).includes('security.openshift.io/v1'),
      `the disks of the class ${onBlock.storageClassName} are Block volumes, where by default CDI's import fails `
      + 'with "Permission denied"');
    return 'CDI can import into Block volumes here';
  }, 'warning');
}

export async function storageChecks(kubectl: Kubectl, needs: readonly StorageNeed[]): Promise<Check[]> {
  const fix = 'Set platform.storageClassName to one that "kubectl get storageclasses" lists';
  const classes = await warnIfForbidden(check('storage class', fix, () => requireClasses(kubectl, needs)));
  if (classes.result !== 'ok') return [classes];
  const [profiles, defaultClass] = await Promise.all([
    orError(kubectl.list<StorageProfile>('storageprofiles.cdi.kubevirt.io')),
    kubectl.list('storageclasses').then(defaultClassOf),
  ]);
  const named = needs.map(need => ({ ...need, storageClassName: need.storageClassName ?? defaultClass }));
  return [classes, checkAccessModes(named, profiles), await checkVolumeModes(kubectl, named, profiles)];
}
