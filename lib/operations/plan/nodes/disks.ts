import { entriesOf, Entry, MountEntry } from '../../../description/desired-state';
import { NodeFacts } from '../../observe/inspect';
import { Edit } from '../difference';

const FSTAB = '/etc/fstab';
/** The lines that the node's own script adds for data disks. */
const OWN_LINE = /^\/dev\/disk\/by-id\/virtio-(\S+) (\S+) auto nofail,x-systemd\.before=containerd\.service.*\n?/gm;

export interface DiskChange {
  readonly edits: Edit[];
  readonly mounts: MountEntry[];
  /** Folders. */
  readonly unmounts: string[];
}

export function compareDisks(entries: readonly Entry[], facts: NodeFacts): DiskChange {
  const fstab = facts.get('text', FSTAB) ?? '';
  const listed = [...fstab.matchAll(OWN_LINE)].map(([line, disk, folder]) => ({ line, disk, folder }));
  // The folder is the node's own spelling of it, with links resolved.
  const wanted = entriesOf(entries, 'mount').map(mount => {
    const [state, folder] = facts.get('disk', mount.disk)!.split(' ');
    return { ...mount, state, folder };
  });
  const isAmong = (others: { disk: string; folder: string }[], { disk, folder }: typeof others[number]): boolean =>
    others.some(other => other.disk === disk && other.folder === folder);
  const gone = listed.filter(mount => !isAmong(wanted, mount));
  // A disk must make way for one that comes or goes at a folder above it, and is mounted again afterwards.
  const changing = [...gone, ...wanted.filter(({ state }) => state === 'free')];
  const moved = listed.filter(mount =>
    !gone.includes(mount) && changing.some(({ folder }) => mount.folder.startsWith(`${folder}/`)));
  const stale = [...gone, ...moved];
  const missing = wanted.filter(mount => mount.state !== 'mounted' || !isAmong(listed, mount) || isAmong(moved, mount));
  const content = stale.reduce((text, { line }) => text.replace(line, ''), fstab);
  const write = { path: FSTAB, content, mode: '0644' };

  const mountEdit = ({ disk, folder, state }: typeof wanted[number]): Edit => {
    const edit = { prop: 'dataDisks', subject: `mount of ${disk}`, to: folder };
    if (state === 'detached') {
      const obstacle = 'The VM does not have this disk yet. Run "virt-cluster deploy", which restarts it.';
      return { ...edit, actions: ['restart-vm'], obstacle };
    }
    if (state === 'occupied' || (state === 'mounted' && !stale.some(other => other.folder === folder))) {
      const obstacle = `The disk would hide what is in ${folder}. Empty it, or run "virt-cluster node replace".`;
      return { ...edit, actions: ['new-disk'], obstacle };
    }
    return { ...edit, actions: ['install-packages', 'mount-disks'], write };
  };
  const unmountEdit = ({ disk, folder }: typeof listed[number]): Edit =>
    ({ prop: 'dataDisks', subject: `mount of ${disk}`, from: folder, actions: ['drain', 'mount-disks'], write });
  return {
    edits: [...stale.map(unmountEdit), ...missing.map(mountEdit)],
    mounts: missing.filter(mount => !mountEdit(mount).obstacle),
    unmounts: stale.map(({ folder }) => folder),
  };
}
