import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { SCRIPTS_REVISION } from '../../lib/bootstrap/model/scripts';
import { entriesOf, unpackState } from '../../lib/description/desired-state';
import { changedFields, flagsOf } from '../../lib/operations/kube/fields';
import { objectsIn } from '../../lib/operations/kube/objects';
import { checksumOf, NodeFacts } from '../../lib/operations/observe/inspect';
import { differencesOf, visible } from '../../lib/operations/plan/difference';
import { compareDisks } from '../../lib/operations/plan/nodes/disks';
import { compareFiles } from '../../lib/operations/plan/nodes/files';
import { compareMarks } from '../../lib/operations/plan/nodes/marks';
import { compareVariables } from '../../lib/operations/plan/nodes/variables';
import { SEED } from '../support/arbitraries';
import { PUBLIC_KEY } from '../support/keys';
import { seedOf } from '../support/seed';
import { Description, filesIn, PLATFORMS, synthesized, yamlDocuments } from '../support/synth';

const WORKER = 'general-0';

function factsOf(facts: string[][]) {
  return new NodeFacts(facts.flat().map(word => `${word}\0`).join(''));
}

function desired(description: Description, node = WORKER, platform: 'libvirt' | 'kubevirt' = 'libvirt') {
  const project = synthesized(platform, { workerPools: { general: {} }, ...description });
  return { project, entries: unpackState(JSON.parse(project.asset('desired-state.json'))).nodes.get(node)! };
}

/** What a node reports whose first boot has written the seed of this description. */
function bootedWith(description: Description, node = WORKER) {
  const { config, files } = seedOf(desired(description).project, node);
  return factsOf(config.write_files.flatMap(({ path: file, permissions }) => [
    ['managed', file, ''], ['sum', file, checksumOf(files[file])], ['mode', file, permissions], ['text', file, files[file]],
  ]).filter(([kind, file]) => kind !== 'managed' || !file.endsWith('/node.env')));
}

function differences(before: Description, after: Description, node = WORKER) {
  const [facts, { entries }] = [bootedWith(before, node), desired(after, node)];
  return differencesOf([{ edits: visible([...compareVariables(entries, facts), ...compareFiles(entries, facts)]) }]);
}

describe.each(PLATFORMS)('on %s', platform => {
  test.each(['debian-13', 'flatcar'] as const)('a seed for %s holds exactly the files of the desired state', os => {
    const files = [{ path: '/etc/mine', content: 'text' }];
    const { project, entries } = desired({ image: { os }, controllers: { files } }, 'controller-0', platform);
    const written = seedOf(project, 'controller-0').files;
    const wanted = Object.fromEntries(entriesOf(entries, 'file').map(file => [file.path, file.content]));
    expect(written).toMatchObject(wanted);
    expect(Object.keys(written).filter(file => !(file in wanted) && /virt-cluster\//.test(file)))
      .toEqual(['/etc/virt-cluster/node.env']);
  });
});

test.each<[Description, Description, object[]]>([
  [{}, {}, []],
  [{}, { mirrors: { github: 'https://hub.example.test' } },
    [{ prop: 'mirrors.github', from: 'https://github.com', to: 'https://hub.example.test', cost: 'nothing' }]],
  [{}, { mirrors: { github: 'https://hub.example.test/a-token/hub' } }, [{ to: 'https://hub.example.test/***' }]],
  [{ registries: { 'quay.io': { mirrors: ['https://a.example.test'] } } }, {},
    [{ prop: 'registries', from: 'https://a.example.test', cost: 'nothing' }]],
  [{ proxy: { url: 'http://ann:old@proxy.test:3128' } }, { proxy: { url: 'http://ann:new@proxy.test:3128' } },
    [{ prop: 'proxy', from: 'http://***@proxy.test:3128', to: 'http://***@proxy.test:3128', cost: 'a restart of containerd' }]],
  [{}, { sshAuthorizedKeys: [PUBLIC_KEY] }, [{ prop: 'sshAuthorizedKeys', to: expect.stringMatching(/^ssh-ed25519 \.\.\./) }]],
  [{}, { components: { containerd: '2.3.5' } },
    [{ prop: 'components.containerd', to: '2.3.5', cost: 'a drain and a restart of containerd' }]],
  [{ workerPools: { general: { files: [{ path: '/etc/systemd/system/kubelet.service.d/20-mine.conf', content: '' }] } } }, {},
    [{ prop: 'files', from: 'a file', cost: 'a restart of the kubelet' }]],
  [{}, { apiEndpoint: { port: 7443 } }, expect.arrayContaining([expect.objectContaining({ prop: 'apiEndpoint', cost: 'refused' })])],
])('a worker of %j differs from %j as expected', (before, after, expected) => {
  expect({ found: differences(before, after) }).toMatchObject({ found: expected });
});

test('a file that a flag of the API server names restarts it', () => {
  const withPolicy = (content: string): Description => ({
    controllers: { files: [{ path: '/etc/audit.yaml', content }] },
    patches: { kubeadm: { cluster: { apiServer: { extraArgs: [{ name: 'audit-policy-file', value: '/etc/audit.yaml' }] } } } },
  });
  expect(differences(withPolicy('a'), withPolicy('b'), 'controller-0'))
    .toMatchObject([{ prop: 'files', subject: '/etc/audit.yaml', cost: 'a restart of kube-apiserver' }]);
});

test.each([
  { plugins: { cri: { registry: { configs: { 'r.test': { auth: { password: 'hunter2' } } } } } } },
  { plugins: { cri: { registry: { configs: { 'r.test': { auth: { auth: 'hunter2' } } } } } } },
  { data: { plain: 'hunter2' } },
  { spec: { containers: [{ name: 'a', env: [{ name: 'PLAIN', value: 'hunter2' }], args: ['hunter2'] }] } },
  { url: 'https://ann:top/hunter2@example.test' },
  flagsOf(['kube-apiserver', '--oidc-client-secret=hunter2', '--newer-flag=hunter2', 'hunter2']),
  { data: { image: 'hunter2' }, metadata: { annotations: { 'a.test/b.tag': 'hunter2' } }, spec: { image: 'ann:hunter2@a.test/b' } },
  { proxy_plugins: { a: { exports: { any: 'hunter2' } } }, apiServer: { extraEnvs: [{ name: 'MODE', value: 'hunter2' }] } },
])('the change to %j shows no secret', document => {
  const changes = [...changedFields({}, document), ...changedFields(document, {})];
  expect(changes).not.toEqual([]);
  expect(JSON.stringify(changes)).not.toContain('hunter2');
});

test.each<[object, string]>([
  [{ maxPods: 50 }, '50'],
  [{ '--audit-log-maxage': '30' }, '30'],
  [{ '--event-ttl': '2h0m0s' }, '2h0m0s'],
  [{ networking: { podSubnet: '10.0.0.0/16,fd00::/56' } }, '10.0.0.0/16,fd00::/56'],
  [{ spec: { containers: [{ name: 'web', image: 'a.test:5000/shop:2' }] } }, 'a.test:5000/shop:2'],
  [{ resources: { limits: { cpu: '500m' } } }, '500m'],
  [{ spec: { selector: { 'app.kubernetes.io/name': 'shop' } } }, 'shop'],
  [{ adminPin: 1234 }, '(not shown)'],
])('the change to %j shows %s', (document, to) => expect(changedFields({}, document)).toMatchObject([{ to }]));

test('two documents have a changed field exactly if they differ', () => {
  const leaf = fc.oneof(fc.nat(2), fc.constant('a'), fc.array(fc.nat(1), { maxLength: 2 }));
  const level = (inner: fc.Arbitrary<unknown>) => fc.dictionary(fc.constantFrom('x', 'y'), fc.oneof(leaf, inner), { noNullPrototype: true });
  const document = level(level(leaf));
  fc.assert(fc.property(document, document, (a, b) => {
    const text = (value: unknown) => JSON.stringify(value, ['x', 'y']);
    expect(changedFields(a, b).length > 0).toBe(text(a) !== text(b));
  }), { seed: SEED, numRuns: 500 });
});

test('only labels and taints that the description has set are removed', () => {
  const before = { workerPools: { general: { nodeLabels: { old: '1' }, taints: [{ key: 'old', effect: 'NoSchedule' as const }] } } };
  const { entries } = desired({ workerPools: { general: { nodeLabels: { 'node-role.kubernetes.io/db': '' } } } });
  const theirs = { key: 'theirs', effect: 'NoSchedule' };
  const annotations = { 'cdk-virt-cluster.io/labels-and-taints': 'synced' };
  const node = {
    metadata: { resourceVersion: '7', labels: { old: '1', synced: '1', theirs: '1' }, annotations },
    spec: { taints: [theirs, { key: 'old', effect: 'NoSchedule' }] },
  };
  expect(compareMarks(entries, node, bootedWith(before)).patch).toEqual({
    metadata: {
      resourceVersion: '7',
      labels: { 'old': null, 'synced': null, 'node-role.kubernetes.io/db': '' },
      annotations: { 'cdk-virt-cluster.io/labels-and-taints': 'node-role.kubernetes.io/db' },
    },
    spec: { taints: [theirs] },
  });
});

test.each([
  ['free', undefined, 1], ['detached', 'does not have this disk', 0], ['occupied', 'would hide', 0], ['mounted', 'would hide', 0],
])('a new data disk whose folder is %s', (state, obstacle, mounts) => {
  const mount = { kind: 'mount', disk: 'data', folder: '/opt/data', filesystem: 'ext4' } as const;
  const change = compareDisks([mount], factsOf([['disk', 'data', `${state} /var/opt/data`]]));
  expect([change.edits[0].obstacle, change.mounts.length]).toEqual([obstacle && expect.stringContaining(obstacle), mounts]);
});

test('a mount that has left the description leaves fstab, and other lines stay', () => {
  const own = '/dev/disk/by-id/virtio-data /srv auto nofail,x-systemd.before=containerd.service,more 0 0\n';
  const { edits, unmounts } = compareDisks([], factsOf([['text', '/etc/fstab', `/dev/vda / ext4\n${own}# end\n`]]));
  expect([unmounts, edits[0].write!.content, edits[0].actions]).toEqual([['/srv'], '/dev/vda / ext4\n# end\n', ['drain', 'mount-disks']]);
});

test('each object of a manifest keeps its own text', () => {
  const object = (name: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name} }\ndata:\n  a: |\n    ---\n`;
  const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: yamlDocuments(object('c')) });
  const found = objectsIn(`# A comment\n${object('a')}---\n---\n${object('b')}---\n${list}\n`);
  expect(found.map(({ text }) => yamlDocuments(text))).toEqual(['a', 'b', 'c'].map(name => yamlDocuments(object(name))));
});

// Before a release, correct the checksum. After one, raise SCRIPTS_REVISION too, or an older checkout could undo the change.
test('the revision of the node scripts goes with their content', () => {
  const files = Object.entries(filesIn(path.join(__dirname, '../../lib/node')));
  const installed = files.filter(([name]) => !name.startsWith('sync'));
  const checksum = createHash('sha256').update(JSON.stringify(installed)).digest('hex');
  expect(`${SCRIPTS_REVISION} ${checksum}\n`).toBe(fs.readFileSync(path.join(__dirname, 'scripts-revision.txt'), 'utf8'));
});
