import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { ApiObject, App, Chart, JsonPatch, Testing } from 'cdk8s';
import { seedOf } from '../support/seed';
import { Description, faultsOf, newApp, Project, synthesized, yamlDocuments } from '../support/synth';
import { Identity, INFRA_ID_LABEL } from 'cdk-virt-cluster';

const identity = Identity.forTesting();

test('every object, VM pod and disk carries the infra-id, in its name and as a label', () => {
  const extraCaCertificates = [synthesized('libvirt').record.certificates.etcd];
  const project = synthesized('kubevirt', { controllers: { count: 3 }, workerPools: { general: {} }, extraCaCertificates });
  const { infraId } = project.record;
  const objects = [...project.manifests, ...project.secrets];
  expect(objects.map(({ kind }) => kind).sort().join()).toMatch(/^ConfigMap(,DataVolume){4}(,Secret){4}(,Service){4}(,VirtualMachine){4}$/);
  for (const { metadata, spec } of objects) {
    expect(metadata.name.startsWith(`${infraId}-`)).toBe(true);
    for (const labels of [metadata.labels, spec?.template?.metadata.labels, spec?.selector].filter(Boolean)) expect(labels[INFRA_ID_LABEL]).toBe(infraId);
  }
  expect(objects.find(({ kind }) => kind === 'DataVolume').spec.source.http.certConfigMap).toBe(objects.find(({ kind }) => kind === 'ConfigMap').metadata.name);
});

test.each<[Description, object, RegExp]>([
  [{}, { port: 6443 }, /^https:\/\/dev-\w+-api\.default\.svc\.cluster\.local:6443$/],
  [{ kubevirt: { apiService: { type: 'LoadBalancer' } }, apiEndpoint: { port: 443 } }, { port: 443 }, /^https:\/\/api\.dev\.example\.test:443$/],
  [{ kubevirt: { apiService: { type: 'NodePort' } }, apiEndpoint: { host: '192.0.2.1', port: 30443 } }, { port: 6443, nodePort: 30443 }, /192.0.2.1:30443$/],
  [{ kubevirt: { apiService: { type: 'NodePort', nodePort: 31000 } }, apiEndpoint: { host: 'a.test' } }, { nodePort: 31000 }, /a.test:31000$/],
  [{ kubevirt: { apiService: { type: 'NodePort', nodePort: 31000 } }, apiEndpoint: { host: 'a.test', port: 443 } }, { nodePort: 31000 }, /a.test:443$/],
])('the Service, the probe, the API servers and the kubeconfig agree on %j', (description, expectedPort, server) => {
  const project = synthesized('kubevirt', description);
  const [{ metadata, spec: { ports: [port] } }] = project.manifests;
  const { InitConfiguration, ClusterConfiguration } = seedOf(project, 'controller-0').kubeadm;
  expect(port).toMatchObject({ ...expectedPort, targetPort: InitConfiguration.localAPIEndpoint.bindPort });
  expect(ClusterConfiguration.controlPlaneEndpoint).toBe(`${metadata.name}.default.svc.cluster.local:${port.port}`);
  expect(project.manifests.at(-1).spec.template.spec.readinessProbe.httpGet.port).toBe(port.targetPort);
  expect(yamlDocuments(project.asset('kubeconfig'))[0].clusters[0].cluster.server).toMatch(server);
});

test.each<[Description, string]>([
  [{ kubevirt: { apiService: { type: 'NodePort' } } }, 'apiEndpoint.host: is required with a NodePort Service'],
  [{ kubevirt: { apiService: { type: 'NodePort' } }, apiEndpoint: { host: 'a.test', port: 443 } }, 'node ports are from 30000 to 32767'],
  [{ kubevirt: { apiService: { nodePort: 30000 } } }, 'a ClusterIP Service has none'],
  [{ kubevirt: { apiService: { labels: { [INFRA_ID_LABEL]: 'x' } } } }, 'the library sets the labels with this prefix'],
  [{ kubevirt: { apiService: { annotations: { a: '\u0085' } } } }, 'kubectl would misread it'],
  [{ kubevirt: { infraCidrs: ['10.0.0.0/8'] } }, 'platform.infraCidrs: got "10.0.0.0/8"; it overlaps 10.216.0.0/14 of podCidrs'],
  [{ image: { os: 'debian-13', url: './image.qcow2' } }, '  - image.url: got "./image.qcow2"; KubeVirt imports from'],
])('refuses %j', (description, message) => {
  expect(faultsOf('kubevirt', description)).toContain(message);
});

test('a container disk is imported from its registry', () => {
  const url = 'docker://quay.io/containerdisks/debian:13';
  expect(synthesized('kubevirt', { image: { os: 'debian-13', url } }).manifests.find(({ kind }) => kind === 'DataVolume').spec.source).toEqual({ registry: { url } });
});

test('the namespace is the chart\'s unless one is given', () => {
  const namespaces = [undefined, 'own'].map(namespace => {
    const chart = new Chart(new App(), 'main', { namespace: 'charts' });
    newApp('kubevirt').addCluster({ identity, kubevirt: { namespace } }, 'dev', chart);
    return [...new Set(Testing.synth(chart).map(({ metadata }) => metadata.namespace))];
  });
  expect(namespaces).toEqual([['charts'], ['own']]);
});

test('secretsInChart puts the same Secrets into the chart, at a first synth too', () => {
  const project = new Project('kubevirt');
  project.synth({ kubevirt: { secretsInChart: true } });
  const inChart = project.manifests.filter(({ kind }) => kind === 'Secret');
  expect(project.printed).not.toContain('secrets.k8s.yaml');
  project.synth();
  expect(inChart).toEqual(project.secrets);
});

test('a large addon is compressed to fit a Secret, and one that cannot fit stops the first synth', () => {
  const addon = (data: string) => ({ addons: [{ name: 'big', manifest: `apiVersion: v1\nkind: A\ndata: ${data}\n` }] });
  const large = addon('field '.repeat(400_000));
  expect(seedOf(synthesized('kubevirt', large), 'controller-0').files['/etc/virt-cluster/addons/0001-big.yaml']).toBe(large.addons[0].manifest);
  const project = new Project('kubevirt');
  expect(() => project.synth(addon(randomBytes(900_000).toString('base64')))).toThrow(/The seed of controller-0 has \d+ bytes, and a Secret holds 1048576/);
  expect(fs.existsSync(project.assets)).toBe(false);
});

test('a VM can be patched through its construct', () => {
  const project = new Project('kubevirt');
  project.synth({ identity }, cluster => ApiObject.of(cluster.node.findChild('Node-controller-0').node.findChild('VirtualMachine'))
    .addJsonPatch(JsonPatch.add('/spec/template/spec/priorityClassName', 'high')));
  expect(project.manifests.at(-1).spec.template.spec.priorityClassName).toBe('high');
});
