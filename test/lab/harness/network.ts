import { ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { eventually, run, shell, stop } from '../../support/process';

export const BRIDGE = 'labbr';

/** Where the lab's own servers and its client are: outside the nodes' network, and inside the lab's namespace. */
export const OUTSIDE = '198.18.0.1';
export const OUTSIDE_NAMES = ['mirror.lab.test', 'proxy.lab.test'];

/** A bridge with DHCP and DNS, as libvirt and KubeVirt both give their guests. */
export class Network {
  private dnsmasq?: ChildProcess;
  private hosts: string[] = [];
  private dnsIsDown = false;

  constructor(private readonly folder: string) {}

  async start(gateway: string, settings: string[], gateway6?: string) {
    if (Object.keys(os.networkInterfaces())
      .some(name => name !== 'lo')) throw new Error('The lab must be alone in its network namespace. Use "npm run test:lab".');
    await shell(`ip link add ${BRIDGE} address 02:00:00:00:00:01 type bridge; ip address add "$1" dev ${BRIDGE}; ip link set ${BRIDGE} up
      ip address replace ${OUTSIDE}/32 dev lo; sysctl -qw net.ipv4.ip_forward=1`, gateway);
    if (gateway6) await shell(`ip address add "$1" dev ${BRIDGE} nodad`, gateway6);
    this.reserve([]);
    this.publish([]);
    fs.writeFileSync(this.file('conf'), [
      'no-resolv',
      'no-hosts',
      'user=root',
      'pid-file=',
      'dhcp-authoritative',
      `dhcp-range=${gateway.split('/')[0]},static`,
      `dhcp-leasefile=${this.file('leases')}`,
      `dhcp-hostsfile=${this.file('reservations')}`,
      `addn-hosts=${this.file('hosts')}`,
      `log-facility=${this.file('log')}`,
      'local=/lab.test/',
      ...settings,
    ].join('\n'));
    this.dnsmasq = spawn('dnsmasq', ['--keep-in-foreground', `--conf-file=${this.file('conf')}`], { stdio: 'inherit' });
    // Until then, the signal to read its files again would end it.
    await eventually('dnsmasq', () => fs.readFileSync(this.file('log'), 'utf8').includes(this.file('reservations')), 30, 50);
  }

  /** Lines of `mac,address`. */
  reserve(reservations: string[]) {
    this.rewrite('reservations', reservations);
  }

  /** Lines as in /etc/hosts. */
  publish(hosts: string[]) {
    this.hosts = hosts;
    this.rewrite('hosts', this.dnsIsDown ? [] : [`${OUTSIDE} ${OUTSIDE_NAMES.join(' ')}`, ...hosts]);
  }

  setDns(up: boolean) {
    this.dnsIsDown = !up;
    this.publish(this.hosts);
  }

  async stop() {
    if (!this.dnsmasq) return;
    await stop(this.dnsmasq);
    await run(['ip', 'link', 'delete', BRIDGE]);
  }

  private file(name: string) {
    return path.join(this.folder, `dnsmasq.${name}`);
  }

  private rewrite(name: string, lines: string[]) {
    fs.writeFileSync(this.file(name), lines.map(line => `${line}\n`).join(''));
    this.dnsmasq?.kill('SIGHUP');
  }
}
