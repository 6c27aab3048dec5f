import { parse as parseToml } from 'smol-toml';
import { applyPatch } from '../../lib/util/merge';
import { flagsOf, rawSeed, seedOf } from '../support/seed';
import { PLATFORMS, synthesized } from '../support/synth';

describe.each(PLATFORMS)('on %s', platform => {
  const project = synthesized(platform, {
    controllers: { count: 3 },
    workerPools: { general: { count: 2 } },
    proxy: { url: 'http://me:it\'s@proxy.test:3128', noProxy: ['.corp.test'] },
    kubevirt: { infraCidrs: ['10.244.0.0/16'] },
    libvirt: { network: { cidr: '10.77.0.0/24' } },
  });

  test('a worker has no private key but its own, no token, and the name of no other worker', () => {
    const { files } = seedOf(project, 'general-0');
    expect(Object.keys(files).filter(name => files[name].includes('PRIVATE KEY'))).toEqual(['/etc/virt-cluster/node.pem']);
    expect(rawSeed(project, 'general-0')['user-data']).not.toMatch(/general-1|token:|secretbox/i);
  });

  test('every file with a key is for root alone, and none is below /usr', () => {
    const { config: { write_files: entries }, files } = seedOf(project, 'controller-0');
    const withKeys = entries.filter(({ path }) => /PRIVATE KEY|client-key-data|secretbox|PROXY='http/.test(files[path]));
    expect(withKeys.map(({ permissions }) => permissions)).toEqual(Array(11).fill('0600'));
    expect(Object.keys(files).filter(name => name.startsWith('/usr'))).toEqual([]);
  });

  test('there is one founder, which knows the other controllers', () => {
    expect([0, 1, 2].map(index => seedOf(project, `controller-${index}`).env).map(env => [env.FOUNDER, env.PEER_NAMES]))
      .toEqual([['yes', '(controller-1 controller-2)'], ['\'\'', '()'], ['\'\'', '()']]);
  });

  test('a joining controller, which is Ready long before kubeadm taints it, registers with its taints', () => {
    const { kubeletExtraArgs } = seedOf(project, 'controller-1').kubeadm.JoinConfiguration.nodeRegistration;
    expect(flagsOf(kubeletExtraArgs)['register-with-taints']).toBe('node-role.kubernetes.io/control-plane=:NoSchedule');
  });

  test('the proxy is not used for the cluster\'s own addresses', () => {
    const { env, kubeadm: { ClusterConfiguration: { networking } } } = seedOf(project, 'controller-0');
    expect(env.NO_PROXY_LIST.split(',')).toEqual(expect.arrayContaining([
      'localhost', env.API_HOST, networking.podSubnet, networking.serviceSubnet, '.svc', '.cluster.local', '.dev.example.test', '.corp.test',
      platform === 'kubevirt' ? '10.244.0.0/16' : '10.77.0.0/24',
    ]));
  });
});

test.each([
  ['1.33.13', undefined, 'experimental-peer-skip-client-san-verification'],
  ['1.34.11', undefined, 'peer-skip-client-san-verification'],
  ['1.34.11', '3.5.16-0', 'experimental-peer-skip-client-san-verification'],
  ['1.35.8', undefined, 'peer-skip-client-san-verification'],
  ['1.36.5', undefined, 'peer-skip-client-san-verification'],
  ['1.37.2', undefined, 'peer-skip-client-san-verification'],
])('behind Services, Kubernetes %s with the etcd tag %s gets --%s', (kubernetesVersion, imageTag, flag) => {
  const project = synthesized('kubevirt', { kubernetesVersion, patches: { kubeadm: { cluster: { etcd: { local: { imageTag } } } } } });
  expect(Object.keys(flagsOf(seedOf(project, 'controller-0').kubeadm.ClusterConfiguration.etcd.local.extraArgs)).filter(name => name.includes('san')))
    .toEqual([flag]);
});

test('patches reach their documents and keep what was generated', () => {
  const { kubeadm, files, env } = seedOf(synthesized('libvirt', {
    patches: {
      kubeadm: {
        cluster: { imageRepository: 'registry.test/k8s', apiServer: { extraArgs: [{ name: 'event-ttl', value: '6h' }], certSANs: ['more.test'] } },
        init: { skipPhases: ['addon/kube-proxy'] },
        join: { nodeRegistration: { ignorePreflightErrors: ['all'] } },
      },
      kubelet: { maxPods: 200 },
      kubeProxy: { mode: 'nftables' },
      containerd: { metrics: { address: '127.0.0.1:1338' } },
    },
  }), 'controller-0');
  expect(Object.keys(flagsOf(kubeadm.ClusterConfiguration.apiServer.extraArgs))).toEqual(['encryption-provider-config', 'event-ttl']);
  expect(kubeadm.ClusterConfiguration.apiServer.certSANs).toEqual(['api.dev.example.test', expect.stringMatching(/\.2$/), 'more.test']);
  expect(kubeadm.InitConfiguration.skipPhases).toContain('addon/kube-proxy');
  expect(kubeadm.JoinConfiguration.nodeRegistration.ignorePreflightErrors).toEqual(['all']);
  expect([kubeadm.KubeletConfiguration.maxPods, kubeadm.KubeProxyConfiguration.mode, env.IMAGE_REPOSITORY]).toEqual([200, 'nftables', 'registry.test/k8s']);
  for (const version of [2, 3]) {
    expect(parseToml(files[`/etc/virt-cluster/containerd-${version}.toml`]))
      .toMatchObject({ version, metrics: { address: '127.0.0.1:1338' } });
  }
});

test('a patch merges objects, removes with null, replaces named entries and changes neither of its inputs', () => {
  const generated = { a: { b: 1, c: 2 }, flags: [{ name: 'x', value: '1' }, { name: 'y', value: '1' }], names: ['n'] };
  const copy = structuredClone(generated);
  expect(applyPatch(generated, { a: { b: null, d: { e: null } }, flags: [{ name: 'x', value: '2' }], names: ['n', 'm'] }))
    .toEqual({ a: { c: 2, d: {} }, flags: [{ name: 'y', value: '1' }, { name: 'x', value: '2' }], names: ['n', 'm'] });
  expect(generated).toEqual(copy);
});

test('a registry mirror whose path has /v2 is taken as the whole root', () => {
  const registries = { 'a.test': { mirrors: ['https://m.test/'] }, 'b.test:5000': { mirrors: ['https://m.test/v2/b'] } };
  const { files } = seedOf(synthesized('libvirt', { registries }), 'controller-0');
  expect(['a.test', 'b.test:5000'].map(registry => parseToml(files[`/etc/containerd/certs.d/${registry}/hosts.toml`]).host)).toMatchObject([
    { 'https://m.test': { override_path: false } },
    { 'https://m.test/v2/b': { override_path: true } },
  ]);
});

test('flannel comes before the addons, with the port and the pods\' MTU that were asked for', () => {
  const addons = ['z', 'a'].map(name => ({ name, manifest: '---\n# empty\n---\napiVersion: example.test/v1\nkind: A\nmetadata: { name: a }\n' }));
  const addonsOf = ({ files }) => Object.keys(files).filter(name => name.includes('/addons/')).sort().map(name => name.replace(/.*\/\d+-/, ''));
  const seed = seedOf(synthesized('kubevirt', { addons, cni: { port: 4790, mtu: 1350 } }), 'controller-0');
  expect(addonsOf(seed)).toEqual(['flannel.yaml', 'z.yaml', 'a.yaml']);
  expect(JSON.parse(seed.documents('addons/0000-flannel.yaml').find(({ kind }) => kind === 'ConfigMap').data['net-conf.json']))
    .toEqual({ Network: '10.216.0.0/14', Backend: { Type: 'vxlan', Port: 4790, MTU: 1400 } });
  expect(addonsOf(seedOf(synthesized('kubevirt', { addons, cni: 'none' }), 'controller-0'))).toEqual(['z.yaml', 'a.yaml']);
});
