import { isIP } from 'node:net';
import { openSession } from './drivers';
import { ClusterDescription } from '../description/cluster';
import { KubeconfigOptions, renderKubeconfig } from '../operations/access/kubeconfig';
import { mergeKubeconfig, usersKubeconfigs } from '../operations/access/kubeconfig-merge';
import { deploy } from '../operations/commands/deploy';
import { drainHost, HostOptions, resumeHost } from '../operations/commands/host';
import {
  removeNode, RemoveOptions, replaceNode, ReplaceOptions, restartNode,
} from '../operations/commands/node';
import { repair, RepairOptions, RepairResult } from '../operations/commands/repair';
import { rotate } from '../operations/commands/rotate';
import { overview, Overview } from '../operations/commands/status';
import { sync } from '../operations/commands/sync';
import { updateNodes, UpdateOptions, UpdateResult } from '../operations/commands/update';
import { writeBundle, WrittenBundle } from '../operations/downloads/bundle';
import { delivering } from '../operations/downloads/delivery';
import { DownloadList, listDownloads } from '../operations/downloads/downloads';
import { loadImage, LoadOptions, LoadOutcome } from '../operations/downloads/load';
import { checkSource, restoreSnapshot } from '../operations/etcd/restore';
import { saveSnapshot } from '../operations/etcd/save';
import { listSnapshots, saveStoredSnapshot, SnapshotList } from '../operations/etcd/stored-snapshots';
import { DrainOptions } from '../operations/kube/control-plane';
import { certificates, CertificateStatus, NodeOutcome, renewCertificates } from '../operations/lifecycle/certificates';
import { DestroyOptions, DestroyResult } from '../operations/lifecycle/destroy';
import { destroyCluster, listClusters } from '../operations/lifecycle/existence';
import { checkStoppable, StartOptions, startVms, StopOptions, stopVms } from '../operations/lifecycle/power';
import { bootstrapLog, logBundle } from '../operations/observe/logs';
import { clusterStatus, ClusterStatus, waitForCluster } from '../operations/observe/status';
import { DeployOptions, DeployResult } from '../operations/plan/deploy-options';
import { ClusterDiff } from '../operations/plan/difference';
import { ChangePlan, PlanOptions } from '../operations/plan/gate';
import { withPlatform } from '../operations/plan/platform-diff';
import { diff } from '../operations/plan/survey';
import { DiffOptions, SyncOptions, SyncResult } from '../operations/plan/sync-options';
import { RotateOptions } from '../operations/rotate/options';
import { ownAddresses } from '../operations/session/addresses';
import { Check } from '../operations/session/driver';
import { ClientError } from '../operations/session/errors';
import { ClientOptions } from '../operations/session/options';
import { until } from '../operations/session/process';
import { connect, Connection } from '../operations/session/proxy';
import { Session } from '../operations/session/session';
import { ExistingCluster } from '../operations/session/site';
import { verify, VerifyOptions } from '../operations/verify/verify';

/** Which of a VM's addresses to get. */
export interface AddressOptions {
  /**
   * The name of a Multus network, or `cluster` for a libvirt bastion's interface on the cluster's network.
   * @default 'default'
   */
  readonly network?: string;

  /**
   * IPv4 or IPv6.
   * @default - IPv4 if the VM has such an address
   */
  readonly family?: 4 | 6;

  /**
   * How long to wait for the VM to get an address.
   * @default 0
   */
  readonly waitSeconds?: number;
}

/**
 * A described cluster, deployed or not. The client uses the system's `ssh`, and `virsh` or `kubectl`, and remembers
 * nothing between calls. A method that fails throws a `ClientError`. No method asks before it destroys. Those that
 * change the nodes take the cluster's lock, and throw an error of the kind `pending` if another command holds it.
 */
export class ClusterClient {
  private readonly opened: Session;

  constructor(options: ClientOptions = {}) {
    this.opened = openSession(options);
  }

  /** What the last synth described. */
  get description(): ClusterDescription {
    this.opened.assets.requireCurrent();
    return this.opened.description;
  }

  private get session(): Session {
    this.opened.assets.requireCurrent();
    return this.opened.withNewDriver();
  }

  /** Checks the tools and the platform before a deploy. */
  doctor(): Promise<Check[]> {
    return this.session.driver.checks();
  }

  /**
   * Brings the platform and the cluster to the last synth, and returns when the cluster is healthy. It can be run
   * again after an interruption. To synthesize first, call `synthesizeProject` before you create the client.
   */
  deploy(options: DeployOptions = {}): Promise<DeployResult> {
    return delivering(this.session, session => deploy(session, options));
  }

  /**
   * On the plain KubeVirt platform, applies the last synth after a dry run, and keeps attached volumes attached.
   * Returns kubectl's report.
   */
  async apply(): Promise<string> {
    const { driver } = this.session;
    if (driver.apply) return driver.apply();
    throw new ClientError('This is for the plain KubeVirt platform. Use "virt-cluster deploy"', 'usage');
  }

  /** Shows how far each node is, from VM created to healthy. */
  status(): Promise<ClusterStatus> {
    return clusterStatus(this.session);
  }

  /** The status, with a diff that leaves out the platform. This is quicker than one after the other. */
  overview(): Promise<Overview> {
    return overview(this.session);
  }

  /** Waits until every node, etcd, the pod network, DNS and the addons are healthy. */
  wait(timeoutSeconds: number = 1800, onStatus?: (status: ClusterStatus) => void): Promise<ClusterStatus> {
    return waitForCluster(this.session, timeoutSeconds, onStatus);
  }

  /**
   * Tries pods, traffic, DNS, a Service, `logs`, `exec` and each feature that is on. A check that fails is returned,
   * and not thrown. A controller deletes what this has created, even if this process is killed.
   */
  verify(options: VerifyOptions = {}): Promise<Check[]> {
    return verify(this.session, options);
  }

  /** The VM's address, as its platform knows it now. It may not be reachable from here. */
  async ip(node: string, { network = 'default', family, waitSeconds = 0 }: AddressOptions = {}): Promise<string> {
    const { driver } = this.session;
    const find = async (): Promise<string> => {
      const reported = await driver.addresses(await this.session.vm(node), network);
      const own = ownAddresses(reported, this.description, driver.floatingAddresses);
      const address = own.find(candidate => !family || isIP(candidate) === family);
      if (address) return address;
      const wanted = family ? `IPv${family} address` : 'address';
      throw new ClientError(`${node} has no ${wanted} on the network ${network} yet`, 'pending');
    };
    return waitSeconds > 0 ? until(`an address of ${node}`, waitSeconds, find) : find();
  }

  /** Runs ssh on this process's terminal, and returns its exit code. The node's shell reads `command`, as with ssh. */
  async ssh(node: string, command: string[] = []): Promise<number> {
    return this.session.ssh.attach(await this.session.vm(node), [], command);
  }

  /** Entries for OpenSSH's configuration, one for each `<node>.<dnsDomain>`. */
  async sshConfig(): Promise<string> {
    return this.session.ssh.config([...await this.session.vms()]);
  }

  /** Opens a connection to the node's SSH port, by whichever way there is. */
  async connect(node: string): Promise<Connection> {
    const { driver, options } = this.session;
    return connect(this.session, await driver.route(await this.session.vm(node), options.via));
  }

  /** Offers the API on a port of 127.0.0.1, through SSH to a controller, until ssh ends. Returns its exit code. */
  async tunnel(localPort: number, controller?: string): Promise<number> {
    const vm = await this.session.vm(controller ?? (await this.session.controllers())[0]?.name ?? '');
    if (vm.role !== 'controller') throw new ClientError(`${vm.name} is not a controller`, 'usage');
    const forward = `127.0.0.1:${localPort}:127.0.0.1:${this.description.endpoint.bindPort}`;
    return this.session.ssh.attach(vm, ['-N', '-o', 'ExitOnForwardFailure=yes', '-L', forward], []);
  }

  /** The text of a kubeconfig, with the API's address as it is now. */
  kubeconfig(options: KubeconfigOptions = {}): Promise<string> {
    return renderKubeconfig(this.session, options);
  }

  /** Adds such a kubeconfig to the user's own, whose current context stays as it is. */
  async mergeKubeconfig(options: KubeconfigOptions = {}, file?: string): Promise<{ file: string; context: string }> {
    return mergeKubeconfig(await this.kubeconfig(options), file ? [file] : usersKubeconfigs());
  }

  /** Drains the node, switches its VM off and on, and waits until it is healthy. */
  restartNode(node: string, options: DrainOptions & PlanOptions = {}): Promise<void> {
    return restartNode(this.session, node, options);
  }

  /**
   * Gives the node a new root disk, and waits until it is healthy. Where the platform cannot be changed from here, it
   * only deletes the VM and its root disk, and returns the steps that create them anew.
   */
  replaceNode(node: string, options: ReplaceOptions = {}): Promise<string[]> {
    return delivering(this.session, session => replaceNode(session, node, options));
  }

  /** Takes the node out of the cluster, dead or alive, and deletes its VM. Returns what is left for the user to do. */
  removeNode(node: string, options: RemoveOptions = {}): Promise<string[]> {
    return removeNode(this.session, node, options);
  }

  /** Installs the updates of the nodes' operating systems, and drains and reboots in turn those that need it. */
  updateNodes(options: UpdateOptions = {}): Promise<UpdateResult> {
    return updateNodes(this.session, options);
  }

  /** Drains the nodes of a libvirt host and shuts them down, if the quorum survives that. Returns their names. */
  async drainHost(name: string, options: HostOptions = {}): Promise<string[]> {
    return drainHost(this.session, name, options);
  }

  /** Starts the nodes of a drained host, and lets them take pods once they are healthy. Returns their names. */
  async resumeHost(name: string, options: HostOptions = {}): Promise<string[]> {
    return resumeHost(this.session, name, options);
  }

  /** Starts, restarts or replaces the nodes that are down. It applies no pending edit, and destroys no data. */
  async repair(options: RepairOptions = {}): Promise<RepairResult> {
    return delivering(this.session, session => repair(session, () => openSession(this.opened.options), options));
  }

  /** Compares the running cluster and its VMs with the last synth. It changes nothing. */
  async diff(options: DiffOptions = {}): Promise<ClusterDiff> {
    return withPlatform(this.session, () => diff(this.session, options), options);
  }

  /** Changes the running cluster to match the last synth. It throws if a node has had to undo its change. */
  async sync(options: SyncOptions = {}): Promise<SyncResult> {
    const { steps, remaining } = await delivering(this.session, session => sync(session, options));
    return { steps, remaining: await withPlatform(this.session, async () => remaining, options) };
  }

  /** Saves a snapshot of etcd to a local file: a new one, or the one of `snapshots` that `from` names. */
  snapshot(file: string, from?: string): Promise<void> {
    return from === undefined ? saveSnapshot(this.session, file) : saveStoredSnapshot(this.session, from, file);
  }

  /** Lists the regular snapshots, on the controllers' disks and in the bucket. */
  snapshots(): Promise<SnapshotList> {
    return listSnapshots(this.session);
  }

  /** Replaces all of the cluster's data with a local file or with one of `snapshots`, and restarts every pod. */
  restore(file: string, timeoutSeconds?: number): Promise<void> {
    return restoreSnapshot(this.session, file, timeoutSeconds);
  }

  /** Lists when the CA and each node's certificates expire. */
  certificates(): Promise<CertificateStatus[]> {
    return certificates(this.session);
  }

  /** Renews the controllers' certificates now. */
  renewCertificates(): Promise<NodeOutcome[]> {
    return renewCertificates(this.session);
  }

  /**
   * Replaces the cluster's keys, and rewrites `identity.json` and `secrets.json`. After an interruption, the same
   * call finishes that rotation. Returns the plan that it has followed.
   */
  rotate(options: RotateOptions = {}): Promise<ChangePlan> {
    return rotate(this.session, options);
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

  /** Lists every file and container image that the nodes will fetch. It asks their publishers, with curl and helm. */
  downloads(): Promise<DownloadList> {
    return listDownloads(this.session);
  }

  /** Writes all that the cluster downloads into one file, apart from the distribution's packages. */
  async bundle(file: string): Promise<WrittenBundle> {
    return writeBundle(this.session, file);
  }

  /** Puts an image on the nodes for good. `image` is an archive's path, or a name in the local Docker or Podman. */
  async loadImage(image: string, options: LoadOptions = {}): Promise<LoadOutcome[]> {
    return loadImage(this.session, image, options);
  }

  /** Shuts every VM down cleanly. Returns the names of those that were not off yet. */
  stop(options: StopOptions = {}): Promise<string[]> {
    return stopVms(this.session, options);
  }

  /** Starts the VMs that are off, and waits until the cluster is healthy. Returns their names. */
  async start(options: StartOptions = {}, onStatus?: (status: ClusterStatus) => void): Promise<string[]> {
    return startVms(this.session, options, onStatus);
  }

  /** Lists the clusters that exist on this one's hosts or in its namespace. `ClusterSite` needs no asset folder. */
  list(): Promise<ExistingCluster[]> {
    return listClusters(this.opened);
  }

  /**
   * Deletes everything that carries the infra-id, disks included, and takes it out of Terraform's state.
   * @param infraId that of another cluster in `list`, to destroy that one instead
   */
  destroy(infraId: string = this.opened.description.infraId, options: DestroyOptions = {}): Promise<DestroyResult> {
    return destroyCluster(this.opened, infraId, options);
  }

  /** @internal Throws what `stop` would throw before it changes anything. */
  checkStoppable(): Promise<void> {
    return checkStoppable(this.session);
  }

  /** @internal A command line for the user to run, with the flags that it needs to reach this cluster. */
  commandLine(words: string): string {
    return this.session.commandLine(words);
  }

  /** @internal The lines that make the cluster's names resolve on this machine. */
  resolverLines(): string[] {
    const { driver } = this.session;
    if (driver.resolverLines) return driver.resolverLines();
    throw new ClientError('On this platform the nodes have no fixed addresses. '
      + `"${this.commandLine('ssh-config')}" makes their names work for SSH`, 'usage');
  }

  /** @internal Throws what `restore` would throw for this file. */
  checkSnapshot(file: string): Promise<void> {
    return checkSource(this.session, file);
  }
}
