import { createHash, createPrivateKey, X509Certificate } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { unpackState } from '../../lib/description/desired-state';
import { beginRotation, endRound } from '../../lib/identity/rotation';
import { NodeFacts } from '../../lib/operations/observe/inspect';
import { compareVariables } from '../../lib/operations/plan/nodes/variables';
import { seedOf } from '../support/seed';
import { Description, Project, stored, yamlDocuments } from '../support/synth';

const BUCKET = { endpoint: 'https://s3.example.test', bucket: 'etcd', accessKeyId: 'id', secretAccessKey: 'key' };
const DESCRIPTION: Description = {
  controllers: { count: 3 }, workerPools: { general: { count: 2 } }, etcdSnapshots: { s3: BUCKET }, kubevirt: { cloudProvider: true },
};

function certificatesIn(pem: string) {
  return pem.match(/-----BEGIN CERTIFICATE[^]+?END CERTIFICATE-----/g)!.map(one => new X509Certificate(one));
}

/** What the nodes and the user present, and what they accept, after a synth. */
function keysOf(project: Project) {
  project.synth(DESCRIPTION);
  const { files, config } = seedOf(project, 'controller-0');
  const file = (name: string) => files[`/etc/virt-cluster/${name}`];
  const lines = (text: string) => text.trim().split('\n').map(line => /ssh-ed25519 \S+/.exec(line)![0]);
  const [{ users: [{ user }] }] = yamlDocuments(project.asset('kubeconfig'));
  const encryption = yamlDocuments(file('pki/encryption.yaml'))[0].resources[0].providers[0].secretbox.keys.map(JSON.stringify);
  const signerOf = (leaf: string, bundle: string) =>
    certificatesIn(bundle).find(ca => new X509Certificate(leaf).verify(ca.publicKey))!.fingerprint256;
  const authority = (name: string, leaf?: string) => {
    const [bundle, key] = [file(`pki/${name}.crt`), createPrivateKey(file(`pki/${name}.key`))];
    // kubeadm signs with the first certificate.
    expect(certificatesIn(bundle)[0].checkPrivateKey(key)).toBe(true);
    const accepts = certificatesIn(bundle).map(ca => ca.fingerprint256);
    return { presents: leaf ? signerOf(leaf, bundle) : accepts[0], accepts };
  };
  const serviceAccount = file('pki/sa.pub').match(/-----BEGIN[^]+?END PUBLIC KEY-----/g)!;
  const snapshots = Object.keys(files).filter(name => name.includes('bucket/keys')).map(name => files[name]);
  return {
    ca: authority('ca', atob(user['client-certificate-data'])),
    etcd: authority('etcd/ca', file('etcd-client.pem')),
    frontProxy: authority('front-proxy-ca'),
    serviceAccount: { presents: serviceAccount[0], accepts: serviceAccount },
    sshClient: { presents: project.asset('ssh/id_ed25519.pub').trim(), accepts: lines(files['/etc/ssh/virt-cluster/debian']) },
    sshHost: { presents: config.ssh_keys.ed25519_public, accepts: lines(project.asset('ssh/known_hosts')) },
    encryption: { presents: encryption[0], accepts: encryption },
    snapshots: { presents: file('bucket/keys'), accepts: snapshots },
  };
}

const READERS = ['encryption', 'snapshots'];

test.each([
  ['all', ['ca', 'etcd', 'frontProxy', 'serviceAccount', 'sshClient', 'sshHost', ...READERS]],
  ['ssh', ['sshClient', 'sshHost']],
  ['encryption', READERS],
] as const)('in a rotation of %s, each round accepts what its neighbours present, and only those keys change', (scope, replaced) => {
  const project = stored('libvirt');
  const rounds = [keysOf(project)];
  const guards = () => project.terraform.resource.terraform_data.dev__cluster_guard.input;
  const before = guards();
  beginRotation(project.assets, scope);
  while (project.record.rotation) {
    rounds.push(keysOf(project));
    endRound(project.assets);
  }
  const [first, last] = [rounds[0], keysOf(project)];
  expect([rounds.length, last, guards()]).toEqual([4, rounds[3], before]);
  for (const kind of Object.keys(first)) {
    for (const [index, round] of rounds.slice(1).entries()) {
      expect(round[kind].accepts).toContain(rounds[index][kind].presents);
      expect(rounds[index][kind].accepts).toContain(round[kind].presents);
    }
    const isReplaced = (replaced as readonly string[]).includes(kind);
    expect([kind, last[kind].presents !== first[kind].presents, last[kind].accepts.includes(first[kind].presents)])
      .toEqual([kind, isReplaced, !isReplaced || READERS.includes(kind)]);
  }
});

test('secrets.json fits from the first round to the end, the old one is refused with the reason, and the old CAs\' keys go', () => {
  const project = stored('kubevirt');
  const secrets = path.join(project.assets, 'secrets.json');
  const podAnnotations = () => (project.synth(DESCRIPTION), JSON.stringify(project.object('Deployment').spec.template.metadata.annotations));
  const [old, seen] = [project.asset('secrets.json'), new Set([podAnnotations()])];
  beginRotation(project.assets, 'all');
  const backup = project.asset('secrets.json');
  for (const _ of [1, 2, 3]) {
    seen.add(podAnnotations());
    endRound(project.assets);
  }
  expect(seen.size).toBe(4);
  expect(project.asset('secrets.json')).not.toContain(JSON.parse(old).keys.kubernetes.split('\n')[1]);
  const kubeconfig = (project.synth(DESCRIPTION), project.asset('kubeconfig'));

  fs.writeFileSync(secrets, old);
  expect(() => project.synth(DESCRIPTION)).toThrow('secrets.json is stale');
  process.env.VIRT_CLUSTER_SECRETS = backup;
  try {
    project.synth(DESCRIPTION);
    expect(() => beginRotation(project.assets, 'ssh')).toThrow('while VIRT_CLUSTER_SECRETS is set');
  } finally {
    delete process.env.VIRT_CLUSTER_SECRETS;
  }
  expect(project.asset('kubeconfig')).toBe(kubeconfig);
});

test('a rotation that is killed between its two files has not begun', () => {
  const project = stored('libvirt');
  const [before, record] = [keysOf(project), project.asset('identity.json')];
  beginRotation(project.assets, 'encryption');
  fs.writeFileSync(path.join(project.assets, 'identity.json'), record);
  expect(keysOf(project)).toEqual(before);
  beginRotation(project.assets, 'ssh');
  expect(keysOf(project).encryption).toEqual(before.encryption);
});

test('sync refuses keys that are older than a node\'s, or from another rotation', () => {
  const rotatedBy = (rounds: number) => {
    const project = stored('libvirt');
    if (rounds > 0) beginRotation(project.assets, 'encryption');
    for (let round = 1; round < rounds; round++) endRound(project.assets);
    project.synth(DESCRIPTION);
    const variables = seedOf(project, 'general-0').files['/etc/virt-cluster/node.env'];
    const entries = unpackState(JSON.parse(project.asset('desired-state.json'))).nodes.get('general-0')!;
    return { entries, facts: new NodeFacts(`text\0/etc/virt-cluster/node.env\0${variables}\0`) };
  };
  const [never, first, otherFirst, second] = [0, 1, 1, 2].map(rotatedBy);
  const pairs = [[first, first], [never, first], [first, second], [first, never], [second, first], [first, otherFirst]];
  expect(pairs.map(([node, wanted]) => compareVariables(wanted.entries, node.facts).map(({ actions }) => actions)))
    .toEqual([[], [[]], [[]], [['refuse']], [['refuse']], [['refuse']]]);
});

// Deployed clusters hold these keys. Updating this snapshot breaks every one of them.
test.each(['rotated', 'round-2'])('the folder "%s" of format 2 opens unchanged, with the keys that it has always given', name => {
  const [project, folder] = [new Project('libvirt'), path.join(__dirname, 'format-2', name)];
  fs.cpSync(folder, project.assets, { recursive: true });
  const digests = Object.entries(keysOf(project)).map(([kind, { accepts }]) =>
    [kind, accepts.map(key => createHash('sha256').update(key).digest('hex').slice(0, 12)).join(' ')]);
  expect(Object.fromEntries(digests)).toMatchSnapshot();
  for (const file of ['identity.json', 'secrets.json']) expect(project.asset(file)).toBe(fs.readFileSync(path.join(folder, file), 'utf8'));
});
