import { App, TerraformStack } from 'cdktf';
import { description } from './cluster';
import { Cluster } from 'cdk-virt-cluster';
import { LibvirtPlatform } from 'cdk-virt-cluster/libvirt';

const app = new App();
new Cluster(new TerraformStack(app, 'prod'), 'prod', {
  ...description,
  platform: new LibvirtPlatform({
    network: { cidr: '10.77.0.0/24', dnsServers: ['192.168.1.53'], mtu: 1400 },
    bastion: { bridge: 'br0', address: '192.168.1.50/24' },
    pools: { db: { uefi: true, cpuMode: 'host-model' } },
    nodes: { 'db-a': { pciDevices: ['0000:01:00.0'] } },
  }),
});
app.synth();
