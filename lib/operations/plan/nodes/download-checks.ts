/* Chooses the checks of downloads.sh with which a node tries a change of its proxy, mirrors, CAs or logins. */

import { CONTAINERD_SETTINGS, settingsIn } from './containerd';
import { plain, variablesOn } from './variables';
import { serverOf } from '../../../cluster/upstream/registries';
import { entriesOf, Entry } from '../../../description/desired-state';
import { PUBLISHERS } from '../../../description/releases';
import { base64 } from '../../../util/encoding';
import { call, NodeFacts } from '../../observe/inspect';
import { Edit } from '../difference';

const DOWNLOAD_PROPS = /^(proxy|extraCaCertificates|registries|mirrors\..*|patches\.containerd)$/;
const CONTAINERD_FILES = /^\/etc\/(containerd\/|systemd\/system\/containerd\.service\.d\/)/;
const HOSTS_FILE = /^\/etc\/containerd\/certs\.d\/([^/]+)\/hosts\.toml$/;

/** Lines of shell. */
export interface DownloadChecks {
  readonly mustWork: string[];
  /** These count only if they passed before the change, as does a pull of each image that is in use. */
  readonly mustKeepWorking: string[];
}

interface Server {
  /** The root of its registry API. */
  readonly url: string;
  readonly isMirror: boolean;
  /** The file with its own CA, or empty. */
  readonly ca: string;
}

interface HostsFile {
  readonly server?: string;
  readonly ca?: string;
  readonly host?: Record<string, { ca?: string; override_path?: boolean }>;
}

interface ContainerdSettings {
  readonly plugins?: Record<string, { registry?: { configs?: Record<string, { auth?: Record<string, string> }> } }>;
}

function serversIn(path: string, text?: string): Server[] {
  const [, registry] = HOSTS_FILE.exec(path) ?? [];
  if (!registry) return [];
  const { server = `https://${serverOf(registry)}`, ca = '', host = {} } = settingsIn(text) as HostsFile;
  const mirrors = Object.entries(host).map(([url, mirror]) =>
    ({ url: `${url}${mirror.override_path ? '' : '/v2'}/`, isMirror: true, ca: mirror.ca ?? '' }));
  return [...mirrors, ...registry === '_default' ? [] : [{ url: `${server}/v2/`, isMirror: false, ca }]];
}

/** By host, as HTTP's basic authentication sends them. */
function loginsIn(text?: string): Map<string, string> {
  const { plugins = {} } = settingsIn(text) as ContainerdSettings;
  return new Map(Object.values(plugins).flatMap(({ registry }) => Object.entries(registry?.configs ?? {}))
    .flatMap(([host, { auth }]) => auth?.password ? [[host, base64(`${auth.username}:${auth.password}`)]] : []));
}

function registryChecks(entries: readonly Entry[], facts: NodeFacts, edits: readonly Edit[]): DownloadChecks {
  const written = new Map(edits.flatMap(({ write }) => write ? [[write.path, write.content]] : []));
  const servers = entriesOf(entries, 'file').filter(({ prop }) => prop === 'registries')
    .flatMap(({ path, content }) => serversIn(path, content));
  const earlier = facts.names('text').flatMap(path => serversIn(path, facts.get('text', path))).map(({ url }) => url);
  const oldLogins = loginsIn(facts.get('text', CONTAINERD_SETTINGS));
  const logins = [...loginsIn(written.get(CONTAINERD_SETTINGS))]
    .filter(([host, login]) => oldLogins.get(host) !== login);
  const answers = ({ url, ca }: Server): string => call('answers', [url, ca]);
  return {
    mustWork: [
      ...servers.filter(({ url, isMirror }) => isMirror && !earlier.includes(url)).map(answers),
      ...servers.filter(({ ca }) => written.has(ca)).map(({ url, ca }) => call('is_trusted', [url, ca])),
      ...logins.map(([host, login]) => {
        const server = servers.find(({ url }) => new URL(url).host === host);
        return call('accepts_login', [server?.url ?? `https://${host}/v2/`, server?.ca ?? '', login]);
      }),
    ],
    mustKeepWorking: servers.map(answers),
  };
}

export function downloadChecks(entries: readonly Entry[], facts: NodeFacts, edits: readonly Edit[]): DownloadChecks {
  const affectsDownloads = ({ prop, write, remove }: Edit): boolean =>
    DOWNLOAD_PROPS.test(prop) || CONTAINERD_FILES.test(write?.path ?? remove ?? '');
  if (!edits.some(affectsDownloads)) return { mustWork: [], mustKeepWorking: [] };
  const present = variablesOn(facts);
  const newValues = entriesOf(entries, 'variable').flatMap(({ name, value }) => {
    const url = plain(value);
    if (!url || url === plain(present.get(name))) return [];
    if (name === 'PROXY') return ['proxy_answers'];
    // A mirror that is taken out leaves the publisher, which a node need not reach.
    return name.endsWith('_MIRROR') && !Object.values(PUBLISHERS).includes(url) ? [call('answers', [`${url}/`])] : [];
  });
  const { mustWork, mustKeepWorking } = registryChecks(entries, facts, edits);
  const lines = (checks: string[]): string[] => [...new Set(checks.map(check => check.trim()))];
  return {
    mustWork: lines([...newValues, ...mustWork]),
    mustKeepWorking: lines(['has_kubernetes', 'has_github', 'has_packages', ...mustKeepWorking]),
  };
}
