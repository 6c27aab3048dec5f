import { X509Certificate } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { ApiObject, JsonPatch } from 'cdk8s';
import { Aspects, TerraformResource } from 'cdktf';
import { runProgram } from '../support/examples';
import { seedOf } from '../support/seed';
import { newApp, PLATFORMS, Project, stored, synthesized, yamlDocuments } from '../support/synth';
import { Cluster, Identity } from 'cdk-virt-cluster';

const identity = Identity.forTesting();

describe.each([...PLATFORMS, 'cluster-api'] as const)('on %s', platform => {
  test('the endpoint and the CA are those of the kubeconfig at kubeconfigPath, at a first synth too', () => {
    const cluster = new Project(platform).synth();
    const [{ clusters: [{ cluster: dialled }] }] = yamlDocuments(fs.readFileSync(cluster.kubeconfigPath, 'utf8'));
    const { host, port, url } = cluster.endpoint;
    expect([url, `https://${host}:${port}`]).toEqual([dialled.server, dialled.server]);
    expect(cluster.caCertificate).toBe(Buffer.from(dialled['certificate-authority-data'], 'base64').toString());
  });

  test('addWorkerPool returns the pool, and Cluster.of finds the cluster from inside it', () => {
    const { scope, addCluster } = newApp(platform);
    const cluster = addCluster({ identity });
    const pool = cluster.addWorkerPool('db', { count: 2 });
    expect([pool.name, ...pool.nodes.map(node => node.name)]).toEqual(['db', 'db-0', 'db-1']);
    expect(cluster.nodes.at(-1)).toBe(pool.nodes[1]);
    expect(new Set([cluster, ...pool.node.findAll()].map(Cluster.of))).toEqual(new Set([cluster]));
    expect(() => Cluster.of(scope)).toThrow('The construct "main" is not inside a Cluster');
  });

  test('a newer Kubernetes is a warning that can be acknowledged', () => {
    const project = synthesized(platform, { kubernetesVersion: '1.38.0' });
    expect(project.printed).toMatch(/Warning at main\/dev: Kubernetes 1.38 is newer .*\('kubernetes-1.38'\)/);
    project.synth({ kubernetesVersion: '1.38.0' }, cluster => cluster.acknowledgeWarning('kubernetes-1.38'));
    expect(project.printed).not.toContain('Warning');
    project.synth({ kubernetesVersion: '1.39.0' }, cluster => cluster.acknowledgeWarning('kubernetes-1.38'));
    expect(project.printed).toContain('Kubernetes 1.39 is newer');
  });
});

test('the nodes of a newer Kubernetes install that release, and cdktf gets the warning as an annotation', () => {
  const project = synthesized('libvirt', { kubernetesVersion: '1.38.0' });
  expect(seedOf(project, 'controller-0').env.KUBERNETES_VERSION).toBe('1.38.0');
  const manifest = JSON.parse(fs.readFileSync(path.join(project.root, 'cdktf.out/manifest.json'), 'utf8'));
  expect(manifest.stacks.main.annotations)
    .toMatchObject([{ level: '@cdktf/warn', message: expect.stringContaining('Kubernetes 1.38 is newer') }]);
});

test('a node has an address on libvirt, and none on KubeVirt', () => {
  const project = stored('libvirt');
  const [{ address }] = project.synth().nodes;
  expect(address).toBe(project.terraform.output['dev_controller-0_address'].value);
  expect(newApp('kubevirt').addCluster({ identity }).nodes[0].address).toBeUndefined();
});

test('on KubeVirt, a node\'s default child is its VirtualMachine', () => {
  const project = new Project('kubevirt');
  project.synth({ identity }, cluster =>
    ApiObject.of(cluster.addWorkerPool('w').nodes[0]).addJsonPatch(JsonPatch.replace('/spec/runStrategy', 'Manual')));
  expect(['-w-0', '-controller-0'].map(name => project.object('VirtualMachine', name).spec.runStrategy))
    .toEqual(['Manual', 'Always']);
});

test('under Cluster API, a pool\'s default child is its MachineDeployment', () => {
  expect(ApiObject.of(newApp('cluster-api').addCluster({ identity }).addWorkerPool('w')).kind).toBe('MachineDeployment');
});

test('on libvirt, a node\'s default child is its domain, and an Aspect of a pool reaches that pool alone', () => {
  const project = new Project('libvirt');
  project.synth({ identity }, cluster => {
    const pool = cluster.addWorkerPool('w');
    const domain = pool.nodes[0].node.defaultChild as TerraformResource;
    expect(pool.nodes[0].node.findChild('w-0_domain') === domain).toBe(true);
    domain.addOverride('title', 'mine');
    Aspects.of(pool).add({ visit: each => each instanceof TerraformResource && each.addOverride('visited', true) });
  });
  const { libvirt_domain: domains, libvirt_volume: volumes } = project.terraform.resource;
  expect(domains['dev_w-0_domain'].title).toBe('mine');
  expect(Object.entries<any>({ ...domains, ...volumes }).filter(([, { visited }]) => visited).map(([id]) => id))
    .toEqual(['dev_w-0_domain', 'dev_w-0_root', 'dev_w-0_seed']);
});

test('the example gives the cluster\'s addresses to DNS, and its kubeconfig to the Kubernetes provider', () => {
  const project = runProgram('connected/app.ts', new Project('libvirt', undefined, 'dev', 'machines'));
  const { resource: { dns_a_record_set: records }, output } = project.terraform;
  expect([records.api.addresses, records.db.addresses]).toEqual([['10.77.0.2'], ['10.77.0.11', '10.77.0.12']]);
  expect(new X509Certificate(output.ca.value).subject).toBe('CN=kubernetes');
  const [provider] = new Project('libvirt', project.root, 'dev', 'workloads').terraform.provider.kubernetes;
  expect(fs.readFileSync(provider.config_path, 'utf8')).toContain('https://10.77.0.2:6443');
});
