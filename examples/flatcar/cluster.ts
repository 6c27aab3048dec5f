import { ClusterProps } from 'cdk-virt-cluster';

/** Flatcar, with a fragment of Ignition for the workers. */
export const description: Omit<ClusterProps, 'platform'> = {
  kubernetesVersion: '1.36.5',
  dnsDomain: 'edge.example.test',
  image: { os: 'flatcar' },
  workerPools: { general: { ignition: { ignition: { version: '3.3.0' }, systemd: { units: [{ name: 'iscsid.service', enabled: true }] } } } },
};
