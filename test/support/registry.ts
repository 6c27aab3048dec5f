import { createHash, randomUUID } from 'node:crypto';
import http from 'node:http';

const MANIFEST = 'application/vnd.oci.image.manifest.v1+json';

export interface Content {
  mediaType: string;
  bytes: Buffer;
}

export interface RegistryProps {
  /** Without it, anybody may pull. */
  login?: { username: string; password: string };
  /** Has clients trade the password for a token, as Docker Hub and Harbor do, in place of sending it each time. */
  usesTokens?: boolean;
  /** Finds a manifest by its tag or digest, or a blob, that was not added. */
  find?: (repository: string, reference: string) => Content | undefined;
}

function descriptorOf({ mediaType, bytes }: Content) {
  return { mediaType, digest: `sha256:${createHash('sha256').update(bytes).digest('hex')}`, size: bytes.length };
}

/** The part of the OCI distribution API that a pull needs. */
export class Registry {
  /** The manifests that it has served, as `repository:reference`. */
  readonly pulled: string[] = [];
  /** Every Authorization header that it was sent. */
  readonly authorizations = new Set<string>();
  private readonly contents = new Map<string, Content>();
  private readonly token = randomUUID();

  constructor(readonly props: RegistryProps = {}) {}

  /** Adds an image or any other artifact. */
  add(repository: string, tag: string, config: Content, layers: Content[]) {
    const document = { schemaVersion: 2, mediaType: MANIFEST, config: descriptorOf(config), layers: layers.map(descriptorOf) };
    const manifest = { mediaType: MANIFEST, bytes: Buffer.from(JSON.stringify(document)) };
    for (const content of [manifest, config, ...layers]) this.contents.set(`${repository}:${descriptorOf(content).digest}`, content);
    this.contents.set(`${repository}:${tag}`, manifest);
  }

  /** Adds a packaged chart, which Helm then finds at `oci://<host>/<repository>`. */
  addChart(repository: string, version: string, archive: Buffer) {
    const chart = { apiVersion: 'v2', name: repository.split('/').at(-1), version };
    this.add(repository, version, { mediaType: 'application/vnd.cncf.helm.config.v1+json', bytes: Buffer.from(JSON.stringify(chart)) },
      [{ mediaType: 'application/vnd.cncf.helm.chart.content.v1.tar+gzip', bytes: archive }]);
  }

  readonly serve: http.RequestListener = (request, response) => {
    const { pathname } = new URL(request.url!, 'http://registry');
    const { login, usesTokens, find } = this.props;
    const { authorization, host } = request.headers;
    if (authorization) this.authorizations.add(authorization);
    const basic = login && `Basic ${Buffer.from(`${login.username}:${login.password}`).toString('base64')}`;
    const json = (status: number, body: object, headers = {}) =>
      response.writeHead(status, { 'Content-Type': 'application/json', ...headers }).end(JSON.stringify(body));
    if (pathname === '/token') {
      // Clients try OAuth's POST first, and fall back to GET.
      if (request.method !== 'GET') return json(404, {});
      return authorization === basic ? json(200, { token: this.token }) : json(401, {});
    }
    if (login && authorization !== (usesTokens ? `Bearer ${this.token}` : basic)) {
      const realm = `${'encrypted' in request.socket ? 'https' : 'http'}://${host}/token`;
      const challenge = usesTokens ? `Bearer realm="${realm}",service="registry"` : 'Basic realm="registry"';
      return json(401, { errors: [{ code: 'UNAUTHORIZED', message: 'authentication required' }] }, { 'WWW-Authenticate': challenge });
    }
    const [, repository, kind, reference] = /^\/v2\/(.+)\/(manifests|blobs|tags)\/([^/]+)$/.exec(pathname) ?? [];
    if (!kind) return json(pathname === '/v2/' ? 200 : 404, {});
    if (kind === 'tags') {
      const names = [...this.contents.keys()].map(key => key.split(':'));
      return json(200, { name: repository, tags: names.filter(parts => parts.length === 2 && parts[0] === repository).map(([, tag]) => tag) });
    }
    const content = this.contents.get(`${repository}:${reference}`) ?? find?.(repository, reference);
    if (!content) return json(404, { errors: [{ code: 'MANIFEST_UNKNOWN', message: 'not found' }] });
    if (kind === 'manifests') this.pulled.push(`${repository}:${reference}`);
    const { mediaType, digest, size } = descriptorOf(content);
    return response.writeHead(200, { 'Content-Type': mediaType, 'Content-Length': size, 'Docker-Content-Digest': digest }).end(content.bytes);
  };
}
