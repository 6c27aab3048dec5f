import { App, TerraformOutput, TerraformProvider, TerraformResource, TerraformStack } from 'cdktf';
import { Construct } from 'constructs';
import { Cluster } from 'cdk-virt-cluster';
import { LibvirtPlatform } from 'cdk-virt-cluster/libvirt';

// These two stand in for generated provider bindings, so that the example needs no further package.
function addProvider(scope: Construct, name: string, settings: Record<string, unknown>): void {
  class Provider extends TerraformProvider {
    protected override synthesizeAttributes(): Record<string, unknown> {
      return settings;
    }
  }
  new Provider(scope, name, {
    terraformResourceType: name,
    terraformProviderSource: `hashicorp/${name}`,
    terraformGeneratorMetadata: { providerName: name },
  });
}

function addResource(scope: Construct, type: string, id: string, attributes: Record<string, unknown>): void {
  const resource = new TerraformResource(scope, id, { terraformResourceType: type });
  Object.entries(attributes).forEach(([name, value]) => resource.addOverride(name, value));
}

const app = new App();
const machines = new TerraformStack(app, 'machines');
const cluster = new Cluster(machines, 'dev', {
  kubernetesVersion: '1.36.5',
  dnsDomain: 'dev.example.test',
  platform: new LibvirtPlatform({ network: { mode: 'route', cidr: '10.77.0.0/24' } }),
});
const pool = cluster.addWorkerPool('db', { count: 2 });

// The addresses are plain strings, because libvirt's are assigned at synth.
addProvider(machines, 'dns', { update: [{ server: 'ns.example.test' }] });
const zone = 'dev.example.test.';
addResource(machines, 'dns_a_record_set', 'api', { zone, name: 'api', addresses: [cluster.endpoint.host] });
addResource(machines, 'dns_a_record_set', 'db', { zone, name: 'db', addresses: pool.nodes.map(node => node.address) });
new TerraformOutput(machines, 'ca', { value: cluster.caCertificate });

// The API answers some minutes after the VMs exist. So apply this stack later, after "virt-cluster wait".
const workloads = new TerraformStack(app, 'workloads');
workloads.addDependency(machines);
// The provider reads the admin's key from the file, so the key is in neither the output nor the state.
addProvider(workloads, 'kubernetes', { config_path: cluster.kubeconfigPath });
addResource(workloads, 'kubernetes_namespace_v1', 'shop', { metadata: [{ name: 'shop' }] });

app.synth();
