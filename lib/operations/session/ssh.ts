import { spawn } from 'node:child_process';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Assets } from './assets';
import { Driver } from './driver';
import { ClientError, orError } from './errors';
import { HostKeyWatch } from './host-keys';
import { scriptCalling } from './node-scripts';
import { Call, CallOptions, Nodes, Pipes, SSH_FAILED } from './nodes';
import { Via } from './options';
import { absoluteKubeconfig, ExitError, run, RunOptions, start, StartError } from './process';
import { DescribedVm } from '../../description/cluster';
import { KNOWN_HOSTS_FILE, SSH_KEY_FILE } from '../../identity/format';
import { shellQuote } from '../../util/shell';

const COMMAND = path.join(__dirname, '../../cli/main.js');
const RETRY_MS = 1000;
const OPERATE = '/opt/virt-cluster/operate';
const STEPS: Record<string, string> = {
  admin_kubectl: 'kubectl',
  report_members: 'members',
  report_certificates: 'certificates',
  remove_member: 'remove-member',
  renew_certificates: 'renew',
  replace_keys: 'keys',
  stream_snapshot: 'snapshot',
  report_peer: 'peer',
  stage_restore: 'stage-restore',
  upgrade: 'upgrade',
};
export const KEEP_ALIVE = { ServerAliveInterval: '15', ServerAliveCountMax: '4', ConnectTimeout: '10' };

export function asArguments(settings: Record<string, string>): string[] {
  return Object.entries(settings).flatMap(pair => ['-o', pair.join('=')]);
}

/** OpenSSH expands tokens such as %h in paths and commands. */
function escapePercent(text: string): string {
  return text.replaceAll('%', '%%');
}

/** Quotes a word as a Windows program reads its command line, where a backslash escapes only before a quote. */
function windowsQuote(word: string): string {
  return /^[\w@+=:,./-]+$/.test(word) ? word : `"${word.replace(/(\\*)("|$)/g, (_, slashes, quote) =>
    `${slashes}${slashes}${quote && '\\"'}`)}"`;
}

/** OpenSSH gives a ProxyCommand to the user's shell, except on Windows, where it starts the program itself. */
export function proxyCommand(words: readonly string[], system: NodeJS.Platform = process.platform): string {
  return escapePercent(words.map(system === 'win32' ? windowsQuote : shellQuote).join(' '));
}

/** A file's path as a value in OpenSSH's configuration. */
function configPath(file: string): string {
  if (/\$\{|\n/.test(file)) {
    const remedy = 'Move the project, or use "virt-cluster ssh"';
    throw new ClientError(`OpenSSH's configuration cannot name ${JSON.stringify(file)}. ${remedy}`);
  }
  return `"${escapePercent(file).replace(/["\\]/g, '\\$&')}"`;
}

/** The system's ssh, with the cluster's own key and with each host key known beforehand. */
export class Ssh implements Nodes {
  /** By node, the account to use in place of the described one, while the node still runs another system. */
  readonly formerUsers = new Map<string, string>();
  private readonly hostKeys: HostKeyWatch;

  /** @param proxyOptions the flags with which `virt-cluster proxy` finds this cluster and its platform again */
  constructor(
    private readonly assets: Assets,
    private readonly driver: Driver,
    private readonly proxyOptions: string[],
    private readonly via?: Via,
  ) {
    this.hostKeys = new HostKeyWatch(assets.description.vms);
  }

  /** Throws if the asset folder lacks what every connection needs. */
  requireKeys(): void {
    [SSH_KEY_FILE, KNOWN_HOSTS_FILE].forEach(name => this.assets.existing(name));
  }

  /** The arguments of an ssh that runs in the asset folder. They name no absolute path, which ssh could misread. */
  async argumentsFor(vm: DescribedVm, ...options: string[]): Promise<string[]> {
    this.requireKeys();
    // The bastion cannot be reached through itself.
    const route = await this.driver.route(vm, vm.role === 'bastion' && this.via === 'bastion' ? undefined : this.via);
    const way = route.via === 'direct' ? { HostName: route.host, Port: String(route.port) } : this.proxied(vm);
    const settings = { ...this.settings(vm, SSH_KEY_FILE, KNOWN_HOSTS_FILE), ...way };
    return ['-F', 'none', ...asArguments(settings), ...options, '--', vm.name];
  }

  /** Runs a command as root, and returns its output. */
  private async run(vm: DescribedVm, command: string[], options?: RunOptions): Promise<string> {
    for (;; await sleep(RETRY_MS)) {
      const result = await orError(this.asRoot(vm, command)
        .then(args => run('ssh', args, { ...options, cwd: this.assets.folder })));
      const isError = result instanceof ClientError;
      const gotIn = !isError || (result instanceof ExitError && result.code !== SSH_FAILED);
      if (this.hostKeys.isUndecided(vm, gotIn ? undefined : result.message)) continue;
      if (isError) throw result;
      return result;
    }
  }

  call(vm: DescribedVm, script: string, calls: readonly Call[], options?: CallOptions): Promise<string> {
    const [[name, ...args]] = calls;
    if (name in STEPS) return this.run(vm, [OPERATE, STEPS[name], ...args], options);
    // bash reads all of it first, and the braces make a script that was cut short a syntax error.
    const input = `{\n${scriptCalling(script, ...calls)}}\n`;
    return this.run(vm, ['bash', '-c', 'eval "$(cat)"'], { ...options, input });
  }

  async open(vm: DescribedVm, script: string, call: Call): Promise<Pipes> {
    return start('ssh', await this.asRoot(vm, ['bash', '-c', scriptCalling(script, call)]), this.assets.folder);
  }

  /** Runs ssh on the user's terminal, and returns its exit code. */
  async attach(vm: DescribedVm, options: string[], command: string[]): Promise<number> {
    const args = [...await this.argumentsFor(vm, ...options), ...command];
    const env = { ...process.env, ...absoluteKubeconfig() };
    return new Promise((resolve, reject) => {
      const child = spawn('ssh', args, { cwd: this.assets.folder, env, stdio: 'inherit' });
      const end = (): boolean => child.kill();
      process.once('SIGTERM', end);
      child.on('error', error => reject(new StartError('ssh', error))).on('close', code => {
        process.off('SIGTERM', end);
        resolve(code ?? SSH_FAILED);
      });
    });
  }

  /** Entries for OpenSSH's configuration. They hold no address, so they stay right when one changes. */
  config(vms: DescribedVm[]): string {
    const [key, knownHosts] = [SSH_KEY_FILE, KNOWN_HOSTS_FILE].map(name => configPath(this.assets.existing(name)));
    return vms.map(vm => {
      const settings = Object.entries({ ...this.settings(vm, key, knownHosts), ...this.proxied(vm) });
      const lines = settings.map(([name, value]) => `  ${name} ${value}\n`);
      return `Host ${vm.name}.${this.assets.description.dnsDomain}\n${lines.join('')}`;
    }).join('\n');
  }

  private async asRoot(vm: DescribedVm, command: string[]): Promise<string[]> {
    const args = await this.argumentsFor(vm, ...asArguments({ BatchMode: 'yes', LogLevel: 'ERROR' }));
    return [...args, ['sudo', '-n', ...command].map(shellQuote).join(' ')];
  }

  private settings(vm: DescribedVm, key: string, knownHosts: string): Record<string, string> {
    return {
      User: this.formerUsers.get(vm.name) ?? vm.user,
      IdentityFile: key,
      IdentitiesOnly: 'yes',
      UserKnownHostsFile: knownHosts,
      HostKeyAlias: vm.hostKeyName,
      StrictHostKeyChecking: 'yes',
      CheckHostIP: 'no',
      // Only synth writes the file of known hosts.
      UpdateHostKeys: 'no',
      ...KEEP_ALIVE,
    };
  }

  private proxied(vm: DescribedVm): Record<string, string> {
    const via = this.via && vm.role !== 'bastion' ? ['--via', this.via] : [];
    return { ProxyCommand: proxyCommand([process.execPath, COMMAND, 'proxy', vm.name, ...this.proxyOptions, ...via]) };
  }
}
