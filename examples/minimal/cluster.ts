import { ClusterProps } from 'cdk-virt-cluster';

/** One description for all platforms. */
export const description: Omit<ClusterProps, 'platform'> = {
  kubernetesVersion: '1.36.5',
  dnsDomain: 'dev.example.test',
  workerPools: { general: { count: 2 } },
};
