import { createHash } from 'node:crypto';
import fs from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { Mirror } from './mirror';
import { OUTSIDE } from './network';
import { applyPatch } from '../../../lib/util/merge';
import { addonsOf, ALL_FEATURES, HAS_PUBLISHED_FILES, publishedFile } from '../../support/presets';
import { shell } from '../../support/process';
import { Registry } from '../../support/registry';
import { certified, Servers } from '../../support/servers';
import { Description, temporaryFolder } from '../../support/synth';
import { CACHE, hasProgram, PROGRAMS } from '../../support/tools';

const HOST = 'mirror.lab.test';
const PORT = 8443;
const ORIGIN = `https://${HOST}:${PORT}`;
const REGISTRIES = ['registry.k8s.io', 'ghcr.io', 'quay.io', 'docker.io'];
/** conda-forge's Traefik needs this, though no library. */
const LOADER = '/lib64/ld-linux-x86-64.so.2';
const METRICS_CHART = 'https://github.com/kubernetes-sigs/metrics-server/releases/download/metrics-server-helm-chart-3.13.1/metrics-server-3.13.1.tgz';

/** Each image's one program, as its file in the folder VIRT_CLUSTER_PROGRAMS and its path in the publisher's image. */
const FEATURE_PROGRAMS = {
  'registry.k8s.io/metrics-server/metrics-server:v0.9.0': ['metrics-server', '/metrics-server'],
  'registry.k8s.io/networking/kube-network-policies:v1.1.1': ['kube-network-policies', '/bin/netpol'],
  'docker.io/rancher/local-path-provisioner:v0.0.37': ['local-path-provisioner', '/usr/bin/local-path-provisioner'],
  'quay.io/metallb/controller:v0.16.1': ['metallb-controller', '/controller'],
  'quay.io/metallb/speaker:v0.16.1': ['metallb-speaker', '/speaker'],
  'docker.io/library/traefik:v3.7.11': ['traefik', '/usr/local/bin/traefik'],
};

/** Fills a layer with these programs of Debian's, from the system in $1. */
export function debianPrograms(...paths: string[]) {
  return `for program in ${paths.join(' ')}; do
    for file in $program $(chroot "$1" ldd $program | grep -oE '/[^ ]+'); do install -D "$1$(chroot "$1" realpath "$file")" ".$file"; done
  done`;
}

const BUSYBOX = `${debianPrograms('/bin/busybox')}; for name in sh cat mkdir rm httpd; do ln -s busybox "bin/$name"; done`;

/** Whether the features' programs and files are there. If not, it says what is left untested. */
export function hasFeatures(untested: string) {
  const hasAll = HAS_PUBLISHED_FILES && ['flanneld', ...Object.values(FEATURE_PROGRAMS).map(([program]) => program)].every(hasProgram);
  if (!hasAll) process.stderr.write(`NOT TESTED: ${untested}. Set VIRT_CLUSTER_PROGRAMS and VIRT_CLUSTER_MANIFESTS; CONTRIBUTING.md lists the files.\n`);
  return hasAll;
}

/** Serves the features' real charts and manifests, and images that are made of their real programs. */
export class Publishers {
  private readonly servers = new Servers();
  private readonly registry = new Registry();
  private readonly files = new Map<string, Buffer>();
  private ca = '';

  /** What a cluster needs to get the features from this server, and all else from the lab's mirror. */
  propsBeside(mirror: Mirror): Description {
    const { registries, ...others } = mirror.props();
    const mirrorsOf = (host: string) => [`${ORIGIN}/v2/${host}`, ...registries[host]?.mirrors ?? []];
    return applyPatch(JSON.parse(JSON.stringify(others)), {
      extraCaCertificates: [this.ca],
      mirrors: { github: `${ORIGIN}/github.com`, addons: { 'https://kubernetes-sigs.github.io': `${ORIGIN}/kubernetes-sigs.github.io` } },
      registries: { ...registries, ...Object.fromEntries(REGISTRIES.map(host => [host, { mirrors: mirrorsOf(host) }])) },
    });
  }

  async start(features: Description['features'] = ALL_FEATURES) {
    Object.values(addonsOf('libvirt', { features })).forEach(addon => this.publish(addon));
    for (const [name, [program, target]] of Object.entries(FEATURE_PROGRAMS)) {
      // This program's manifest names it in its arguments, because its image has no entry point.
      if (hasProgram(program)) await this.addProgram(name, path.join(PROGRAMS!, program), target, program !== 'kube-network-policies');
    }
    const debian = path.join(CACHE, 'installed');
    await this.addImage('docker.io/library/busybox:1.37.0', undefined, BUSYBOX, debian);
    // The homelab's app. BusyBox's web server stands in for nginx.
    await this.addImage('docker.io/library/nginx:1.29', ['httpd', '-f', '-h', '/usr/share/nginx/html'], BUSYBOX, debian);

    const { ca, tls } = await certified(HOST);
    this.ca = ca;
    this.servers.listen(https.createServer(tls, (request, response) => this.files.has(request.url!)
      ? response.end(this.files.get(request.url!))
      : this.registry.serve(request, response)), PORT, OUTSIDE);
  }

  stop() {
    return this.servers.stop();
  }

  addProgram(image: string, file: string, target: string, isEntryPoint = true) {
    return this.addImage(image, isEntryPoint ? [target] : undefined, 'install -D "$1" ".$2"; install -D "$3" ".$3"', file, target, LOADER);
  }

  /** The script fills the image's one layer, in the current folder. */
  async addImage(name: string, Entrypoint: string[] | undefined, script: string, ...args: string[]) {
    const folder = temporaryFolder();
    await shell(`mkdir "${folder}/root"; cd "${folder}/root"; ${script}; tar -cf ../layer.tar .`, ...args);
    const bytes = fs.readFileSync(path.join(folder, 'layer.tar'));
    const rootfs = { type: 'layers', diff_ids: [`sha256:${createHash('sha256').update(bytes).digest('hex')}`] };
    const config = { architecture: 'amd64', os: 'linux', config: { Env: ['PATH=/usr/sbin:/usr/bin:/bin'], Entrypoint }, rootfs };
    const [repository, tag] = name.split(':');
    this.registry.add(repository, tag, { mediaType: 'application/vnd.oci.image.config.v1+json', bytes: Buffer.from(JSON.stringify(config)) },
      [{ mediaType: 'application/vnd.oci.image.layer.v1.tar', bytes }]);
  }

  private addFile(url: string, content: Buffer) {
    this.files.set(url.replace('https:/', ''), content);
  }

  private publish(addon: any) {
    if (addon.manifest) return;
    const content = fs.readFileSync(publishedFile(addon));
    if (addon.url) return this.addFile(addon.url, content);
    const { repository, chart, version } = addon.helm;
    if (repository.startsWith('oci://')) return this.registry.addChart(`${repository.slice('oci://'.length)}/${chart}`, version, content);
    // As in the publisher's own index, the chart's file is on another host.
    const entry = { apiVersion: 'v2', name: chart, version, urls: [METRICS_CHART] };
    this.addFile(`${repository}/index.yaml`, Buffer.from(JSON.stringify({ apiVersion: 'v1', entries: { [chart]: [entry] } })));
    this.addFile(METRICS_CHART, content);
  }
}
