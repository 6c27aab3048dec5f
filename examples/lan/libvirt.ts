import { App, TerraformStack } from 'cdktf';
import { Cluster } from 'cdk-virt-cluster';
import { LibvirtPlatform } from 'cdk-virt-cluster/libvirt';

// A dual-stack cluster across two hosts, on the LAN that both have a bridge to.
const app = new App();
new Cluster(new TerraformStack(app, 'lan'), 'lan', {
  kubernetesVersion: '1.36.5',
  dnsDomain: 'lan.example.test',
  podCidrs: ['10.208.0.0/14', 'fd00:208::/56'],
  serviceCidrs: ['10.212.0.0/16', 'fd00:212::/112'],
  ingress: true,
  workerPools: { general: { count: 2 } },
  platform: new LibvirtPlatform({
    hosts: { a: { uri: 'qemu+sshcmd://root@host-a/system' }, b: { uri: 'qemu+sshcmd://root@host-b/system' } },
    network: { mode: 'bridge', bridge: 'br0', cidr: '192.168.1.0/24', ipv6Cidr: 'fd00:1::/64', range: { first: '192.168.1.100', last: '192.168.1.119' } },
  }),
});
app.synth();
