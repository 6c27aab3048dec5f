import { ClusterProps } from 'cdk-virt-cluster';

/** Three controllers and two kinds of workers, on a site that has mirrors and a proxy. */
export const description: Omit<ClusterProps, 'platform'> = {
  kubernetesVersion: '1.36.5',
  dnsDomain: 'prod.example.test',
  image: { os: 'ubuntu-24.04' },
  sshAuthorizedKeys: ['ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIKXhS0nBWjkX6fQ0a7d8mE2mRzUu0y1Qb3pZrVt5LcGw replace-me'],
  podCidrs: ['10.24.0.0/16'],
  serviceCidrs: ['10.25.0.0/16'],
  ingress: { httpPort: 30080, httpsPort: 30443, pool: 'general' },
  controllers: { count: 3, memory: '8Gi', diskSize: '40Gi' },
  workerPools: {
    general: { count: 2, cpus: 4, memory: '16Gi' },
    db: {
      names: ['db-a', 'db-b'],
      dataDisks: [{ name: 'data', size: '100Gi', mountPath: '/srv/data', filesystem: 'xfs' }],
      nodeLabels: { tier: 'db' },
      taints: [{ key: 'dedicated', value: 'db', effect: 'NoSchedule' }],
      files: [{ path: '/etc/motd', content: 'This node runs databases.\n' }],
      overrides: { 'db-a': { diskSize: '200Gi' } },
    },
  },
  addons: [{ name: 'namespaces', manifest: [{ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } }] }],
  patches: {
    kubeadm: { cluster: { apiServer: { extraArgs: [{ name: 'event-ttl', value: '6h' }] } } },
    kubelet: { maxPods: 200 },
    kubeProxy: { mode: 'nftables' },
    containerd: { metrics: { address: '127.0.0.1:1338' } },
  },
  mirrors: { kubernetes: 'https://mirror.example.test/dl.k8s.io' },
  registries: { 'registry.k8s.io': { mirrors: ['https://harbor.example.test/v2/k8s'] } },
  proxy: { url: 'http://proxy.example.test:3128', noProxy: ['.example.test'] },
  etcdSnapshots: { intervalMinutes: 60, keep: 24 },
};
