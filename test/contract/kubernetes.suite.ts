import fc from 'fast-check';
import { ApiServer } from './api-server';
import { hostileText, SEED } from '../support/arbitraries';
import { EXAMPLES, runExample } from '../support/examples';
import { run } from '../support/process';
import { seedOf } from '../support/seed';
import { Description, Project, synthesized } from '../support/synth';
import { schemaFile } from '../support/tools';
import { INFRA_ID_LABEL } from 'cdk-virt-cluster';

const KINDS = 'virtualmachines,datavolumes,services,secrets,configmaps';
const server = new ApiServer();

beforeAll(async () => {
  await server.start();
  for (const crd of ['kubevirt/kubevirt.io_virtualmachines.yaml', 'cdi/cdi.kubevirt.io_datavolumes.yaml']) await server.kubectl(['create', '-f', schemaFile(crd)]);
  await server.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
  await server.kubectl(['create', 'namespace', 'tenants']);
});
afterAll(() => server.stop());

/** Runs the very line that synth printed. kubectl validates fields strictly unless told otherwise. */
async function applyAsPrinted(project: Project) {
  await run(['bash', '-ec', project.printed.split('\n').find(line => line.includes('kubectl apply'))!], { cwd: project.root, env: server.env });
  const selector = `${INFRA_ID_LABEL}=${project.record.infraId}`;
  return JSON.parse(await server.kubectl(['get', KINDS, '--all-namespaces', '--selector', selector, '--output', 'json'])).items;
}

async function expectAccepted(project: Project) {
  const names = (objects: any[]) => [...new Set(objects.map(({ kind, metadata }) => `${metadata.namespace}/${kind}/${metadata.name}`))].sort();
  const stored = await applyAsPrinted(project);
  expect(names(stored)).toEqual(names([...project.manifests, ...project.secrets]));
  expect(await applyAsPrinted(project)).toEqual(stored);
  return stored;
}

test.each(EXAMPLES.filter(([, platform]) => platform === 'kubevirt'))('the printed line applies the %s example, and a second time changes nothing', async example => {
  await expectAccepted(runExample(example, 'kubevirt'));
});

test.each<[string, Description]>([
  ['a NodePort Service', { kubevirt: { apiService: { type: 'NodePort' } }, apiEndpoint: { host: 'infra.test' } }],
  ['Secrets in the chart', { kubevirt: { secretsInChart: true }, controllers: { memory: '4096Mi', diskSize: '10.5Gi' } }],
  ['a container disk and an extra CA', {
    image: { os: 'debian-13', url: 'docker://quay.io/containerdisks/debian:13' },
    extraCaCertificates: [synthesized('libvirt').record.certificates.etcd],
  }],
  ['the longest names', { infraId: 'i'.repeat(36), controllers: { names: ['c'.repeat(20)] } }],
])('accepts %s', async (_, description) => {
  const project = new Project('kubevirt');
  project.synth(description);
  await expectAccepted(project);
});

function hostileMap(texts = fc.sample(hostileText, { seed: SEED, numRuns: 1000 })) {
  return Object.fromEntries(texts.map((text, index) => [`note-${index}`, text]));
}

test('an addon\'s objects reach the API server as they were written', async () => {
  const manifest = [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'notes' }, data: hostileMap() }];
  const input = seedOf(synthesized('libvirt', { addons: [{ name: 'notes', manifest }] }), 'controller-0').files['/etc/virt-cluster/addons/0001-notes.yaml'];
  expect(JSON.parse(await server.kubectl(['create', '-f', '-', '-o', 'json'], { input })).data).toEqual(manifest[0].data);
});

test('so do annotations, but for those that synth refuses', async () => {
  const annotations = hostileMap(Object.values(hostileMap()).filter(text => !/[\x7f\x85\u2028\ufeff]|^\s|^-?0o7+$/.test(text)));
  const project = new Project('kubevirt');
  project.synth({ kubevirt: { apiService: { annotations } } });
  expect((await expectAccepted(project)).find(({ metadata }) => metadata.name.endsWith('-api')).metadata.annotations).toEqual(annotations);
});

test('the server would have noticed a field that the CRD lacks', async () => {
  const vm = synthesized('kubevirt').manifests.at(-1);
  vm.spec.template.spec.domain.cpu.corse = 2;
  await expect(server.kubectl(['apply', '--server-side', '-f', '-'], { input: JSON.stringify(vm) })).rejects.toThrow(/corse/);
});

test('flannel\'s objects are accepted', async () => {
  const input = seedOf(synthesized('libvirt', { cni: { mtu: 1400 } }), 'controller-0').files['/etc/virt-cluster/addons/0000-flannel.yaml'];
  expect(await server.kubectl(['apply', '--server-side', '--validate=strict', '--warnings-as-errors', '-f', '-'], { input })).toContain('daemonset.apps/flannel');
});
