import { App, Chart } from 'cdk8s';
import { description } from './cluster';
import { Cluster } from 'cdk-virt-cluster';
import { ClusterApiPlatform } from 'cdk-virt-cluster/kubevirt';

const app = new App();
new Cluster(new Chart(app, 'dev'), 'dev', { ...description, platform: new ClusterApiPlatform() });
app.synth();
