import fs from 'node:fs';
import path from 'node:path';
import { ApiObject, App, Chart } from 'cdk8s';
import { PUBLIC_KEY } from '../support/keys';
import { faultsOf, PlatformName, stored } from '../support/synth';
import { Cluster } from 'cdk-virt-cluster';

const HELM = { repository: 'https://charts.example.test', chart: 'web', version: '1.0.0' };
const configMap = (name: string, data = {}) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data });
const asText = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name} }\n`;
const manifest = (given: unknown) => ({ addons: [{ name: 'a', manifest: given }] });
const values = (given: unknown) => ({ addons: [{ name: 'a', helm: { ...HELM, values: given } }] });
const apiServerFile = (content: string) => ({
  controllers: { files: [{ path: '/etc/authentication.yaml', content }] },
  patches: { kubeadm: { cluster: { apiServer: { extraArgs: { 'authentication-config': '/etc/authentication.yaml' } } } } },
});

/** The faults of a text in each prop that holds YAML. */
const faultsOfYaml = (text: string) => [manifest, values, apiServerFile].map(place => faultsOf('kubevirt', place(text)));

/** The faults of an object in each way in, by the path that they must name. */
function faultsOfData(data: any): [string, string][] {
  const inProps = (platform: PlatformName, props: object) => faultsOf(platform, props);
  const inCall = (call: (cluster: Cluster) => void) => faultsOf('kubevirt', {}, call);
  return [
    ['dnsDomain', inProps('kubevirt', { dnsDomain: data })],
    ['patches.kubelet', inProps('kubevirt', { patches: { kubelet: data } })],
    ['controllers.cloudInit', inProps('libvirt', { controllers: { cloudInit: data } })],
    ['addons[0].helm.values', inProps('kubevirt', values(data))],
    ['platform.patch', inProps('kubevirt', { kubevirt: { patch: data } })],
    ['platform.patch', inProps('libvirt', { libvirt: { patch: data } })],
    ['platform.patch', inProps('cluster-api', { clusterApi: { patch: data } })],
    ['workerPools.w.cloudInit', inCall(cluster => cluster.addWorkerPool('w', { cloudInit: data }))],
    ['addons.a.manifest', inCall(cluster => cluster.addManifest('a', configMap('a', data)))],
    ['addons.a', inCall(cluster => cluster.addCdk8sChart('a', new ApiObject(new Chart(new App(), 'a'), 'a', configMap('a', data)).chart))],
    ['addons.a.helm.values', inCall(cluster => cluster.addHelmChart('a', { ...HELM, values: data }))],
  ];
}

describe('a key that stands twice', () => {
  test('is refused in two manifests that lack the line between them', () => {
    expect(faultsOf('kubevirt', manifest(asText('a') + asText('b'))))
      .toContain('manifest: has the key "apiVersion" twice, at line 1 and at line 4; remove one, or put a line "---" between two objects');
  });

  test.each([
    'a:\n  hunter2: 1\n  hunter2: 1',
    '{"a": [{\n"b": 1,\n"\\u0062": 2}]}',
    '\n1: a\n"1": b',
    '\n&name a: 1\n*name : 2',
  ])('is refused in %j', text => {
    for (const fault of faultsOfYaml(text)) expect(fault).toMatch(/has a key twice, at line 2 and at line 3; remove one$/);
  });

  test('is none if a merge brings it, or another document has it', () => {
    expect(faultsOf('kubevirt', values('a: &a { b: 1 }\nc: { <<: *a, b: 2 }\n---\na: 1'))).toBe('no fault');
  });

  test('is refused in two spellings', () => {
    const addons = { 'https://a.test/b': 'https://one.test', 'https://a.test/b/': 'https://two.test' };
    expect(faultsOf('kubevirt', { mirrors: { addons } })).toContain('mirrors.addons["https://a.test/b/"]: this key stands twice');
  });

  test('is refused in identity.json', () => {
    const project = stored('libvirt');
    fs.writeFileSync(path.join(project.assets, 'identity.json'), project.asset('identity.json').replace('"slots": {', '$&\n"a": 8,\n"a": 9,'));
    expect(() => project.synth()).toThrow(/identity\.json.*has a key twice/);
  });
});

test.each([
  ['a:\n\tb: hunter2', 'line 2, column 1: a line is indented with a tab; use spaces'],
  ['a: "hunter2\\q"', 'a backslash in double quotes starts no escape'],
  ['a: hunter2: b', 'a value has ": " in it and needs quotes'],
  ['a: @hunter2', 'a value starts with a character that YAML reserves'],
  ['a: *hunter2', 'an alias (*) has no anchor (&)'],
  ['a: |hunter2', 'something follows where the value has ended'],
  ['a: "hunter2', 'a closing quote'],
  ['a:\n  b: 1\n c: hunter2', 'the indentation does not fit'],
  ['a: {{ hunter2 }}', 'render the template'],
  ['a:\u00a0hunter2\nb: 1', 'a no-break space'],
  ['a:\n\u00a0\u00a0b: hunter2', 'line 2, column 1: the line has a no-break space'],
  ['<<: hunter2', 'a merge key (<<)'],
])('the fault of %j is told in words, without the text', (text, cause) => {
  for (const fault of faultsOfYaml(text)) {
    expect(fault).toContain(cause);
    expect(fault).not.toMatch(/hunter2|[A-Z]_[A-Z]/);
  }
});

describe('text that was not read as UTF-8', () => {
  const [latin1, utf16] = (['latin1', 'utf16le'] as const).map(encoding => Buffer.from(`hunter2${encoding === 'latin1' ? 'é' : ''}`, encoding).toString());

  test.each([{ a: latin1 }, { a: [utf16] }, { [latin1]: 1 }])('is refused wherever %j is given, and is not shown', data => {
    for (const [place, fault] of faultsOfData(data)) {
      expect(fault).toContain(`- ${place}`);
      expect(fault).toContain('was not read as UTF-8');
      expect(fault.replaceAll('\0', '')).not.toContain('hunter2');
    }
  });

  test('is refused in a password, a key and a file', () => {
    const fault = faultsOf('kubevirt', {
      registries: { 'a.test': { username: 'a', password: latin1 } },
      sshAuthorizedKeys: [Buffer.from(`\ufeff${PUBLIC_KEY}`, 'utf16le').toString()],
      controllers: { files: [{ path: '/a', content: latin1 }] },
    });
    expect(fault.match(/was not read as UTF-8/g)).toHaveLength(3);
  });
});

test('manifests from Windows can be joined, each with its byte order mark', () => {
  const joined = ['a', 'b'].map(name => `\ufeff${asText(name).replaceAll('\n', '\r\n')}`).join('---\r\n');
  expect(faultsOf('kubevirt', manifest(joined))).toBe('no fault');
});

describe('data beyond the limits', () => {
  const times = (count: number, text: string) => Array(count).fill(text).join(', ');
  const levels = (repeat: (alias: string) => string) =>
    Array.from({ length: 8 }, (_, level) => `l${level}: &l${level} ${level ? repeat(`*l${level - 1}`) : '{ a: b }'}`).join('\n');
  const nested = (depth: number, wrap: (inner: object) => object) => Array(depth).fill(0).reduce(wrap, { a: 'b' });
  const cyclic: any = {};
  cyclic.self = [cyclic, cyclic];

  test.each([
    ['aliases of aliases', levels(alias => `[${times(10, alias)}]`), '1,000,000 values'],
    ['merges of merges', levels(alias => `{ <<: [${times(10, alias)}] }`), '1,000,000 values'],
    ['aliases of a long list', `a: &a [${times(1000, 'x')}]\nb: [${times(9000, '*a')}]`, '1,000,000 values'],
    ['aliases of a long text', `a: &a ${'x'.repeat(100_000)}\nb: [${times(9000, '*a')}]`, '64,000,000 characters'],
    ['a cycle', 'a: &a { b: *a }', 'holds itself'],
    ['a merge of itself', 'a: &a { <<: *a }', 'holds itself'],
    ['deep brackets', `a: ${'['.repeat(5000)}${']'.repeat(5000)}`, '100 levels'],
    ['deep lists', `a:\n${'- '.repeat(10_000)}x\nb: 1`, '100 levels'],
  ])('is refused as YAML with %s', (_, text, limit) => {
    for (const fault of faultsOfYaml(text)) expect(fault).toContain(limit);
  });

  test.each([
    ['shared on seven levels', nested(7, inner => ({ a: Array(10).fill(inner) })), '1,000,000 values'],
    ['with one long text many times', { a: Array(9000).fill('x'.repeat(100_000)) }, '64,000,000 characters'],
    ['that holds itself', cyclic, 'holds itself'],
    ['that is deep', nested(100_000, inner => ({ a: inner })), '100 levels'],
  ])('is refused as an object %s', (_, data, limit) => {
    for (const [place, fault] of faultsOfData(data)) expect([fault, fault]).toEqual([expect.stringContaining(`- ${place}`), expect.stringContaining(limit)]);
  });

  test('does not include thousands of aliases of a small anchor', () => {
    expect(faultsOf('kubevirt', values(`a: &a { b: c, d: e }\nb: [${times(9000, '*a')}]`))).toBe('no fault');
  });
});
