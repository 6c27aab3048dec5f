import { parse } from 'smol-toml';
import { plain } from './variables';
import { entriesOf, Entry } from '../../../description/desired-state';
import { CONFIG, PAUSE_IMAGE } from '../../../description/node-paths';
import { changedFields } from '../../kube/fields';
import { NodeFacts } from '../../observe/inspect';
import { Edit } from '../difference';

export const CONTAINERD_SETTINGS = '/etc/containerd/config.toml';

/** The image of this name that the node's kubeadm would use. */
export function imageNamed(facts: NodeFacts, name: string): string | undefined {
  return facts.get('rendered', 'images.out')?.split('\n').find(image => image.includes(`/${name}:`));
}

/** A file that was edited by hand may not be TOML any more. */
export function settingsIn(text: string = ''): unknown {
  try {
    return JSON.parse(JSON.stringify(parse(text)));
  } catch {
    return {};
  }
}

/** @param isReinstalled the same change installs the described containerd, which may read another format */
export function compareContainerd(entries: readonly Entry[], facts: NodeFacts, isReinstalled: boolean): Edit[] {
  const described = entriesOf(entries, 'variable').find(({ name }) => name === 'CONTAINERD_VERSION')!;
  const version = isReinstalled ? plain(described.value) : facts.get('version', 'containerd');
  const source = `${CONFIG}/containerd-${version?.startsWith('1.') ? 2 : 3}.toml`;
  const pause = imageNamed(facts, 'pause');
  if (!pause) return [];
  const content = entriesOf(entries, 'file').find(({ path }) => path === source)!.content.replace(PAUSE_IMAGE, pause);
  const present = settingsIn(facts.get('text', CONTAINERD_SETTINGS));
  return changedFields(present, settingsIn(content)).map(({ path, from, to }) => ({
    prop: /\.registry\.configs\..*\.auth\./.test(path) ? 'registries' : 'patches.containerd',
    subject: path,
    from,
    to,
    actions: ['restart-containerd'],
    isQuiet: isReinstalled,
    write: { path: CONTAINERD_SETTINGS, content, mode: '0600' },
  }));
}
