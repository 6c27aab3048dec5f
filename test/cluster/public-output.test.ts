import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { gzip } from '../../lib/util/gzip';
import { newApp, Project, stored, synthesized } from '../support/synth';
import { Identity } from 'cdk-virt-cluster';

const identity = Identity.forTesting();
const sha256 = (content: string | Buffer) => createHash('sha256').update(content).digest('hex');

afterEach(() => delete process.env.VIRT_CLUSTER_PUBLIC_ONLY);

test('gzip gives the same bytes everywhere, and zlib reads them', () => {
  const text = Array.from({ length: 20_000 }, (_, line) => `line ${line * line % 997} é\n`).join('');
  expect(gunzipSync(gzip(text)).toString()).toBe(text);
  expect(sha256(gzip(text))).toBe('2751275eb00cbf99fd31ac6cf06041c6d3cacf76560333661585551d8f8b96ff');
});

test('the testing identity has the CA that users\' snapshots hold', () => {
  expect(sha256(newApp('kubevirt').addCluster({ identity }).caCertificate))
    .toBe('83b9ba29f8e80693ebe6e3fe24c6839d1ca49d6c2cfcd9f5d96f85c5ca3d12cf');
});

test('Secrets in the chart have a label that is not valid, with the testing identity alone', () => {
  const marks = (description: object) => synthesized('kubevirt', { ...description, kubevirt: { secretsInChart: true } })
    .object('Secret').metadata.labels['cdk-virt-cluster.io/do-not-deploy'];
  expect([marks({ identity }), marks({})]).toEqual([expect.stringContaining('keys are public'), undefined]);
});

describe('under Cluster API, the name of a Secret of files', () => {
  const tagOf = (project: Project) => /-files-(\w+)/.exec(JSON.stringify(project.manifests))![1];
  // The stored identity is of the first release, which did not salt the name.
  const salted = (description: object) => synthesized('cluster-api', description);
  const tagsOf = (description: object) => [{}, { identity }].map(which => tagOf(salted({ ...description, ...which })));

  test.each<[string, (password: string) => object]>([
    ['the proxy', password => ({ proxy: { url: `http://me:${password}@proxy.test` } })],
    ['a mirror', password => ({ mirrors: { github: `https://me:${password}@mirror.test` } })],
    ['a file', content => ({ controllers: { files: [{ path: '/a', content }] } })],
    ['a patch', password => ({ patches: { containerd: { password } } })],
  ])('follows a password in %s, and differs between identities', (_, withPassword) => {
    const changed = tagOf(salted(withPassword('two')));
    expect(new Set([...tagsOf(withPassword('one')), changed]).size).toBe(3);
  });

  test('is the same without the secrets', () => {
    const description = { proxy: { url: 'http://me:one@proxy.test' } };
    const tag = tagOf(salted(description));
    process.env.VIRT_CLUSTER_PUBLIC_ONLY = '1';
    expect(tagOf(salted(description))).toBe(tag);
  });

  test('is the one that the second release gave a salted cluster', () => {
    expect(tagOf(salted({ proxy: { url: 'http://me:one@proxy.test' } }))).toBe('57d59fa2');
  });

  test('is the released one where nothing can hold a password', () => {
    expect(tagsOf({})).toEqual(['57f66884', '57f66884']);
  });
});

describe.each(['kubevirt', 'cluster-api'] as const)('on %s, the guard of the namespace', platform => {
  function guardAfter(project: Project, namespace: string) {
    project.synth({ kubevirt: { namespace }, clusterApi: { namespace } });
    const { metadata, data } = project.object('ConfigMap', '-frozen-namespace');
    return `${metadata.namespace}: ${data.namespace}${project.printed.includes('VMs do not move') ? ', warned' : ''}`;
  }

  test('stays in the first namespace, also in another checkout', () => {
    const project = new Project(platform);
    expect(guardAfter(project, 'a')).toBe('a: in a');
    fs.rmSync(path.join(project.assets, 'cluster.json'));
    expect(guardAfter(project, 'b')).toBe('a: in b, warned');
    fs.writeFileSync(path.join(project.assets, 'identity.json'), JSON.stringify({ ...project.record, namespace: 'b' }));
    expect(guardAfter(project, 'b')).toBe('b: in b');
  });

  test('of an older identity goes by cluster.json, and adds nothing to identity.json', () => {
    const project = stored(platform);
    expect(['a', 'b', 'b'].map(name => guardAfter(project, name))).toEqual(['a: in a', 'a: in b, warned', 'a: in b, warned']);
    expect(project.record).not.toHaveProperty('namespace');
    fs.rmSync(path.join(project.assets, 'cluster.json'));
    expect(guardAfter(project, 'b')).toBe('b: in b');
  });
});
