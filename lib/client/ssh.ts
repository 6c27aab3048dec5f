import { spawn } from 'node:child_process';
import path from 'node:path';
import { Assets } from './assets';
import { Driver, Via } from './driver';
import { ClientError } from './errors';
import { absoluteKubeconfig, run, RunOptions, startError } from './process';
import { DescribedVm } from '../description/cluster';
import { KNOWN_HOSTS_FILE, SSH_KEY_FILE } from '../identity/format';
import { shellQuote } from '../util/shell';

const COMMAND = path.join(__dirname, '../cli/main.js');
const OPERATE = '/opt/virt-cluster/operate';
/** What ssh ends with when it is the connection that failed. */
export const SSH_FAILED = 255;
export const KEEP_ALIVE = { ServerAliveInterval: '15', ServerAliveCountMax: '4', ConnectTimeout: '10' };

export function asArguments(settings: Record<string, string>): string[] {
  return Object.entries(settings).flatMap(pair => ['-o', pair.join('=')]);
}

/** OpenSSH expands % in paths and commands. */
function withoutTokens(text: string): string {
  return text.replaceAll('%', '%%');
}

/** The system's ssh, with the cluster's own key and with each host key known beforehand. */
export class Ssh {
  /** @param proxyOptions what the command needs to find this cluster and its platform again */
  constructor(private readonly assets: Assets, private readonly driver: Driver, private readonly proxyOptions: string[], private readonly via?: Via) {}

  /** To be run in the asset folder, whose path ssh could misread. */
  async argumentsFor(vm: DescribedVm, ...options: string[]): Promise<string[]> {
    [SSH_KEY_FILE, KNOWN_HOSTS_FILE].forEach(name => this.assets.existing(name));
    // A bastion is where the other ways start.
    const route = await this.driver.route(vm, vm.role === 'bastion' && this.via === 'bastion' ? undefined : this.via);
    const way = route.via === 'direct' ? { HostName: route.host, Port: String(route.port) } : this.proxied(vm);
    return ['-F', 'none', ...asArguments({ ...this.settings(vm, SSH_KEY_FILE, KNOWN_HOSTS_FILE), ...way }), ...options, '--', vm.name];
  }

  /** As root. */
  async run(vm: DescribedVm, command: string[], options?: RunOptions): Promise<string> {
    const args = await this.argumentsFor(vm, ...asArguments({ BatchMode: 'yes', LogLevel: 'ERROR' }));
    return run('ssh', [...args, ['sudo', '-n', ...command].map(shellQuote).join(' ')], { ...options, cwd: this.assets.folder });
  }

  /** One of the steps that the node's own script offers. */
  operate(vm: DescribedVm, step: string[], options?: RunOptions): Promise<string> {
    return this.run(vm, [OPERATE, ...step], options);
  }

  /** On the user's terminal. Gives the exit code. */
  async attach(vm: DescribedVm, options: string[], command: string[]): Promise<number> {
    const args = [...await this.argumentsFor(vm, ...options), ...command];
    return new Promise((resolve, reject) => {
      const child = spawn('ssh', args, { cwd: this.assets.folder, env: { ...process.env, ...absoluteKubeconfig() }, stdio: 'inherit' });
      const end = (): boolean => child.kill();
      process.once('SIGTERM', end);
      child.on('error', error => reject(startError('ssh', error))).on('close', code => {
        process.off('SIGTERM', end);
        resolve(code ?? SSH_FAILED);
      });
    });
  }

  /** It holds no address, so it stays right when one changes. */
  config(vms: DescribedVm[]): string {
    const quoted = (name: string): string => {
      const file = this.assets.existing(name);
      if (/\$\{|\n/.test(file)) throw new ClientError(`OpenSSH's configuration cannot name ${JSON.stringify(file)}. Move the project, or use "virt-cluster ssh"`);
      return `"${withoutTokens(file).replace(/["\\]/g, '\\$&')}"`;
    };
    return vms.map(vm => {
      const settings = { ...this.settings(vm, quoted(SSH_KEY_FILE), quoted(KNOWN_HOSTS_FILE)), ...this.proxied(vm) };
      return `Host ${vm.name}.${this.assets.description.dnsDomain}\n${Object.entries(settings).map(pair => `  ${pair.join(' ')}\n`).join('')}`;
    }).join('\n');
  }

  private settings(vm: DescribedVm, key: string, knownHosts: string): Record<string, string> {
    return {
      User: vm.user,
      IdentityFile: key,
      IdentitiesOnly: 'yes',
      UserKnownHostsFile: knownHosts,
      HostKeyAlias: vm.hostKeyName,
      StrictHostKeyChecking: 'yes',
      CheckHostIP: 'no',
      // Synth writes that file.
      UpdateHostKeys: 'no',
      ...KEEP_ALIVE,
    };
  }

  private proxied(vm: DescribedVm): Record<string, string> {
    const via = this.via && vm.role !== 'bastion' ? ['--via', this.via] : [];
    return { ProxyCommand: withoutTokens([process.execPath, COMMAND, 'proxy', vm.name, ...this.proxyOptions, ...via].map(shellQuote).join(' ')) };
  }
}
