import { App, TerraformStack } from 'cdktf';
import { description } from './cluster';
import { Cluster } from 'cdk-virt-cluster';
import { LibvirtPlatform } from 'cdk-virt-cluster/libvirt';

const app = new App();
new Cluster(new TerraformStack(app, 'prod'), 'prod', {
  ...description,
  platform: new LibvirtPlatform({ network: { cidr: '10.77.0.0/24' } }),
});
app.synth();
