import { App, Chart } from 'cdk8s';
import { description } from './cluster';
import { Cluster } from 'cdk-virt-cluster';
import { KubeVirtPlatform } from 'cdk-virt-cluster/kubevirt';

const app = new App();
new Cluster(new Chart(app, 'edge'), 'edge', { ...description, platform: new KubeVirtPlatform() });
app.synth();
