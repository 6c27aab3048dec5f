import { Description } from './synth';

/** A cluster on KubeVirt with all that can be on at once. */
export const EVERY_FEATURE: Description = {
  podCidrs: ['10.216.0.0/14'],
  serviceCidrs: ['10.220.0.0/16'],
  ingress: true,
  controllers: { count: 3 },
  workerPools: { general: { count: 2 }, db: { names: ['db-a'], dataDisks: [{ name: 'data', size: '1536Mi', mountPath: '/srv' }] } },
  kubevirt: {
    namespace: 'tenants',
    apiService: { type: 'LoadBalancer', externalTrafficPolicy: 'Local' },
    ingressRoute: { kind: 'Route' },
    ssh: { via: 'bastion' },
    sshKeysSecret: 'keys',
    infraCidrs: ['10.244.0.0/16', 'fd00:244::/56'],
    networkPolicy: { isolateFromInfra: true, allowedCidrs: ['10.244.9.0/24'], openPorts: [9100] },
    cloudProvider: true,
    csi: { image: 'driver:1', volumeExpansion: true },
    imageCache: true,
    vmMetadata: { labels: { team: 'shop' }, annotations: { note: 'a' } },
    nodeSelector: { zone: 'a' },
    tolerations: [{ key: 'vms', effect: 'NoSchedule' }],
    spread: { topologyKey: 'zone', required: true },
    pools: {
      general: { liveMigration: true, instancetype: { name: 'u1.large' }, preference: { name: 'debian', namespaced: true } },
      db: {
        gpus: ['a.test/gpu'],
        hostDevices: ['a.test/nic'],
        networks: [{ name: 'lan', networkName: 'lan' }],
        dataStorageClassName: 'fast',
        volumeMode: 'Block',
      },
    },
  },
};
