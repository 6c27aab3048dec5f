import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { ApiObject, App, Chart, JsonPatch, Testing } from 'cdk8s';
import { apiServer } from '../support/patches';
import { seedOf } from '../support/seed';
import { Description, faultsOf, newApp, Project, synthesized, yamlDocuments } from '../support/synth';
import { EVERY_FEATURE } from '../support/tenants';
import { BAD_PATCHES, GOOD_PATCH } from '../support/vm-patches';
import { Identity, INFRA_ID_LABEL } from 'cdk-virt-cluster';
import { KubeVirtPlatformProps } from 'cdk-virt-cluster/kubevirt';

const identity = Identity.forTesting();
const WORKER = { workerPools: { w: {} } };

test('every object, pod and disk carries the infra-id, in its name and as a label', () => {
  const project = synthesized('kubevirt', EVERY_FEATURE);
  const { infraId } = project.record;
  const objects = [...project.manifests, ...project.secrets];
  expect(new Set(objects.map(({ kind }) => kind)).size).toBe(14);
  for (const { metadata, spec } of objects) {
    expect(metadata.name.startsWith(`${infraId}-`)).toBe(true);
    const sets = [metadata.labels, spec?.template?.metadata.labels, spec?.selector?.matchLabels ?? spec?.selector, spec?.podSelector?.matchLabels];
    for (const labels of sets.filter(Boolean)) expect(labels[INFRA_ID_LABEL]).toBe(infraId);
  }
});

test.each<[Description, object, RegExp]>([
  [{}, { port: 6443 }, /^https:\/\/dev-\w+-api\.default\.svc\.cluster\.local:6443$/],
  [{ kubevirt: { apiService: { type: 'LoadBalancer' } }, apiEndpoint: { port: 443 } }, { port: 443 }, /^https:\/\/api\.dev\.example\.test:443$/],
  [{ kubevirt: { apiService: { type: 'LoadBalancer', port: 8443, loadBalancerIP: '192.0.2.9' } } }, { port: 8443 }, /192.0.2.9:8443$/],
  [{ kubevirt: { apiService: { type: 'NodePort' } }, apiEndpoint: { host: '192.0.2.1', port: 30443 } }, { port: 6443, nodePort: 30443 }, /192.0.2.1:30443$/],
  [{ kubevirt: { apiService: { type: 'NodePort', nodePort: 31000 } }, apiEndpoint: { host: 'a.test' } }, { nodePort: 31000 }, /a.test:31000$/],
  [{ kubevirt: { apiService: { type: 'NodePort', nodePort: 31000 } }, apiEndpoint: { host: 'a.test', port: 443 } }, { nodePort: 31000 }, /a.test:443$/],
])('the Service, the policy, the probe, the API servers and the kubeconfig agree on %j', (description, expectedPort, server) => {
  const project = synthesized('kubevirt', description);
  const { metadata, spec: { ports: [port] } } = project.object('Service', '-api');
  const { InitConfiguration, ClusterConfiguration } = seedOf(project, 'controller-0').kubeadm;
  expect(port).toMatchObject({ ...expectedPort, targetPort: InitConfiguration.localAPIEndpoint.bindPort });
  expect(ClusterConfiguration.controlPlaneEndpoint).toBe(`${metadata.name}.default.svc.cluster.local:${port.port}`);
  expect(project.object('VirtualMachine').spec.template.spec.readinessProbe.httpGet.port).toBe(port.targetPort);
  expect(project.object('NetworkPolicy', '-api').spec.ingress[0].ports[0].port).toBe(port.targetPort);
  const { server: dialled } = yamlDocuments(project.asset('kubeconfig'))[0].clusters[0].cluster;
  expect(dialled).toMatch(server);
  expect(ClusterConfiguration.apiServer.certSANs).toContain(new URL(dialled).hostname);
});

test('the API Service is the user\'s to shape, and further names reach the certificate', () => {
  const own = {
    type: 'LoadBalancer',
    loadBalancerClass: 'a.test/b',
    loadBalancerSourceRanges: ['192.0.2.0/24'],
    externalTrafficPolicy: 'Local',
    clusterIP: '10.96.0.9',
  } as const;
  const project = synthesized('kubevirt',
    { kubevirt: { apiService: { ...own, patch: { spec: { sessionAffinity: 'ClientIP' } } } }, apiEndpoint: { certificateNames: ['K8s.test'] } });
  expect(project.object('Service', '-api').spec).toMatchObject({ ...own, sessionAffinity: 'ClientIP' });
  expect(seedOf(project, 'controller-0').kubeadm.ClusterConfiguration.apiServer.certSANs).toEqual(expect.arrayContaining(['k8s.test', '10.96.0.9']));
});

test.each<[KubeVirtPlatformProps, string, Description?]>([
  [{ apiService: { type: 'NodePort' } }, 'apiEndpoint.host: is required with a NodePort Service'],
  [{ apiService: { type: 'NodePort' } }, 'node ports are from 30000 to 32767', { apiEndpoint: { host: 'a.test', port: 443 } }],
  [{ apiService: { nodePort: 30000 } }, 'a ClusterIP Service has none'],
  [{ apiService: { loadBalancerIP: '192.0.2.1' } }, 'apiService.loadBalancerIP: a ClusterIP Service has none'],
  [{ apiService: { patch: { spec: { selector: {} } } } }, 'the selector is the library\'s'],
  [{ apiService: { labels: { [INFRA_ID_LABEL]: 'x' } } }, 'the library sets the labels with this prefix'],
  [{ apiService: { annotations: { a: '\u0085' } } }, 'kubectl would misread it'],
  [{ vmMetadata: { labels: { a: '0o7' } } }, 'platform.vmMetadata.labels.a: got "0o7"; kubectl would misread it'],
  [{ vmMetadata: { labels: { 'kubevirt.io/nodeName': 'a' } } }, 'KubeVirt or Cluster API sets this label'],
  [{ infraCidrs: ['10.0.0.0/8'] }, 'platform.infraCidrs: got "10.0.0.0/8"; it overlaps 10.216.0.0/14 of podCidrs'],
  [{}, 'the infra cluster\'s own overlay is likely to use it', { cni: { port: 8472 } }],
  [{}, '  - image.url: got "./image.qcow2"; KubeVirt imports from', { image: { os: 'debian-13', url: './image.qcow2' } }],
  [{ ingressRoute: { kind: 'Route' } }, 'the cluster has no ingress'],
  [{ ingressRoute: { kind: 'TLSRoute' } }, 'ingressRoute.gateway: is required for a TLSRoute', { ingress: true }],
  [{ networkPolicy: { isolateFromInfra: true } }, 'needs platform.infraCidrs'],
  [{ networkPolicy: { openPorts: [2379] } }, 'etcd uses this port'],
  [{ networkPolicy: { openPorts: [9879] } }, 'the overlay\'s port, 9879, would be open to all'],
  [{ ssh: { via: 'services', service: { loadBalancerIP: '192.0.2.1' } } }, 'they cannot share an address'],
  [{ ssh: { via: 'services' } }, 'two objects would be the Service "dev-test-a-ssh"', { controllers: { names: ['a', 'a-ssh', 'b'] } }],
  [{ sshKeysSecret: 'my.keys' }, 'with no dot, or the VMs get no pod'],
  [{ sshKeysSecret: 'keys' }, 'it has no guest agent', { image: { os: 'fedora-coreos' } }],
  [{ csi: { image: `quay.io/kubevirt/kubevirt-csi-driver@sha256:${'a'.repeat(64)}` } },
    'published for amd64 alone', { image: { os: 'debian-13', architecture: 'arm64' } }],
  [{ csi: { image: 'driver:1', storageClasses: { a: { isDefault: true }, b: { isDefault: true } } } }, 'has several default classes'],
  [{ imageCache: { size: '30Gi' } }, 'diskSize: got "20Gi"; the image needs 30Gi'],
  [{ instancetype: { name: 'u1.large' } }, 'controllers.cpus: platform.instancetype sets it too', { controllers: { cpus: 4 } }],
  [{ liveMigration: true, pools: { w: { gpus: ['a.test/b'] } } }, 'turn it off for the pool w', WORKER],
  [{ liveMigration: true, accessMode: 'ReadWriteOnce' }, 'cannot migrate with ReadWriteOnce disks'],
  [{ networks: [{ name: 'n', networkName: 'n', address: '192.0.2.1/24' }] }, 'controller-0 and w-0 would both have 192.0.2.1', WORKER],
  [{ pools: { v: {} } }, 'platform.pools.v: the cluster has no such pool; did you mean "w"?', WORKER],
  [{ nodes: { 'w-1': {} } }, 'platform.nodes.w-1: the cluster has no such node', WORKER],
  [{ secretsInChart: true, externalSecrets: { storeName: 'a' } }, 'externalSecrets is set too'],
  [{}, 'has over 63 characters', { workerPools: { w: { names: ['w'.repeat(40)], dataDisks: [{ name: 'd'.repeat(20), size: '1Gi' }] } } }],
])('refuses %j: %s', (kubevirt, message, description = {}) => {
  expect(faultsOf('kubevirt', { ...description, kubevirt })).toContain(message);
});

test.each(BAD_PATCHES)('a patch is refused with "%s": %j', (message, patch) => {
  expect(faultsOf('kubevirt', { kubevirt: { pools: { controllers: { patch } } } }))
    .toMatch(new RegExp(`platform.pools.controllers.patch: KubeVirt would refuse .*${message}`));
});

test('a patch that keeps the rules is merged in, over every feature', () => {
  const project = synthesized('kubevirt', { ...EVERY_FEATURE, kubevirt: { ...EVERY_FEATURE.kubevirt, nodes: { 'db-a': { patch: GOOD_PATCH } } } });
  const { terminationGracePeriodSeconds, volumes } = project.object('VirtualMachine', 'db-a').spec.template.spec;
  expect([terminationGracePeriodSeconds, volumes.map(({ name }) => name)]).toEqual([120, ['root', 'data-data', 'seed', 'scratch']]);
});

test('a node\'s settings lie over its pool\'s, and those over the platform\'s, also for a pool that is added later', () => {
  const project = new Project('kubevirt');
  const layer = (name: string) => ({ vmMetadata: { labels: { [name]: 'yes', last: name } }, tolerations: [{ key: name }] });
  project.synth({ identity, kubevirt: { ...layer('all'), pools: { w: layer('pool') }, nodes: { 'w-1': layer('node') } } },
    cluster => cluster.addWorkerPool('w', { count: 2 }));
  const { metadata, spec: { template } } = project.object('VirtualMachine', 'w-1');
  for (const { labels } of [metadata, template.metadata]) expect(labels).toMatchObject({ all: 'yes', pool: 'yes', node: 'yes', last: 'node' });
  expect(template.spec.tolerations).toEqual([{ key: 'node', operator: 'Exists' }]);
  expect(project.object('VirtualMachine', 'w-0').metadata.labels.last).toBe('pool');
});

test.each([
  ['docker://quay.io/containerdisks/debian:13',
    { source: { registry: { url: 'docker://quay.io/containerdisks/debian:13', platform: { architecture: 'amd64' } } } }],
  ['pvc://images/golden', { source: { pvc: { namespace: 'images', name: 'golden' } } }],
  ['datasource://images/debian', { sourceRef: { kind: 'DataSource', namespace: 'images', name: 'debian' } }],
])('the image %s is the source of the disk', (url, source) => {
  expect(synthesized('kubevirt', { image: { os: 'debian-13', url } }).object('DataVolume').spec).toEqual({ ...source, storage: expect.anything() });
});

test('with a cache, each image is imported once, under a name that follows its source', () => {
  const cachesOf = (url: string) => {
    const volumes = synthesized('kubevirt',
      { ...WORKER, image: { os: 'debian-13', url }, kubevirt: { imageCache: true } }).manifests.filter(({ kind }) => kind === 'DataVolume');
    const [cache, ...clones] = volumes.toSorted((a, b) => Number(!a.spec.source.http) - Number(!b.spec.source.http));
    expect([cache.spec.source.http.url, clones.map(({ spec }) => spec.source.pvc.name)]).toEqual([url, [cache.metadata.name, cache.metadata.name]]);
    return cache.metadata.name;
  };
  expect(cachesOf('https://a.test/1')).not.toBe(cachesOf('https://a.test/2'));
});

test('a first extra CA reaches CDI for the user\'s own image, and changes no disk of the publisher\'s', () => {
  const extraCaCertificates = [synthesized('libvirt').record.certificates.etcd];
  const project = synthesized('kubevirt', { extraCaCertificates, workerPools: { w: { image: { os: 'debian-13', url: 'https://a.test/b' } } } });
  expect(project.object('DataVolume', 'w-0-root').spec.source.http.certConfigMap).toBe(project.object('ConfigMap', 'extra-ca').metadata.name);
  expect(project.object('DataVolume', 'controller-0-root')).toEqual(synthesized('kubevirt').object('DataVolume'));
});

test('a Multus interface has one MAC in the VM and in the guest, and leaves the default route alone', () => {
  const project = synthesized('kubevirt', { kubevirt: { networks: [{ name: 'lan', networkName: 'a/b' }] } });
  const { nics, env } = seedOf(project, 'controller-0');
  const [pod, lan] = project.object('VirtualMachine').spec.template.spec.domain.devices.interfaces;
  expect(Object.keys(nics).sort()).toEqual(['extra-lan', 'primary']);
  expect(nics['extra-lan']).toMatchObject({ 'match': { macaddress: lan.macAddress }, 'dhcp4-overrides': { 'use-routes': false } });
  expect([pod.macAddress, env.PACKAGES]).toEqual([undefined, '(iptables qemu-guest-agent)']);
});

test('turning a feature on later changes no VM, no disk and no guard', () => {
  const settled = (description: Description) => synthesized('kubevirt', { ...WORKER, ...description }).manifests
    .filter(({ kind, immutable, metadata }) => (immutable || /^(VirtualMachine|DataVolume)$/.test(kind)) && !metadata.name.includes('bastion'));
  expect(settled({ ingress: true, kubevirt: { cloudProvider: true, csi: { image: 'driver:1' }, ssh: { via: 'bastion' }, networkPolicy: false } }))
    .toEqual(settled({}));
});

test('disks and the controllers\' Services are never pruned, and nothing else is kept', () => {
  const kept = synthesized('kubevirt',
    { workerPools: { w: { dataDisks: [{ name: 'd', size: '1Gi' }] } } }).manifests.filter(({ metadata: { annotations = {} } }) =>
    annotations['argocd.argoproj.io/sync-options'] === 'Prune=false,Delete=false' && annotations['kustomize.toolkit.fluxcd.io/prune'] === 'disabled');
  expect(kept.map(({ kind, metadata }) => `${kind} ${metadata.name.slice(10)}`))
    .toEqual(['Service controller-0', 'DataVolume controller-0-root', 'DataVolume w-0-root', 'DataVolume w-0-data-d']);
});

test('the namespace is the chart\'s unless one is given, and what is cluster-wide has none', () => {
  const namespaces = [undefined, 'own'].map(namespace => {
    const chart = new Chart(new App(), 'main', { namespace: 'charts' });
    newApp('kubevirt').addCluster({ identity, kubevirt: { namespace, csi: { image: 'driver:1', volumeExpansion: true } } }, 'dev', chart);
    return [...new Set(Testing.synth(chart)
      .map(({ kind, metadata }) => kind.startsWith('ClusterRole') ? `(${metadata.namespace || 'none'})` : metadata.namespace))];
  });
  expect(namespaces).toEqual([['charts', '(none)'], ['own', '(none)']]);
});

test('secretsInChart puts the same Secrets into the chart, at a first synth too', () => {
  const project = new Project('kubevirt');
  project.synth({ kubevirt: { secretsInChart: true } });
  const inChart = project.manifests.filter(({ kind }) => kind === 'Secret');
  expect(project.printed).not.toContain('secrets.k8s.yaml');
  project.synth();
  expect(inChart).toEqual(project.secrets);
});

test('each Secret reaches the hook, and its ExternalSecret is in the chart without the secrets too', () => {
  const onSecrets = jest.fn();
  const description = { kubevirt: { cloudProvider: true, externalSecrets: { storeName: 'vault', keyPrefix: 'k8s/' }, onSecrets } };
  const project = synthesized('kubevirt', description);
  const { manifests, secrets } = project;
  expect(onSecrets.mock.calls[0][0].map(({ name, data, yaml }) => [name, data, ...yamlDocuments(yaml)]))
    .toEqual(secrets.map(secret => [secret.metadata.name, secret.data, secret]));
  expect(manifests.filter(({ kind }) => kind === 'ExternalSecret')
    .map(({ spec }) => [spec.target.name, spec.dataFrom[0].extract.key, spec.target.template.metadata.labels]))
    .toEqual(secrets.map(({ metadata }) => [metadata.name, `k8s/${metadata.name}`, metadata.labels]));

  fs.rmSync(`${project.assets}/secrets.json`);
  process.env.VIRT_CLUSTER_PUBLIC_ONLY = '1';
  try {
    project.synth(description);
  } finally {
    delete process.env.VIRT_CLUSTER_PUBLIC_ONLY;
  }
  expect([project.manifests, onSecrets.mock.calls.length]).toEqual([manifests, 1]);
});

test.each([
  ['kubevirt', 'debian-13'], ['kubevirt', 'flatcar'], ['kubevirt', 'fedora-coreos'], ['cluster-api', 'debian-13'],
] as const)('on %s with %s, features and a bucket leave much of the 64 KiB that AWS Secrets Manager takes', (platform, os) => {
  const onSecrets = jest.fn();
  const options = { externalSecrets: { storeName: 'aws' }, onSecrets };
  const features = { loadBalancer: true, storage: true, metrics: true, networkPolicy: true, ingressController: true };
  const s3 = { endpoint: 'https://s3.test', bucket: 'backups', accessKeyId: 'id', secretAccessKey: 'secret' };
  const description: Description = { ...WORKER, image: { os }, controllers: { count: 3 }, features, etcdSnapshots: { s3 }, hardening: 'cis' };
  synthesized(platform, { ...description, kubevirt: options, clusterApi: options });
  const largest = Math.max(...onSecrets.mock.calls[0][0].map(({ storeValue }) => Buffer.byteLength(storeValue)));
  expect(largest).toBeGreaterThan(20_000);
  expect(largest).toBeLessThan(38_000);
});

test.each(['debian-13', 'flatcar'] as const)('a seed of %s for a secret store says the same, and the VMs stay as they are', os => {
  const odd = [{ path: '/etc/odd', content: '50% #? a+b \u00e9\n' }];
  const description = { image: { os }, workerPools: { w: { files: odd } } };
  const project = synthesized('kubevirt', description);
  const nodes = () => ['controller-0', 'w-0'].map(node => [seedOf(project, node).files, project.object('VirtualMachine', node)]);
  const plain = nodes();
  project.synth({ ...description, kubevirt: { externalSecrets: { storeName: 'aws' } } });
  expect(nodes()).toEqual(plain);
});

test('a large addon is compressed to fit a Secret, and one that cannot fit stops the first synth', () => {
  const addon = (data: string) => ({ addons: [{ name: 'big', manifest: `apiVersion: example.test/v1\nkind: A\nmetadata: { name: a }\ndata: ${data}\n` }] });
  const large = addon('field '.repeat(400_000));
  expect(seedOf(synthesized('kubevirt', large), 'controller-0').files['/etc/virt-cluster/addons/0001-big.yaml']).toBe(large.addons[0].manifest);
  const project = new Project('kubevirt');
  expect(() => project.synth(addon(randomBytes(900_000).toString('base64')))).toThrow(/The seed of controller-0 has \d+ bytes, and a Secret holds 1048576/);
  expect(fs.existsSync(project.assets)).toBe(false);
});

test('a VM can be patched through its construct', () => {
  const project = new Project('kubevirt');
  project.synth({ identity }, cluster => ApiObject.of(cluster.nodes[0].node.findChild('VirtualMachine'))
    .addJsonPatch(JsonPatch.add('/spec/template/spec/priorityClassName', 'high')));
  expect(project.object('VirtualMachine').spec.template.spec.priorityClassName).toBe('high');
});

describe.each(['kubevirt', 'cluster-api'] as const)('on %s, the NetworkPolicy of the nodes', platform => {
  test.each([
    [undefined, ['30000-32767']],
    ['20000-22767', ['20000-22767']],
    ['40000+100', ['40000-40100']],
    ['0-2400', ['1-21', '23-52', '54-2378', '2383-2400']],
    ['9000-10250', ['9000-9878', '9880-10247']],
  ])('opens the node ports %s, and no port of etcd, the kubelet, SSH or the overlay', (range, expected) => {
    const project = synthesized(platform, range ? apiServer({ 'service-node-port-range': range }) : {});
    const { ports } = project.object('NetworkPolicy', '-nodes').spec.ingress.at(-1);
    expect(ports.map(({ protocol, port, endPort }) => `${protocol} ${port}-${endPort}`))
      .toEqual(['TCP', 'UDP'].flatMap(protocol => expected.map(open => `${protocol} ${open}`)));
  });
});
