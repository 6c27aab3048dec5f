import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { installCrds, standInCrd } from './crds';
import { openSession } from '../../lib/client/drivers';
import { ApiServer } from '../support/api-server';
import { command } from '../support/command';
import { attempt, eventually, sleep } from '../support/process';
import { Description, Project, synthesized } from '../support/synth';

const server = new ApiServer();
const project = synthesized('kubevirt', {
  workerPools: { w: { dataDisks: [{ name: 'data', size: '1Gi' }] } },
  kubevirt: { namespace: 'tenants', apiService: { type: 'LoadBalancer' }, networks: [{ name: 'lan', networkName: 'lan' }] },
});
const { infraId } = project.record;
const virtCluster = (...args: string[]) => server.virtCluster(project, ...args);

beforeAll(async () => {
  await server.start();
  await installCrds(server);
  await server.applyAsPrinted(project);
});
afterAll(() => server.stop());

/** As KubeVirt would report them. */
function report(...interfaces: object[]) {
  const { spec } = project.object('VirtualMachine', 'w-0').spec.template;
  const instance = {
    apiVersion: 'kubevirt.io/v1',
    kind: 'VirtualMachineInstance',
    metadata: { name: `${infraId}-w-0`, namespace: 'tenants' },
    spec,
    status: { interfaces },
  };
  return server.kubectl(['apply', '--server-side', '-f', '-'], { input: JSON.stringify(instance) });
}

const LAN = { name: 'lan', ipAddress: '192.0.2.5', ipAddresses: ['192.0.2.5'] };
const CNI = { interfaceName: 'cni0', ipAddress: '172.16.0.1' };

test('ip says "not yet" while there is no instance, and --wait sees the address come', async () => {
  await expect(virtCluster('ip', 'w-0')).rejects.toThrow(/ended with 3:\nw-0 has no address on the network default yet/);
  const [address] = await Promise.all([virtCluster('ip', 'w-0', '--wait', '1m'), sleep(2000).then(() => report({ name: 'default', ipAddress: '10.244.0.7' }))]);
  expect(address).toBe('10.244.0.7\n');
});

test.each<[string, object[], string[], string | number]>([
  ['a changed address', [{ name: 'default', ipAddress: '10.244.0.8' }], [], '10.244.0.8'],
  ['an empty address', [{ name: 'default', ipAddress: '' }, LAN, CNI], [], 3],
  ['IPv6 first', [{ name: 'default', ipAddress: 'fd00::8', ipAddresses: ['fd00::8', '10.244.0.8'] }], [], '10.244.0.8'],
  ['IPv6 on request', [{ name: 'default', ipAddress: '10.244.0.8', ipAddresses: ['10.244.0.8', 'fe80::1', 'fd00::8'] }], ['--family=6'], 'fd00::8'],
  ['link-local alone', [{ name: 'default', ipAddress: 'fe80::1', ipAddresses: ['fe80::1', '169.254.0.9'] }], [], 3],
  ['a pod\'s address first', [{ name: 'default', ipAddresses: ['10.216.0.1', '10.244.0.8'] }], [], '10.244.0.8'],
  ['a second network first', [LAN, CNI, { name: 'default', ipAddress: '10.244.0.8' }], [], '10.244.0.8'],
  ['the second network on request', [{ name: 'default', ipAddress: '10.244.0.8' }, LAN], ['--network=lan'], '192.0.2.5'],
  ['a network that it lacks', [LAN], ['--network=lna'], 2],
])('ip with %s', async (_, interfaces, options, expected) => {
  await report(...interfaces);
  const { code, stdout } = await attempt(command('ip', 'w-0', ...options), { cwd: project.root, env: server.env });
  expect(code || stdout.trim()).toBe(expected);
});

test('ip needs no secret of the cluster', async () => {
  const folder = path.join(project.root, 'public');
  fs.mkdirSync(folder);
  for (const name of ['identity.json', 'cluster.json']) fs.copyFileSync(path.join(project.assets, name), path.join(folder, name));
  await report({ name: 'default', ipAddress: '10.244.0.8' });
  expect(JSON.parse(await virtCluster('ip', 'w-0', '--json', '--assets', folder))).toEqual({ node: 'w-0', address: '10.244.0.8' });
});

test('the kubeconfig has the ClusterIP, with a note, until the load balancer has a name or an address', async () => {
  const dialled = async () => {
    const { stdout, stderr } = await attempt(command('kubeconfig'), { cwd: project.root, env: server.env });
    return [parse(stdout).clusters[0].cluster.server, stderr.slice(0, 36)];
  };
  const { spec } = await server.get('service', `${infraId}-api`, '--namespace=tenants');
  expect(await dialled()).toEqual([`https://${spec.clusterIP}:6443`, 'The load balancer has no address yet']);
  for (const [entry, host] of [[{ hostname: 'lb.test' }, 'lb.test'], [{ ip: 'fd00::7' }, '[fd00::7]']]) {
    await server.kubectl(['patch', 'service', `${infraId}-api`, '--namespace=tenants', '--subresource=status',
      `--patch=${JSON.stringify({ status: { loadBalancer: { ingress: [entry] } } })}`]);
    expect(await dialled()).toEqual([`https://${host}:6443`, '']);
  }
});

test('kubectl reads a merged kubeconfig, and still talks to the infra cluster', async () => {
  await virtCluster('kubeconfig', '--merge');
  expect(await server.kubectl(['config', 'get-contexts', '--output=name'])).toBe(`admin@${infraId}\ntest\n`);
  expect(await server.kubectl(['get', 'namespace', 'tenants', '--output=name'])).toBe('namespace/tenants\n');
});

test('status names what KubeVirt says of a VM that does not run', async () => {
  await server.kubectl(['patch', 'virtualmachine', `${infraId}-w-0`, '--namespace=tenants', '--subresource=status',
    '--type=merge', '--patch={"status":{"printableStatus":"ErrorUnschedulable"}}']);
  await expect(virtCluster('status')).rejects.toThrow(/ended with 3:[^]*w-0 .*waiting for its VM, which is ErrorUnschedulable/);
});

test('doctor finds a missing storage class, an overlap and missing rights, each with its fix', async () => {
  const failed = async (...options: string[]) =>
    JSON.parse((await attempt(command('doctor', '--json', ...options), { cwd: project.root, env: server.env })).stdout)
      .filter(({ result }) => result === 'failed').map(({ detail, fix }) => `${detail}: ${fix}`);
  await server.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'a' }, spec: { podCIDR: '10.217.0.0/24' } });
  expect(await failed()).toEqual([
    expect.stringMatching(/^there is no default class: Set platform.storageClassName/),
    expect.stringMatching(/^10.216.0.0\/14 overlaps 10.217.0.0\/24 of the infra cluster: .* set podCidrs/),
  ]);
  await server.kubectl(['delete', 'node', 'a']);
  await server.create({
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'a', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
    provisioner: 'a',
  });
  expect(await failed()).toEqual([]);
  const nobody = server.kubeconfigOf('nobody', (await server.kubectl(['create', 'token', 'default', '--namespace=tenants'])).trim());
  expect(await failed('--kubeconfig', nobody)).toEqual([expect.stringMatching(/^in tenants you may not .*create virtualmachines.kubevirt.io/)]);
});

/** The result of one of doctor's checks, for a new cluster with this description. */
async function diagnosis(check: string, description: Description, platform: 'kubevirt' | 'cluster-api' = 'kubevirt') {
  const own = new Project(platform);
  own.synth(description);
  const { stdout } = await attempt(command('doctor', '--json'), { cwd: own.root, env: server.env });
  const { result, detail, fix } = JSON.parse(stdout).find(({ name }) => name === check);
  return `${result}: ${detail}${fix ? `: ${fix}` : ''}`;
}

async function serve(...crds: object[]) {
  await server.create(...crds);
  await server.crdsEstablished();
}

test('doctor finds the disks for which CDI knows no access mode', async () => {
  await serve(standInCrd('cdi.kubevirt.io/v1beta1', 'StorageProfile', 'Cluster'));
  const storage = (name: string, status: object) => [
    { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name }, provisioner: name },
    { apiVersion: 'cdi.kubevirt.io/v1beta1', kind: 'StorageProfile', metadata: { name }, status },
  ];
  const claimPropertySets = [{ accessModes: ['ReadWriteMany'], volumeMode: 'Block' }];
  await server.create(...storage('local', {}), ...storage('known', { claimPropertySets }));
  const found = (kubevirt: Description['kubevirt']) => diagnosis('access modes', { kubevirt });
  expect(await found({ storageClassName: 'local' })).toMatch(/^failed: .* class local.*Set platform.accessMode/);
  expect(await found({ storageClassName: 'local', accessMode: 'ReadWriteOnce', imageCache: true })).toMatch(/^ok/);
  expect(await found({ storageClassName: 'known' })).toMatch(/^ok/);
  expect(await found({ storageClassName: 'known', volumeMode: 'Filesystem' })).toMatch(/^failed: .*Filesystem volumes/);
  expect(await found({ storageClassName: 'known', csi: { image: 'driver:1', storageClasses: { a: { infraStorageClassName: 'local' } } } }))
    .toMatch(/^failed: .* class local.*CSI driver's volumes/);
});

test('doctor reads the feature gates, and notices Cilium and OpenShift', async () => {
  const kubevirt = { csi: { image: 'driver:1' } };
  expect([await diagnosis('MTU', {}), await diagnosis('user of csi', { kubevirt })].join()).toMatch(/^ok.*,ok/);
  await serve(
    standInCrd('kubevirt.io/v1', 'KubeVirt'),
    standInCrd('cilium.io/v2', 'CiliumNode'),
    standInCrd('security.openshift.io/v1', 'RangeAllocation'),
  );
  const metadata = { name: 'kubevirt', namespace: 'kube-system' };
  const status = { operatorVersion: 'v1.7.0' };
  await server.create({ apiVersion: 'kubevirt.io/v1', kind: 'KubeVirt', metadata, status });
  expect(await diagnosis('feature gates', { kubevirt })).toMatch(/^failed: csi needs HotplugVolumes/);
  expect(await diagnosis('MTU', {})).toMatch(/^warning: .*Cilium.*Set platform.mtu/);
  expect(await diagnosis('user of csi', { kubevirt })).toMatch(/^failed: .*Set platform.csi.runAsUser to "namespace"/);
});

test('doctor tries the kubeconfig of an external infra cluster, and runs no program that it names', async () => {
  const clusterApi = { externalInfra: { secretName: 'infra', namespace: 'tenants' } };
  const found = async (kubeconfig: string) => {
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'infra' }, stringData: { kubeconfig } };
    await server.kubectl(['apply', '-f', '-'], { input: JSON.stringify(secret) });
    return diagnosis('external infra', { clusterApi, apiEndpoint: { host: 'api.test' } }, 'cluster-api');
  };
  const plain = fs.readFileSync(server.kubeconfigOf('capk', 'admin'), 'utf8');
  expect(await found(plain)).toMatch(/^ok: it answers/);
  const marker = path.join(server.folder, 'ran');
  const exec = { apiVersion: 'client.authentication.k8s.io/v1beta1', command: 'touch', args: [marker] };
  const withMergeKey = plain.replace('"token":"admin"', `<<: ${JSON.stringify({ exec })}`);
  expect(await found(withMergeKey)).toMatch(/^failed: .*\(exec\)/);
  expect(fs.existsSync(marker)).toBe(false);
});

test('doctor tells from the schema that CDI is too old for a docker:// image, or to verify one', async () => {
  const description = { image: { os: 'debian-13', url: 'docker://registry.test/debian' } } as const;
  expect(await diagnosis('CDI', description)).toBe('ok: 1.63 or later');
  const pinned = { image: { os: 'debian-13', url: 'https://images.test/a.qcow2', sha256: 'a'.repeat(64) } } as const;
  expect(await diagnosis('CDI', pinned)).toBe('ok: 1.65 or later');
  const sources = '/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/source/properties';
  const patch = JSON.stringify(['registry/properties/platform', 'http/properties/checksum'].map(field => ({ op: 'remove', path: `${sources}/${field}` })));
  await server.kubectl(['patch', 'crd', 'datavolumes.cdi.kubevirt.io', '--type=json', `--patch=${patch}`]);
  const isRefused = async () => /^failed: it is older than 1.63/.test(await diagnosis('CDI', description));
  await eventually('the new schema', isRefused, 30);
  expect(await diagnosis('CDI', {})).toMatch(/^warning: it is older than 1.63/);
  expect(await diagnosis('CDI', pinned)).toMatch(/^failed: it is older than 1.65/);
});

test('the platform\'s part of replace and remove deletes that node\'s objects alone, and keeps its data disk', async () => {
  const names = async () => (await server.kubectl(['get', 'virtualmachines,datavolumes,secrets', '--namespace=tenants', '--output=name'])).trim().split('\n');
  const session = openSession({ assets: project.assets, kubeconfig: server.env.KUBECONFIG });
  const [machines, vm] = [session.requireMachines(), await session.vm('w-0')];
  const act = (verb: 'wipe' | 'remove') => machines[verb](vm).then(() => machines.stepsAfter(verb, vm)).then(String);
  const before = await names();
  const gone = async () => names().then(now => before.filter(name => !now.includes(name)).map(name => name.replace(/(\.\S*)?\/dev-\w+-/, ' ')));
  expect(await act('wipe')).toContain('virt-cluster apply');
  expect(await gone()).toEqual(['virtualmachine w-0', 'datavolume w-0-root']);
  await virtCluster('apply');
  expect(await gone()).toEqual([]);
  expect(await act('remove')).toContain('Its data disks are kept');
  expect(await gone()).toEqual(['virtualmachine w-0', 'datavolume w-0-root', 'secret w-0-seed']);
});
