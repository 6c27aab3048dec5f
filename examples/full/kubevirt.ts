import { App, Chart } from 'cdk8s';
import { description } from './cluster';
import { Cluster } from 'cdk-virt-cluster';
import { KubeVirtPlatform } from 'cdk-virt-cluster/kubevirt';

const app = new App();
new Cluster(new Chart(app, 'prod'), 'prod', {
  ...description,
  platform: new KubeVirtPlatform({
    namespace: 'tenants',
    apiService: { type: 'LoadBalancer', annotations: { 'metallb.io/address-pool': 'tenants' }, loadBalancerSourceRanges: ['192.0.2.0/24'] },
    ingressRoute: { kind: 'Route' },
    ssh: { via: 'bastion' },
    sshKeysSecret: 'team-keys',
    infraCidrs: ['10.244.0.0/16', '10.96.0.0/12'],
    networkPolicy: { isolateFromInfra: true },
    cloudProvider: true,
    csi: {
      image: 'registry.example.test/kubevirt-csi-driver:2026-01',
      storageClasses: { fast: { infraStorageClassName: 'fast', isDefault: true }, bulk: { reclaimPolicy: 'Retain' } },
      volumeExpansion: true,
    },
    storageClassName: 'fast',
    imageCache: true,
    vmMetadata: { labels: { team: 'shop' } },
    spread: { topologyKey: 'topology.kubernetes.io/zone' },
    pools: {
      general: { liveMigration: true },
      db: { nodeSelector: { disks: 'nvme' }, tolerations: [{ key: 'dedicated', value: 'db' }], networks: [{ name: 'storage', networkName: 'storage-vlan' }] },
    },
    nodes: { 'db-a': { gpus: ['nvidia.com/GA102GL_A10'] } },
  }),
});
app.synth();
