import fs from 'node:fs';
import path from 'node:path';
import { addonsOf, ALL_FEATURES } from '../support/presets';
import { seedOf } from '../support/seed';
import { Description, faultsOf, PlatformName, stored, synthesized, yamlDocuments } from '../support/synth';
import { Identity } from 'cdk-virt-cluster';

const WORKERS = { workerPools: { general: { count: 1 } } };
const LAN = { mode: 'bridge', bridge: 'br0', cidr: '192.168.1.0/24', range: { first: '192.168.1.50', last: '192.168.1.99' } } as const;

function balanced(network: object, first?: number, last?: number, prefix = '192.168.1'): Description {
  const range = first === undefined ? undefined : { first: `${prefix}.${first}`, last: `${prefix}.${last}` };
  return { libvirt: { network }, features: { loadBalancer: { range } } };
}

function poolOf(description: Description) {
  return yamlDocuments(addonsOf('libvirt', description)['metallb-addresses'].manifest)[0].spec.addresses;
}

function kubeadmDocument(description: Description, kind: string) {
  const { files } = seedOf(synthesized('libvirt', description), 'controller-0');
  return yamlDocuments(files['/etc/virt-cluster/kubeadm-init.yaml']).find(document => document.kind === kind);
}

test('a feature that is off installs nothing and records nothing', () => {
  const features = Object.fromEntries(Object.keys(ALL_FEATURES).map(name => [name, false]));
  expect(Object.keys(addonsOf('libvirt', { features }))).toEqual(['flannel', 'ingress-lease']);
  expect(JSON.stringify(synthesized('libvirt', { features }).record)).not.toContain('features');
});

test('the pod network comes first, and CRDs before what needs them', () => {
  expect(Object.keys(addonsOf('libvirt', { ...WORKERS, cni: 'calico', features: ALL_FEATURES }))).toEqual([
    'calico-crds', 'calico-namespace', 'tigera-operator', 'local-path-provisioner', 'metrics-server', 'metallb', 'metallb-addresses',
    'gateway-api', 'traefik', 'ingress-lease',
  ]);
});

test('a version is recorded when the feature is turned on, and the record wins over the library', () => {
  const project = stored('libvirt');
  project.synth({ features: { metrics: true } });
  const file = path.join(project.assets, 'identity.json');
  expect(project.record.defaults).toMatchObject({ 'features.metrics.version': '0.9.0' });
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('"0.9.0"', '"0.8.0"'));
  project.synth({ features: { metrics: true } });
  expect(Object.values(seedOf(project, 'controller-0').files).join('')).toContain('v0.8.0');
});

test('Kubernetes 1.33 gets a metrics-server that supports it', () => {
  expect(addonsOf('libvirt', { kubernetesVersion: '1.33.4', features: { metrics: true } })['metrics-server'].values.image.tag).toBe('v0.8.1');
});

test('each release of kube-network-policies has the manifest that runs it, with its checksum', () => {
  const addonFor = (version: string) => addonsOf('libvirt', { features: { networkPolicy: { version } } })['kube-network-policies'];
  // The file at the tag v1.1.1 runs the image 1.1.0.
  expect(addonFor('v1.1.1')).toMatchObject({ url: expect.stringContaining('/raw/45736824'), sha256: expect.stringMatching(/^a8345bd4[0-9a-f]{56}$/) });
  expect(addonFor('1.1.0')).toMatchObject({ url: expect.stringContaining('/raw/95329040'), sha256: expect.stringMatching(/^5491e036[0-9a-f]{56}$/) });
});

test('the user\'s values merge as in Helm: lists replace, and null reaches the chart', () => {
  const values = { image: { repository: 'mine' }, tolerations: [], resources: null };
  expect(addonsOf('libvirt', { features: { metrics: { values } } })['metrics-server'].values)
    .toEqual({ image: { repository: 'mine', tag: 'v0.9.0' }, tolerations: [], resources: null });
});

test('features add the settings of the kubelet and kube-proxy that they need to the user\'s', () => {
  const description = { features: { metrics: true, loadBalancer: true }, patches: { kubelet: { maxPods: 50 }, kubeProxy: { mode: 'ipvs' } } };
  expect(kubeadmDocument(description, 'KubeletConfiguration')).toMatchObject({ maxPods: 50, serverTLSBootstrap: true });
  expect(kubeadmDocument(description, 'KubeProxyConfiguration')).toMatchObject({ ipvs: { strictARP: true } });
});

test('under Cluster API, only the controllers of a cluster that needs it get the approver', () => {
  const hasApprover = (description: Description) => ['KubeadmControlPlane', 'KubeadmConfigTemplate']
    .map(kind => JSON.stringify(synthesized('cluster-api', { ...WORKERS, ...description }).object(kind)).includes('virt-cluster-approve'));
  expect(hasApprover({})).toEqual([false, false]);
  expect(hasApprover({ patches: { kubelet: { serverTLSBootstrap: true } } })).toEqual([true, false]);
  const join = { nodeRegistration: { kubeletExtraArgs: [{ name: 'rotate-server-certificates', value: 'true' }] } };
  expect(hasApprover({ patches: { kubeadm: { join } } })).toEqual([true, false]);
});

describe('load balancers', () => {
  test('get the last eighth of the cluster\'s network, in both families', () => {
    expect(poolOf(balanced({ cidr: '10.1.2.0/24' }))).toEqual(['10.1.2.223-10.1.2.254']);
    const dualStack = { podCidrs: ['10.208.0.0/14', 'fd00:1::/56'], serviceCidrs: ['10.212.0.0/16', 'fd00:2::/112'] };
    expect(poolOf({ ...dualStack, ...balanced({ cidr: '10.1.2.0/28', ipv6Cidr: 'fd00:3::/64' }) })).toEqual(['10.1.2.13-10.1.2.14', 'fd00:3::d-fd00:3::e']);
    expect(poolOf(balanced(LAN, 100, 110))).toEqual(['192.168.1.100-192.168.1.110']);
  });

  test('leave the deployed network as it is', () => {
    const networkOf = (features = {}) => synthesized('libvirt', { features }).terraform.resource.libvirt_network;
    expect(networkOf({ loadBalancer: true })).toEqual(networkOf());
  });

  test('keep a pool that is added later out of their range', () => {
    expect(faultsOf('libvirt', balanced({ cidr: '10.1.2.0/28' }), cluster => cluster.addWorkerPool('w', { count: 3 })))
      .toContain('it holds 10.1.2.13, the address of w-2');
  });

  test.each([
    [[150, 159], [110, 119], 'no fault'],
    [[150, 159], [105, 119], 'has some of those addresses'],
    [[150, 159], [40, 50], 'has some of those addresses'],
    [[108, 119], [160, 169], 'are in features.loadBalancer.range of the cluster "main/dev"'],
  ])('of two clusters on a LAN stay apart, where the second has nodes in %j and Services in %j', ([first, last], [from, to], message) => {
    const network = { ...LAN, routerId: 20, range: { first: `192.168.1.${first}`, last: `192.168.1.${last}` } };
    const second = { ...balanced(network, from, to), identity: Identity.forTesting() };
    expect(faultsOf('libvirt', balanced({ ...LAN, routerId: 10 }, 100, 109), (_, app) => app.addCluster(second, 'second'))).toContain(message);
  });

  test('are announced by controllers only where those run workloads', () => {
    const announces = (controllers = {}) => addonsOf('libvirt', { controllers, features: { loadBalancer: true } }).metallb.values.speaker.ignoreExcludeLB;
    expect([announces(), announces({ taints: [] })]).toEqual([false, true]);
  });

  test.each(['kubevirt', 'cluster-api'] as const)('come from the cloud provider on %s', platform => {
    expect(addonsOf(platform, { features: { loadBalancer: true } })).not.toHaveProperty('metallb');
    expect(synthesized(platform, { features: { loadBalancer: true } }).object('Deployment', 'cloud-provider')).toBeDefined();
  });
});

test.each([
  [undefined, true],
  [{}, false],
  [{ storageClasses: { fast: {}, slow: {} } }, false],
  [{ storageClasses: { fast: { isDefault: false } } }, true],
])('with csi set to %j, there is exactly one default class', (csi, isLocalDefault) => {
  const description = { kubevirt: { csi: csi && { ...csi, image: 'driver:1' } }, features: { storage: true } };
  expect(addonsOf('kubevirt', description)['local-path-provisioner'].values.storageClass.defaultClass).toBe(isLocalDefault);
  const ofCsi = JSON.stringify(synthesized('kubevirt', description).manifests).match(/is-default-class\W+true/g) ?? [];
  expect(ofCsi).toHaveLength(isLocalDefault ? 0 : 1);
});

test('the ingress controller turns the ingress on, and listens where that leads', () => {
  const features = { ingressController: true };
  expect(synthesized('kubevirt', { ...WORKERS, features }).object('Service', 'ingress').spec.ports).toMatchObject([{ targetPort: 80 }, { targetPort: 443 }]);
  const { values } = addonsOf('libvirt', { features, ingress: { httpPort: 8080, pool: 'controllers' } }).traefik;
  expect(values.ports).toEqual({ web: { hostPort: 8080 }, websecure: { hostPort: 443 } });
  expect(JSON.stringify(values.affinity)).toContain('"Exists"');
});

test('the pod network\'s plugin and port are frozen, for sync too', () => {
  const project = synthesized('libvirt', { cni: 'cilium' });
  expect(JSON.stringify(project.terraform)).toContain('cilium on port 8472');
  expect(seedOf(project, 'controller-0').files['/etc/virt-cluster/node.env']).toContain('POD_NETWORK=\'cilium on port 8472\'');
});

test.each<[PlatformName, object, string]>([
  ['libvirt', { features: { metric: true } }, 'features.metric: no such prop; did you mean "metrics"?'],
  ['libvirt', { features: { metrics: 'yes' } }, 'features.metrics: got "yes"; give true, false or an object'],
  ['libvirt', { features: { storage: { version: 'latest' } } }, 'give a whole version such as "0.0.37"'],
  ['libvirt', { features: { storage: { path: 'data' } } }, 'features.storage.path: got "data"; give an absolute path'],
  ['libvirt', { features: { storage: { path: '/a/../b' } } }, 'give an absolute path'],
  ['libvirt', { features: { metrics: true }, patches: { kubelet: { serverTLSBootstrap: false } } }, 'features.metrics verifies'],
  ['libvirt', { features: { ingressController: true }, ingress: false }, 'ingress: got false; features.ingressController'],
  ['libvirt', { features: { ingressController: true } }, 'the cluster has no workers to take it'],
  ['libvirt', { features: { networkPolicy: { version: '1.1.1' } }, cni: 'cilium' }, 'cilium enforces the policies itself'],
  ['libvirt', { features: { networkPolicy: { version: '1.2.0' } } }, 'give one of 1.1.1, 1.1.0, 1.0.0, 0.9.2'],
  ['libvirt', { cni: { version: '1.20.0' } }, 'flannel\'s version is components.flannel'],
  ['libvirt', { cni: 'calico', components: { flannel: '0.28.9' } }, 'cni is "calico", so leave it out'],
  ['libvirt', balanced(LAN), 'features.loadBalancer.range: is required on a bridge'],
  ['libvirt', balanced(LAN, 99, 110), 'it overlaps platform.network.range'],
  ['libvirt', balanced(LAN, 40, 110), 'it overlaps platform.network.range'],
  ['libvirt', balanced(LAN, 1, 9), 'it holds the gateway\'s address'],
  ['libvirt', balanced(LAN, 110, 100), 'the lower one first'],
  ['libvirt', balanced(LAN, 100, 110, '192.168.2'), 'give addresses from 192.168.1.1 to 192.168.1.254'],
  ['libvirt', balanced({ cidr: '192.168.1.0/24' }, 4, 9), 'it holds the bastion\'s address'],
  ['libvirt', balanced({ cidr: '192.168.1.0/24' }, 5, 10), 'the address of controller-0'],
  ['kubevirt', { features: { loadBalancer: { version: '0.16.1' } } }, 'features.loadBalancer.version: is for MetalLB on libvirt'],
  ['kubevirt', { features: { loadBalancer: true }, kubevirt: { cloudProvider: false } }, 'features.loadBalancer needs it'],
  ['kubevirt', { cni: { plugin: 'cilium', port: 8472 } }, 'the infra cluster\'s own overlay is likely to use it'],
  ['kubevirt', { cni: { plugin: 'calico', mtu: 1400 }, kubevirt: { mtu: 1400 } }, 'leaves room for 1350'],
])('%s refuses %j', (platform, description, message) => {
  expect(faultsOf(platform, description)).toContain(message);
});

test('synth says so when nothing would enforce an addon\'s NetworkPolicy', () => {
  const policy = { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name: 'closed' }, spec: { podSelector: {} } };
  const isWarned = (more: object) => synthesized('libvirt', { addons: [{ name: 'shop', manifest: [policy] }], ...more })
    .printed.includes('flannel ignores the NetworkPolicy in the addon shop');
  expect([{}, { features: { networkPolicy: true } }, { cni: 'cilium' }].map(isWarned)).toEqual([true, false, false]);
});
