import { object, Reader, refine, Shape, text } from './readers';
import { Components } from '../props/cluster';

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
