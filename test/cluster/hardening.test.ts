import { Cidr } from '../../lib/util/cidr';
import { apiServer, cluster, controllerFile, controllerManager, etcd, kubelet, kubeletFlags, kubeProxy, scheduler } from '../support/patches';
import { addonsOf, ALL_FEATURES } from '../support/presets';
import { flagsOf, seedOf } from '../support/seed';
import { Description, faultsOf, Project, synthesized, yamlDocuments } from '../support/synth';

const CIS = { hardening: 'cis' } as const;
const OIDC = { issuerUrl: 'https://sso.example.test/realm/', clientId: 'kubernetes' };
const CA = synthesized('libvirt').record.certificates.etcd;
const FILES = '/etc/virt-cluster/api-server';

const oidc = (options: object) => ({ oidc: { ...OIDC, ...options } });
const rule = (more: object) => ({ auditLog: { rules: [{ level: 'None', ...more }] } });
const controllerOf = (description: Description) => seedOf(synthesized('libvirt', description), 'controller-0');
const apiServerOf = (description: Description) => controllerOf(description).kubeadm.ClusterConfiguration.apiServer;
const warningIds = ({ printed }: Project) => [...printed.matchAll(/acknowledgeWarning\('(.*?)'\)/g)].map(([, id]) => id);

test.each<[object, string]>([
  [{ hardening: true }, 'hardening: got true; give a string'],
  [{ ...CIS, auditLog: false }, 'auditLog: got false; hardening needs an audit log'],
  [{ auditLog: { rules: [] } }, 'auditLog.rules: got []; give at least one rule'],
  [rule({ level: 'metadata' }), 'did you mean "Metadata"?'],
  [rule({ resources: [{ group: 'apps/v1' }] }), 'give one API group with no version'],
  [rule({ resources: [{ group: '*' }] }), 'give one API group'],
  [rule({ resources: [{ resourceNames: ['a'] }] }), 'rules[0].resources[0].resources: is required with resourceNames'],
  [rule({ nonResourceURLs: ['/a*b'] }), 'has "*" only at its end'],
  [rule({ nonResourceURLs: ['/a'], namespaces: ['b'] }), 'the rule names resources or namespaces too'],
  [{ auditLog: { maxAgeDays: 7 }, ...apiServer({ 'audit-log-maxage': 9 }) }, 'auditLog.maxAgeDays sets this flag'],
  [{ oidc: { issuerUrl: OIDC.issuerUrl } }, 'oidc.clientId: is required'],
  [oidc({ issuerUrl: 'http://sso.example.test' }), 'give an https:// URL'],
  [oidc({ issuerUrl: 'https://sso.example.test/.well-known/openid-configuration' }), 'give the "issuer" that this document names'],
  [oidc({ groupsPrefix: 'system:' }), '"system:" is Kubernetes\' own'],
  [oidc({ signingAlgorithms: ['HS256'] }), 'oidc.signingAlgorithms[0]: got "HS256"'],
  [oidc({ caCertificate: 'ca.pem' }), 'that is a file\'s name'],
  [{ ...oidc({}), ...apiServer({ 'oidc-client-id': 'other' }) }, 'oidc.clientId sets this flag'],
  [{ ...oidc({}), ...apiServer({ 'authentication-config': '/etc/a' }), ...controllerFile('/etc/a') }, 'the API server takes it or the prop oidc'],
])('refuses %j', (description, message) => {
  expect(faultsOf('libvirt', description)).toMatch(/has a fault/);
  expect(faultsOf('libvirt', description)).toContain(message);
});

test('each file that a flag names is on the controllers alone, in a mounted folder, and a change of it restarts the API server', () => {
  const project = synthesized('kubevirt', { ...CIS, ...oidc({ caCertificate: CA }), workerPools: { w: {} } });
  const { extraArgs, extraVolumes } = seedOf(project, 'controller-0').kubeadm.ClusterConfiguration.apiServer;
  const named = extraArgs.map(({ value }) => value).filter(value => value.startsWith(FILES)).sort();
  const on = (node: string) => Object.keys(seedOf(project, node).files).filter(file => file.startsWith(FILES)).sort();
  expect([on('controller-0'), on('w-0')]).toEqual([named, []]);
  expect(extraVolumes.map(({ mountPath, readOnly }) => [mountPath, readOnly])).toEqual([[FILES, true], ['/var/log/kubernetes/audit', false]]);
  const { entries } = JSON.parse(project.asset('desired-state.json'));
  expect(entries.filter(({ path }) => path?.startsWith(FILES)).map(({ prop, onChange }) => `${prop} ${onChange}`))
    .toEqual(['hardening', 'auditLog', 'oidc'].map(prop => `${prop} restart-kube-apiserver`));
  expect(warningIds(project)).toEqual([]);
});

test('the issuer\'s URL stays as it is, and a dollar sign stays text in the pod\'s command', () => {
  expect(flagsOf(apiServerOf(oidc({ clientId: '$(HOME)' })).extraArgs)).toMatchObject({ 'oidc-issuer-url': OIDC.issuerUrl, 'oidc-client-id': '$$(HOME)' });
});

test('a patch wins over a default, and its lists are added to', () => {
  const own = { 'audit-log-path': '/var/log/own/a.log', 'audit-log-maxage': 90, 'enable-admission-plugins': 'AlwaysPullImages' };
  const { extraArgs, extraVolumes } = apiServerOf({ ...CIS, ...apiServer(own) });
  expect(flagsOf(extraArgs)).toMatchObject({
    'audit-log-path': '/var/log/own/a.log',
    'audit-log-maxage': '90',
    'audit-log-maxsize': '100',
    'enable-admission-plugins': 'NodeRestriction,AlwaysPullImages,DenyServiceExternalIPs',
  });
  expect(extraArgs).toHaveLength(Object.keys(flagsOf(extraArgs)).length);
  expect(extraVolumes.map(({ mountPath }) => mountPath)).toEqual(['/var/log/own', FILES]);
  expect(flagsOf(apiServerOf({ ...CIS, ...apiServer({ 'disable-admission-plugins': 'DenyServiceExternalIPs' }) }).extraArgs))
    .not.toHaveProperty('enable-admission-plugins');
  expect(controllerOf({ ...CIS, ...kubelet({ seccompDefault: false }) }).kubeadm.KubeletConfiguration)
    .toMatchObject({ seccompDefault: false, serverTLSBootstrap: true });
  expect(controllerOf({ ...CIS, ...cluster({ scheduler: null }) }).kubeadm.ClusterConfiguration.scheduler)
    .toEqual({ extraArgs: [{ name: 'profiling', value: 'false' }] });
});

test.each<[Description, string]>([
  [apiServer({ profiling: true }), '1.2.15'],
  [apiServer({ 'audit-log-maxbackup': 0 }), '1.2.18'],
  [{ auditLog: { maxAgeDays: 7 } }, '1.2.17'],
  [controllerManager({ 'bind-address': '0.0.0.0' }), '1.3.7'],
  [scheduler({ 'bind-address': '0.0.0.0' }), '1.4.2'],
  [etcd({ 'auto-tls': true }), '2.3'],
  [kubelet({ serverTLSBootstrap: 'false' }), '1.2.5'],
  [kubelet({ authentication: { anonymous: { enabled: true } } }), '4.2.1'],
  [kubeletFlags({ 'authorization-mode': 'AlwaysAllow' }), '4.2.2'],
  [kubeProxy({ metricsBindAddress: '0.0.0.0:10249' }), '4.3.1'],
])('%j gets a warning under hardening alone, for check %s', (description, check) => {
  const ofBenchmark = (more: Description) => warningIds(synthesized('libvirt', { ...description, ...more })).filter(id => id.startsWith('cis-'));
  expect([ofBenchmark(CIS), ofBenchmark({})]).toEqual([[`cis-${check}`], []]);
});

test('an addon whose pods would be kept out is refused, until its namespace allows them', () => {
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'agent' }, spec: { hostNetwork: true, containers: [{ name: 'a', image: 'a' }] } };
  const open = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'agents', labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } } };
  const withPod = (namespace: string, ...more: object[]) => synthesized('libvirt', { ...CIS, addons: [{ name: 'a', namespace, manifest: [...more, pod] }] });
  expect(() => withPod('agents')).toThrow('hardening: refuses the pods of the Pod agent in the addon a, which use hostNetwork.');
  const mayOpenIt = { name: 'b', url: 'https://example.test/b.yaml', sha256: 'ab'.repeat(32) };
  expect(warningIds(synthesized('libvirt', { ...CIS, addons: [{ name: 'a', manifest: [pod] }, mayOpenIt] }))).toEqual(['pod-security']);
  expect([withPod('agents', open), withPod('kube-system')].flatMap(warningIds)).toEqual([]);
});

test.each(['flannel', 'cilium', 'calico'] as const)('%s and every feature run in a namespace that admits privileged pods', cni => {
  const description = { ...CIS, cni, features: ALL_FEATURES, workerPools: { w: {} } };
  const [{ plugins: [{ configuration }] }] = controllerOf(description).documents('api-server/admission.yaml');
  const addons = Object.values(addonsOf('libvirt', description));
  const objects = addons.flatMap(({ manifest = '' }) => yamlDocuments(manifest));
  const labelled = objects.filter(({ metadata }) => metadata.labels?.['pod-security.kubernetes.io/enforce'] === 'privileged');
  const workloads = objects.filter(({ spec }) => spec?.template).map(({ metadata }) => metadata);
  const used = [...addons.filter(({ helm }) => helm), ...workloads].map(({ namespace }) => namespace);
  expect(used.length).toBeGreaterThan(4);
  expect([...configuration.exemptions.namespaces, ...labelled.map(({ metadata }) => metadata.name)]).toEqual(expect.arrayContaining(used));
});

describe('under Cluster API', () => {
  const configOf = (description: Description) => synthesized('cluster-api', description).object('KubeadmControlPlane').spec.kubeadmConfigSpec;

  test('a controller gets the flags, the files and the approver of serving certificates', () => {
    const { clusterConfiguration, files } = configOf({ ...CIS, oidc: OIDC });
    expect(flagsOf(clusterConfiguration.apiServer.extraArgs)).toMatchObject({ 'profiling': 'false', 'oidc-client-id': 'kubernetes' });
    expect(Object.fromEntries(files.map(({ path, permissions }) => [path, permissions]))).toMatchObject({
      [`${FILES}/audit-policy.yaml`]: '0644',
      '/opt/virt-cluster/harden': '0755',
      '/opt/virt-cluster/approve': '0755',
      '/etc/systemd/system/kubelet.service.d/10-kubeadm.conf': '0600',
    });
  });

  test('other audit rules replace the controllers and no worker, and hardening cannot go on', () => {
    const [before, after, hardened] = [{ auditLog: true }, rule({}), CIS].map(more =>
      synthesized('cluster-api', { workerPools: { w: {} }, ...more } as Description));
    expect(after.object('KubeadmControlPlane')).not.toEqual(before.object('KubeadmControlPlane'));
    expect(after.object('KubeadmConfigTemplate')).toEqual(before.object('KubeadmConfigTemplate'));
    expect(hardened.object('ConfigMap', 'frozen-patches').data).not.toEqual(before.object('ConfigMap', 'frozen-patches').data);
  });

  test('only one claim can be required', () => {
    expect(faultsOf('cluster-api', oidc({ requiredClaims: { a: 'b', c: 'd' } }))).toMatch(/has a fault:\n {2}- oidc.requiredClaims: .*give one claim/);
  });
});

describe.each(['kubevirt', 'cluster-api'] as const)('on %s, the CSI driver', platform => {
  const withCsi = (csi: unknown) => ({ kubevirt: { csi }, clusterApi: { csi } }) as Description;

  test.each([true, {}, ...[':5000/driver', '/driver:latest', '/driver:main', '/driver@sha256:12'].map(rest => ({ image: `registry.test${rest}` }))])(
    'is refused as %j', csi => expect(faultsOf(platform, withCsi(csi))).toMatch(/platform.csi.image: .*@DIGEST/));

  test.each(['registry.test/driver:2026-01', `registry.test/driver:latest@sha256:${'a'.repeat(64)}`])('runs %s on both sides', image => {
    expect(JSON.stringify(synthesized(platform, withCsi({ image })).manifests).split(image)).toHaveLength(3);
  });
});

describe('the API server\'s way to the issuer', () => {
  const proxy = { url: 'proxy.example.test:3128' };
  const withLogin = { url: 'http://me:sesame@proxy.example.test' };
  const variablesOf = (description: Description) => flagsOf(apiServerOf(description).extraEnvs ?? []);

  test('is the proxy, and its way to kubelets, pods and Services is not', () => {
    const { HTTPS_PROXY, NO_PROXY } = variablesOf({ oidc: OIDC, proxy });
    expect(HTTPS_PROXY).toBe('http://proxy.example.test:3128');
    expect(NO_PROXY.split(',')).toEqual(expect.arrayContaining(['.svc', '0.0.0.0/0', '::/0']));
  });

  test('is the proxy for an issuer with an address, and for no other address', () => {
    const ranges = variablesOf({ ...oidc({ issuerUrl: 'https://192.0.2.7' }), proxy }).NO_PROXY.split(',').filter(entry => entry.includes('/'));
    const isDirect = (address: string) => ranges.some(range => new Cidr(range).has(address));
    expect(['0.0.0.1', '192.0.2.6', '192.0.2.7', '192.0.2.8', '255.0.0.1', 'fd00::1'].filter(address => !isDirect(address))).toEqual(['192.0.2.7']);
  });

  test.each(['sso.example.test', '.example.test', 'example.test', '*'])('is direct with %s in noProxy', entry => {
    expect(variablesOf({ oidc: OIDC, proxy: { ...withLogin, noProxy: [entry] } })).toEqual({});
  });

  test('is never a proxy with a login, which the pod would show', () => {
    const faults = faultsOf('libvirt', { oidc: OIDC, proxy: withLogin });
    expect(faults).toMatch(/oidc.issuerUrl: is reached through the proxy, .* proxy.noProxy/);
    expect(faults).not.toContain('sesame');
    const own = cluster({ apiServer: { extraEnvs: { HTTPS_PROXY: 'http://open.example.test' } } });
    expect(variablesOf({ oidc: OIDC, proxy: withLogin, ...own })).toEqual({ HTTPS_PROXY: 'http://open.example.test' });
  });

  test('has the extra CAs mounted', () => {
    expect(apiServerOf({ oidc: OIDC, extraCaCertificates: [CA] }).extraVolumes).toMatchObject([{ mountPath: FILES }]);
  });
});
