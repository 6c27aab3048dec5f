import { runApp, SYNTH_OPTION } from './app';
import { Command, EXIT, JSON_OPTION, note } from './command';
import { table } from './table';
import { DOWNLOAD_KINDS } from '../operations/downloads/downloads';
import { printable } from '../util/redact';

export const downloads: Command = {
  usage: 'downloads',
  summary: 'List every file and container image that the nodes will fetch, for filling a mirror',
  options: {
    ...JSON_OPTION,
    ...SYNTH_OPTION,
    kind: ['KIND', `Print only the sources of one kind: ${DOWNLOAD_KINDS.join(', ')}`],
  },
  async run(call) {
    const kind = call.choice('kind', DOWNLOAD_KINDS);
    await runApp(call);
    const { downloads: all, gaps } = await call.cluster.downloads();
    const chosen = all.filter(download => !kind || download.kind === kind);
    call.answer({ downloads: chosen, gaps }, () => kind
      ? [...new Set(chosen.map(({ source }) => printable(source)))].join('\n')
      : table([['KIND', 'FOR', 'SOURCE'], ...chosen.map(one => [one.kind, one.purpose, one.source])]));
    if (gaps.length === 0) return EXIT.done;
    note(['The list is not complete. These are missing:', ...gaps.map(printable)].join('\n  '));
    return EXIT.failed;
  },
};
