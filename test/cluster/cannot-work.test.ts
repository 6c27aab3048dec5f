import { apiServer, cluster, kubelet } from '../support/patches';
import { seedOf } from '../support/seed';
import { faultsOf, synthesized } from '../support/synth';

const file = (path: string, content = '', more = {}) => ({ controllers: { files: [{ path, content }], ...more } });
const SWAP = { controllers: { cloudInit: { swap: { filename: '/swap', size: '1G' } } } };
const CLIENT_CA = kubelet({ authentication: { x509: { clientCAFile: '/etc/ca.crt' } } });
const runc = (options: object) => ({ plugins: { 'io.containerd.grpc.v1.cri': { containerd: { runtimes: { runc: { options } } } } } });

test.each<[string, object]>([
  ['the node writes this file too, so append with cloudInit', file('/etc/hosts')],
  ['/etc//a is in the files prop too', file('/etc/a', '', { cloudInit: { write_files: [{ path: '/etc//a', append: true }] } })],
  ['cloudInit.swap: the node would turn this swap off', SWAP],
  ['cloudInit.mounts: the node would turn this swap off', { controllers: { cloudInit: { mounts: [['/dev/vdb', 'none', 'swap']] } } }],
  ['the flag stands twice', apiServer(['v=2', 'v=4'])],
  ['got "NodeSwap"; this key stands twice', apiServer(['feature-gates=NodeSwap=true,NodeSwap=false'])],
  ['apiServer: got null; that would remove settings', cluster({ apiServer: null })],
  ['synth makes the CAs', cluster({ caCertificateValidityPeriod: '8760h' })],
  ['must hold the cluster\'s own CA too', { ...CLIENT_CA, ...file('/etc/ca.crt', 'another') }],
  ['containerd uses the driver cgroupfs', { patches: { containerd: runc({ SystemdCgroup: false }), kubelet: { cgroupDriver: 'systemd' } } }],
])('refuses what cannot work: %s', (message, props) => {
  expect(faultsOf('kubevirt', props)).toContain(message);
});

test.each<[object]>([
  [{ ...SWAP, ...kubelet({ failSwapOn: false }) }],
  [{ ...SWAP, ...kubelet({ memorySwap: { swapBehavior: 'LimitedSwap' } }) }],
  [apiServer(['v=2', 'v=2'])],
  [cluster({ caCertificateValidityPeriod: '87600h0m0s' })],
  [{ patches: { containerd: runc({ SystemdCgroup: false }), kubelet: { cgroupDriver: 'cgroupfs' } } }],
])('accepts %j with no warning', props => {
  expect(synthesized('kubevirt', props).printed).not.toContain('Warning');
});

test('the kubelet manages cgroups as containerd does', () => {
  const { kubeadm } = seedOf(synthesized('kubevirt', { patches: { containerd: runc({ SystemdCgroup: false }) } }), 'controller-0');
  expect(kubeadm.KubeletConfiguration.cgroupDriver).toBe('cgroupfs');
});

describe('a file from Windows', () => {
  const SCRIPT = '#!/bin/sh\necho a\n';
  const saved = (text: string) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
  const seedWith = (controllers: object) => seedOf(synthesized('kubevirt', { controllers }), 'controller-0');

  test('reaches the node so that it runs, if it is a script', () => {
    const { files, config } = seedWith({
      files: [{ path: '/opt/a', content: saved(SCRIPT) }, { path: '/etc/profile.d/b.sh', content: saved('B=1\n') }],
      cloudInit: { write_files: [{ path: '/opt/c', content: saved(SCRIPT) }], runcmd: [saved(SCRIPT)], bootcmd: [saved(SCRIPT)] },
    });
    expect([files['/opt/a'], files['/etc/profile.d/b.sh'], files['/opt/c']]).toEqual([SCRIPT, 'B=1\n', SCRIPT]);
    expect([config.runcmd.at(-1), config.bootcmd.at(-1)]).toEqual([SCRIPT, SCRIPT]);
  });

  test('loses its byte order mark, if it holds settings of the system', () => {
    const path = '/etc/ssh/sshd_config.d/50-mine.conf';
    expect(seedWith({ files: [{ path, content: saved('MaxSessions 5\n') }] }).files[path]).toBe('MaxSessions 5\r\n');
  });

  test('stays as it is otherwise, and so does a carriage return that a script means', () => {
    const given = { '/srv/a.csv': saved('a,b\n'), '/opt/a': '#!/bin/sh\ncat <<END\nGET /\r\nEND\n' };
    expect(seedWith({ files: Object.entries(given).map(([path, content]) => ({ path, content })) }).files).toMatchObject(given);
    const request = 'printf "GET /\r\n" | nc a 80';
    expect(seedWith({ cloudInit: { runcmd: [request] } }).config.runcmd.at(-1)).toBe(request);
  });
});

test('with Ignition, which drops a setuid bit, systemd sets it at the first boot alone', () => {
  const controllers = { files: [{ path: '/opt/bin/100% a', content: '', mode: '4755' }, { path: '/etc/b', content: '', mode: '0600' }] };
  const { files } = seedOf(synthesized('kubevirt', { image: { os: 'flatcar' }, controllers }), 'controller-0');
  expect(files['/etc/tmpfiles.d/virt-cluster-modes.conf']).toBe('f "/opt/bin/100%% a" 4755\nr! /etc/tmpfiles.d/virt-cluster-modes.conf\n');
});
