import { Description, filesIn, PLATFORMS, Project } from '../support/synth';

function reversed<T>(value: T): T {
  if (Array.isArray(value)) return value.map(reversed) as T;
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).reverse().map(([key, inner]) => [key, reversed(inner)])) as T;
}

const pool = {
  nodeLabels: { 'tier': 'db', 'app': 'shop', 'node-role.kubernetes.io/db': '', 'node-role.kubernetes.io/cache': '' },
  taints: [{ key: 'dedicated', value: 'db', effect: 'NoSchedule' as const }],
  files: [{ path: '/etc/motd', content: 'Hello\n', mode: '0600' }],
  dataDisks: [{ name: 'data', size: '10Gi', mountPath: '/srv/data' }],
};
const SHARED: Description = {
  workerPools: { db: pool, cache: pool },
  patches: {
    kubeadm: { cluster: { apiServer: { extraArgs: [{ name: 'event-ttl', value: '6h' }] }, scheduler: { extraArgs: [{ name: 'v', value: '3' }] } } },
    containerd: { oom_score: 3, metrics: { grpc_histogram: true, address: '127.0.0.1:1338' } },
  },
  mirrors: {
    kubernetes: 'https://k.example.test',
    addons: { 'https://b.example.test': 'https://m.example.test/b', 'https://a.example.test': 'https://m.example.test/a' },
  },
  registries: { 'r.example.test': { username: 'ci', password: 'one' }, 'p.example.test': { username: 'ci', password: 'two' } },
  features: { metrics: { values: { replicas: 2, priorityClassName: 'high' } } },
  addons: [
    { name: 'objects', manifest: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data: { y: '1', x: '2' } }] },
    {
      name: 'chart',
      helm: {
        repository: 'https://charts.example.test',
        chart: 'web',
        version: '1.0.0',
        values: { on: 'yes', image: { tag: '1.10', pull: null } },
      },
    },
  ],
  kubevirt: {
    csi: { image: 'csi.example.test/driver:1', storageClasses: { fast: { isDefault: true, reclaimPolicy: 'Retain' } } },
    cloudProvider: true,
    imageCache: true,
    nodeSelector: { zone: 'a', disks: 'nvme' },
  },
  clusterApi: { vmMetadata: { labels: { team: 'shop', cost: 'low' } }, nodeSelector: { zone: 'a', disks: 'nvme' } },
};
const OWN_NODES: Description = {
  controllers: { cloudInit: { timezone: 'UTC', users: { bo: { shell: '/bin/sh' }, al: true }, write_files: [{ path: '/etc/a', content: 'a' }] } },
  workerPools: {
    ...SHARED.workerPools,
    flat: { image: { os: 'flatcar' }, ignition: { ignition: { version: '3.3.0' }, storage: { directories: [{ path: '/srv/a', mode: 448 }] } } },
  },
  oidc: { issuerUrl: 'https://id.example.test', clientId: 'k8s', requiredClaims: { team: 'shop', org: 'acme' } },
};

/** Objects and the command's lists of nodes follow the order of the pools, which no plan shows. */
function deployed({ root }: Project) {
  const files = Object.entries(filesIn(root)).filter(([name]) => !/(\/(spellings|cluster|downloads)\.json|known_hosts)$/.test(name));
  return Object.fromEntries(files.map(([name, content]) => [name,
    name.endsWith('.k8s.yaml') ? `${content.trim()}\n`.split(/^---\n/m).sort().join() : content]));
}

test.each([...PLATFORMS, 'cluster-api' as const])('on %s, another order of keys changes nothing that is deployed', platform => {
  const description = { ...SHARED, ...platform !== 'cluster-api' && OWN_NODES };
  const project = new Project(platform);
  project.synth(description);
  const before = deployed(project);
  project.synth(reversed(description));
  expect(Object.entries(deployed(project)).filter(([name, content]) => content !== before[name]).map(([name]) => name)).toEqual([]);
});
