import { App, Chart } from 'cdk8s';
import { description } from './cluster';
import { Cluster } from 'cdk-virt-cluster';
import { KubeVirtPlatform } from 'cdk-virt-cluster/kubevirt';

const app = new App();
new Cluster(new Chart(app, 'prod'), 'prod', {
  ...description,
  platform: new KubeVirtPlatform({
    namespace: 'tenants',
    apiService: { type: 'LoadBalancer', annotations: { 'metallb.io/address-pool': 'tenants' } },
    infraCidrs: ['10.244.0.0/16', '10.96.0.0/12'],
    storageClassName: 'fast',
  }),
});
app.synth();
