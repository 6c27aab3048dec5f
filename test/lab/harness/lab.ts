import fs from 'node:fs';
import path from 'node:path';
import { Client } from './client';
import { labDescription } from './description';
import { Infra } from './infra';
import { KubeVirtInfra } from './kubevirt';
import { LibvirtInfra } from './libvirt';
import { Machine } from './machine';
import { Mirror } from './mirror';
import { Network } from './network';
import { PlatformTools } from './tools';
import { Writer } from './writer';
import { AssetFolder } from '../../../lib/identity/asset-folder';
import { writeApp } from '../../support/app';
import { command } from '../../support/command';
import { eventually, run, sleep } from '../../support/process';
import { BASE, Description, PlatformName, Project, temporaryFolder } from '../../support/synth';

const LOGS = path.join(__dirname, '../../../artifacts/lab');

export const CONTROLLERS = ['controller-0', 'controller-1', 'controller-2'];
export const THREE_AND_ONE: Description = { controllers: { count: 3 }, workerPools: { general: { count: 1 } } };

/** One cluster on container nodes. Nodes are addressed by their names in the cluster. */
export class Lab {
  readonly project: Project;
  readonly client: Client;
  readonly network: Network;
  readonly mirror: Mirror;
  readonly infra: Infra;
  private readonly folder = temporaryFolder();
  readonly tools: PlatformTools = new PlatformTools(this.folder, this);
  private readonly machines = new Map<string, Machine>();
  private readonly vms = new Map<string, string>();
  private description: Description = {};
  private writer?: Writer;
  private readonly neighbours: Lab[] = [];

  constructor(readonly platform: PlatformName, private readonly cluster = 'dev', shared?: Lab) {
    this.project = new Project(platform, undefined, cluster);
    this.client = new Client(this.project);
    this.network = shared?.network ?? new Network(this.folder);
    this.mirror = shared?.mirror ?? new Mirror(this.folder);
    this.infra = shared?.infra ?? (platform === 'libvirt' ? new LibvirtInfra(this.network) : new KubeVirtInfra(this.network, platform === 'cluster-api'));
  }

  /** A further cluster on the same infra cluster. */
  neighbour(cluster: string) {
    this.neighbours.push(new Lab(this.platform, cluster, this));
    return this.neighbours.at(-1)!;
  }

  get vmNames() {
    return [...this.vms.keys()];
  }

  /** Of the nodes, and not the bastion. */
  get names() {
    return this.vmNames.filter(name => name !== 'bastion');
  }

  /** Runs `virt-cluster` in the project. */
  command(...args: string[]) {
    return run(this.commandLine(...args), this.commandOptions);
  }

  /** The lab has no KubeVirt API to forward a port, and reaches the VMs' own addresses. It has no platform that could plan. */
  commandLine(...args: string[]) {
    const comparison = ['diff', 'sync'].includes(args[0]) ? ['--no-platform'] : [];
    return command(...this.platform === 'libvirt' ? [] : ['--via', 'direct'], ...args, ...comparison);
  }

  get commandOptions() {
    return { cwd: this.project.root, env: { ...process.env, ...this.tools.env }, timeoutMs: 900_000 };
  }

  /** With plain OpenSSH, and the host key known before the first connection. */
  ssh(name: string, user: string, script: string) {
    const options = ['StrictHostKeyChecking=yes', 'UserKnownHostsFile=ssh/known_hosts', `HostKeyAlias=${name}.dev.example.test`, 'BatchMode=yes'];
    return run(['ssh', '-F', 'none', '-i', 'ssh/id_ed25519', ...options.map(option => `-o${option}`), `${user}@${this.addressOf(name)}`, script],
      { cwd: this.project.assets });
  }

  node(name: string) {
    return this.machines.get(name)!;
  }

  addressOf(name: string) {
    return this.infra.addressOf(this.vms.get(name)!);
  }

  /** Synthesizes and applies. New VMs stay off. */
  async deploy(description: Description, synth = (whole: Description): unknown => this.project.synth(whole)) {
    const mirrored = this.mirror.props();
    this.description = labDescription(this.platform, { ...mirrored, ...description, registries: { ...mirrored.registries, ...description.registries } });
    await synth(this.description);
    if (fs.existsSync(path.join(this.project.root, 'app.js'))) this.writeApp();
    for (const vm of await this.infra.apply(this.project)) this.machineOf(vm);
  }

  /** The container that stands in for a VM. A new one has the Kubernetes of the last description. */
  machineOf(vm: string) {
    const name = vm.replace(`${this.project.record.infraId}-`, '');
    if (!this.vms.has(name)) {
      this.vms.set(name, vm);
      this.machines.set(name, Object.assign(new Machine(name, this.folder), { installed: this.description.kubernetesVersion ?? BASE.kubernetesVersion }));
    }
    return this.node(name);
  }

  /** Gives the project an app with the last description, for the commands that synthesize. */
  writeApp(edit: Description = {}) {
    writeApp(this.project, { ...this.description, ...edit });
  }

  async start(names = this.vmNames) {
    const starts = names.map(async name => this.node(name).start(await this.infra.powerOn(this.vms.get(name)!)));
    // A node that started after the lab was cleared away would keep the run alive.
    await Promise.allSettled(starts);
    await Promise.all(starts);
  }

  async kill(names = this.names) {
    await Promise.all(names.map(name => this.node(name).kill()));
  }

  /** Waits until every controller's own API server is ready, so that the next one can be lost. */
  async allServing() {
    for (const name of CONTROLLERS) await eventually(`${name} to serve`, () => this.node(name).exec('curl -fsk https://127.0.0.1:6443/readyz'));
  }

  /** Starts the node, and cuts its power as soon as this boot's console matches or the condition holds. */
  async cutPowerAt(name: string, moment: RegExp | ((node: Machine) => boolean)) {
    const node = this.node(name);
    node.console = '';
    await this.start([name]);
    await eventually(`${name} to reach ${moment}`, () => typeof moment === 'function' ? moment(node) : moment.test(node.console), 300, 20);
    await node.kill();
    if (!node.has('/var/lib/virt-cluster/joined')) await node.loseUnflushedFiles();
  }

  /** The controller that has the floating address. Behind a Service all of them serve, and this is the one with that number. */
  async apiHolder(number = 0) {
    if (this.platform === 'kubevirt') return CONTROLLERS[number];
    const { hostname } = new URL(this.project.terraform.output.dev_endpoint.value);
    const holding = await Promise.all(CONTROLLERS.map(name => this.node(name).running && this.node(name).exec('ip address show to "$1"', hostname)));
    expect(holding.filter(Boolean)).toHaveLength(1);
    return CONTROLLERS[holding.findIndex(Boolean)];
  }

  /** Makes the identity now, as a first synth would have on that day. */
  backdateIdentity(days: number) {
    const then = new Date(Date.now() - days * 24 * 3600 * 1000);
    new AssetFolder(this.project.assets, { name: 'dev', platform: this.platform }, then)
      .save({ allocations: { founder: CONTROLLERS[0], slots: {}, defaults: {} }, files: [] });
  }

  async done(names = this.names) {
    await eventually(`${names} to finish`, () => names.every(name => this.node(name).status.phase === 'done'));
  }

  /** Waits until the nodes have finished, are Ready, and carry pods that reach each other. */
  async working(names = this.names) {
    await this.done(names);
    await this.client.nodesReady(Object.fromEntries(names.map(name => [name, this.addressOf(name)])));
    await this.client.podsReachEachOther(names);
  }

  /** Deploys, starts every node at once, and waits for a working cluster. */
  async up(description: Description) {
    await this.deploy(description);
    await this.start();
    await this.working();
  }

  startWriting() {
    return this.writer = new Writer(this.project);
  }

  /** Waits until the node's status file, its journal and its console all say so. */
  says(name: string, message: RegExp) {
    const node = this.node(name);
    return eventually(`${name} to say ${message}`, async () => {
      expect(`${node.status.waitingFor}\n${node.status.lastError}`).toMatch(message);
      expect(node.console).toMatch(message);
      expect(await node.journal('--identifier', 'virt-cluster')).toMatch(message);
      return true;
    }, 150);
  }

  /** Checks for that long that something stays as it is. */
  async stays(seconds: number, check: () => void) {
    for (let second = 0; second < seconds; second++) {
      check();
      await sleep(1000);
    }
  }

  /** etcd's members, as one of them lists them. */
  async etcdMembers(asked: string): Promise<{ ID: string; name: string; isLearner?: boolean }[]> {
    const { members } = JSON.parse(await this.node(asked).exec(`cd /etc/virt-cluster
      curl -fsS --cacert pki/etcd/ca.crt --cert etcd-client.pem -d '{}' https://127.0.0.1:2379/v3/cluster/member/list`));
    return members.sort((a, b) => (a.name ?? '').localeCompare(b.name ?? ''));
  }

  async expectVoters(names = CONTROLLERS) {
    expect((await this.etcdMembers(names[0])).map(({ name, isLearner }) => isLearner ? 'a learner' : name)).toEqual(names);
  }

  /** Keeps the nodes' journals, and gives what each last said. */
  async saveLogs(): Promise<string> {
    const neighbours = await Promise.all(this.neighbours.map(lab => lab.saveLogs()));
    const folder = path.join(LOGS, expect.getState().currentTestName!.replace(/\W+/g, '-').slice(0, 100), this.cluster);
    fs.mkdirSync(folder, { recursive: true });
    for (const [name, machine] of this.machines) fs.writeFileSync(path.join(folder, `${name}.log`), await machine.journal('--output', 'short-precise'));
    return [...[...this.machines].map(([name, { status }]) => `${name}: ${JSON.stringify(status)}`), `Journals: ${folder}`, ...neighbours].join('\n');
  }

  async close() {
    await this.writer?.stop();
    await Promise.all([this, ...this.neighbours].flatMap(lab => [...lab.machines.values()]).map(machine => machine.destroy()));
    this.tools.stop();
    await this.infra.stop();
    await this.network.stop();
    await this.mirror.stop();
  }
}

/** Runs a test in a new lab, and clears it away afterwards, after a failure too. */
export async function inLab(platform: PlatformName, test: (lab: Lab) => Promise<void>) {
  const lab = new Lab(platform);
  try {
    await lab.mirror.start();
    await test(lab);
    await lab.saveLogs();
    process.stderr.write(`passed: ${expect.getState().currentTestName}\n`);
  } catch (error) {
    // Jest reports only when a file has ended, which can be many minutes off.
    process.stderr.write(`FAILED: ${expect.getState().currentTestName}\n${(error as Error).message}\n${await lab.saveLogs()}\n`);
    throw error;
  } finally {
    await lab.close();
  }
}
