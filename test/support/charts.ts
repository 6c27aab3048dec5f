import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { run } from './process';
import { temporaryFolder } from './synth';
import { CACHE } from './tools';
import { DEFAULT_HELM_VERSION } from '../../lib/bootstrap/addons/addon-files';

export const HELM = path.join(CACHE, 'helm/bin/helm');

let release: string | undefined;

/** A folder like get.helm.sh. conda-forge's build is in it, under the name of the release that nodes ask for. */
export function helmRelease() {
  if (release) return release;
  release = temporaryFolder();
  const script = 'tar -C "$1" --transform s,^,linux-amd64/, -I "gzip -1" -cf "$2" helm; sha256sum "$2" >"$2.sha256sum"';
  execFileSync('bash', ['-euc', script, 'pack', path.dirname(HELM), `helm-v${DEFAULT_HELM_VERSION}-linux-amd64.tar.gz`], { cwd: release });
  return release;
}

/** A chart repository that the real Helm packs and indexes. */
export class ChartRepository {
  readonly folder = temporaryFolder();

  /** @param url where the index says that the charts are */
  constructor(private readonly url?: string) {}

  /** Gives the packed chart. Each template is text, or an object whose strings may hold Helm's expressions. */
  async add(name: string, version: string, templates: (object | string)[], values = {}) {
    const source = temporaryFolder();
    fs.mkdirSync(path.join(source, 'templates'));
    fs.writeFileSync(path.join(source, 'Chart.yaml'), JSON.stringify({ apiVersion: 'v2', name, version }));
    fs.writeFileSync(path.join(source, 'values.yaml'), JSON.stringify(values));
    templates.forEach((template, index) => fs.writeFileSync(path.join(source, `templates/${index}.yaml`),
      typeof template === 'string' ? template : JSON.stringify(template, undefined, 1)));
    const env = { HOME: source };
    await run([HELM, 'package', source, '--destination', this.folder], { env });
    await run([HELM, 'repo', 'index', this.folder, ...this.url ? ['--url', this.url] : []], { env });
    return fs.readFileSync(path.join(this.folder, `${name}-${version}.tgz`));
  }
}
