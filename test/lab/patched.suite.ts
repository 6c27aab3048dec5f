import fs from 'node:fs';
import https from 'node:https';
import { inLab } from './harness/lab';
import { expectAsDescribed, syncTo } from './harness/sync';
import { AUTHENTICATION_CONFIG } from '../support/patches';
import { eventually } from '../support/process';
import { Description } from '../support/synth';
import { hasProgram } from '../support/tools';

const AUDIT_LOG = '/var/log/kubernetes/audit.log';
const AUDIT_POLICY = 'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{ level: Metadata, resources: [{ resources: [secrets] }] }]\n';

function described(apiServerFlags: object, kubelet: object, certificateNames: string[]): Description {
  return {
    podCidrs: ['10.64.0.0/24'],
    apiEndpoint: { certificateNames },
    controllers: { files: [{ path: '/etc/audit.yaml', content: AUDIT_POLICY }, { path: '/etc/authentication.yaml', content: AUTHENTICATION_CONFIG }] },
    workerPools: { general: { nodeLabels: { tier: 'web' }, files: [{ path: '/etc/default/kubelet', content: 'KUBELET_EXTRA_ARGS="--max-pods=50"\n' }] } },
    patches: {
      kubeadm: {
        cluster: {
          clusterName: 'production',
          apiServer: { extraArgs: { 'authorization-mode': 'RBAC', 'authentication-config': '/etc/authentication.yaml', ...apiServerFlags } },
          controllerManager: { extraArgs: ['--node-cidr-mask-size=26', '--controllers=-ttl'] },
          etcd: { local: { extraArgs: [{ name: 'quota-backend-bytes', value: 4294967296 }] } },
        },
        join: { nodeRegistration: { kubeletExtraArgs: { 'node-labels': { rack: 'a' } } } },
      },
      kubelet: { failSwapOn: false, imageMaximumGCAge: '7d', ...kubelet },
    },
  };
}

test('libvirt: loosely written patches work at the first boot and through sync, and a renamed cluster is restored', () => inLab('libvirt', async lab => {
  const kubectl = (line: string) => lab.client.kubectl(line.split(' '));
  await lab.up(described({ 'audit-log-maxage': 30 }, {}, ['*.k8s.example.test']));
  await expectAsDescribed(lab);
  const nodes = (await lab.client.get('nodes')).items;
  // The library lowers maxPods only for a pod network that it installs itself.
  const pods = hasProgram('flanneld') ? '62' : '110';
  expect(nodes.map(({ spec, status }) => [spec.podCIDR, status.capacity.pods])).toEqual([['10.64.0.0/26', pods], ['10.64.0.64/26', '50']]);
  expect(nodes[1].metadata.labels).toMatchObject({ tier: 'web', rack: 'a' });

  const anonymously = (path: string, servername: string) => new Promise((resolve, reject) => https
    .get({ host: lab.addressOf('controller-0'), port: 6443, path, servername, ca: lab.project.record.certificates.kubernetes },
      answer => resolve(answer.resume().statusCode))
    .on('error', reject));
  expect([await anonymously('/readyz', 'a.k8s.example.test'), await anonymously('/version', 'a.k8s.example.test')]).toEqual([200, 401]);

  const audited = { 'enable-admission-plugins': ['AlwaysPullImages'], 'audit-policy-file': '/etc/audit.yaml', 'audit-log-path': AUDIT_LOG };
  await syncTo(lab, described(audited, { podPidsLimit: '4096', fieldOfALaterRelease: true }, ['*.other.example.test', 'fd00::10']));
  expect(await anonymously('/readyz', 'a.other.example.test')).toBe(200);
  expect(await kubectl('run probe --image=a.test/b:1 --dry-run=server --output=jsonpath={.spec.containers[0].imagePullPolicy}')).toBe('Always');
  const labelItself = 'PATH=/opt/bin:$PATH kubectl --kubeconfig /etc/kubernetes/kubelet.conf label node general-0 node-restriction.kubernetes.io/a=b';
  await expect(lab.node('general-0').exec(labelItself)).rejects.toThrow(/not allowed to modify labels/);
  expect(JSON.parse(await kubectl('get --raw /api/v1/nodes/general-0/proxy/configz')).kubeletconfig)
    .toMatchObject({ podPidsLimit: 4096, failSwapOn: false, maxPods: 50 });

  await kubectl('create secret generic kept --from-literal=key=in-the-clear');
  await eventually('the audit log on the node', () => lab.node('controller-0').read(AUDIT_LOG).includes('"name":"kept"'), 20);
  await lab.command('etcd', 'snapshot', 'saved.db');
  expect(fs.readFileSync(`${lab.project.root}/saved.db`).includes('in-the-clear')).toBe(false);
  await kubectl('delete secret kept');
  await lab.command('etcd', 'restore', 'saved.db', '--yes');
  expect(await eventually('the restored Secret', () => kubectl('get secret kept --output=jsonpath={.data.key}'), 60)).toBe(btoa('in-the-clear'));
}));

test('libvirt: nodes whose kubelets rotate no certificate are found healthy', () => inLab('libvirt', async lab => {
  const flag = { nodeRegistration: { kubeletExtraArgs: [{ name: 'rotate-certificates', value: 'false' }] } };
  await lab.up({ patches: { kubeadm: { init: flag, join: flag } }, workerPools: { general: {} } });
  expect(lab.names.filter(name => lab.node(name).read('/etc/kubernetes/kubelet.conf').includes('client-certificate-data'))).toEqual(['controller-0']);
  expect(await lab.command('wait', '--timeout=1m')).toContain('is up');
}));
