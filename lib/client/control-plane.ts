import { ClientError, orError } from './errors';
import { ExitError, RunOptions, until } from './process';
import { Session } from './session';
import { SSH_FAILED } from './ssh';
import { DescribedVm } from '../description/cluster';
import { LABEL_DOMAIN } from '../description/labels';

/** On a Node that the client has cordoned, so that it opens no other again, and finds its own after an interruption. */
const DRAINED = `${LABEL_DOMAIN}/drained`;
/** What a controller says when its own API server or etcd is down, and another's may not be. */
const NOT_SERVING = /connection.*refused|unable to connect|i\/o timeout|unexpected EOF|connection reset|etcdserver:|no etcd|not found: kubectl|kubectl: command not found|operate: (No such|command not)|ServiceUnavailable|apiserver not ready/i;

export interface KubeNode {
  readonly name: string;
  readonly isReady: boolean;
  readonly version: string;
  readonly bootId: string;
  readonly isCordoned: boolean;
  readonly isDrainedByClient: boolean;
}

export interface EtcdMember {
  readonly id: string;
  readonly name: string;
  readonly isVoter: boolean;
  readonly isHealthy: boolean;
}

/** How to drain a node. */
export interface DrainOptions {
  /**
   * Evicts pods that nothing will create again, too.
   * @default false
   */
  readonly force?: boolean;

  /**
   * The limit for each wait: the drain, and the node's return.
   * @default 600
   */
  readonly timeoutSeconds?: number;
}

export const STEP_SECONDS = 600;

interface NodeObject {
  metadata: { name: string; annotations?: Record<string, string> };
  spec: { unschedulable?: boolean };
  status: { conditions?: { type: string; status: string }[]; nodeInfo: { kubeletVersion: string; bootID: string } };
}

/** The cluster's API and etcd, reached by SSH to a controller. That works wherever SSH does, and needs no kubectl here. */
export class ControlPlane {
  /** The controller that last answered. */
  private preferred?: string;

  /** @param avoided a controller to ask last, because it is about to go down */
  constructor(private readonly session: Session, private readonly avoided?: string) {}

  /** On the first controller that is up to it. */
  async operate(step: string[], options?: RunOptions): Promise<string> {
    const rank = ({ name }: DescribedVm): number => name === this.avoided ? 1 : name === this.preferred ? -1 : 0;
    const reasons: string[] = [];
    for (const controller of (await this.session.controllers()).sort((a, b) => rank(a) - rank(b))) {
      const result = await orError(this.session.ssh.operate(controller, step, options));
      if (!(result instanceof ClientError)) {
        this.preferred = controller.name;
        return result;
      }
      const isDown = result.kind === 'pending' || (result instanceof ExitError && (result.code === SSH_FAILED || NOT_SERVING.test(result.stderr)));
      if (!isDown) throw result;
      reasons.push(`${controller.name}: ${result.message.split('\n').at(-1)}`);
    }
    throw new ClientError(`No controller answers. ${reasons.join('; ')}`, 'pending');
  }

  kubectl(args: string[], timeoutSeconds: number = 30): Promise<string> {
    return this.operate(['kubectl', ...args], { timeoutSeconds });
  }

  async list<T>(...args: string[]): Promise<T[]> {
    return JSON.parse(await this.kubectl(['get', ...args, '--output', 'json'])).items;
  }

  async nodes(): Promise<KubeNode[]> {
    return (await this.list<NodeObject>('nodes')).map(({ metadata, spec, status }) => ({
      name: metadata.name,
      isReady: status.conditions?.some(condition => condition.type === 'Ready' && condition.status === 'True') ?? false,
      version: status.nodeInfo.kubeletVersion.replace(/^v|[-+].*/g, ''),
      bootId: status.nodeInfo.bootID,
      isCordoned: spec.unschedulable ?? false,
      isDrainedByClient: DRAINED in (metadata.annotations ?? {}),
    }));
  }

  async node(name: string): Promise<KubeNode | undefined> {
    return (await this.nodes()).find(node => node.name === name);
  }

  async members(): Promise<EtcdMember[]> {
    return (await this.operate(['members'])).trim().split('\n').map(line => {
      const [id, kind, health, name = ''] = line.split(' ');
      return { id, name, isVoter: kind === 'voter', isHealthy: health === 'healthy' };
    });
  }

  async untilEtcdIsWhole(seconds: number): Promise<void> {
    await until('every member of etcd to be healthy', seconds, async () => {
      const down = (await this.members()).filter(member => !member.isHealthy);
      if (down.length > 0) throw new ClientError(`${down.map(member => member.name).join(', ')} is not`);
      return true;
    });
  }

  /** A node that is not Ready is only cordoned: nothing there could end its pods. */
  async drain(node: KubeNode, { force = false, timeoutSeconds = STEP_SECONDS }: DrainOptions): Promise<void> {
    this.session.report(`Draining ${node.name}`);
    if (!node.isCordoned) await this.patch(node.name, 'true', true);
    if (!node.isReady) return;
    const options = ['--ignore-daemonsets', '--delete-emptydir-data', `--force=${force}`, `--timeout=${timeoutSeconds}s`];
    const result = await orError(this.kubectl(['drain', node.name, ...options], timeoutSeconds + 30));
    if (!(result instanceof ClientError)) return;
    await orError(this.uncordon(node.name));
    throw new ClientError(`${node.name} could not be drained, and is left as it was: ${result.message}`, /timeout/i.test(result.message) ? 'pending' : result.kind);
  }

  /** One that the user has cordoned stays so. */
  async uncordon(name: string): Promise<void> {
    if ((await this.node(name))?.isDrainedByClient) await this.patch(name, null, null);
  }

  private async patch(name: string, mark: string | null, unschedulable: boolean | null): Promise<void> {
    await this.kubectl(['patch', 'node', name, '--patch', JSON.stringify({ metadata: { annotations: { [DRAINED]: mark } }, spec: { unschedulable } })]);
  }
}
