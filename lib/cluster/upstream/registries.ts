/* Works out, from the checked `registries`, which servers a pull tries and what it needs for each. */

/** The key that stands for every registry. */
export const ANY_REGISTRY = '*';
export const DOCKER_HUB = 'docker.io';
export const KUBERNETES_REGISTRY = 'registry.k8s.io';
/** Images are named after docker.io, and served by this host. */
const DOCKER_HUB_SERVER = 'registry-1.docker.io';

export interface Login {
  readonly username: string;
  readonly password: string;
}

/** Both are in PEM. */
export interface ClientCertificate {
  readonly certificate: string;
  readonly key: string;
}

export interface RegistrySpec {
  /** URLs with no password and no closing slash. Undefined where the registry takes those of `*`. */
  readonly mirrors?: readonly string[];
  readonly login?: Login;
  /** A PEM bundle. */
  readonly caCertificate?: string;
  readonly plainHttp?: boolean;
  readonly skipVerify?: boolean;
  readonly client?: ClientCertificate;
}

/** By the host as an image's name has it, with its port if it has one, or by `*`. */
export type Registries = Readonly<Record<string, RegistrySpec>>;

/** A server that a pull tries. */
export interface RegistryEndpoint {
  /** Its URL as it was given. */
  readonly url: string;
  /** The host to dial, with its port if it has one. */
  readonly host: string;
  /** What comes before `/<repository>/manifests/<tag>`: `/v2`, or for a mirror a path such as `/v2/dockerhub`. */
  readonly apiPath: string;
  readonly plainHttp: boolean;
  readonly login?: Login;
  /** A PEM bundle to trust besides the system's and `extraCaCertificates`. */
  readonly caCertificate?: string;
  readonly skipVerify?: boolean;
  readonly client?: ClientCertificate;
}

/** The name under which images know a host. Docker Hub goes by several. */
export function registryName(host: string): string {
  return /^((index|registry-1)\.docker\.io|(registry\.)?hub\.docker\.com)$/.test(host) ? DOCKER_HUB : host;
}

/** The host that serves a registry. */
export function serverOf(registry: string): string {
  return registry === DOCKER_HUB ? DOCKER_HUB_SERVER : registry;
}

function entryOf(registries: Registries, key: string): RegistrySpec | undefined {
  return Object.hasOwn(registries, key) ? registries[key] : undefined;
}

/** @param entries those that apply to a server, the closest first */
function trustOf(...entries: (RegistrySpec | undefined)[]): Pick<RegistryEndpoint, 'caCertificate' | 'skipVerify'> {
  return {
    caCertificate: [...new Set(entries.map(entry => entry?.caCertificate))].join('') || undefined,
    skipVerify: entries.find(entry => entry?.skipVerify !== undefined)?.skipVerify,
  };
}

/** The mirrors of a registry or of `*`, in the order in which they are tried. */
export function mirrorsOf(registries: Registries, registry: string): RegistryEndpoint[] {
  const [own, any] = [entryOf(registries, registry), entryOf(registries, ANY_REGISTRY)];
  const inherited = any?.mirrors?.filter(url => new URL(url).host !== registry);
  return (own?.mirrors ?? inherited ?? []).map(url => {
    const { host, pathname, protocol } = new URL(url);
    const plainHttp = protocol === 'http:';
    // A URL loses the default port of its scheme, which the key of the mirror's own entry may have.
    const mirror = entryOf(registries, registryName(host)) ?? entryOf(registries, `${host}:${plainHttp ? 80 : 443}`);
    const servesAny = any?.mirrors?.some(other => new URL(other).host === host);
    return {
      url,
      host,
      // A path with /v2 in it is the whole root of the API; to any other, containerd adds /v2.
      apiPath: /\/v2(\/|$)/.test(pathname) ? pathname : `${pathname.replace(/\/$/, '')}/v2`,
      plainHttp,
      login: mirror?.login ?? (servesAny ? any?.login : undefined),
      ...!plainHttp && {
        ...trustOf(mirror, own, any), client: mirror?.client ?? (servesAny ? any?.client : undefined),
      },
    };
  });
}

/** What a reference has in place of a registry, to name this server. Undefined unless its API starts at /v2. */
export function prefixOf({ host, apiPath }: RegistryEndpoint): string | undefined {
  return /^\/v2(\/|$)/.test(apiPath) ? host + apiPath.slice('/v2'.length) : undefined;
}

/**
 * What an image's name can have in place of a registry, for a cluster that lacks the nodes' settings. That is the
 * first of its own mirrors that needs none of those, and whose host is the same outside the nodes.
 */
export function namedMirrorOf(registries: Registries, registry: string): string | undefined {
  const mirrors = entryOf(registries, registry)?.mirrors ? mirrorsOf(registries, registry) : [];
  const usable = mirrors.filter(({ host, plainHttp, login, caCertificate, skipVerify, client }) =>
    !/\.svc\b|^(localhost|127\.)/.test(host) && /[.:]/.test(host)
    && ![plainHttp, login, caCertificate, skipVerify, client].some(Boolean));
  return usable.map(prefixOf).find(Boolean);
}

/** The registry itself, which is tried after its mirrors. */
export function originOf(registries: Registries, registry: string): RegistryEndpoint {
  const [own, any] = [entryOf(registries, registry), entryOf(registries, ANY_REGISTRY)];
  const [host, plainHttp] = [serverOf(registry), own?.plainHttp ?? false];
  const asMirror = mirrorsOf(registries, ANY_REGISTRY).find(mirror => mirror.host === host);
  return {
    url: `${plainHttp ? 'http' : 'https'}://${host}`,
    host,
    apiPath: '/v2',
    plainHttp,
    login: own?.login ?? asMirror?.login,
    ...!plainHttp && { ...trustOf(own, any), client: own?.client ?? asMirror?.client },
  };
}

/** The servers that a pull from a registry tries, in order. The registry need not have an entry. */
export function endpointsOf(registries: Registries, host: string): RegistryEndpoint[] {
  const registry = registryName(host);
  return [...mirrorsOf(registries, registry), originOf(registries, registry)];
}

export function mirrorUrls(registries: Registries): string[] {
  return Object.values(registries).flatMap(({ mirrors = [] }) => mirrors);
}
