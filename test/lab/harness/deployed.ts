import fs from 'node:fs';
import { InfraCluster } from './infra-cluster';
import { KubeVirtInfra } from './kubevirt';
import { Lab } from './lab';
import { OUTSIDE, OUTSIDE_NAMES } from './network';
import { applyPatch } from '../../../lib/util/merge';
import { attempt, run } from '../../support/process';
import { Description, temporaryFolder } from '../../support/synth';

/** One cluster that `deploy` creates and changes, with the real kubectl and a real API server as the infra cluster. */
export class DeployedCluster {
  readonly lab: Lab;
  readonly infra: InfraCluster;

  /** Whether new nodes have none of the software. */
  isStock = false;
  private cacheFolder = 'none';
  private hostsMounts = 0;

  constructor(public description: Description, platform: 'kubevirt' | 'cluster-api' = 'kubevirt') {
    this.lab = new Lab(platform);
    this.infra = new InfraCluster(this.lab.infra as KubeVirtInfra, vm => this.lab.machineOf(vm), platform === 'cluster-api');
  }

  /** Gives the command a cache, and the way to the lab's mirror. The run's own mount namespace holds the new names. */
  async useCache(folder = temporaryFolder()) {
    const hosts = `${temporaryFolder()}/hosts`;
    fs.writeFileSync(hosts, `127.0.0.1 localhost\n${OUTSIDE} ${OUTSIDE_NAMES.join(' ')}\n`);
    await run(['mount', '--bind', hosts, '/etc/hosts']);
    this.hostsMounts++;
    this.cacheFolder = folder;
  }

  /** Deploys it before the tests of the enclosing block, and clears it away after them. */
  keepForBlock() {
    beforeAll(async () => {
      await this.lab.mirror.start();
      await this.lab.deploy(this.description);
      await this.infra.start();
      await this.deployed({});
    });
    afterEach(() => this.lab.saveLogs());
    afterAll(() => this.close());
  }

  async close() {
    await this.infra.stop();
    await this.lab.close();
    for (; this.hostsMounts > 0; this.hostsMounts--) await run(['umount', '/etc/hosts']);
  }

  /** The events are what the command did to VMs and disks. */
  async command(...args: string[]) {
    const started = Date.now();
    const env = { ...this.infra.server.env, VIRT_CLUSTER_CACHE_DIR: this.cacheFolder };
    const { code, stdout, stderr } = await attempt(this.lab.commandLine(...args), { ...this.lab.commandOptions, env });
    // Jest reports only when the file has ended.
    process.stderr.write(`virt-cluster ${args.join(' ')} ended with ${code} after ${Math.round((Date.now() - started) / 1000)} s\n${stderr}${stdout}\n`);
    return { code, said: stderr + stdout, events: this.infra.controllers.events.splice(0).map(event => this.short(event)) };
  }

  /** Makes the edit, in which null removes a prop, and deploys. */
  async deploy(edit: object, ...flags: string[]) {
    this.description = applyPatch(this.description as any, edit as any);
    await this.lab.deploy(this.description);
    for (const name of this.isStock ? this.lab.names : []) this.lab.node(name).installed = undefined;
    return this.command('deploy', '--yes', '--no-synth', '--timeout=5m', ...flags);
  }

  /** The same for a deploy that must succeed. Gives its events. */
  async deployed(edit: object, ...flags: string[]) {
    const { code, events, said } = await this.deploy(edit, ...flags);
    expect(code).toBe(0);
    if (events.length > 0) expect(said).not.toContain('There is nothing to change');
    return events;
  }

  async onInfra(kinds: string) {
    return (await this.infra.server.get(kinds, '--namespace=tenants')).items.map(({ metadata }) => this.short(metadata.name));
  }

  async nodeNames() {
    return (await this.lab.client.get('nodes')).items.map(({ metadata, spec }) => metadata.name + (spec.unschedulable ? ' (cordoned)' : ''));
  }

  private short(text: string) {
    return text.replaceAll(`${this.lab.project.record.infraId}-`, '');
  }
}
