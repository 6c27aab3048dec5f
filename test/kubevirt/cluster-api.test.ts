import { unzipped } from '../support/seed';
import { Description, faultsOf, filesIn, PlatformName, synthesized, yamlDocuments } from '../support/synth';
import { INFRA_ID_LABEL } from 'cdk-virt-cluster';

const EXTERNAL = { secretName: 'infra', namespace: 'vms' };
const S3 = { endpoint: 'https://s3.test', bucket: 'backups', accessKeyId: 'my-id', secretAccessKey: 'my-password' };
const pool = (props: object) => ({ workerPools: { w: props } });
const autoscaled = (more = {}): Description => ({ ...pool({}), clusterApi: { ...more, pools: { w: { autoscale: { min: 0, max: 3 } } } } });

test.each<[Description, string]>([
  [{ controllers: { count: 2 } }, 'Cluster API takes only an odd number of controllers'],
  [pool({ names: ['a'] }), 'workerPools.w.names: Cluster API names its machines itself'],
  [pool({ overrides: { 'w-0': {} } }), 'workerPools.w.overrides: Cluster API names its machines itself'],
  [pool({ cloudInit: {} }), 'Cluster API writes the cloud-config itself'],
  [pool({ files: [{ path: '/a: b', content: '' }] }), 'Cluster API does not quote paths'],
  [{ image: { os: 'flatcar' } }, 'Ignition support is an alpha feature'],
  [{ patches: { kubeadm: { init: { timeouts: {} } } } }, 'patches.kubeadm.init.timeouts: Cluster API has no such field'],
  [{ apiEndpoint: { port: 443 } }, 'CAPK\'s Service has port 6443'],
  [{ apiEndpoint: { host: '127.0.0.1' } }, 'Cluster API and the nodes dial it too'],
  [{ clusterApi: { apiService: { type: 'NodePort' as any } } }, 'CAPK can neither set a node port nor use it'],
  [{ clusterApi: { externalInfra: EXTERNAL } }, 'the management cluster cannot reach a ClusterIP of externalInfra'],
  [{ clusterApi: { externalInfra: EXTERNAL }, apiEndpoint: { host: 'a.vms.svc.cluster.local' } }, 'cannot reach a Service of externalInfra by its name'],
  [{ clusterApi: { networks: [] } as any }, 'platform.networks: no such prop'],
  [{ clusterApi: { pools: { controllers: { autoscale: { min: 1, max: 3 } } } } }, 'only workers can be autoscaled'],
  [{ ...pool({ count: 2 }), clusterApi: { pools: { w: { autoscale: { min: 1, max: 3 } } } } }, 'leaves the size to the autoscaler'],
  [autoscaled({ instancetype: { name: 'u1.large' } }), 'the autoscaler cannot read an instancetype'],
  [autoscaled({ autoscaler: { registry: 'https://mirror.test' } }), 'give a host, with a path if need be, and no scheme'],
  [{ workerPools: { ['w'.repeat(43)]: { count: 0 } } }, 'too long for its machines\' names'],
])('refuses %j', (description, message) => {
  expect(faultsOf('cluster-api', description)).toContain(message);
});

test('Cluster API never gives up deleting the Node of a controller or a worker', () => {
  const machines = synthesized('cluster-api', pool({})).manifests.filter(({ kind }) => /^(KubeadmControlPlane|MachineDeployment)$/.test(kind))
    .map(({ spec }) => (spec.machineTemplate ?? spec.template).spec);
  expect(machines.map(({ deletion }) => deletion.nodeDeletionTimeoutSeconds)).toEqual([0, 0]);
});

test('a change renames the templates that it touches, and no others', () => {
  const names = (description: Description) => synthesized('cluster-api', description).manifests
    .filter(({ kind }) => kind.endsWith('Template')).map(({ kind, metadata }) => `${kind} ${metadata.name}`);
  const before = names(pool({}));
  const renamed = (description: Description) => names(description).filter(name => !before.includes(name))
    .map(name => name.replace(/ dev-\w+-(\w+)-\w+$/, ' $1'));
  expect(renamed(pool({ memory: '8Gi' }))).toEqual(['KubevirtMachineTemplate w']);
  expect(renamed(pool({ files: [{ path: '/a', content: '' }] }))).toEqual(['KubeadmConfigTemplate w']);
  expect(renamed({ ...pool({}), kubernetesVersion: '1.35.8' })).toEqual(['KubeadmConfigTemplate w']);
  expect(renamed({ ...pool({ count: 5 }), ingress: true, clusterApi: { csi: { image: 'driver:1' } } })).toEqual([]);
});

test('the CAs, the files and the addons are Secrets, and each file that a machine names is in its own', () => {
  const files = [{ path: '/etc/a', content: 'my-password' }];
  const project = synthesized('cluster-api',
    { ...pool({ files }), addons: [{ name: 'a', manifest: 'apiVersion: v1\nkind: Secret\nmetadata: { name: my-password }\n' }] });
  const secrets = Object.fromEntries(project.secrets.map(({ metadata, data }) => [metadata.name, data]));
  const decoded = (name: string, key: string) => Buffer.from(secrets[name][key], 'base64').toString();
  const contents = (config: any) => Object.fromEntries(config.files
    .map(({ path, contentFrom: { secret } }) => [path, unzipped(decoded(secret.name, secret.key))]));
  const [controller, worker] = [project.object('KubeadmControlPlane').spec.kubeadmConfigSpec,
    project.object('KubeadmConfigTemplate').spec.template.spec].map(contents);
  expect(decoded(`${project.record.infraId}-ca`, 'tls.crt')).toBe(project.record.certificates.kubernetes);
  expect([worker['/etc/a'], controller['/etc/kubernetes/pki/encryption.yaml']]).toEqual(['my-password', expect.stringContaining('secretbox')]);
  expect(Object.keys(worker).filter(path => /PRIVATE KEY|secretbox/.test(worker[path]))).toEqual(['/etc/virt-cluster/ssh_host_key']);
  expect(Object.values(filesIn(project.output)).join()).not.toMatch(/PRIVATE KEY|my-password/);
});

test('snapshots replace only the controllers, and only of a cluster that asks for them', () => {
  const synth = (etcdSnapshots?: object) => synthesized('cluster-api', { ...pool({}), etcdSnapshots });
  const projects = [undefined, { keep: 0 }, {}, { intervalMinutes: 60 }, { s3: S3 }].map(synth);
  const distinct = (kind: string) => projects.map(project => JSON.stringify(project.object(kind).spec))
    .map((spec, _, all) => all.indexOf(spec));
  expect([distinct('KubeadmControlPlane'), distinct('MachineDeployment')]).toEqual([[0, 0, 2, 3, 4], [0, 0, 0, 0, 0]]);
  expect(Object.values(filesIn(projects[4].output)).join()).not.toMatch(/my-id|my-password/);
});

test.each<[PlatformName, Description]>([
  ['libvirt', pool({ autoscale: { min: 1, max: 2 } })],
  ['kubevirt', { ...pool({}), kubevirt: { pools: { w: { autoscale: { min: 1, max: 2 } } as any } } }],
])('autoscale on %s says which platform has it', (platform, description) => {
  expect(faultsOf(platform, description)).toContain('w.autoscale: no such prop; only ClusterApiPlatform has it');
});

test('an autoscaled pool has bounds and a capacity, and no size to apply', () => {
  const { metadata, spec } = synthesized('cluster-api', { ...pool({ cpus: 4 }), clusterApi: { pools: { w: { autoscale: { min: 0, max: 3 } } } } })
    .object('MachineDeployment');
  expect([spec.replicas, Object.values(metadata.annotations).sort()]).toEqual([undefined, ['0', '20Gi', '3', '4', '4Gi', 'kubernetes.io/arch=amd64']]);
});

const mirroredBy = (mirrors: string[], more = {}) => ({ ...autoscaled(), registries: { 'registry.k8s.io': { mirrors }, ...more } });

test.each<[Description, string]>([
  [{ ...autoscaled(), kubernetesVersion: '1.33.4' }, 'registry.k8s.io/autoscaling/cluster-autoscaler:v1.33.6'],
  [{ ...autoscaled(), kubernetesVersion: '1.37.2' }, 'registry.k8s.io/autoscaling/cluster-autoscaler:v1.36.1'],
  [autoscaled({ autoscaler: { registry: 'own.test:5000/k8s', version: 'v1.37.0' } }), 'own.test:5000/k8s/autoscaling/cluster-autoscaler:v1.37.0'],
  [mirroredBy(['http://plain.test', 'https://in.tenants.svc', 'https://mirror.test/v2/k8s']), 'mirror.test/k8s/autoscaling/'],
  [mirroredBy(['https://mirror.test'], { 'mirror.test': { username: 'ci', password: 'secret' } }), 'registry.k8s.io/autoscaling/'],
])('the autoscaler of %j is %s', (description, image) => {
  const { initContainers: [setup], containers: [autoscaler] } = synthesized('cluster-api', description).object('Deployment').spec.template.spec;
  expect([autoscaler.image.slice(0, image.length), setup.image.split('/kubectl:')[0]]).toEqual([image, image.split('/autoscaling/')[0]]);
});

test.each([pool({}), autoscaled({ autoscaler: false })])('%j has no autoscaler', description => {
  expect(synthesized('cluster-api', description).manifests.filter(({ metadata }) => metadata.name.endsWith('-autoscaler'))).toEqual([]);
});

test('with external infra, all that belongs beside the VMs is in a chart and a namespace of its own', () => {
  const project = synthesized('cluster-api', {
    ...pool({}),
    ingress: true,
    clusterApi: { namespace: 'clusters', externalInfra: EXTERNAL, apiService: { type: 'LoadBalancer' }, imageCache: true, cloudProvider: true },
  });
  const { infraId } = project.record;
  const infra = [...project.chart(`${infraId}-infra`), ...yamlDocuments(project.asset('secrets.infra.k8s.yaml'))];
  const sideOf = (objects: any[]) => [...new Set(objects.map(({ metadata }) => `${metadata.namespace} ${metadata.labels[INFRA_ID_LABEL]}`))];
  expect([sideOf(infra), sideOf([...project.manifests, ...project.secrets])]).toEqual([[`vms ${infraId}`], [`clusters ${infraId}`]]);
  expect(project.manifests.filter(({ apiVersion }) => !/x-k8s.io|^v1$/.test(apiVersion))).toEqual([]);
  const { spec } = project.object('KubevirtMachineTemplate', project.object('MachineDeployment').spec.template.spec.infrastructureRef.name).spec.template;
  expect([spec.virtualMachineTemplate.metadata.namespace, project.object('KubevirtCluster').spec.controlPlaneServiceTemplate.metadata.namespace])
    .toEqual(['vms', 'vms']);
});
