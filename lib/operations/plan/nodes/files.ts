import { entriesOf, Entry, FileEntry } from '../../../description/desired-state';
import { actionsForPath, propForPath } from '../../../description/file-effects';
import {
  ADDONS_FOLDER, AUTHORIZED_KEYS_FOLDER, CONFIG, FILE_LIST, FIRST_IMAGES_FILE, LATE_PODS_FOLDER, SCRIPTS, UNITS,
} from '../../../description/node-paths';
import { changedFields, documentsOf, shown, shownServers } from '../../kube/fields';
import { checksumOf, NodeFacts } from '../../observe/inspect';
import { Edit } from '../difference';

export const STATIC_PODS = '/etc/kubernetes/manifests';
const ORIGINAL_IS_LOST = 'left as it is, because the system needs one and the node has no copy of its own '
  + '("virt-cluster node replace" brings that back)';
const SYSCTL_STAYS = 'The kernel keeps the values that this file has set until the next boot, unless another file sets '
  + 'them. To be rid of them now, run "virt-cluster node restart" for each of these nodes.';

/** A difference in one of these also shows in another file or in an object, where it says more. */
function isSource(path: string): boolean {
  const sources = [
    `${CONFIG}/kubeadm-`, `${CONFIG}/containerd-`, `${CONFIG}/forward-`, ADDONS_FOLDER, FILE_LIST, FIRST_IMAGES_FILE,
  ];
  return sources.some(start => path.startsWith(start));
}

function isLibraryCode({ path, prop }: FileEntry): boolean {
  return prop !== 'files' && (path.startsWith(SCRIPTS) || path.startsWith(UNITS));
}

/** A key is known by its type, its last characters and its comment. */
function keyChanges(before: string, after: string): Pick<Edit, 'subject' | 'from' | 'to'>[] {
  const [old, wanted] = [before, after].map(text => text.split('\n').filter(Boolean));
  const brief = (line: string): string | undefined => shown(line.replace(/AAAA\S+(\S{8})/, '...$1'));
  return [
    ...old.filter(line => !wanted.includes(line)).map(line => ({ subject: 'key', from: brief(line) })),
    ...wanted.filter(line => !old.includes(line)).map(line => ({ subject: 'key', to: brief(line) })),
  ];
}

/** The servers that a registry's hosts.toml names, mirrors first. The rest of the file can hold a password. */
function serversIn(hostsFile: string = ''): string | undefined {
  const urls = [/^\[host\."([^"]*)"\]/gm, /^server = "([^"]*)"/gm].flatMap(line => [...hostsFile.matchAll(line)]);
  return shownServers(urls.map(([, url]) => url).join(', ') || undefined);
}

/** What can be said of a file whose content differs. Most could hold a secret, so their content is not shown. */
function contentChanges(file: FileEntry, facts: NodeFacts): Pick<Edit, 'subject' | 'from' | 'to'>[] {
  const { path, content, prop } = file;
  const text = facts.get('text', path);
  const keys = path.startsWith(AUTHORIZED_KEYS_FOLDER) ? keyChanges(text ?? '', content) : [];
  if (keys.length > 0) return keys;
  const [oldServers, servers] = prop === 'registries' ? [text, content].map(serversIn) : [];
  if (servers && servers !== oldServers) return [{ subject: path, from: oldServers, to: servers }];
  const from = facts.get('sum', path) && 'other content';
  return [{ subject: path, from, to: isLibraryCode(file) ? 'this release\'s content' : 'the described content' }];
}

export function compareFile(file: FileEntry, facts: NodeFacts): Edit[] {
  const { path, content, mode, prop, onChange } = file;
  const common = { prop, write: { path, content, mode }, isQuiet: isSource(path) };
  if (facts.get('sum', path) === checksumOf(content)) {
    const from = facts.get('mode', path);
    return from === mode ? [] : [{ ...common, subject: `mode of ${path}`, from, to: mode, actions: [] }];
  }
  // This is the record of the first boot, which first-boot.ts compares.
  if (onChange.includes('new-disk')) return [];
  return contentChanges(file, facts).map(change => ({ ...common, ...change, actions: onChange }));
}

/** The bootstrap copies these static pods to the kubelet's folder, so a change must reach the copy too. */
function compareLatePods(files: FileEntry[], facts: NodeFacts): Edit[] {
  const copyOf = (path: string): string => path.replace(LATE_PODS_FOLDER, STATIC_PODS);
  const isLatePod = (path: string): boolean => path.startsWith(`${LATE_PODS_FOLDER}/`);
  const changed = files.filter(({ path }) => isLatePod(path)).flatMap(({ path, content, mode, prop }) => {
    const [before] = documentsOf(facts.get('text', copyOf(path)));
    if (changedFields(before, documentsOf(content)[0]).length === 0) return [];
    return [{ prop, subject: copyOf(path), to: 'the described pod', write: { path: copyOf(path), content, mode } }];
  });
  const removed = facts.names('managed')
    .filter(path => isLatePod(path) && facts.get('text', copyOf(path)) && !files.some(file => file.path === path))
    .map(path => ({ prop: propForPath(path), subject: copyOf(path), from: 'a pod', remove: copyOf(path) }));
  return [...changed, ...removed].map(edit => ({ ...edit, isQuiet: true, actions: ['restart-kube-vip'] }));
}

/** What a removed entry of `files` has replaced. Undefined where an earlier release has kept no copy of that. */
function originalOf(path: string, facts: NodeFacts): { target: string; copy?: string } | undefined {
  const [target, copy] = (facts.get('original', path) ?? path).split('\n');
  return target ? { target, copy } : undefined;
}

/** The files that the edits delete, and by path the copies that take the place of the other removed ones. */
export function removalsOf(edits: readonly Edit[], facts: NodeFacts): { deleted: string[]; restored: string[][] } {
  const found = edits.flatMap(({ remove, prop }) => {
    if (!remove) return [];
    return prop === 'files' ? originalOf(remove, facts) ?? [] : { target: remove };
  });
  const written = edits.map(({ write }) => write?.path);
  return {
    deleted: found.filter(({ target, copy }) => !copy && !written.includes(target)).map(({ target }) => target),
    restored: found.flatMap(({ target, copy }) => copy ? [[target, copy]] : []),
  };
}

function removedFiles(files: FileEntry[], facts: NodeFacts): Edit[] {
  const wanted = new Set(files.map(({ path }) => path));
  return facts.names('managed').filter(path => !wanted.has(path)).flatMap((path): Edit[] => {
    const prop = propForPath(path);
    const original = prop === 'files' ? originalOf(path, facts) : { target: path };
    if (!facts.get('sum', path) && !original?.copy) return [];
    const from = (prop === 'registries' && serversIn(facts.get('text', path))) || 'a file';
    if (!original) return [{ prop, subject: path, from, to: ORIGINAL_IS_LOST, actions: [] }];
    const to = original.copy ? 'the system\'s own file' : undefined;
    const actions = actionsForPath(path);
    const caveat = actions.includes('reload-sysctl') ? SYSCTL_STAYS : undefined;
    return [{ prop, subject: path, from, to, actions, caveat, remove: path, isQuiet: isSource(path) }];
  });
}

export function compareCopies(entries: readonly Entry[], facts: NodeFacts): Edit[] {
  const differing = entriesOf(entries, 'copy').filter(copy => facts.get('sum', copy.path) !== checksumOf(copy.content));
  return differing.flatMap(copy => compareFile({ ...copy, kind: 'file' }, facts));
}

export function compareFiles(entries: readonly Entry[], facts: NodeFacts): Edit[] {
  const files = entriesOf(entries, 'file');
  return [
    ...files.flatMap(file => compareFile(file, facts)),
    ...removedFiles(files, facts),
    ...compareLatePods(files, facts),
  ];
}
