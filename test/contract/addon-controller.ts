import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { DebianNode } from './debian-node';
import { ControlPlane } from '../../lib/operations/kube/control-plane';
import { LiveObjects } from '../../lib/operations/kube/objects';
import { AddonWatch } from '../../lib/operations/observe/addon-health';
import { addonReferences, compareAddons, readAddons } from '../../lib/operations/plan/addons/addons';
import { SyncOptions } from '../../lib/operations/plan/sync-options';
import { addonSteps, inventoryStep } from '../../lib/operations/rollout/addon-steps';
import { SyncContext } from '../../lib/operations/rollout/node-steps';
import { Assets } from '../../lib/operations/session/assets';
import { sending } from '../../lib/operations/session/node-scripts';
import { run, RunOptions } from '../../lib/operations/session/process';
import { Session } from '../../lib/operations/session/session';
import { HELM } from '../support/charts';
import { shell } from '../support/process';
import { Project } from '../support/synth';
import { kubernetesProgram } from '../support/tools';

const SOURCES = 'for name in common fetch install api addons helm; do . /opt/virt-cluster/lib/$name.sh; done';
export const FIRST_BOOT_ROUND = ['bash', '-euo', 'pipefail', '-c', `${SOURCES}; try_addons || exit`];

/** A controller's scripts in a Debian chroot, and the command's code for addons with chroot in the place of SSH. */
export class AddonController {
  static async create(project: Project, files: Record<string, string>, hasHelm = true) {
    const node = await DebianNode.create({}, files);
    const { apiName, endpoint } = JSON.parse(project.asset('cluster.json'));
    node.write('/etc/hosts', `${endpoint.host} ${apiName}\n`);
    for (const program of [kubernetesProgram('kubectl'), ...hasHelm ? [HELM] : []]) {
      const target = `/opt/bin/${path.basename(program)}`;
      node.write(target, '');
      await shell('mount --bind "$1" "$2"', program, node.path(target));
    }
    return new AddonController(project, node);
  }

  private constructor(private readonly project: Project, readonly node: DebianNode) {}

  /** One round of what the bootstrap repeats. Gives its reason to wait, or nothing when all is installed. */
  async firstBootRound(hostName = 'controller-0') {
    const { code, stderr } = await this.node.attempt('env', `HOSTNAME=${hostName}`, ...FIRST_BOOT_ROUND);
    return code === 0 ? undefined : stderr.trim();
  }

  /** `kill` ends the command with all that it has started, as a power cut would. */
  startInBackground(...command: string[]) {
    const child = spawn('chroot', [this.node.path(''), ...command],
      { detached: true, stdio: 'ignore', env: { PATH: process.env.PATH, HOSTNAME: 'controller-0' } });
    const ended = once(child, 'exit');
    return { kill: () => process.kill(-child.pid!, 'SIGKILL') && ended };
  }

  async status(isFirstBoot = false) {
    const { session } = this;
    const addons = await new AddonWatch(session, new ControlPlane(session)).look(isFirstBoot);
    return Object.fromEntries(addons!.map(({ name, state, reason }) => [name, reason ? `${state}: ${reason}` : state]));
  }

  async compare({ removedData }: SyncOptions = {}) {
    const { session } = this;
    const controlPlane = new ControlPlane(session);
    const contents = await readAddons(controlPlane, this.desired.addons);
    const live = await LiveObjects.read(controlPlane, addonReferences(contents));
    const folder = this.node.path('/etc/virt-cluster/addons');
    const earlier = fs.existsSync(folder) ? fs.readdirSync(folder).map(name => fs.readFileSync(path.join(folder, name), 'utf8')) : [];
    return compareAddons(controlPlane, contents, live, earlier, { removedData, isAppliedByPlatform: session.driver.appliesAddons });
  }

  /** Each difference as one line. */
  async diff(options?: SyncOptions) {
    return (await this.compare(options)).edits.map(({ subject, from, to, obstacle }) =>
      `${subject}: ${from ?? '-'} -> ${to ?? '-'}${obstacle ? ' (held)' : ''}`);
  }

  /** The addons' part of one round of sync. */
  async sync(options: SyncOptions = {}) {
    const change = await this.compare(options);
    const context = { session: this.session, options, survey: { desired: this.desired } } as SyncContext;
    await inventoryStep(context, change).run();
    fs.rmSync(this.node.path('/etc/virt-cluster/addons'), { recursive: true, force: true });
    for (const step of addonSteps(context, change)) await step.run();
  }

  private get desired() {
    return new Assets(this.project.assets).desiredState();
  }

  private get session() {
    const inRoot = (command: string[], options?: RunOptions) =>
      run('chroot', [this.node.path(''), ...command], { ...options, env: { TMPDIR: '/tmp', HOME: '/root' } });
    return {
      assets: new Assets(this.project.assets),
      description: new Assets(this.project.assets).description,
      driver: { appliesAddons: this.project.platform === 'cluster-api' },
      controllers: async () => [{ name: 'controller-0' }],
      answering: {},
      track: () => {},
      supply: { during: (_: unknown, work: () => unknown) => work() },
      remote: {
        call: (_: unknown, script: string, calls: string[][], options?: RunOptions) => {
          const { command, input } = sending(script, calls);
          return inRoot(command, { ...options, input: input + (options?.input ?? '') });
        },
      },
    } as unknown as Session;
  }
}
