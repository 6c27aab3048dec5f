import { Kubectl, listIn } from './client';
import { isReady, NodeObject, Pod } from './shapes';
import { DescribedVm } from '../../description/cluster';
import { LABEL_DOMAIN } from '../../description/labels';
import { versionIn } from '../../util/version';
import { ClientError, failedWebhook, ForeignNodeError, isIncurable, lastLine, orError } from '../session/errors';
import { Call, CallOptions, SSH_FAILED } from '../session/nodes';
import { ExitError } from '../session/process';
import { Session } from '../session/session';

/** Marks a Node that the command has cordoned. It uncordons no other, and finds its own after an interruption. */
const DRAINED = `${LABEL_DOMAIN}/drained`;
/** Takes the place of that mark while the Node's host is drained, so that only "host resume" uncordons it. */
const HOST_DRAINED = `${LABEL_DOMAIN}/host-drained`;
/** Marks a controller while its control plane is upgraded, so that an interrupted upgrade is taken up again. */
const UPGRADING = `${LABEL_DOMAIN}/upgrading`;
/** Marks a Node that "repair" has drained, with how far that has come. */
const REPAIRING = `${LABEL_DOMAIN}/repairing`;
/** What the pods of such a Node have left on its disk, which they no longer show once they are deleted. */
export const PODS_DATA = `${LABEL_DOMAIN}/pods-data`;
/** Has Kubernetes delete a Node's pods and detach its volumes. Its value is the boot that is known to have ended. */
const OUT_OF_SERVICE = 'node.kubernetes.io/out-of-service';

/** A read that needs the API server and etcd, and that no admission webhook is asked about. */
const PROBE = ['admin_kubectl', 'get', '--raw', '/api/v1/namespaces/kube-system'];
const PROBE_SECONDS = 15;
/** A request that was cut off in one of these ways may have met a handover, which is over by the time of the probe. */
const CUT_OFF = /connection.*(refused|reset|lost)|unable to connect|i\/o timeout|EOF|etcdserver:|ServiceUnavailable/i;

const STEP_SECONDS = 600;
/** An emulated node can need 20 minutes to come back. */
const SLOW_STEP_SECONDS = 1800;
/** How long a call is tried again while an API server restarts. */
export const API_SECONDS = 120;

export interface RepairMarks {
  /** While its disk is being replaced, a digest of the description from which the new one is made. */
  readonly replacement?: string;
  readonly hasNewDisk?: boolean;
  /** Undefined unless it is out of service. That is `stale` once it has booted again. */
  readonly fence?: 'fresh' | 'stale';
}

export interface KubeNode {
  readonly name: string;
  readonly isReady: boolean;
  /** The kubelet's version. */
  readonly version: string;
  readonly bootId: string;
  readonly isCordoned: boolean;
  readonly isDrainedByClient: boolean;
  readonly isOnDrainedHost?: boolean;
  readonly isUpgrading: boolean;
  /** Undefined unless a repair of it is under way. */
  readonly repair?: RepairMarks;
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
   * Also evicts pods that nothing will create again.
   * @default false
   */
  readonly force?: boolean;

  /**
   * The limit for each wait, such as for the drain and for the node's return.
   * @default - 600, and 1800 for emulated VMs
   */
  readonly timeoutSeconds?: number;
}

/** The limit for each wait of an operation. */
export function stepSeconds({ description }: Session, { timeoutSeconds }: DrainOptions = {}): number {
  return timeoutSeconds ?? (description.isSlow ? SLOW_STEP_SECONDS : STEP_SECONDS);
}

export function kubeNodeOf({ metadata: { name, annotations = {} }, spec, status }: NodeObject): KubeNode {
  const taint = spec.taints?.find(({ key }) => key === OUT_OF_SERVICE);
  const fence = taint && (taint.value === status.nodeInfo.bootID ? 'fresh' : 'stale');
  const stage = annotations[REPAIRING];
  const replacement = /^replacing (.*)/.exec(stage ?? '')?.[1];
  return {
    name,
    isReady: isReady({ status }),
    version: versionIn(status.nodeInfo.kubeletVersion) ?? '',
    bootId: status.nodeInfo.bootID,
    isCordoned: spec.unschedulable ?? false,
    isDrainedByClient: DRAINED in annotations,
    isOnDrainedHost: HOST_DRAINED in annotations,
    isUpgrading: UPGRADING in annotations,
    repair: stage ? { replacement, hasNewDisk: stage === 'replaced', fence } : undefined,
  };
}

function isOutOfReach(error: ClientError): boolean {
  return error instanceof ForeignNodeError || (error instanceof ExitError && error.code === SSH_FAILED);
}

/** The cluster's API and etcd, reached by SSH to a controller. That needs no local kubectl and no route to the API. */
export class ControlPlane extends Kubectl {
  constructor(private readonly session: Session, private readonly avoided?: string) {
    super((args, options) => this.kubectl(args, options));
  }

  /** A view that asks this controller last, because it is about to go down. */
  avoiding(controller?: string): ControlPlane {
    return new ControlPlane(this.session, controller);
  }

  /** Calls a function of a script on the first controller that can. */
  call(script: string, call: Call, options?: CallOptions): Promise<string> {
    const asksApi = ['admin_kubectl', 'with_addon'].includes(call[0]);
    return this.onAnyController(controller => this.session.remote.call(controller, script, [call], options), asksApi);
  }

  /** The same for a function that downloads. */
  callSupplied(script: string, call: Call, options?: CallOptions): Promise<string> {
    const { supply, remote } = this.session;
    return this.onAnyController(vm => supply.during([vm], () => remote.call(vm, script, [call], options)));
  }

  kubectl(args: string[], options: CallOptions = { timeoutSeconds: 30 }): Promise<string> {
    return this.call('kubectl.sh', ['admin_kubectl', ...args], options);
  }

  /** Asks a node's kubelet itself. The API's copies of its static pods can be out of date. */
  async podsOfKubelet(node: string): Promise<Pod[]> {
    return listIn(await this.kubectl(['get', '--raw', `/api/v1/nodes/${node}/proxy/pods`]), 'pods');
  }

  async nodes(): Promise<KubeNode[]> {
    return (await this.list<NodeObject>('nodes')).map(kubeNodeOf);
  }

  async node(name: string): Promise<KubeNode | undefined> {
    const found = await this.list<NodeObject>('nodes', `--field-selector=metadata.name=${name}`);
    return found.map(kubeNodeOf).find(node => node.name === name);
  }

  async members(): Promise<EtcdMember[]> {
    return (await this.call('operate.sh', ['report_members'])).trim().split('\n').map(line => {
      const [id, kind, health, name = ''] = line.split(' ');
      return { id, name, isVoter: kind === 'voter', isHealthy: health === 'healthy' };
    });
  }

  async cordon({ name, isCordoned }: KubeNode): Promise<void> {
    if (!isCordoned) await this.patchNode(name, { [DRAINED]: 'true' }, { unschedulable: true });
  }

  /** Undoes `cordon`. A node that the user has cordoned stays cordoned, and so does a dead one under repair. */
  async uncordon(name: string): Promise<void> {
    const node = await this.node(name);
    if (!node?.isDrainedByClient || (node.repair && !node.isReady) || node.repair?.fence === 'fresh') return;
    if (node.repair?.fence) await this.unfence(name);
    await this.patchNode(name, { [DRAINED]: null, [REPAIRING]: null, [PODS_DATA]: null }, { unschedulable: null });
  }

  /** Changes the one mark of a cordon for the other. A node that the user has cordoned has neither. */
  async markDrainedHost(name: string, isDrained: boolean): Promise<void> {
    const node = await this.node(name);
    const [from, to] = isDrained ? [DRAINED, HOST_DRAINED] : [HOST_DRAINED, DRAINED];
    if (isDrained ? node?.isDrainedByClient : node?.isOnDrainedHost) {
      await this.patchNode(name, { [from]: null, [to]: 'true' });
    }
  }

  /** Cordons the node too, so that whichever command finds it healthy again takes all of this back. */
  markRepair(name: string, stage: 'restarting' | `replacing ${string}` | 'replaced'): Promise<string> {
    return this.patchNode(name, { [DRAINED]: 'true', [REPAIRING]: stage }, { unschedulable: true });
  }

  /** Only for a marked node whose VM is off. */
  fence({ name, bootId }: KubeNode): Promise<string> {
    return this.kubectl(['taint', 'node', name, `${OUT_OF_SERVICE}=${bootId}:NoExecute`, '--overwrite']);
  }

  unfence(name: string): Promise<string> {
    return this.kubectl(['taint', 'node', name, `${OUT_OF_SERVICE}-`]);
  }

  markUpgrading(name: string, isUpgrading: boolean): Promise<string> {
    return this.patchNode(name, { [UPGRADING]: isUpgrading ? 'true' : null });
  }

  patchNode(name: string, annotations: Record<string, string | null>, spec: object = {}): Promise<string> {
    return this.kubectl(['patch', 'node', name, '--patch', JSON.stringify({ metadata: { annotations }, spec })]);
  }

  /** kubectl's words cannot tell: a webhook that is down gives those of an API server that is down. So it is asked. */
  private async isServing(controller: DescribedVm): Promise<boolean> {
    const probe = this.session.remote.call(controller, 'kubectl.sh', [PROBE], { timeoutSeconds: PROBE_SECONDS });
    return !(await orError(probe) instanceof ClientError);
  }

  /** @param asksApi an error of an API that works is final, because every controller would get the same one */
  private async onAnyController(
    action: (controller: DescribedVm) => Promise<string>, asksApi: boolean = false,
  ): Promise<string> {
    const { answering } = this.session;
    const rank = ({ name }: DescribedVm): number => name === this.avoided ? 1 : name === answering.controller ? -1 : 0;
    const failures = new Map<string, ClientError>();
    for (const controller of (await this.session.controllers()).sort((a, b) => rank(a) - rank(b))) {
      const result = await orError(action(controller));
      if (!(result instanceof ClientError)) {
        answering.controller = controller.name;
        return result;
      }
      if (isIncurable(result) && !isOutOfReach(result)) throw result;
      if (asksApi && !isOutOfReach(result) && await this.isServing(controller)) {
        const wasCutOff = result.kind === 'pending' || CUT_OFF.test(result.message);
        if (wasCutOff && !failedWebhook(result)) return action(controller);
        throw result;
      }
      failures.set(controller.name, result);
    }
    const errors = [...failures.values()];
    if (errors.length > 0 && errors.every(isIncurable)) throw errors[0];
    const reasons = [...failures].map(([name, { message }]) => `${name}: ${lastLine(message)}`).join('; ');
    const hasAnswered = !asksApi && errors.some(error => error instanceof ExitError && !isOutOfReach(error));
    throw new ClientError(`No controller ${hasAnswered ? 'could do it' : 'answers'}. ${reasons}`, 'pending');
  }
}

const controlPlanes = new WeakMap<Session, ControlPlane>();

export function controlPlaneOf(session: Session): ControlPlane {
  return controlPlanes.get(session) ?? controlPlanes.set(session, new ControlPlane(session)).get(session)!;
}
