import { ownAddresses } from './addresses';
import { DrainOptions } from './control-plane';
import { Check, Leftover } from './driver';
import { ClientError } from './errors';
import { restoreSnapshot, saveSnapshot } from './etcd';
import { KubeconfigOptions, mergeKubeconfig, renderKubeconfig, usersKubeconfig } from './kubeconfig';
import { bootstrapLog, logBundle } from './logs';
import { removeNode, replaceNode, restartNode } from './nodes';
import { until } from './process';
import { connect, Connection } from './proxy';
import { ClientOptions, Session } from './session';
import { clusterStatus, ClusterStatus, waitForCluster } from './status';
import { pendingUpgrade, upgrade, UpgradeStep } from './upgrade';
import { certificates, CertificateStatus, NodeOutcome, renewCertificates, syncKeys } from './upkeep';
import { ClusterDescription } from '../description/cluster';
import { KubeVirtDriver } from '../kubevirt/driver/driver';

/** Which of a VM's addresses. */
export interface AddressOptions {
  /**
   * The name of a Multus network, or `cluster` for the inner leg of a bastion on libvirt.
   * @default 'default'
   */
  readonly network?: string;

  /**
   * IPv4 or IPv6.
   * @default - IPv4 if it has one
   */
  readonly family?: 4 | 6;

  /**
   * How long to wait for one.
   * @default 0
   */
  readonly waitSeconds?: number;
}

/**
 * A described cluster, deployed or not. It uses the system's `ssh`, and `virsh` or `kubectl`, and remembers nothing between
 * calls. What fails throws a `ClientError`. No method asks before it destroys.
 */
export class ClusterClient {
  /** What the last synth described. */
  readonly description: ClusterDescription;
  private readonly session: Session;

  constructor(options: ClientOptions = {}) {
    this.session = new Session(options);
    this.description = this.session.description;
  }

  /** Checks the tools and the platform before a deploy. */
  doctor(): Promise<Check[]> {
    return this.session.driver.checks();
  }

  /** On the plain KubeVirt platform, applies the last synth after a dry run, and keeps attached volumes attached. Gives kubectl's report. */
  async apply(): Promise<string> {
    const { driver } = this.session;
    if (driver instanceof KubeVirtDriver && !this.session.isManaged) return driver.apply();
    throw new ClientError('This is for the plain KubeVirt platform. Deploy as synth has printed', 'usage');
  }

  /** Each node's way from VM to Ready, now. */
  status(): Promise<ClusterStatus> {
    return clusterStatus(this.session);
  }

  /** Until every node is Ready, and the pod network and DNS are up. */
  wait(timeoutSeconds: number = 1800, onStatus?: (status: ClusterStatus) => void): Promise<ClusterStatus> {
    return waitForCluster(this.session, timeoutSeconds, onStatus);
  }

  /** The VM's address, as its platform knows it now. It may not be reachable from here. */
  async ip(node: string, { network = 'default', family, waitSeconds = 0 }: AddressOptions = {}): Promise<string> {
    const find = async (): Promise<string> => {
      const [address] = ownAddresses(await this.session.driver.addresses(await this.session.vm(node), network), this.description, family);
      if (!address) throw new ClientError(`${node} has no ${family ? `IPv${family} ` : ''}address on the network ${network} yet`, 'pending');
      return address;
    };
    return waitSeconds > 0 ? until(`an address of ${node}`, waitSeconds, find) : find();
  }

  /** Runs ssh on this process's terminal, and gives its exit code. The node's shell reads `command`, as with ssh. */
  async ssh(node: string, command: string[] = []): Promise<number> {
    return this.session.ssh.attach(await this.session.vm(node), [], command);
  }

  /** Entries for OpenSSH's configuration, one for each `<node>.<dnsDomain>`. */
  async sshConfig(): Promise<string> {
    return this.session.ssh.config([...await this.session.vms()]);
  }

  /** A connection to the node's SSH port, by whichever way there is. */
  async connect(node: string): Promise<Connection> {
    const { driver, options } = this.session;
    return connect(this.session, await driver.route(await this.session.vm(node), options.via));
  }

  /** Offers the API on a port of 127.0.0.1, through SSH to a controller, until ssh ends. Gives its exit code. */
  async tunnel(localPort: number, controller?: string): Promise<number> {
    const vm = await this.session.vm(controller ?? (await this.session.controllers())[0]?.name ?? '');
    if (vm.role !== 'controller') throw new ClientError(`${vm.name} is no controller`, 'usage');
    const forward = `127.0.0.1:${localPort}:127.0.0.1:${this.description.endpoint.bindPort}`;
    return this.session.ssh.attach(vm, ['-N', '-o', 'ExitOnForwardFailure=yes', '-L', forward], []);
  }

  /** The text of a kubeconfig, with the API's address as it is now. */
  kubeconfig(options: KubeconfigOptions = {}): Promise<string> {
    return renderKubeconfig(this.session, options);
  }

  /** Adds such a kubeconfig to the user's own. The current context stays. */
  async mergeKubeconfig(options: KubeconfigOptions = {}, file: string = usersKubeconfig()): Promise<{ file: string; context: string }> {
    return { file, context: mergeKubeconfig(await this.kubeconfig(options), file) };
  }

  /** Drains the node, switches its VM off and on, and waits for it. */
  restartNode(node: string, options: DrainOptions = {}): Promise<void> {
    return restartNode(this.session, node, options);
  }

  /** Takes the node out of the cluster, and deletes its VM and root disk. Gives the steps that create it anew. */
  replaceNode(node: string, options: DrainOptions = {}): Promise<string[]> {
    return replaceNode(this.session, node, options);
  }

  /** Takes the node out of the cluster, dead or alive, and ends its VM. Gives the edit and the steps that follow. */
  removeNode(node: string, options: DrainOptions = {}): Promise<string[]> {
    return removeNode(this.session, node, options);
  }

  /** What `upgrade` would do. */
  pendingUpgrade(): Promise<UpgradeStep[]> {
    return pendingUpgrade(this.session);
  }

  /** Takes each node to its described release, after a snapshot. It can be run again after an interruption. */
  upgrade(options: DrainOptions = {}): Promise<UpgradeStep[]> {
    return upgrade(this.session, options);
  }

  /** Saves etcd to a local file. */
  snapshot(file: string): Promise<void> {
    return saveSnapshot(this.session, file);
  }

  /** Puts a snapshot in the place of all that the cluster holds, and restarts every pod. */
  restore(file: string, timeoutSeconds?: number): Promise<void> {
    return restoreSnapshot(this.session, file, timeoutSeconds);
  }

  /** When the CA and each node's certificates end. */
  certificates(): Promise<CertificateStatus[]> {
    return certificates(this.session);
  }

  /** Renews the controllers' certificates now. */
  renewCertificates(): Promise<NodeOutcome[]> {
    return renewCertificates(this.session);
  }

  /** Gives the running nodes exactly the described SSH keys. */
  syncKeys(): Promise<NodeOutcome[]> {
    return syncKeys(this.session);
  }

  /** The node's bootstrap log, or what its VM wrote to the console. */
  async logs(node: string, source: 'bootstrap' | 'console' = 'bootstrap'): Promise<string> {
    const vm = await this.session.vm(node);
    return source === 'console' ? this.session.driver.console(vm) : bootstrapLog(this.session, vm);
  }

  /** The description, the status and every node's logs as one text, with keys, tokens and passwords taken out. */
  logBundle(): Promise<string> {
    return logBundle(this.session);
  }

  /** All on the infra side that carries the infra-id, whether or not it is described. */
  async leftovers(): Promise<Leftover[]> {
    return (await this.session.driver.leftovers()).map(({ kind, name, location }) => ({ kind, name, location }));
  }

  /** Deletes those of them that `leftovers` has given, running VMs and their disks included. */
  async deleteLeftovers(chosen: readonly Leftover[]): Promise<void> {
    const keyOf = ({ kind, name, location }: Leftover): string => `${kind} ${name} in ${location}`;
    const keys = new Set(chosen.map(keyOf));
    for (const leftover of (await this.session.driver.leftovers()).filter(found => keys.has(keyOf(found)))) {
      this.session.report(`Deleting ${keyOf(leftover)}`);
      await leftover.remove();
    }
  }
}
