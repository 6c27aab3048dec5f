import { run } from '../../client/process';
import { LibvirtHostDescription } from '../../description/cluster';
import { shellQuote } from '../../util/shell';

/** One libvirt host, through the system's virsh. */
export class Virsh {
  readonly name: string;

  constructor(readonly host: LibvirtHostDescription) {
    this.name = host.name ?? host.uri;
  }

  get isLocal(): boolean {
    return new URL(this.host.uri).hostname === '';
  }

  /** What follows `ssh` to log in to the host. Over TLS the port is libvirt's, not SSH's. */
  get jump(): string[] {
    const { protocol, username, hostname, port, searchParams } = new URL(this.host.uri);
    const keyfile = searchParams.get('keyfile');
    return [
      ...protocol.includes('ssh') && port ? ['-p', port] : [],
      ...keyfile ? ['-i', keyfile] : [],
      ...username ? ['-l', decodeURIComponent(username)] : [],
      '--', hostname.replace(/^\[|\]$/g, ''),
    ];
  }

  run(...args: string[]): Promise<string> {
    // sshcmd is the provider's name for what libvirt calls ssh.
    return run('virsh', ['--connect', this.host.uri.replace('+sshcmd:', '+ssh:'), '--quiet', ...args]);
  }

  /** A program of the host itself. */
  onHost(...command: string[]): Promise<string> {
    return this.isLocal ? run(command[0], command.slice(1)) : run('ssh', ['-o', 'BatchMode=yes', ...this.jump, command.map(shellQuote).join(' ')]);
  }

  async isActive(kind: 'pool' | 'net', name: string): Promise<boolean> {
    return /^(Active:\s+yes|State:\s+running)/m.test(await this.run(`${kind}-info`, '--', name));
  }

  async names(command: 'list' | 'net-list' | 'pool-list'): Promise<string[]> {
    return (await this.run(command, '--all', '--name')).split('\n').map(line => line.trim()).filter(Boolean);
  }

  /** Each domain's state, by name. */
  async states(): Promise<Map<string, string>> {
    return new Map([...(await this.run('list', '--all')).matchAll(/^\s*\S+\s+(\S+)\s+(\S.*?)\s*$/gm)].map(([, name, state]) => [name, state]));
  }

  async volumes(pool: string): Promise<string[]> {
    return [...(await this.run('vol-list', '--pool', pool)).matchAll(/^\s*(\S.*?)\s+\//gm)].map(([, name]) => name);
  }

  async powerOff(domain: string): Promise<void> {
    if ((await this.states()).get(domain) !== 'shut off') await this.run('destroy', '--domain', domain);
  }

  /** Its disks stay. */
  async deleteDomain(domain: string): Promise<void> {
    await this.powerOff(domain);
    await this.run('undefine', '--domain', domain, '--nvram', '--managed-save', '--snapshots-metadata');
  }
}
