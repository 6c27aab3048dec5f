import { App, TerraformStack } from 'cdktf';
import { description } from './cluster';
import { Cluster } from 'cdk-virt-cluster';
import { LibvirtPlatform } from 'cdk-virt-cluster/libvirt';

const app = new App();
new Cluster(new TerraformStack(app, 'edge'), 'edge', { ...description, platform: new LibvirtPlatform() });
app.synth();
