/* Reads from publishers on the user's machine, with curl and helm, so that their proxies, CAs and logins apply. */

import path from 'node:path';
import { parse } from 'yaml';
import { HelmAddon } from '../../description/addons';
import { withoutLogin } from '../../util/redact';
import { withScratchFolder } from '../../util/scratch';
import { ClientError, lastLine } from '../session/errors';
import { ExitError, run } from '../session/process';

const FETCH_SECONDS = 300;

/** The URL goes through standard input, because it may hold a password. */
function curl(url: string, ...options: string[]): Promise<string> {
  const args = ['--fail', '--silent', '--show-error', '--location', '--globoff', '--connect-timeout', '15',
    '--proto', '=http,https', '--config', '-', ...options];
  return run('curl', args, { input: `url = ${JSON.stringify(url)}\n`, timeoutSeconds: FETCH_SECONDS }).catch(error => {
    throw error instanceof ExitError ? new ClientError(`${withoutLogin(url)}: ${lastLine(error.message)}`) : error;
  });
}

export function fetchText(url: string): Promise<string> {
  return curl(url);
}

export function indexUrl({ repository }: HelmAddon['helm']): string {
  return `${repository}/index.yaml`;
}

function entriesIn(index: string, chart: string): { version?: string; urls?: string[] }[] {
  try {
    // With this schema a version such as 1.10 stays text.
    return [parse(index, { schema: 'failsafe', uniqueKeys: false, logLevel: 'silent' }).entries[chart] ?? []].flat();
  } catch {
    return [];
  }
}

/** Looks the chart's archive up in its repository's index. It is often on another host. */
export async function archiveUrl(helm: HelmAddon['helm']): Promise<string> {
  const bare = (version = ''): string => version.replace(/^v/, '');
  const entries = entriesIn(await fetchText(indexUrl(helm)), helm.chart);
  const listed = entries.find(({ version }) => bare(version) === bare(helm.version))?.urls?.[0];
  if (!listed || !URL.canParse(listed, indexUrl(helm))) {
    throw new ClientError(`${withoutLogin(indexUrl(helm))} lists no ${helm.chart} ${helm.version}`);
  }
  const [repository, archive] = [new URL(helm.repository), new URL(listed, indexUrl(helm))];
  // Helm gives a repository's login to that server alone.
  const { origin, username, password } = repository;
  if (archive.origin === origin) Object.assign(archive, { username, password });
  return archive.href;
}

/**
 * The objects that the release would have, as YAML. It reaches no cluster.
 * @param archive the URL of the chart's archive, or undefined for a chart in an OCI registry
 */
export async function renderChart(addon: HelmAddon, kubernetesVersion: string, archive?: string): Promise<string> {
  const { repository, chart, version, values } = addon.helm;
  return withScratchFolder(async folder => {
    const file = path.join(folder, 'chart.tgz');
    if (archive) await curl(archive, '--output', file);
    const source = archive ? [file] : [`${withoutLogin(repository)}/${chart}`, `--version=${version}`];
    const settings = [`--namespace=${addon.namespace ?? 'default'}`, `--kube-version=${kubernetesVersion}`];
    const args = ['template', addon.name, ...source, ...settings, '--skip-tests', '--values=-'];
    return run('helm', args, { input: values, timeoutSeconds: FETCH_SECONDS });
  });
}
