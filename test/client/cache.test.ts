import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { openSession } from '../../lib/client/drivers';
import { Cache } from '../../lib/operations/downloads/cache';
import { Catalog } from '../../lib/operations/downloads/catalog';
import { Files } from '../../lib/operations/downloads/files';
import { textOf } from '../../lib/operations/downloads/parts';
import { Web } from '../../lib/operations/downloads/web';
import { run } from '../support/process';
import { Publisher, sha256 } from '../support/publisher';
import { seedOf } from '../support/seed';
import { Description, faultsOf, PlatformName, synthesized, temporaryFolder } from '../support/synth';
import { cleanCache, ClusterClient, listCache } from 'cdk-virt-cluster/client';

const KUBELET = '/release/v1.34.3/bin/linux/amd64/kubelet';
const LOGIN = { username: 'ann', password: 'hunter2' };
const APP = { name: 'app', manifest: [{ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' }, spec: { containers: [{ name: 'a', image: 'r.test/app:1' }] } }] };
const { PATH } = process.env;
const started: Publisher[] = [];
let [publisher, folder] = [new Publisher(), ''];

async function start(props = {}) {
  started.push(await new Publisher(props).start());
  return started.at(-1)!;
}

beforeEach(async () => {
  [publisher, folder] = [await start(), temporaryFolder()];
  Object.assign(process.env, { VIRT_CLUSTER_CACHE_DIR: folder, PATH: `${Publisher.kubeadmFolder()}:${PATH}` });
});
afterEach(async () => {
  jest.restoreAllMocks();
  Object.assign(process.env, { VIRT_CLUSTER_CACHE_DIR: 'none', PATH });
  for (const one of started.splice(0)) await one.stop();
});

/** Each call stands for one more command of the same cluster. */
function cluster(description: Description = {}, platform: PlatformName = 'kubevirt') {
  const { assets } = synthesized(platform, { ...publisher.props, cni: 'none', ...description });
  return async (name: string) => {
    const parts = await new Catalog(openSession({ assets }), new Cache(folder), 'nodes').parcel(name);
    return parts && textOf(parts);
  };
}

const kubelet = (from = publisher) => `file ${from.url}${KUBELET}`;
const asked = (pattern: string, from = publisher) => from.requests.filter(file => file.match(pattern)).length;
const stored = () => fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }).map(name => path.join(folder, name)).filter(file => fs.statSync(file).isFile());

describe('a program', () => {
  test('is downloaded once, for two commands at once and for a cluster with another mirror', async () => {
    const [get, other] = [cluster(), await start()];
    expect(await Promise.all([get(kubelet()), get(kubelet())])).toEqual(Array(2).fill(Publisher.program(KUBELET)));
    expect(await cluster(other.props)(kubelet(other))).toBe(Publisher.program(KUBELET));
    expect([asked('kubelet$'), other.requests]).toEqual([1, [`${KUBELET}.sha256`]]);
  });

  test('is not kept if its checksum or its pin is another, and comes once the mirror is mended', async () => {
    publisher.answers.set(`${KUBELET}.sha256`, 'Please log in');
    const get = cluster();
    await expect(get(`${kubelet()}.sha256`)).rejects.toThrow(/kubelet has the SHA-256 \w+, which \S+kubelet.sha256 does not give/);
    publisher.answers.clear();
    expect(await get(kubelet())).toBe(Publisher.program(KUBELET));
    await expect(cluster({ checksums: { [`https://dl.k8s.io${KUBELET}`]: 'a'.repeat(64) } })(kubelet())).rejects.toThrow('the prop checksums');
  });

  test('that one cluster\'s mirror has forged reaches no other cluster', async () => {
    const other = await start();
    other.answers.set(KUBELET, 'forged').set(`${KUBELET}.sha256`, sha256('forged'));
    expect(await cluster(other.props)(kubelet(other))).toBe('forged');
    expect(await cluster()(kubelet())).toBe(Publisher.program(KUBELET));
  });

  test.each(['entry.json', '[0-9a-f]{64}'])('is downloaded again if the file %s is damaged', async name => {
    const get = cluster();
    await get(kubelet());
    for (const file of stored().filter(one => one.match(`/${name}$`))) fs.writeFileSync(file, fs.readFileSync(file).reverse());
    expect([await get(kubelet()), asked('kubelet$')]).toEqual([Publisher.program(KUBELET), 2]);
  });

  test('leaves nothing behind when its transfer breaks off, or the disk is full', async () => {
    const get = cluster({ checksums: { [`https://dl.k8s.io${KUBELET}`]: sha256(Publisher.program(KUBELET)) } });
    publisher.answers.set(KUBELET, (_, response) => response.writeHead(200, { 'Content-Length': 99 }).write('half', () => response.destroy()));
    await expect(get(kubelet())).rejects.toThrow('curl: (18)');
    publisher.answers.clear();
    jest.spyOn(fs, 'statfsSync').mockReturnValue({ bavail: 9, bsize: 4096 } as any);
    await expect(get(kubelet())).rejects.toThrow('less than 1 GB free');
    expect(stored()).toEqual([]);
  });

  test('takes the place of what a killed command has left', async () => {
    const get = cluster();
    await get(kubelet());
    for (const file of stored()) {
      fs.renameSync(file, `${path.dirname(file)}/partial-1`);
      fs.utimesSync(`${path.dirname(file)}/partial-1`, 0, 0);
    }
    expect(await get(kubelet())).toBe(Publisher.program(KUBELET));
    expect(stored().filter(file => file.includes('partial'))).toEqual([]);
  });

  test('comes through the cluster\'s proxy', async () => {
    publisher.answers.set('http://far.test/kubelet', 'proxied');
    const web = new Web({ proxy: { url: publisher.url, exceptions: [] } });
    expect(await web.text({ url: 'http://far.test/kubelet' })).toBe('proxied');
    await cluster({ proxy: { url: `${publisher.url}` }, mirrors: { kubernetes: 'http://far.test' } })(`file http://far.test${KUBELET}`);
    expect(publisher.requests).toContain(`http://far.test${KUBELET}`);
  });
});

test('a node that asks for the kubelet at once does not hold up containerd and the images', async () => {
  const { assets } = synthesized('kubevirt', { ...publisher.props, cni: 'none' });
  const catalog = new Catalog(openSession({ assets }), new Cache(folder), 'nodes');
  let demand;
  for await (const name of catalog.namesFor(['controller'])) {
    demand ??= catalog.parcel(kubelet());
    await catalog.parcel(name);
  }
  expect(await textOf((await demand)!)).toBe(Publisher.program(KUBELET));
  const places = ['containerd', 'kube-apiserver', 'kubelet'].map(name => publisher.requests.findIndex(file => file.includes(name)));
  expect(places).toEqual(places.filter(place => place >= 0).sort((a, b) => a - b));
});

test('a node gets nothing that its cluster does not describe', async () => {
  const get = cluster();
  const names = [`file ${publisher.url}/secret`, 'image amd64 r.test/other:1', 'image arm64 registry.k8s.io/pause:3.10.1', 'disk /etc/passwd'];
  expect([await Promise.all(names.map(get)), publisher.requests]).toEqual([names.map(() => undefined), []]);
  const files = [{ path: '/etc/containerd/certs.d/r.test/hosts.toml', content: '' }];
  expect(await cluster({ addons: [APP], controllers: { files } })('image amd64 r.test/app:1')).toBeUndefined();
});

describe('an image', () => {
  const app = 'image amd64 r.test/app:1';

  test('follows its tag, downloads no layer twice, and is still there when the registry is not', async () => {
    const get = cluster({ addons: [APP], registries: { 'r.test': { mirrors: [publisher.url] } } });
    const first = await get(app);
    expect([await get(app), asked('/blobs/')]).toEqual([first, 2]);
    publisher.edition++;
    const second = await get(app);
    expect(second).toContain(sha256(publisher.index('app').bytes));
    await publisher.stop();
    expect(await get(app)).toBe(second);
  });

  test('that is private reaches only clusters that have its login, also when they know its digest', async () => {
    const closed = await start({ login: LOGIN, usesTokens: true });
    const host = new URL(closed.url).host;
    const names = [`${host}/app:1`, `${host}/app@sha256:${sha256(closed.index('app').bytes)}`];
    const addons = [{ ...APP, manifest: [{ ...APP.manifest[0], spec: { containers: names.map(image => ({ name: 'a', image })) } }] }];
    const [owner, stranger] = [LOGIN, {}].map(login => cluster({ addons, registries: { [host]: { plainHttp: true, ...login } } }));
    for (const name of names) {
      expect(await owner(`image amd64 ${name}`)).toContain(name);
      await expect(stranger(`image amd64 ${name}`)).rejects.toThrow('401');
    }
    await closed.stop();
    await expect(stranger(`image amd64 ${names[0]}`)).rejects.toThrow('connect');
    expect(stored().map(file => fs.readFileSync(file, 'utf8')).join()).not.toContain(LOGIN.password);
  });

  test('with a forged part is refused', async () => {
    const { digest } = JSON.parse(publisher.index('app').bytes.toString()).manifests[1];
    publisher.answers.set(`/v2/app/manifests/${digest}`, '{}');
    await expect(cluster({ addons: [APP] })(app)).rejects.toThrow(`in the place of ${digest}`);
  });
});

describe('the VMs\' image', () => {
  test('of the user\'s own is downloaded again only when it has changed', async () => {
    const url = `${publisher.url}/own.qcow2`;
    const get = cluster({ image: { os: 'debian-13', url } }, 'libvirt');
    const methods: string[] = [];
    for (const content of ['one', 'one', 'two']) {
      publisher.answers.set('/own.qcow2', (request, response) => {
        methods.push(request.method!);
        response.writeHead(200, { 'ETag': content, 'Content-Length': 3 }).end(content);
      });
      expect(await get(`disk ${url}`)).toBe(content);
    }
    expect(methods).toEqual(['GET', 'HEAD', 'HEAD', 'GET']);
  });

  test('of a publisher is held against its list of checksums, and is still there when the publisher is not', async () => {
    const get = async () => textOf([await new Files(new Cache(folder), new Web()).disk(`${publisher.url}/a.qcow2`, `${publisher.url}/SHA512SUMS`)]);
    const list = (await run(['sha512sum'], { input: 'disk' })).replace('-', 'a.qcow2');
    publisher.answers.set('/a.qcow2', 'forged').set('/SHA512SUMS', list);
    await expect(get()).rejects.toThrow('does not have the checksum');
    publisher.answers.set('/a.qcow2', 'disk');
    await get();
    await publisher.stop();
    expect(await get()).toBe('disk');
  });
});

test('a manifest\'s headers reach its own server, and none that it redirects to', async () => {
  const other = await start();
  const seen: unknown[] = [];
  const noting = (answer: (response: http.ServerResponse) => void): http.RequestListener => (request, response) => {
    seen.push(request.headers['private-token']);
    answer(response);
  };
  publisher.answers.set('/a.yaml', noting(response => response.writeHead(302, { Location: `${other.url}/b.yaml` }).end('moved')));
  other.answers.set('/b.yaml', noting(response => response.end('kind: A')));
  const addons = [{ name: 'a', url: `${publisher.url}/a.yaml`, sha256: sha256('kind: A'), headers: { 'Private-Token': 'hunter2' } }];
  expect([await cluster({ addons })(`file ${publisher.url}/a.yaml`), seen]).toEqual(['kind: A', ['hunter2', undefined]]);
});

test('a download tells how many of its bytes have come', async () => {
  publisher.answers.set('/large', Buffer.alloc(500_000));
  const [track, url] = [jest.fn(), `${publisher.url}/large`];
  const download = async write => void await new Web().send({ url }, write);
  await new Cache(folder, undefined, track).get({ kind: 'file', source: url, key: [url], download });
  expect(track.mock.calls.flat().slice(-2)).toMatchObject([{ name: url, doneBytes: 500_000, totalBytes: 500_000 }, { outcome: 'done' }]);
});

test('the cache lists sizes and last use, and cleans what is unused, and nothing that is not its own', async () => {
  await cluster()(kubelet());
  for (const file of stored()) fs.utimesSync(file, 86400, 86400);
  await cluster({ addons: [APP] })('image amd64 r.test/app:1');
  fs.writeFileSync(path.join(folder, 'downloads/mine'), '');
  expect(listCache().map(({ kind, source, lastUsed }) => [kind, path.basename(source), lastUsed.startsWith('1970-01-02')]).sort())
    .toEqual([['file', 'kubelet', true], ['file', 'kubelet.sha256', true], ['image', 'app:1', false]]);
  cleanCache({ unusedSeconds: 3600 });
  const [{ bytes }, ...others] = listCache();
  expect([others, cleanCache(), stored()]).toEqual([[], bytes, [path.join(folder, 'downloads/mine')]]);
});

describe('a bundle', () => {
  const clientOf = (description: Description, bundle?: string) =>
    new ClusterClient({ assets: synthesized('kubevirt', { ...publisher.props, cni: 'none', ...description }).assets, bundle });

  test('is a tar archive that is the same with the prop that names it, and is refused if damaged or made for another cluster', async () => {
    const file = path.join(temporaryFolder(), 'dev.bundle');
    const written = await clientOf({}).bundle(file);
    expect(written).toMatchObject({ sha256: sha256(fs.readFileSync(file)), packages: expect.arrayContaining(['iptables']) });
    expect(await run(['tar', '-xOf', file, sha256(kubelet())])).toBe(Publisher.program(KUBELET));
    expect(await clientOf({ bundle: { url: `${publisher.url}/dev.bundle`, sha256: written.sha256 } }).bundle(file)).toEqual(written);

    await expect(clientOf({ addons: [APP] }, file).deploy()).rejects.toThrow(/lacks:\n {2}r.test\/app:1\nMake it anew/);
    const bytes = fs.readFileSync(file);
    for (const damaged of [bytes.subarray(0, 9000), Buffer.from(bytes.toString('latin1').replace('echo', 'exit'), 'latin1'), 'text']) {
      fs.writeFileSync(file, damaged);
      await expect(clientOf({}, file).deploy()).rejects.toThrow('is not a whole bundle');
    }
  });

  test('that would lack something is not written, and the earlier file stays', async () => {
    const file = path.join(temporaryFolder(), 'dev.bundle');
    fs.writeFileSync(file, 'earlier');
    publisher.answers.set(KUBELET, (_, response) => response.writeHead(404).end());
    await expect(clientOf({}).bundle(file)).rejects.toThrow(/No bundle was written[^]*kubelet: .*404/);
    expect([fs.readFileSync(file, 'utf8'), fs.readdirSync(path.dirname(file))]).toEqual(['earlier', ['dev.bundle']]);
  });

  test('reaches the nodes as a prop, which needs its checksum', () => {
    const project = synthesized('kubevirt', { bundle: { url: 'https://me:hunter2@files.test/dev.bundle', sha256: `${'A'.repeat(64)}  dev.bundle` } });
    expect(seedOf(project, 'controller-0').files['/etc/virt-cluster/node.env']).toContain(`BUNDLE_SHA256=${'a'.repeat(64)}\n`);
    expect(JSON.stringify(project.manifests)).not.toContain('hunter2');
    expect(faultsOf('kubevirt', { bundle: { url: 'https://files.test/dev.bundle' } })).toMatch(/bundle\.sha256.*required/);
  });
});
