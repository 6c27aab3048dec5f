import { createHash } from 'node:crypto';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import path from 'node:path';
import { pipeline } from 'node:stream';
import { AddonController, FIRST_BOOT_ROUND } from './addon-controller';
import { standInCrd } from './crds';
import { applyPatch } from '../../lib/util/merge';
import { toYaml } from '../../lib/util/yaml';
import { ApiServer } from '../support/api-server';
import { ChartRepository, HELM, helmRelease, writeChart } from '../support/charts';
import { eventually, run, shell } from '../support/process';
import { Registry } from '../support/registry';
import { seedOf, unzipped } from '../support/seed';
import { certified, Servers } from '../support/servers';
import { Description, stored } from '../support/synth';
import { Addon } from 'cdk-virt-cluster';

/** Only the proxy knows these hosts, and it takes all of them to the same two servers. */
const [MIRROR, OTHER, REGISTRY] = ['mirror.test', 'mirror.test:444', 'registry.test'];
const LOGIN = { username: 'robot$ci', password: 'open/"sesame" @$(id)%' };

const project = stored('libvirt');
const servers = new Servers();
const registry = new Registry({ login: LOGIN, usesTokens: true });
/** Its index names a host that only `mirrors.github` leads away from. */
const charts = new ChartRepository('https://github.com/shop/releases');
const manifests = new Map<string, string | Buffer>();
/** The login that each request has come with, by its URL. */
const logins = new Map<string, unknown>();
let server: ApiServer;
let base: Description;

const core = (kind: string, name: string, rest = {}, namespace?: string) => ({ apiVersion: 'v1', kind, metadata: { name, namespace }, ...rest });
const SETTINGS = core('ConfigMap', '{{ .Release.Name }}', { data: { greeting: '{{ .Values.greeting }}', version: '{{ .Chart.Version }}' } });
const CLAIM = core('PersistentVolumeClaim', '{{ .Release.Name }}', { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } });
const HOOK = { ...core('ConfigMap', ''), metadata: { name: '{{ .Release.Name }}-hook', annotations: { 'helm.sh/hook': 'post-install' } } };

function workload(kind: string, name: string, spec = {}, image = 'web:1') {
  const template = { metadata: { labels: { app: name } }, spec: { containers: [{ name: 'main', image }], ...kind === 'Job' && { restartPolicy: 'Never' } } };
  return kind === 'Job'
    ? { ...core(kind, name, { spec: { template, ...spec } }), apiVersion: 'batch/v1' }
    : { ...core(kind, name, { spec: { template, selector: { matchLabels: { app: name } }, ...spec } }), apiVersion: 'apps/v1' };
}

function statefulSet(name: string, persistentVolumeClaimRetentionPolicy: object, replicas = 1) {
  const volumeClaimTemplates = [{ ...CLAIM, metadata: { name: 'data' } }];
  return workload('StatefulSet', name, { replicas, volumeClaimTemplates, persistentVolumeClaimRetentionPolicy });
}

function serveFile(request: http.IncomingMessage, response: http.ServerResponse) {
  const [, area, name] = /^\/(\w+)\/(?:.*\/)?(.*)$/.exec(request.url!.split('?')[0])!;
  const { host, authorization, 'private-token': token } = request.headers;
  logins.set(host + request.url!, token ?? (authorization && atob(authorization.slice('Basic '.length))));
  if (area === 'moved') return response.writeHead(302, { location: request.url!.replace('/moved', '') }).end();
  if (area === 'away') return response.writeHead(302, { location: `https://${OTHER}/files/${name}` }).end();
  if (area === 'indexes' && name === 'index.yaml') return response.end(manifests.get('own index'));
  const isLetIn = area !== 'private' || authorization === `Basic ${btoa(`${LOGIN.username}:${LOGIN.password}`)}`;
  if (!isLetIn) return response.writeHead(401).end();
  if (manifests.has(name)) return response.end(manifests.get(name));
  const file = path.join(area === 'helm' ? helmRelease() : charts.folder, name);
  return fs.existsSync(file) ? pipeline(fs.createReadStream(file), response, () => {}) : response.writeHead(404).end();
}

beforeAll(async () => {
  const [ofMirror, ofRegistry] = [await certified(MIRROR), await certified(REGISTRY)];
  servers.listen(https.createServer(ofMirror.tls, serveFile), 8443);
  servers.listen(https.createServer(ofRegistry.tls, registry.serve), 8444);
  servers.listen(http.createServer().on('connect', ({ url }, socket) => {
    const port = { [`${MIRROR}:443`]: 8443, [OTHER]: 8443, [`${REGISTRY}:443`]: 8444 }[url!];
    if (!port) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    return pipeline(socket, net.connect(port, '127.0.0.1'), socket, () => {});
  }), 3128);
  base = {
    cni: 'none',
    proxy: { url: 'http://127.0.0.1:3128' },
    extraCaCertificates: [ofMirror.ca],
    mirrors: { helm: `https://${MIRROR}/helm`, github: `https://${MIRROR}/github`, addons: { 'https://charts.example.test': `https://${MIRROR}/charts` } },
    registries: { [REGISTRY]: { ...LOGIN, caCertificate: ofRegistry.ca }, 'ghcr.io': { mirrors: [`https://${REGISTRY}/v2/cache`] } },
  };
  registry.addChart('cache/shop/web', '1.0.0',
    await charts.add('web', '1.0.0', [SETTINGS, core('Service', '{{ .Release.Name }}', { spec: { ports: [{ port: 80 }] } })], { greeting: 'hello' }));
  await charts.add('web', '2.0.0', [SETTINGS], { greeting: 'hello' });
  await charts.add('db', '1.0.0', [SETTINGS, CLAIM]);
  await charts.add('db', '2.0.0', [SETTINGS]);
  await charts.add('guarded', '1.0.0', [{ ...core('Secret', 'guarded'), metadata: { name: 'guarded', labels: { guarded: 'yes' } } }, HOOK]);

  const { host } = project.synth(base).endpoint;
  await shell('ip address add "$1/32" dev lo', host);
  server = new ApiServer(host);
  await server.start(project);
  await server.kubectl(['create', 'clusterrolebinding', 'as-kubeadm-does', '--clusterrole=cluster-admin', '--group=kubeadm:cluster-admins']);
});
afterAll(() => Promise.all([server?.stop(), servers.stop()]));

/** Forgets the addons of the test before. */
beforeEach(async () => {
  await server.kubectl(['delete', 'configmap/virt-cluster-addons', 'secret/virt-cluster-jobs', '--namespace=kube-system', '--ignore-not-found']);
  for (const label of ['owner=helm', 'cdk-virt-cluster.io/addon']) await server.kubectl(['delete', 'secrets', '--all-namespaces', '--selector', label]);
});

const describeAddons = (...addons: Addon[]) => project.synth({ ...base, addons });

async function controllerWith(...addons: Addon[]) {
  describeAddons(...addons);
  return AddonController.create(project, seedOf(project, 'controller-0').files);
}

function chart(name: string, version: string, more = {}, namespace?: string): Addon {
  return { name, namespace, helm: { repository: 'https://charts.example.test/stable', chart: name.split('-')[0], version, ...more } };
}

function published(name: string, ...objects: object[]) {
  return publishedAs(name, toYaml(...objects));
}

function publishedAs(name: string, text: string | Buffer) {
  const sha256 = createHash('sha256').update(text).digest('hex');
  manifests.set(`${sha256}.yaml`, text);
  return { name, url: `https://github.com/shop/releases/download/${sha256}.yaml`, sha256 };
}

async function releases() {
  const list = JSON.parse(await run([HELM, 'list', '--all-namespaces', '--output=json'], { env: server.env }));
  return list.map(release => `${release.namespace}/${release.name} ${release.chart} ${release.revision} ${release.status}`);
}

async function exists(kind: string, name: string, namespace = 'default') {
  const found = await server.kubectl(['get', kind, name, '--namespace', namespace, '--ignore-not-found', '--output=json']);
  return found !== '' && !JSON.parse(found).metadata.deletionTimestamp;
}

/** Creates the object as a controller would, with an owner. */
async function createOwned(object: { metadata: object }, ...owner: string[]) {
  const { apiVersion, kind, metadata: { name, uid } } = await server.get(...owner);
  await server.create({ ...object, metadata: { ...object.metadata, ownerReferences: [{ apiVersion, kind, name, uid }] } });
}

const claim = (name: string) => ({ ...CLAIM, metadata: { name } });
const dataOf = async (name: string, namespace = 'default') => (await server.get('configmap', name, '--namespace', namespace)).data;

test('the first boot installs every kind of addon through the proxy and the mirrors, and sync changes and removes them', async () => {
  const thing = { ...core('Thing', 'one'), apiVersion: 'example.test/v1' };
  const definitions = [standInCrd('example.test/v1', 'Thing'), core('ConfigMap', 'own', {}, 'kube-public'), core('ConfigMap', 'placed')];
  const privateRepository = `https://${encodeURIComponent(LOGIN.username)}:${encodeURIComponent(LOGIN.password)}@${MIRROR}/private`;
  const unchanged = [
    { name: 'things', namespace: 'things', manifest: [thing, core('ConfigMap', 'named', {}, 'default')] },
    chart('web-oci', '1.0.0', { repository: 'oci://ghcr.io/shop', values: '\uFEFFgreeting: from text\r\n' }),
    chart('web-private', '2.0.0', { repository: privateRepository }),
  ];
  describeAddons(...unchanged,
    { ...published('operator', ...definitions, core('ConfigMap', 'dropped')), namespace: 'operator' },
    chart('web', '1.0.0', { values: { greeting: 'hunter2' } }, 'shop'));
  // This controller has to download Helm too.
  const controller = await AddonController.create(project, seedOf(project, 'controller-0').files, false);

  expect(await controller.firstBootRound()).toMatch(/^things: .*no matches for kind "Thing"/);
  expect(await controller.status(true)).toMatchObject({ things: expect.stringMatching(/^waiting: .*no matches/), operator: 'ready', web: 'ready' });
  await eventually('the addons', async () => !await controller.firstBootRound(), 20);
  expect(new Set(Object.values(await controller.status(true)))).toEqual(new Set(['ready']));
  expect(await releases()).toEqual(['shop/web web-1.0.0 1 deployed', 'default/web-oci web-1.0.0 1 deployed', 'default/web-private web-2.0.0 1 deployed']);
  expect([(await dataOf('web', 'shop')).greeting, (await dataOf('web-oci')).greeting]).toEqual(['hunter2', 'from text']);
  expect([await exists('thing', 'one', 'things'), await exists('configmap', 'own', 'kube-public'), await exists('configmap', 'placed', 'operator')])
    .toEqual([true, true, true]);
  expect(await controller.diff()).toEqual([]);

  const operator = { ...published('operator', ...definitions, core('ConfigMap', 'added')), namespace: 'operator' };
  describeAddons(...unchanged, operator, chart('web', '2.0.0', {}, 'shop'));
  await server.kubectl(['delete', 'service', 'web-oci']);
  expect(await controller.diff()).toEqual([
    'operator: ConfigMap operator/added: - -> a new object',
    'web-oci: Service default/web-oci: - -> a new object',
    'web: chart: web 1.0.0 -> web 2.0.0',
    'web: values greeting: (not shown) -> -',
    'ConfigMap operator/dropped: an object -> -',
  ]);
  await controller.sync();
  expect(await dataOf('web', 'shop')).toEqual({ greeting: 'hello', version: '2.0.0' });
  expect([await exists('configmap', 'added', 'operator'), await exists('configmap', 'dropped', 'operator'), await exists('service', 'web', 'shop')])
    .toEqual([true, false, false]);
  expect(await controller.diff()).toEqual([]);

  describeAddons();
  await controller.sync({ removedData: 'keep' });
  expect(await releases()).toEqual([]);
  expect([await exists('configmap', 'web', 'shop'), await exists('thing', 'one', 'things'), await exists('namespace', 'shop')]).toEqual([false, false, true]);
  expect(await controller.diff()).toEqual([]);
});

test('controllers that start together install a chart once, and one that cannot download spoils nothing', async () => {
  const addons = [chart('web-once', '1.0.0'), published('file', core('ConfigMap', 'once'))];
  const [first, second, cutOff] = [await controllerWith(...addons), await controllerWith(...addons), await controllerWith(...addons)];
  await Promise.all([first, second].map((controller, index) =>
    eventually('the addons', async () => !await controller.firstBootRound(`controller-${index}`), 30)));
  // As if the third had begun its round before the others ended theirs.
  await server.kubectl(['delete', 'configmap', 'virt-cluster-addons', '--namespace=kube-system']);
  fs.appendFileSync(cutOff.node.path('/etc/virt-cluster/node.env'), 'PROXY=http://127.0.0.1:3129\n');
  expect(await cutOff.firstBootRound('controller-2')).toMatch(/^file: .*3129/);
  expect([await releases(), await first.status(), await first.diff()])
    .toEqual([['default/web-once web-1.0.0 1 deployed'], { 'web-once': 'ready', 'file': 'ready' }, []]);
});

test('a failure names its cause, deletes nothing, and is forgotten when the description is put back', async () => {
  const sound = [published('file', core('ConfigMap', 'from-file')), chart('web-stays', '1.0.0')];
  const controller = await controllerWith(...sound);
  await controller.sync();

  describeAddons({ ...sound[0], sha256: '0'.repeat(64) }, published('other', { not: 'an object' }),
    chart('web-stays', '9.0.0'), chart('web-new', '1.0.0', { repository: `oci://${REGISTRY}/none` }));
  await expect(controller.sync()).rejects.toThrow(/file: wrong checksum.*\nother: .*only Kubernetes objects.*\nweb-stays: .*9\.0\.0.*\nweb-new: .*not found/);
  expect(await controller.status()).toEqual({
    'file': expect.stringMatching(/^failed: wrong checksum/),
    'other': expect.stringMatching(/^failed: https/),
    'web-stays': expect.stringMatching(/^failed: .*9\.0\.0/),
    'web-new': expect.stringMatching(/^failed: .*not found/),
  });
  expect([await exists('configmap', 'from-file'), await releases()]).toEqual([true, ['default/web-stays web-1.0.0 1 deployed']]);

  describeAddons(...sound, chart('web-later', '1.0.0'));
  expect(await controller.status()).toEqual({ 'file': 'ready', 'web-stays': 'ready', 'web-later': 'absent: sync installs it' });
});

test('no difference and no error of the API server or Helm shows a value that could be a secret', async () => {
  await server.create(standInCrd('example.test/v1', 'Vault'));
  await charts.add('picky', '1.0.0', [SETTINGS, '{{ if .Values.phrase }}{{ fail (print "too short: " .Values.phrase " " (b64enc .Values.phrase)) }}{{ end }}']);
  const addons = (word: string, replicas: number, isFaulty = false): Addon[] => [
    {
      name: 'vault',
      manifest: toYaml({
        ...core('Vault', 'one'),
        apiVersion: 'example.test/v1',
        spec: { replicas, passphrase: word, privateKey: word, dsn: `user=a pwd=${word}`, url: `https://a.test/${word}`, pin: 7654320 + replicas },
      }),
    },
    { name: 'door', manifest: toYaml(core('Service', 'door', { spec: { ports: [{ port: 80 }], ...isFaulty && { clusterIP: word } } })) },
    chart('picky', '1.0.0', { values: { greeting: word, replicaCount: replicas, ...isFaulty && { phrase: word } } }),
  ];
  const controller = await controllerWith(...addons('hunter2-old', 1));
  await controller.sync();
  describeAddons(...addons('hunter2-new', 2, true));
  const { edits } = await controller.compare();
  const said = JSON.stringify([await controller.diff(), edits, await controller.sync().catch(String), await controller.status()]);
  expect(said).toMatch(/spec.replicas: 1 -> 2.*values replicaCount: 1 -> 2.*spec.clusterIP.*Invalid value.*too short: \*\*\* \*\*\*/);
  expect(said).not.toMatch(/hunter2|aHVudGVy|765432/);
});

test('no login is in the arguments of a program, where every user of the controller could read it', async () => {
  const mirror = `https://${encodeURIComponent(LOGIN.username)}:${encodeURIComponent(LOGIN.password)}@${MIRROR}/private`;
  const addons = [published('file', core('ConfigMap', 'with-login')), chart('web-login', '2.0.0', { repository: mirror })];
  project.synth({ ...base, mirrors: { github: mirror }, addons });
  const controller = await AddonController.create(project, seedOf(project, 'controller-0').files);
  const { node } = controller;
  await shell('mkdir "$1/real"; touch "$1/real/helm"; mount --bind "$1/opt/bin/helm" "$1/real/helm"; umount "$1/opt/bin/helm"', node.path(''));
  for (const program of ['/usr/bin/curl', '/usr/bin/sed', '/real/helm']) {
    node.write(`/opt/bin/${path.basename(program)}`, `#!/bin/bash\necho ${program} "$@" >>/tmp/arguments; exec ${program} "$@"`);
  }
  expect(await controller.firstBootRound()).toBeUndefined();
  expect(node.read('/tmp/arguments')).toMatch(/curl[^]*sed -i[^]*helm pull/);
  expect(node.read('/tmp/arguments')).not.toMatch(/robot|sesame/);
});

test('a chart is installed only if it has the checksum that is pinned, from a repository and from a registry', async () => {
  const addons = [chart('web-pinned', '1.0.0'), chart('web-pinned-oci', '1.0.0', { repository: 'oci://ghcr.io/shop' })];
  const pin = (sum: string) =>
    project.synth({ ...base, addons, checksums: { 'https://charts.example.test/stable/web:1.0.0': sum, 'oci://ghcr.io/shop/web:1.0.0': sum } });
  const controller = await controllerWith();
  pin('0'.repeat(64));
  await expect(controller.sync()).rejects.toThrow(/web-pinned: wrong checksum.*\nweb-pinned-oci: wrong checksum/);
  expect(await releases()).toEqual([]);
  pin(createHash('sha256').update(fs.readFileSync(path.join(charts.folder, 'web-1.0.0.tgz'))).digest('hex'));
  await controller.sync();
  expect(await releases()).toHaveLength(2);
});

test('a chart comes from a registry whose certificate is not checked, and that wants a client\'s', async () => {
  const [{ tls }, client] = await Promise.all([certified('another.test'), certified('node')]);
  servers.listen(https.createServer({ ...tls, ca: client.ca, requestCert: true }, registry.serve), 8449);
  const access = { ...LOGIN, skipVerify: true, clientCertificate: client.tls.cert, clientKey: client.tls.key };
  const addons = [chart('web-mutual', '1.0.0', { repository: 'oci://127.0.0.1:8449/cache/shop' })];
  const controller = await controllerWith();
  project.synth({ ...base, addons, registries: { '127.0.0.1:8449': access } });
  await controller.sync();
  expect(await releases()).toEqual([expect.stringContaining('web-mutual')]);
});

test('a chart comes from wherever its index or its URL says, in exactly its version, and a login goes to no other server unasked', async () => {
  const entry = (name: string, url: string, version = '2.0.0') => [name, [{ name, version, urls: [url] }]];
  const entries = Object.fromEntries([
    entry('near', '../near/web-2.0.0.tgz'), entry('far', `https://${OTHER}/far/web-2.0.0.tgz`), entry('asked', `https://${OTHER}/asked/web-2.0.0.tgz`),
    entry('oci', 'oci://ghcr.io/shop/web:1.0.0', '1.0.0'),
  ]);
  manifests.set('own index', JSON.stringify({ apiVersion: 'v1', entries }));
  const repository = `https://t%2Fk$n@${MIRROR}/indexes/a?sig=1`;
  const file = published('file', core('ConfigMap', 'with-header'));
  const controller = await controllerWith(
    chart('near', 'v2.0.0', { repository }), chart('far', '2.0.0', { repository }), chart('asked', '2.0.0', { repository, passCredentials: true }),
    chart('oci', '1.0.0', { repository }), { name: 'packed', helm: { chart: 'https://github.com/shop/web-2.0.0.tgz' } },
    { ...file, url: `https://${MIRROR}/moved/away/${file.sha256}.yaml`, headers: { 'Private-Token': 'hunter2' } }, chart('web', '1.0'));
  logins.clear();
  expect(await controller.firstBootRound()).toBe('web: wrong version: the chart that was found for 1.0 is 1.0.0. Give its exact version');
  expect([(await releases()).map(line => line.split(' ')[0]), await exists('configmap', 'with-header')])
    .toEqual([['default/asked', 'default/far', 'default/near', 'default/oci', 'default/packed'], true]);
  expect(Object.fromEntries(logins)).toMatchObject({
    [`${MIRROR}/indexes/a/index.yaml?sig=1`]: 't/k$n:',
    [`${MIRROR}/indexes/near/web-2.0.0.tgz?sig=1`]: 't/k$n:',
    [`${OTHER}/far/web-2.0.0.tgz`]: undefined,
    [`${OTHER}/asked/web-2.0.0.tgz`]: 't/k$n:',
    [`${MIRROR}/away/${file.sha256}.yaml`]: 'hunter2',
    [`${OTHER}/files/${file.sha256}.yaml`]: undefined,
  });
});

test('a chart in a folder follows its edits with its CRDs, may set a variable twice, and has one release name in two namespaces', async () => {
  const crd = (kind: string, edition: string) => applyPatch(standInCrd('example.test/v1', kind), { metadata: { labels: { edition } } });
  const pods = (image: string) => {
    const env = [{ name: 'A', value: 'first' }, { name: 'B', value: '{{ .Values.b }}' }, { name: '{{ .Values.last }}', value: 'last' }];
    return applyPatch(workload('Deployment', 'twice'), { spec: { template: { spec: { containers: [{ name: 'main', image, env }] } } } });
  };
  const edit = (edition: string, more = {}) => writeChart({
    'Chart.yaml': { apiVersion: 'v2', name: 'shop', version: '1.0.0', dependencies: [{ name: 'off', version: '1.0.0', condition: 'off.enabled' }] },
    'charts/off/Chart.yaml': { apiVersion: 'v2', name: 'off', version: '1.0.0' },
    'charts/off/crds/off.yaml': crd('Unused', edition),
    'crds/cart.yaml': crd('Cart', edition),
    'templates/pods.yaml': pods(`web:${edition}`),
    ...more,
  }, path.join(project.root, 'charts/shop'));
  const values = ['\uFEFFb: text\r\n"off": { enabled: true }', '# nothing', { off: { enabled: false } }];
  const shop = (namespace: string, last = 'A'): Addon =>
    ({ name: namespace, namespace, helm: { chart: './charts/shop', releaseName: 'shop', values: [...values, { last }] } });
  const shared = { name: 'shared', manifest: [crd('Shared', 'manifest')] };
  edit('one');
  const controller = await controllerWith(shop('east', 'C'), shop('west'), shared);
  expect([await controller.firstBootRound(), (await releases()).sort(), await controller.diff()])
    .toEqual([undefined, ['east/shop shop-1.0.0 1 deployed', 'west/shop shop-1.0.0 1 deployed'], []]);

  const till = { ...core('Till', 'one'), apiVersion: 'example.test/v1' };
  edit('two', { 'crds/more.yaml': toYaml(crd('Till', 'two'), crd('Shared', 'two')), 'templates/till.yaml': till });
  describeAddons(shop('east'), shared);
  expect(await controller.diff()).toEqual([
    'east: chart: shop 1.0.0 -> shop 1.0.0 with other files',
    'east: values last: (not shown) -> (not shown)',
    'east: CustomResourceDefinition carts.example.test metadata.labels.edition: one -> two',
    'east: CustomResourceDefinition tills.example.test: - -> a new object',
    'shop: Helm release: shop 1.0.0 -> -',
  ]);
  await controller.sync();
  const editions = await server.kubectl(['get', 'crds', '--selector=edition',
    '--output=jsonpath={range .items[*]}{.spec.names.kind}={.metadata.labels.edition} {end}']);
  const [{ image, env }] = (await server.get('deployment/twice', '--namespace=east')).spec.template.spec.containers;
  expect([editions.trim(), image, env.map(({ value }) => value), await exists('till', 'one', 'east'), await controller.diff()])
    .toEqual(['Cart=two Shared=manifest Till=two', 'web:two', ['first', 'text', 'last'], true, []]);
});

test('the first boot waits for a hook as long as timeoutSeconds says, and a hook may set a variable twice too', async () => {
  const spec = { template: { spec: { containers: [{ name: 'main', image: 'job:1', env: [{ name: 'A' }, { name: 'A' }] }] } } };
  await charts.add('slow', '1.0.0', [applyPatch(workload('Job', 'slow'), { spec, metadata: { annotations: { 'helm.sh/hook': 'pre-install' } } })]);
  const controller = await controllerWith(chart('slow', '1.0.0', { timeoutSeconds: 1 }));
  expect(await controller.firstBootRound()).toMatch(/^slow: .*failed pre-install: .*deadline exceeded/);
  await server.kubectl(['delete', 'job/slow']);
});

test('a chart\'s volume claim outlives an upgrade that drops it, and the chart\'s removal, until the user chooses', async () => {
  const controller = await controllerWith(chart('db-a', '1.0.0'), chart('db-b', '1.0.0'), chart('db-c', '1.0.0'));
  await controller.sync();
  describeAddons(chart('db-a', '2.0.0'), chart('db-c', '1.0.0'));
  await controller.sync();
  expect(await controller.diff()).toEqual(['db-b: Helm release: db 1.0.0 -> - (held)', 'PersistentVolumeClaim default/db-a: an object -> - (held)']);

  await controller.sync({ removedData: 'keep' });
  describeAddons(chart('db-a', '2.0.0'));
  await controller.sync({ removedData: 'delete' });
  expect(await Promise.all(['db-a', 'db-b', 'db-c'].map(name => exists('pvc', name)))).toEqual([true, true, false]);
  expect([await exists('configmap', 'db-b'), await releases(), await controller.diff()]).toEqual([false, ['default/db-a db-2.0.0 2 deployed'], []]);
});

test('an object that moves from a manifest to a chart and back stays the same object', async () => {
  const inline = { name: 'inline', manifest: [core('ConfigMap', 'web-moves', { data: { greeting: 'inline' } })] };
  const controller = await controllerWith(inline);
  await controller.sync();
  const { uid } = (await server.get('configmap', 'web-moves')).metadata;
  for (const [addon, greeting] of [[chart('web-moves', '2.0.0'), 'hello'], [inline, 'inline']] as const) {
    describeAddons(addon);
    await controller.sync();
    expect(await server.get('configmap', 'web-moves')).toMatchObject({ metadata: { uid }, data: { greeting } });
  }
  expect(await releases()).toEqual([]);
});

test('what owns a claim, through any chain, is deleted only on request: in a chart, its upgrade, a manifest and a file', async () => {
  await server.create(standInCrd('example.test/v1', 'Store'));
  const store = (name: string) => ({ ...core('Store', name), apiVersion: 'example.test/v1' });
  await charts.add('sets', '1.0.0', [SETTINGS, statefulSet('{{ .Release.Name }}', { whenDeleted: 'Delete' })]);
  await charts.add('sets', '2.0.0', [SETTINGS]);
  const controller = await controllerWith(chart('sets-a', '1.0.0'), chart('sets-b', '1.0.0'),
    { name: 'inline', manifest: [store('inline'), store('empty')] }, published('file', store('file')));
  await controller.sync();
  await server.create(claim('data-sets-a-0'));
  await createOwned(claim('direct'), 'store/file');
  await createOwned(core('ConfigMap', 'between'), 'store/inline');
  await createOwned(claim('chained'), 'configmap/between');

  describeAddons(chart('sets-a', '2.0.0'));
  const held = [
    'StatefulSet default/sets-a: an object that owns PersistentVolumeClaim default/data-sets-a-0 -> - (held)',
    'sets-b: Helm release: sets 1.0.0 -> - (held)',
    'Store default/inline: an object that owns PersistentVolumeClaim default/chained -> - (held)',
    'Store default/file: an object that owns PersistentVolumeClaim default/direct -> - (held)',
  ];
  const left = () => server.kubectl(['get', 'statefulsets,stores', '--output=jsonpath={.items[*].metadata.name}']);
  expect(await controller.diff()).toEqual(expect.arrayContaining(held));
  await controller.sync();
  expect([await left(), (await controller.diff()).sort()]).toEqual(['sets-a sets-b file inline', held.sort()]);
  await controller.sync({ removedData: 'delete' });
  expect([await left(), await controller.diff()]).toEqual(['', []]);
});

test('an upgrade that a controller makes by itself, as under Cluster API, leaves what could hold data', async () => {
  await charts.add('alone', '1.0.0', [SETTINGS, statefulSet('alone', { whenDeleted: 'Delete' }), core('Secret', 'alone')]);
  await charts.add('alone', '2.0.0', [SETTINGS]);
  for (const version of ['1.0.0', '2.0.0']) {
    expect(await (await controllerWith(chart('alone', version))).firstBootRound()).toBeUndefined();
    await server.kubectl(['delete', 'configmap', 'virt-cluster-addons', '--namespace=kube-system']);
  }
  expect([await exists('statefulset', 'alone'), await exists('secret', 'alone')]).toEqual([true, false]);
});

test('a StatefulSet loses no claim by scaling down, its refused change names them, and a renamed chart says what it leaves', async () => {
  await charts.add('kept', '1.0.0', [statefulSet('{{ .Release.Name }}', {})]);
  const policy = { whenScaled: 'Delete', whenDeleted: 'Delete' };
  const sets = (replicas: number, change = {}) =>
    ({ name: 'sets', manifest: [statefulSet('scaled', policy, replicas), applyPatch(statefulSet('fixed', policy), change)] });
  const controller = await controllerWith(chart('kept-old', '1.0.0'), sets(2));
  await controller.sync();
  await server.create(claim('data-kept-old-0'), claim('data-fixed-0'));
  describeAddons(chart('kept-new', '1.0.0'), sets(1, { spec: { serviceName: 'other' } }));
  expect(await controller.diff()).toContain('PersistentVolumeClaim default/data-kept-old-0: in use -> left behind, with its data');
  await controller.sync();
  expect((await controller.compare()).edits.map(({ obstacle }) => obstacle)).toEqual([
    expect.stringMatching(/deletes PersistentVolumeClaim default\/data-scaled-1. Give "--removed-data delete"/),
    expect.stringMatching(/Deleting the object would delete PersistentVolumeClaim default\/data-fixed-0/),
  ]);
  await controller.sync({ removedData: 'delete' });
  expect((await server.get('statefulset/scaled')).spec.replicas).toBe(1);
});

test('a chart shares no object with a chart, a manifest or a release from elsewhere, but may hand one on', async () => {
  await charts.add('same', '1.0.0', [core('ConfigMap', 'same', { data: { by: '{{ .Release.Name }}' } }), core('Namespace', '{{ .Release.Name }}')]);
  await charts.add('same', '2.0.0', [SETTINGS]);
  const inline = { name: 'inline', manifest: [core('ConfigMap', 'same')] };
  const controller = await controllerWith(chart('same-a', '1.0.0'), chart('same-b', '1.0.0'), inline);
  await server.create(core('Namespace', 'same-a'));
  expect(await controller.firstBootRound()).toMatch(/^same-b: .*ConfigMap "same" .*cannot be imported/);
  expect((await controller.status(true)).inline).toBe('waiting: ConfigMap default/same belongs to the Helm release default/same-a');
  const refusals = async () => (await controller.compare()).edits.filter(({ actions }) => actions.includes('refuse')).map(edit => edit.obstacle);
  expect(await refusals()).toEqual(Array(3).fill(expect.stringMatching(/^ConfigMap default\/same would be written by both/)));
  const { metadata: { uid }, data } = await server.get('configmap/same');
  expect(data.by).toBe('same-a');

  for (const addons of [[chart('same-a', '2.0.0'), chart('same-b', '1.0.0')], [chart('same-c', '1.0.0')]]) {
    describeAddons(...addons);
    await controller.sync({ removedData: 'keep' });
    expect(await server.get('configmap/same')).toMatchObject({ metadata: { uid }, data: { by: addons.at(-1)!.name } });
  }

  await run([HELM, 'install', 'web-hand', path.join(charts.folder, 'web-2.0.0.tgz')], { env: server.env });
  await charts.add('thief', '1.0.0', [core('ConfigMap', 'web-hand')]);
  for (const addon of [chart('thief', '1.0.0'), { name: 'thief', manifest: [core('ConfigMap', 'web-hand')] }]) {
    describeAddons(addon);
    expect(await refusals()).toEqual([expect.stringMatching(/ConfigMap default\/web-hand .* the Helm release default\/web-hand/)]);
  }
});

test('a chart\'s objects are compared and mended, apart from what an autoscaler or a controller has set', async () => {
  const settings = core('ConfigMap', 'drift', { data: { mine: 'a', theirs: 'a' } });
  await charts.add('drift', '1.0.0',
    [settings, workload('Deployment', 'plain'), ...['fixed', 'auto'].map(name => workload('Deployment', name, { replicas: 2 }))]);
  const inline = (image: string) => ({ name: 'inline', manifest: [workload('Deployment', 'inline', { replicas: 2 }, image)] });
  const controller = await controllerWith(chart('drift', '1.0.0'), inline('web:1'));
  await controller.sync();
  for (const name of ['auto', 'inline']) await server.kubectl(['autoscale', `deployment/${name}`, '--max=9']);
  await server.kubectl(['scale', 'deployment/auto', 'deployment/inline', '--replicas=5']);
  await server.kubectl(['patch', 'configmap/drift', '--field-manager=operator', '--patch={"data": {"theirs": "b"}}']);
  expect(await controller.diff()).toEqual([]);

  await server.kubectl(['scale', 'deployment/fixed', 'deployment/plain', '--replicas=0']);
  await server.kubectl(['patch', 'configmap/drift', '--patch={"data": {"mine": "b"}}']);
  expect((await controller.diff()).sort()).toEqual([
    'drift: ConfigMap default/drift data.mine: (not shown) -> (not shown)',
    'drift: Deployment default/fixed spec.replicas: 0 -> 2',
    'drift: Deployment default/plain spec.replicas: 0 -> 1',
  ]);
  describeAddons(chart('drift', '1.0.0'), inline('web:2'));
  await controller.sync();
  expect(await server.kubectl(['get', 'deployments', '--output=jsonpath={.items[*].spec.replicas}'])).toBe('5 2 5 1');
  expect([await dataOf('drift'), await controller.diff(), await releases()])
    .toEqual([{ mine: 'a', theirs: 'b' }, [], ['default/drift drift-1.0.0 1 deployed']]);
});

test('another order of values upgrades no chart, and neither does the digest of an earlier release', async () => {
  const controller = await controllerWith(chart('db-order', '2.0.0', { values: { a: 'one', z: 'two' } }));
  await controller.sync();
  describeAddons(chart('db-order', '2.0.0', { values: { z: 'two', a: 'one' } }));
  expect(await controller.diff()).toEqual([]);
  const hashed = JSON.stringify(['https://charts.example.test/stable', 'db', '2.0.0', 'z: two\na: one\n']);
  const label = `cdk-virt-cluster.io/digest=${createHash('sha256').update(hashed).digest('hex').slice(0, 32)}`;
  await server.kubectl(['label', '--overwrite', 'secret', 'sh.helm.release.v1.db-order.v1', label]);
  expect(await controller.diff()).toEqual([]);
});

test('a chart whose Deployment has been stopped or deleted is not ready', async () => {
  await charts.add('idle', '1.0.0', [workload('Deployment', 'idle', { replicas: 1 })]);
  const controller = await controllerWith(chart('idle', '1.0.0'));
  await controller.sync();
  await server.kubectl(['scale', 'deployment/idle', '--replicas=0']);
  await server.kubectl(['patch', 'deployment/idle', '--subresource=status', '--patch={"status": {"observedGeneration": 2}}']);
  expect((await controller.status()).idle).toMatch(/^absent: Deployment default\/idle has been scaled to 0/);
  await server.kubectl(['delete', 'deployment/idle']);
  expect((await controller.status()).idle).toMatch(/^absent: Deployment default\/idle is missing/);
});

test('a Job that deletes itself runs once for each version of its spec, in a manifest, a file and a chart', async () => {
  const job = (name: string, image: string) => workload('Job', name, { ttlSecondsAfterFinished: 0 }, image);
  await charts.add('task', '1.0.0', [job('of-chart', '{{ .Values.image }}'), HOOK]);
  const addons = (image: string, other = 'a') => [
    { name: 'inline', manifest: [job('inline', image), core('ConfigMap', 'beside', { data: { other } })] },
    published('file', job('of-file', image)),
    chart('task', '1.0.0', { values: { image, other } }),
  ];
  const images = () => server.kubectl(['get', 'jobs', '--output=jsonpath={.items[*].spec.template.spec.containers[0].image}']);
  const finish = () => server.kubectl(['delete', 'jobs', '--all']);
  const controller = await controllerWith(...addons('job:1'));
  expect([await controller.firstBootRound(), await images(), await exists('configmap', 'task-hook')]).toEqual([undefined, 'job:1 job:1 job:1', true]);
  await finish();
  expect(await controller.diff()).toEqual([]);

  for (const [image, started] of [['job:1', ''], ['job:2', 'job:2 job:2 job:2'], ['job:3', 'job:3 job:3 job:3']]) {
    describeAddons(...addons(image, 'b'));
    await controller.sync();
    expect([await images(), await controller.diff()]).toEqual([started, []]);
  }
  await createOwned(claim('of-job'), 'job/of-chart');
  describeAddons(...addons('job:4', 'b'));
  expect(await controller.diff()).toContain('Job default/of-chart: an object that owns PersistentVolumeClaim default/of-job -> a new one (held)');
  await finish();
  for (const described of [[], addons('job:3')]) {
    describeAddons(...described);
    await controller.sync();
  }
  expect(await images()).toBe('job:3 job:3 job:3');
});

test('what only a failed install of a chart has created is deleted later', async () => {
  await charts.add('broken', '1.0.0', [core('ConfigMap', 'leftover'), core('Service', 'without-ports', { spec: {} })]);
  await charts.add('broken', '2.0.0', [SETTINGS]);
  const controller = await controllerWith(chart('broken', '1.0.0'));
  await expect(controller.sync()).rejects.toThrow(/without-ports/);
  describeAddons(chart('broken', '2.0.0'));
  await controller.sync();
  expect(await controller.diff()).toEqual(['ConfigMap default/leftover: an object -> -']);
});

test('a chart is removed although the CRD of one of its objects has gone', async () => {
  await server.create(standInCrd('example.test/v1', 'Gadget'));
  await charts.add('gadget', '1.0.0', [SETTINGS, { ...core('Gadget', 'one'), apiVersion: 'example.test/v1' }]);
  const controller = await controllerWith(chart('gadget', '1.0.0'));
  await controller.sync();
  await server.kubectl(['delete', 'crd', 'gadgets.example.test']);
  describeAddons();
  await controller.sync();
  expect([await exists('configmap', 'gadget'), await releases()]).toEqual([false, []]);
});

test('a chart waits for a webhook, is taken up again after a killed Helm, and then runs the hooks of an install', async () => {
  const webhook = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: 'down' },
    webhooks: [{
      name: 'down.example.test',
      clientConfig: { url: 'https://127.0.0.1:8445' },
      rules: [{ operations: ['*'], apiGroups: [''], apiVersions: ['v1'], resources: ['secrets'] }],
      objectSelector: { matchLabels: { guarded: 'yes' } },
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
    }],
  };
  await server.create(webhook);
  const controller = await controllerWith(chart('guarded', '1.0.0'));
  expect(await controller.firstBootRound()).toMatch(/^guarded: .*failed calling webhook/);

  // A webhook that never answers holds Helm in the middle of the install.
  const silent = new Servers();
  silent.listen(net.createServer(), 8445);
  const round = controller.startInBackground(...FIRST_BOOT_ROUND);
  await eventually('Helm to start', async () => (await controller.status(true)).guarded === 'waiting: Helm is installing it', 30, 100);
  await round.kill();
  await silent.stop();
  await server.kubectl(['delete', 'validatingwebhookconfiguration', 'down']);

  await eventually('the chart', async () => !await controller.firstBootRound(), 20);
  expect([await exists('configmap', 'guarded-hook'), await controller.status()]).toEqual([true, { guarded: 'ready' }]);
});

test('a revision that another controller has left pending is waited for, until it counts as abandoned', async () => {
  const labels = { 'owner': 'helm', 'name': 'guarded', 'version': '1', 'status': 'pending-install', 'cdk-virt-cluster.io/installer': 'controller-1' };
  const metadata = { name: 'sh.helm.release.v1.guarded.v1', namespace: 'default', labels };
  await server.create({ apiVersion: 'v1', kind: 'Secret', type: 'helm.sh/release.v1', metadata });
  const controller = await controllerWith(chart('guarded', '1.0.0'));
  expect(await controller.firstBootRound()).toBe('guarded: another operation on the release is in progress, on controller-1');

  fs.appendFileSync(controller.node.path('/opt/virt-cluster/lib/helm.sh'), 'ABANDONED_SECONDS=-1\n');
  expect([await controller.firstBootRound(), await controller.status()]).toEqual([undefined, { guarded: 'ready' }]);
});

test('a controller of Cluster API installs what the ClusterResourceSet\'s Secrets ask for', async () => {
  const managed = stored('cluster-api');
  const large = [1, 2].map(number => core('ConfigMap', `large-${number}`, { data: { text: 'words '.repeat(100_000) } }));
  managed.synth({
    ...base,
    addons: [{ name: 'large', manifest: large },
      published('file', core('ConfigMap', 'managed')), chart('web-managed', '1.0.0', {}, 'shop')],
  });
  const secret = (name: string, key: string) => Buffer.from(managed.secrets.find(({ metadata }) => metadata.name === name).data[key], 'base64').toString();
  const files = Object.fromEntries(managed.object('KubeadmControlPlane').spec.kubeadmConfigSpec.files
    .map(({ path: name, contentFrom: { secret: source } }) => [name, unzipped(secret(source.name, source.key))]));
  const controller = await AddonController.create(managed, { ...files, '/etc/kubernetes/admin.conf': fs.readFileSync(server.env.KUBECONFIG, 'utf8') });

  for (const { name } of managed.object('ClusterResourceSet').spec.resources) {
    await server.kubectl(['create', '--filename=-'],
      { input: secret(name, 'addon.yaml') });
  }
  expect(new Set(Object.values(await controller.status()))).toEqual(new Set(['waiting: no controller has installed it yet']));
  const follower = controller.startInBackground('/opt/virt-cluster/follow-addons');
  await eventually('the addons', async () => Object.values(await controller.status()).every(state => state === 'ready'), 60).finally(follower.kill);
  expect([await exists('configmap', 'large-2'), await exists('configmap', 'managed'), await releases()])
    .toEqual([true, true, ['shop/web-managed web-1.0.0 1 deployed']]);
  expect(await controller.diff()).toEqual([]);
});

test('a downloaded manifest that would be misread is not applied, and nothing is deleted for it', async () => {
  const [first, second] = ['joined-1', 'joined-2'].map(name => core('ConfigMap', name));
  const joined = publishedAs('joined', toYaml(first) + toYaml(second));
  const controller = await controllerWith(joined);
  expect(await controller.firstBootRound()).toContain('has a key twice');
  expect(await exists('configmap', 'joined-2')).toBe(false);

  describeAddons(published('joined', first, { ...second, data: { own: '\ufffd' } }));
  await controller.sync();
  describeAddons(joined);
  await expect(controller.sync()).rejects.toThrow('has the key "apiVersion" twice');
  describeAddons(publishedAs('joined', Buffer.from(toYaml({ ...second, data: { own: 'é' } }), 'latin1')));
  await expect(controller.sync()).rejects.toThrow('is not text in UTF-8');
  expect([await exists('configmap', 'joined-1'), await dataOf('joined-2')]).toEqual([true, { own: '\ufffd' }]);
});
