/* Whether KubeVirt and CDI are new enough, and whether KubeVirt has the feature gates that the cluster needs. */

import { requireApis } from './access';
import { Kubectl } from '../../../../operations/kube/client';
import { check } from '../../../../operations/session/checks';
import { Check } from '../../../../operations/session/driver';
import { ClientError, orError } from '../../../../operations/session/errors';
import { isAtLeast, versionIn } from '../../../../util/version';
import { KubeVirtNeeds } from '../../needs';

/** The oldest release that the library supports. */
const OLDEST_KUBEVIRT = '1.6';
/** The first CDI whose DataVolumes have `source.registry.platform`. */
const OLDEST_CDI = '1.63';
/** The first whose DataVolumes have `source.http.checksum`. */
const CDI_WITH_CHECKSUMS = '1.65';
const CDI_API = 'cdi.kubevirt.io/v1beta1';

/** The `KubeVirt` object, which configures an installation. KubeVirt lets every user read it. */
export interface Installation {
  spec?: { configuration?: { developerConfiguration?: { featureGates?: string[]; disabledFeatureGates?: string[] } } };
  status?: { operatorVersion?: string; observedKubeVirtVersion?: string; defaultArchitecture?: string };
}

function versionOf({ status }: Installation): string | undefined {
  // Where KubeVirt is installed by digest, the observed version is that digest.
  return versionIn(status?.observedKubeVirtVersion) ?? versionIn(status?.operatorVersion);
}

interface Gate {
  /** The gate to turn on. */
  readonly name: string;
  /** The prop that needs it. */
  readonly neededBy: string;
  readonly isNeeded: boolean;
  readonly isOn: boolean;
}

function gatesOf(installation: Installation, version: string, { features, architectures }: KubeVirtNeeds): Gate[] {
  const configured = installation.spec?.configuration?.developerConfiguration;
  const isListed = (name: string): boolean => configured?.featureGates?.includes(name) ?? false;
  const declarative = 'DeclarativeHotplugVolumes';
  const isHotplugDefault = isAtLeast(version, '1.9') && !configured?.disabledFeatureGates?.includes(declarative);
  const ownArchitecture = installation.status?.defaultArchitecture;
  return [
    {
      name: isAtLeast(version, '1.9') ? declarative : 'HotplugVolumes',
      neededBy: 'csi',
      isNeeded: features.includes('volumeHotplug'),
      isOn: isHotplugDefault || isListed(declarative) || isListed('HotplugVolumes'),
    },
    {
      name: 'ExpandDisks',
      neededBy: 'csi.volumeExpansion',
      isNeeded: features.includes('volumeExpansion'),
      isOn: isAtLeast(version, '1.9') || isListed('ExpandDisks'),
    },
    {
      name: 'HostDevices',
      neededBy: 'hostDevices',
      isNeeded: features.includes('hostDevices'),
      isOn: isListed('HostDevices'),
    },
    {
      name: 'MultiArchitecture',
      neededBy: 'image.architecture',
      isNeeded: architectures.some(architecture => ownArchitecture && architecture !== ownArchitecture),
      isOn: isAtLeast(version, '1.8') || isListed('MultiArchitecture'),
    },
  ];
}

function checkGates(gates: Gate[]): Check {
  const name = 'feature gates';
  const needed = gates.filter(gate => gate.isNeeded);
  const missing = needed.filter(gate => !gate.isOn);
  const fix = 'Have the infra cluster\'s admin add what is off to '
    + 'spec.configuration.developerConfiguration.featureGates of the KubeVirt object';
  if (missing.length > 0) {
    const detail = missing.map(gate => `${gate.neededBy} needs ${gate.name}, which is off`).join('; ');
    return { name, result: 'failed', detail, fix };
  }
  if (gates.some(gate => gate.name === 'ExpandDisks' && !gate.isOn)) {
    return { name, result: 'warning', detail: 'ExpandDisks is off, so no disk can grow later', fix };
  }
  return { name, result: 'ok', detail: needed.map(gate => gate.name).join(', ') || 'none is needed' };
}

/** Judges KubeVirt's version and its feature gates. */
export function judgeInstallation(installation: Installation | undefined, needs: KubeVirtNeeds): Check[] {
  const name = 'KubeVirt';
  const oldest = OLDEST_KUBEVIRT;
  const version = installation && versionOf(installation);
  if (!installation || !version) {
    const fix = `Ask the infra cluster's admin whether it is ${oldest} or later, and about its feature gates`;
    return [{ name, result: 'warning', detail: 'it is installed, but no KubeVirt object tells its version', fix }];
  }
  const detail = installation.status?.operatorVersion ?? installation.status?.observedKubeVirtVersion ?? '';
  const age: Check = isAtLeast(version, oldest)
    ? { name, result: 'ok', detail }
    : { name, result: 'failed', detail: `${detail} is older than ${oldest}`, fix: `Upgrade it to ${oldest} or later` };
  return [age, checkGates(gatesOf(installation, version, needs))];
}

export async function kubeVirtVersionChecks(kubectl: Kubectl, needs: KubeVirtNeeds): Promise<Check[]> {
  const installed = await check('KubeVirt', 'Install KubeVirt', () => requireApis(kubectl, ['kubevirt.io/v1']));
  if (installed.result !== 'ok') return [installed];
  const installations = await orError(kubectl.list<Installation>('kubevirts.kubevirt.io', '--all-namespaces'));
  return judgeInstallation(installations instanceof ClientError ? undefined : installations[0], needs);
}

/** Only admins may read CDI's version, and distributions number it their own way. Its schema is open to all. */
export async function checkCdi(kubectl: Kubectl, needs: KubeVirtNeeds): Promise<Check> {
  const name = 'CDI';
  const install = 'Install KubeVirt\'s Containerized Data Importer';
  const installed = await check(name, install, () => requireApis(kubectl, [CDI_API]));
  if (installed.result !== 'ok') return installed;

  const needsChecksums = needs.features.includes('imageChecksum');
  const [oldest, source, field, refused] = needsChecksums
    ? [CDI_WITH_CHECKSUMS, 'http', 'checksum', 'cannot verify image.sha256']
    : [OLDEST_CDI, 'registry', 'platform', 'refuses disks from a docker:// image'];
  const fix = `It must be ${oldest} or later`;
  const explain = ['explain', `--api-version=${CDI_API}`, `datavolumes.spec.source.${source}`];
  const fields = await orError(kubectl.run(explain));
  if (fields instanceof ClientError) {
    return { name, result: 'warning', detail: `its schema cannot be read: ${fields.message.split('\n')[0]}`, fix };
  }
  if (new RegExp(`^\\s+${field}\\s+<`, 'm').test(fields)) return { name, result: 'ok', detail: `${oldest} or later` };
  const isNeeded = needsChecksums || needs.features.includes('registryImport');
  return { name, result: isNeeded ? 'failed' : 'warning', detail: `it is older than ${oldest}, and ${refused}`, fix };
}
