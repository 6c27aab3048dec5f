import path from 'node:path';
import { Infra } from './infra';
import { Network } from './network';
import { run } from '../../support/process';
import { Project } from '../../support/synth';

/** Runs dnsmasq as libvirt would for the synthesized network, and reads each domain's seed out of its ISO image. */
export class LibvirtInfra implements Infra {
  private resources: any;

  constructor(private readonly project: Project, private readonly network: Network) {}

  async apply() {
    const first = !this.resources;
    this.resources = this.project.terraform.resource;
    if (first) {
      const { ips: [range], domain, dns } = this.definition;
      await this.network.start(`${range.address}/${range.prefix}`, [
        `domain=${domain.name}`,
        'expand-hosts',
        ...domain.local_only === 'yes' ? [`local=/${domain.name}/`] : [],
        ...range.dhcp.hosts.map(({ mac, ip }) => `dhcp-host=${mac},${ip}`),
      ]);
      this.network.publish((dns.host ?? []).map(({ ip, hostnames }) => `${ip} ${hostnames.map(({ hostname }) => hostname).join(' ')}`));
    }
    return this.all('libvirt_domain').map(domain => domain.name);
  }

  async powerOn(vm: string) {
    const seedPath = this.devicesOf(vm).disks.find(disk => disk.read_only).source.file.file;
    const [pool] = this.all('libvirt_pool');
    const volume = this.all('libvirt_volume').find(({ name }) => `${pool.target.path}/${name}` === seedPath);
    const iso = path.resolve(this.project.output, volume.create.content.url);
    const names = (await run(['bsdtar', '-tf', iso])).split('\n').filter(name => name.length > 1);
    const seed = Object.fromEntries(await Promise.all(names.map(async name => [name, await run(['bsdtar', '-xOf', iso, name])])));
    return { seed, mac: this.macOf(vm) };
  }

  addressOf(vm: string) {
    return this.definition.ips[0].dhcp.hosts.find(({ mac }) => mac === this.macOf(vm)).ip;
  }

  async stop() {}

  private all(type: string): any[] {
    return Object.values(this.resources[type]);
  }

  private get definition() {
    return this.all('libvirt_network')[0];
  }

  private devicesOf(vm: string) {
    return this.all('libvirt_domain').find(({ name }) => name === vm).devices;
  }

  private macOf(vm: string) {
    return this.devicesOf(vm).interfaces[0].mac.address;
  }
}
