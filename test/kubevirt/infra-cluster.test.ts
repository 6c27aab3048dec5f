/* Where the output has to fit the infra cluster: its storage, its network, its policies and its drains. */

import { seedOf, unzipped } from '../support/seed';
import { Description, faultsOf, PlatformName, Project, synthesized } from '../support/synth';
import { Identity } from 'cdk-virt-cluster';

const WORKER = { workerPools: { w: {} } };

/** Has today's defaults. `synthesized` starts from the asset folder of a released cluster, which keeps its own. */
function newCluster(platform: PlatformName, description: Description) {
  const project = new Project(platform);
  project.synth({ identity: Identity.forTesting(), ...description });
  return project;
}

const ofKind = (project: Project, wanted: string) => project.manifests.filter(({ kind }) => kind === wanted);

/** The spec of each pool's VMs, by pool. */
function machinesOf(project: Project) {
  return Object.fromEntries(ofKind(project, 'KubevirtMachineTemplate').map(({ metadata, spec }) =>
    [metadata.labels['cdk-virt-cluster.io/pool'], spec.template.spec.virtualMachineTemplate.spec.template.spec]));
}

describe('draining an infra node under Cluster API', () => {
  const externalInfra = { secretName: 'infra', namespace: 'vms' };

  test.each<[string, Description['clusterApi'], string[]]>([
    ['CAPK drains workers, and the budget decides for controllers', {}, ['None', 'External']],
    ['CAPK drains nothing on external infra',
      { externalInfra, apiService: { type: 'LoadBalancer' } }, ['None', 'None']],
    ['VMs that can migrate do', { liveMigration: true }, ['LiveMigrate', 'LiveMigrate']],
  ])('%s', (_, clusterApi, expected) => {
    const { controllers, w } = machinesOf(synthesized('cluster-api', { ...WORKER, clusterApi }));
    expect([controllers.evictionStrategy, w.evictionStrategy]).toEqual(expected);
  });

  test('a worker that CAPK has cordoned does not start again, but a released cluster keeps its machines', () => {
    const strategies = (project: Project) =>
      ofKind(project, 'KubevirtMachineTemplate').map(({ spec }) => spec.template.spec.virtualMachineTemplate.spec.runStrategy);
    expect(strategies(newCluster('cluster-api', WORKER))).toEqual(['Once', 'RerunOnFailure']);
    expect(strategies(synthesized('cluster-api', WORKER))).toEqual(['Once', 'Once']);
  });

  test('a new controller counts for the budget only once its API server is ready', () => {
    const { controllers, w } = machinesOf(synthesized('cluster-api', WORKER));
    expect(controllers.readinessProbe.httpGet).toEqual({ scheme: 'HTTPS', port: 6443, path: '/readyz' });
    expect(w.readinessProbe).toBeUndefined();
  });

  test('a probe in the patch takes the place of that one', () => {
    const readinessProbe = { tcpSocket: { port: 22 } };
    const patch = { spec: { template: { spec: { readinessProbe } } } };
    const { controllers } = machinesOf(synthesized('cluster-api', { clusterApi: { patch } }));
    expect(controllers.readinessProbe).toEqual(readinessProbe);
  });

  test.each<[PlatformName, number, number[]]>([
    ['cluster-api', 1, [1]], ['cluster-api', 3, [2]], ['cluster-api', 5, [3]],
    ['kubevirt', 1, []], ['kubevirt', 3, [2]],
  ])('on %s, the budget of %d controllers keeps %j', (platform, count, expected) => {
    const budgets = ofKind(synthesized(platform, { controllers: { count } }), 'PodDisruptionBudget');
    expect(budgets.map(({ spec }) => spec.minAvailable)).toEqual(expected);
  });
});

describe('a cached image', () => {
  const cacheOf = (project: Project) => ofKind(project, 'DataVolume').find(({ spec }) => spec.source.http);

  test.each<[Description['kubevirt'], string[] | undefined]>([
    [{}, undefined],
    [{ accessMode: 'ReadWriteOnce' }, ['ReadWriteOnce']],
    [{ liveMigration: true }, ['ReadWriteMany']],
    [{ accessMode: 'ReadWriteMany', imageCache: { accessMode: 'ReadWriteOnce' } }, ['ReadWriteOnce']],
  ])('with %j has the access modes %j', (kubevirt, expected) => {
    const cache = cacheOf(newCluster('kubevirt', { kubevirt: { imageCache: true, ...kubevirt } }));
    expect(cache.spec.storage.accessModes).toEqual(expected);
  });

  test('follows an accessMode that is given after the first synth', () => {
    const project = new Project('kubevirt');
    project.synth();
    project.synth({ kubevirt: { imageCache: true, accessMode: 'ReadWriteOnce' } });
    expect(cacheOf(project).spec.storage.accessModes).toEqual(['ReadWriteOnce']);
  });

  test('of a released cluster keeps its name, which is in the immutable spec of each disk', () => {
    const project = synthesized('kubevirt', { kubevirt: { imageCache: true, accessMode: 'ReadWriteOnce' } });
    expect(cacheOf(project).metadata.name).toMatch(/-image-d0a18f6c$/);
    project.synth({ kubevirt: { imageCache: { accessMode: 'ReadWriteOnce' } } });
    expect(cacheOf(project).spec.storage.accessModes).toEqual(['ReadWriteOnce']);
  });
});

test.each([
  ['the workers', { controllers: { taints: [] }, workerPools: { a: {} } }, true, ['a-0']],
  ['the controllers if they alone run pods', { controllers: { taints: [] }, workerPools: { a: { count: 0 } } }, true, ['controller-0']],
  ['no tainted controller', { workerPools: {} }, true, []],
  ['no controller without the cloud provider, so that its VM stays as it is', { controllers: { taints: [] }, workerPools: {} }, false, []],
])('load balancers select %s', (_, description, cloudProvider, expected) => {
  const project = synthesized('kubevirt', { ...description, kubevirt: { cloudProvider } });
  const selected = project.manifests
    .filter(({ kind, spec }) => kind === 'VirtualMachine' && spec.template.metadata.labels['cluster.x-k8s.io/role'] === 'worker');
  expect(selected.map(({ metadata }) => metadata.name)).toEqual(expected.map(name => `${project.record.infraId}-${name}`));
});

test('Flux leaves every disk alone once it exists, and nothing else', () => {
  const workerPools = { w: { dataDisks: [{ name: 'd', size: '1Gi' }] } };
  const { manifests } = synthesized('kubevirt', { workerPools, kubevirt: { ssh: { via: 'bastion' } } });
  const marked = manifests
    .filter(({ metadata }) => metadata.annotations?.['kustomize.toolkit.fluxcd.io/ssa'] === 'IfNotPresent');
  expect(marked).toHaveLength(4);
  expect(marked).toEqual(manifests.filter(({ kind }) => kind === 'DataVolume'));
});

describe('the guest\'s network', () => {
  const kubevirt = { mtu: 1400, infraClusterDomain: 'infra.local', ssh: { via: 'bastion' } } as const;

  test('cloud-init gets the search domain and an MTU that DHCP does not override', () => {
    const project = synthesized('kubevirt', { ...WORKER, kubevirt });
    for (const vm of ['controller-0', 'w-0', 'bastion']) {
      expect(seedOf(project, vm).nics.primary).toMatchObject({
        'mtu': 1400, 'dhcp4-overrides': { 'use-mtu': false }, 'nameservers': { search: ['infra.local'] },
      });
    }
  });

  test('without an mtu, DHCP sets it', () => {
    const { primary } = seedOf(synthesized('kubevirt'), 'controller-0').nics;
    expect([primary.mtu, primary['dhcp4-overrides']['use-mtu']]).toEqual([undefined, undefined]);
  });

  test.each([
    ['flatcar', '/etc/systemd/network/10-primary.network', ['MTUBytes=1400', 'UseMTU=false', 'Domains=infra.local']],
    ['fedora-coreos', '/etc/NetworkManager/system-connections/primary.nmconnection',
      ['mtu=1400', 'dns-search=infra.local']],
  ] as const)('so does %s', (os, file, lines) => {
    const { files } = seedOf(synthesized('kubevirt', { image: { os }, kubevirt }), 'controller-0');
    expect(files[file].split('\n')).toEqual(expect.arrayContaining([...lines]));
  });

  const inInfra = { apiEndpoint: { host: 'api.tenants.svc.cluster.local' } };
  test.each<[Description, string | undefined]>([
    [{ clusterApi: { mtu: 1400 } }, 'MTUBytes=1400'],
    [{ ...inInfra, clusterApi: { liveMigration: true } }, 'Domains=cluster.local'],
    [{ clusterApi: { liveMigration: true } }, undefined],
    [inInfra, undefined],
  ])('under Cluster API, %j gets a network file with %s', (description, line) => {
    const project = synthesized('cluster-api', description);
    const { files, preKubeadmCommands } = project.object('KubeadmControlPlane').spec.kubeadmConfigSpec;
    const lines = files.filter(({ path }) => path.endsWith('.network')).flatMap(({ contentFrom: { secret } }) => {
      const { data } = project.secrets.find(({ metadata }) => metadata.name === secret.name);
      return unzipped(Buffer.from(data[secret.key], 'base64').toString()).split('\n');
    });
    expect(lines).toEqual(line ? expect.arrayContaining([line]) : []);
    expect(preKubeadmCommands[0] === 'systemctl restart systemd-networkd').toBe(Boolean(line));
  });

  test('the pods\' MTU must fit inside the VMs\'', () => {
    expect(faultsOf('kubevirt', { cni: { mtu: 1350 }, kubevirt: { mtu: 1400 } })).toBe('no fault');
    expect(faultsOf('kubevirt', { cni: { mtu: 1351 }, kubevirt: { mtu: 1400 } }))
      .toContain('cni.mtu: got 1351; platform.mtu leaves room for 1350');
  });
});

const DUAL_STACK = { podCidrs: ['10.1.0.0/16', 'fd00:1::/56'], serviceCidrs: ['10.2.0.0/16', 'fd00:2::/112'] };

test.each<[PlatformName, Description, string]>([
  ['kubevirt', DUAL_STACK, 'gives a VM no IPv6 address'],
  ['cluster-api', DUAL_STACK, 'gives a VM no IPv6 address'],
  ['kubevirt', { kubevirt: { apiService: { patch: { spec: { internalTrafficPolicy: 'Local' } } } } },
    'platform.apiService.patch: with internalTrafficPolicy "Local"'],
  ['cluster-api', { clusterApi: { patch: { spec: { running: true } } } }, 'either running or a runStrategy'],
])('on %s, synth refuses %j', (platform, description, message) => {
  expect(faultsOf(platform, description)).toContain(message);
});

test('synth warns of a traffic policy that works with some Service proxies only', () => {
  const { printed } = synthesized('kubevirt', { kubevirt: { apiService: { type: 'LoadBalancer', externalTrafficPolicy: 'Local' } } });
  expect(printed).toContain('platform.apiService: externalTrafficPolicy is "Local"');
});

test.each(['kubevirt', 'cluster-api'] as const)('a plain cluster on %s gets no warning', platform => {
  expect(synthesized(platform, WORKER).printed).not.toMatch(/warning/i);
});

test('the pods beside the VMs run as the given user, and never as root, also in a cluster of the first release', () => {
  const usersOf = (project: Project) => ofKind(project, 'Deployment')
    .map(({ spec }) => spec.template.spec.securityContext)
    .map(({ runAsNonRoot, runAsUser }) => [runAsNonRoot, runAsUser]);
  expect(usersOf(newCluster('kubevirt', { kubevirt: { cloudProvider: true, csi: { image: 'driver:1', runAsUser: 'namespace' } } })))
    .toEqual([[true, 65532], [true, undefined]]);
  expect(usersOf(synthesized('kubevirt', { kubevirt: { cloudProvider: true, csi: { image: 'driver:1', runAsUser: 1000 } } })))
    .toEqual([[true, 65532], [true, 1000]]);
  expect(faultsOf('kubevirt', { kubevirt: { csi: { image: 'driver:1', runAsUser: 0 } } })).toContain('platform.csi.runAsUser: got 0');
});

describe('the right to clone an image under Cluster API', () => {
  const imageAt = (url: string) => ({ image: { os: 'debian-13', url } } as const);
  const subjectsOf = (project: Project) => ofKind(project, 'RoleBinding')
    .map(({ metadata, subjects: [{ namespace, name }] }) => `${namespace}/${name} in ${metadata.namespace}`);
  const patch = { spec: { template: { spec: { serviceAccountName: 'vms' } } } };

  test.each<[Description, string[]]>([
    [imageAt('pvc://images/golden'), ['default/default in images']],
    [{ ...imageAt('datasource://images/golden'), clusterApi: { patch } }, ['default/vms in images']],
    [imageAt('pvc://default/golden'), []],
    [{ ...imageAt('pvc://images/golden'), clusterApi: { grantImageAccess: false } }, []],
  ])('%j gives it to %j', (description, expected) => {
    expect(subjectsOf(newCluster('cluster-api', description))).toEqual(expected);
  });

  test('a released cluster gets it only on request', () => {
    const image = imageAt('pvc://images/golden');
    expect(subjectsOf(synthesized('cluster-api', image))).toEqual([]);
    expect(subjectsOf(synthesized('cluster-api', { ...image, clusterApi: { grantImageAccess: true } })))
      .toHaveLength(1);
  });
});
