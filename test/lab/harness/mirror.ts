import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import path from 'node:path';
import { pipeline } from 'node:stream';
import { FLAVOUR } from './machine';
import { OUTSIDE } from './network';
import { helmRelease } from '../../support/charts';
import { shell, sleep } from '../../support/process';
import { Registry } from '../../support/registry';
import { Servers } from '../../support/servers';
import { CACHE } from '../../support/tools';

const FILES = path.join(CACHE, `mirror${FLAVOUR}`);
export const IMAGES = path.join(CACHE, `images${FLAVOUR}`);
const HOST = 'mirror.lab.test';
/** The same server, under a name that the proxy knows and DNS does not. */
const HIDDEN_HOST = 'behind-proxy.lab.test';
const REGISTRIES = ['registry.k8s.io', 'ghcr.io', 'registry.lab.test'];

/** The registry that wants a password. It has the images of registry.lab.test, such as `web:1`, and below `k8s/` those of registry.k8s.io. */
export const PRIVATE_REGISTRY = `${HOST}:5000`;
export const PRIVATE_LOGIN = { username: 'robot$lab', password: 'open/"sesame" @$(id)' };

function blobPath(digest: string, layout = IMAGES) {
  return path.join(layout, 'blobs', digest.replace(':', '/'));
}

function locate(url: string, layout = IMAGES): { file: string; headers?: object } {
  const [, registry, name, kind, reference] = /^\/v2\/([^/]+)\/(.+)\/(manifests|blobs)\/([^?]+)/.exec(url) ?? [];
  if (!kind) return { file: path.join(FILES, path.normalize(decodeURIComponent(url))) };
  if (kind === 'blobs') return { file: blobPath(reference, layout) };
  const manifest = JSON.parse(fs.readFileSync(path.join(layout, 'index.json'), 'utf8')).manifests
    .find(({ digest, annotations }) => digest === reference || annotations['io.containerd.image.name'] === `${registry}/${name}:${reference}`);
  return manifest ? {
    file: blobPath(manifest.digest, layout),
    headers: { 'Content-Type': manifest.mediaType, 'Docker-Content-Digest': manifest.digest },
  } : { file: '' };
}

function labImageContent(repository: string, reference: string) {
  const { file, headers } = locate(`/v2/${repository.replace(/^k8s\/|^/, start => start ? 'registry.k8s.io/' : 'registry.lab.test/')}/manifests/${reference}`);
  const found = file || blobPath(reference);
  return fs.existsSync(found) ? { mediaType: headers?.['Content-Type'] ?? 'application/octet-stream', bytes: fs.readFileSync(found) } : undefined;
}

/** Serves releases, Debian packages and images over HTTPS with a CA of its own, and is an HTTP proxy to itself. */
export class Mirror {
  readonly requests: string[] = [];
  /** The hosts that the proxy was asked for. */
  readonly proxied = new Set<string>();
  down = false;
  /** What the bodies of the answers have held, by the address that asked. */
  readonly sent: { address: string; url: string; bytes: number; endedAt: number }[] = [];
  /** The speed of one link that all answers share. */
  bitsPerSecond = Infinity;
  private linkIsFreeAt = 0;
  /** The OCI layout that it serves. */
  images = IMAGES;
  /** Paths to answer with other content. */
  readonly forged = new Map<string, string>();
  /** Folders to serve, by the start of a path. */
  readonly folders = new Map<string, string>();
  /** It answers at PRIVATE_REGISTRY, and tests may add charts to it. */
  readonly privateRegistry = new Registry({ login: { ...PRIVATE_LOGIN }, usesTokens: true, find: labImageContent });
  certificate = '';
  private readonly servers = new Servers();

  constructor(readonly folder: string) {}

  props(throughProxy = false) {
    const url = `https://${throughProxy ? HIDDEN_HOST : HOST}`;
    return {
      mirrors: {
        kubernetes: `${url}/kubernetes`,
        github: `${url}/github`,
        helm: `${url}/helm`,
        apt: `${url}/debian`,
      },
      registries: Object.fromEntries(REGISTRIES.map(registry => [registry, { mirrors: [`${url}/v2/${registry}`] }])),
      extraCaCertificates: [this.certificate],
      proxy: throughProxy ? { url: 'http://proxy.lab.test:3128' } : undefined,
    };
  }

  /** The release files and image layers that one node has asked for more than once. Behind the proxy, all nodes count as one. */
  get sentTwice() {
    const files = this.sent.filter(({ url }) => !/\/manifests\/|^\/debian\//.test(url))
      .map(({ address, url }) => `${address} ${url.replace(/^\/v2\/.*\/blobs\//, '')}`);
    return files.filter((file, index) => files.indexOf(file) < index);
  }

  async start() {
    await shell(`cd "$1"; ip address replace ${OUTSIDE}/32 dev lo; [[ ! -e mirror.crt ]] || exit 0
      new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -keyout "$1.key" -out "$1.crt" -subj "/CN=$1" "\${@:2}"; }
      new mirror-ca
      new mirror -CA mirror-ca.crt -CAkey mirror-ca.key -addext basicConstraints=CA:false -addext subjectAltName=DNS:${HOST},DNS:${HIDDEN_HOST}`, this.folder);
    const [certificate, cert, key] = ['mirror-ca.crt', 'mirror.crt', 'mirror.key'].map(name => fs.readFileSync(path.join(this.folder, name), 'utf8'));
    this.certificate = certificate;
    this.listen(https.createServer({ cert, key }, (request, response) => this.serve(request, response)), 443);
    this.listen(https.createServer({ cert, key }, this.privateRegistry.serve), Number(PRIVATE_REGISTRY.split(':')[1]));
    this.listen(http.createServer((_, response) => response.writeHead(403).end()).on('connect', (request, socket) => {
      this.proxied.add(request.url!);
      if (request.url !== `${HIDDEN_HOST}:443`) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      return pipeline(socket, net.connect(443, OUTSIDE), socket, () => {});
    }), 3128);
  }

  async stop() {
    await this.servers.stop();
  }

  private listen(server: net.Server, port: number) {
    this.servers.listen(server, port, OUTSIDE);
  }

  private serve(request: http.IncomingMessage, response: http.ServerResponse) {
    const url = request.url!;
    this.requests.push(url);
    if (url.startsWith('/helm/')) this.folders.set('/helm/', helmRelease());
    const [start, folder] = [...this.folders].find(([one]) => url.startsWith(one)) ?? [];
    const { file, headers } = folder ? { file: path.join(folder, url.slice(start!.length)), headers: {} } : locate(url, this.images);
    if (this.down) return response.writeHead(503).end();
    if (this.forged.has(url)) return response.end(this.forged.get(url));
    if (!fs.existsSync(file)) return response.writeHead(404).end();
    response.writeHead(200, { ...headers, 'Content-Length': fs.statSync(file).size });
    return request.method === 'HEAD' ? response.end() : pipeline(this.overLink(file, request), response, () => {});
  }

  private async* overLink(file: string, { socket, url }: http.IncomingMessage) {
    const record = { address: socket.remoteAddress!, url: url!, bytes: 0, endedAt: 0 };
    this.sent.push(record);
    for await (const chunk of fs.createReadStream(file)) {
      // A timer fires late, and the link must not count that as idle time.
      this.linkIsFreeAt = Math.max(this.linkIsFreeAt, performance.now() - 20) + chunk.length * 8000 / this.bitsPerSecond;
      if (this.linkIsFreeAt > performance.now()) await sleep(this.linkIsFreeAt - performance.now());
      record.bytes += chunk.length;
      record.endedAt = Date.now();
      yield chunk;
    }
  }
}
