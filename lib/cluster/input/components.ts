import { object, Reader, refine, Shape, text } from './readers';
import { Components } from '../props/cluster';
import {
  EXAMPLE_VERSION, KubernetesVersion, NEWEST_MINOR, OLDEST_MINOR, RELEASES, versionOf,
} from '../upstream/versions';

/** A release's tag, with or without its "v". */
export function release(example: string): Reader<string> {
  return refine(text, (value, field) => /^v?(\d+\.\d+\.\d+(-[a-z]+\.?\d+)?)$/i.exec(value.trim())?.[1]
    ?? field.refuse(value, `give a whole version such as "${example}"`));
}

export const components = object({
  containerd: release('2.3.4'),
  runc: release('1.4.3'),
  cniPlugins: release('1.9.1'),
  flannel: release('0.28.9'),
  helm: refine(release('4.2.0'), (version, field) =>
    version.startsWith('4.') ? version : field.refuse(version, 'give a release of Helm 4')),
} satisfies Shape<Components>);

export const kubernetesVersion: Reader<KubernetesVersion> = (value, field) => {
  const given = typeof value === 'number' ? String(value) : text(value, field);
  if (given === undefined) return undefined;
  const [, major, minor, patch] = /^v?(\d+)\.([1-9]\d{0,2})(?:\.(0|[1-9]\d*))?$/i.exec(given.trim()) ?? [];
  if (!major) return field.refuse(value, `give a release such as "${EXAMPLE_VERSION}"`);
  if (major !== '1' || Number(minor) < OLDEST_MINOR) {
    return field.refuse(value, `use Kubernetes 1.${OLDEST_MINOR} to 1.${NEWEST_MINOR}`);
  }
  if (!patch) {
    const example = RELEASES[Number(minor)]?.example ?? `1.${minor}.0`;
    return field.refuse(value, `name the patch release too, such as "${example}", so that all nodes get the same one`);
  }
  return versionOf(`1.${minor}.${patch}`);
};
