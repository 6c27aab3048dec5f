import type { Lab } from './lab';
import { standIn } from './stand-in';

/**
 * Stands in for virsh and the infra cluster's kubectl, as far as the command needs them to find and switch VMs.
 * The deploy and controllers suites hold the command against the real ones.
 */
export class PlatformTools {
  readonly env: Record<string, string>;
  private readonly servers: { close(): void }[];

  constructor(folder: string, private readonly lab: Lab) {
    this.servers = [
      standIn(folder, 'virsh', args => this.virsh(args.slice(3))),
      standIn(folder, 'kubectl', args => this.kubectl(args.filter(arg => !arg.startsWith('--')))),
    ];
    this.env = { PATH: `${folder}:${process.env.PATH}` };
  }

  stop() {
    this.servers.forEach(server => server.close());
  }

  private get prefix() {
    return `${this.lab.project.record.infraId}-`;
  }

  private async virsh([action, ...args]: string[]) {
    const { lab, prefix } = this;
    const name = args.find(arg => arg.startsWith(prefix))?.slice(prefix.length).replace('.qcow2', '') ?? '';
    const lines = (line: (node: string) => string) => lab.vmNames.map(node => `${line(node)}\n`).join('');
    switch (action) {
      case 'list': return lines(node => ` - ${prefix}${node} ${lab.node(node).running ? 'running' : 'shut off'}`);
      case 'vol-list': return lines(node => ` ${prefix}${node}.qcow2 /pool`);
      case 'shutdown': case 'destroy': return lab.kill([name]);
      case 'start': return lab.start([name]);
      case 'vol-delete': return lab.node(name).wipe();
      case 'undefine': case 'net-list': case 'pool-list': return '';
      default: throw new Error(`The lab's virsh has no ${action}`);
    }
  }

  private async kubectl([verb, kind, vmName]: string[]) {
    const { lab, prefix } = this;
    const name = vmName?.slice(prefix.length);
    const vm = (node: string) => ({
      metadata: { name: prefix + node },
      spec: { runStrategy: 'Always' },
      status: { printableStatus: lab.node(node).running ? 'Running' : 'Stopped' },
    });
    const instance = () => ({ spec: {}, status: { interfaces: [{ name: 'default', ipAddress: lab.addressOf(name) }] } });
    switch (`${verb} ${kind.split('.')[0]}`) {
      case 'get virtualmachines': return JSON.stringify(name ? vm(name) : { items: lab.vmNames.map(vm) });
      case 'get virtualmachineinstances': return lab.node(name).running ? JSON.stringify(instance()) : '';
      case 'delete virtualmachineinstances': return lab.kill([name]).then(() => lab.start([name]));
      default: throw new Error(`The lab's kubectl has no ${verb} ${kind}`);
    }
  }
}
