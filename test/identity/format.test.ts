import { createHash, createPrivateKey, X509Certificate } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { seedOf } from '../support/seed';
import { PLATFORMS, synthesized, yamlDocuments } from '../support/synth';

const AS_STORED = { controllers: { count: 3 }, workerPools: { general: { count: 2 } } };

const hash = (text: string) => createHash('sha256').update(text).digest('hex');

test.each([...PLATFORMS, 'cluster-api'] as const)('a %s folder of format 1 opens unchanged', platform => {
  const project = synthesized(platform, AS_STORED);
  for (const name of ['identity.json', 'secrets.json']) {
    expect(project.asset(name)).toBe(fs.readFileSync(path.join(__dirname, 'format-1', platform, name), 'utf8'));
  }
});

test('a cluster-api folder of format 1 gives the keys that it has always given', () => {
  const project = synthesized('cluster-api', AS_STORED);
  expect([hash(project.asset('kubeconfig')), project.asset('ssh/known_hosts'), project.asset('ssh/id_ed25519.pub')]).toMatchSnapshot();
});

describe.each(PLATFORMS)('a %s folder of format 1', platform => {
  const project = synthesized(platform, AS_STORED);
  const [controller, worker] = ['controller-0', 'general-1'].map(node => seedOf(project, node));
  const file = (name: string) => controller.files[`/etc/virt-cluster/${name}`];

  // A deployed cluster holds these. Updating this snapshot breaks every one of them.
  test('gives the keys that it has always given', () => {
    expect({
      kubeconfig: hash(project.asset('kubeconfig')),
      knownHosts: project.asset('ssh/known_hosts'),
      sshClientKey: controller.files['/etc/ssh/virt-cluster/debian'].trim().split('\n'),
      encryptionKey: hash(controller.documents('pki/encryption.yaml')[0].resources[0].providers[0].secretbox.keys[0].secret),
      worker: hash(worker.files['/etc/virt-cluster/node.pem']),
    }).toMatchSnapshot();
  });

  test('gives certificates that their CA signed, for their key and one purpose, and that last as long as the CA', () => {
    const [{ users: [{ user }] }] = yamlDocuments(project.asset('kubeconfig'));
    const admin = ['client-certificate-data', 'client-key-data'].map(name => Buffer.from(user[name], 'base64')).join('');
    const leaves = [[admin], [worker.files['/etc/virt-cluster/node.pem']], [file('admin.pem')], [file('blank.pem')], [file('etcd-client.pem'), 'etcd/']];
    const summaries = leaves.map(([pem, folder = '']) => {
      const [certificate, ca] = [new X509Certificate(pem), new X509Certificate(file(`pki/${folder}ca.crt`))];
      expect([certificate.checkIssued(ca), certificate.verify(ca.publicKey), certificate.checkPrivateKey(createPrivateKey(pem)), certificate.ca])
        .toEqual([true, true, true, false]);
      expect(certificate.validTo).toBe(ca.validTo);
      return [certificate.subject.replace('\n', ' '),
        certificate.keyUsage.map(oid => oid.endsWith('.1') ? 'server' : 'client').join(), certificate.subjectAltName];
    });
    expect(summaries).toEqual([
      ['O=kubeadm:cluster-admins CN=kubernetes-admin', 'client', undefined],
      ['O=system:nodes CN=system:node:general-1', 'client', undefined],
      ['O=kubeadm:cluster-admins CN=virt-cluster:controller-0', 'client', undefined],
      ['CN=controller-0', 'server', 'DNS:controller-0.blank.invalid'],
      ['CN=virt-cluster:controller-0', 'client', undefined],
    ]);
  });
});
