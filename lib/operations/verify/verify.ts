import { checkBasics, startPods } from './basics';
import { checkFeature, featuresOf } from './features';
import { VERIFY_IMAGE } from './objects';
import { Workspace } from './workspace';
import { kubeNodeOf } from '../kube/control-plane';
import { NodeObject } from '../kube/shapes';
import { Check } from '../session/driver';
import { mapFew } from '../session/process';
import { Session } from '../session/session';

/** How to verify a cluster. */
export interface VerifyOptions {
  /**
   * The BusyBox image to run.
   * @default - that of Kubernetes' own tests, which `downloads` lists
   */
  readonly image?: string;

  /**
   * The limit for each wait, such as for the pods or for a volume.
   * @default - 120, or 600 with `accelerator: 'tcg'`
   */
  readonly timeoutSeconds?: number;
}

async function runChecks(space: Workspace, features: string[]): Promise<Check[]> {
  const { report, description } = space.session;
  const nodes = await space.kubectl.list<NodeObject>('nodes');
  report(`Starting a pod on every node, in the namespace ${space.name}`);
  const { check, servers } = await startPods(space, nodes.map(kubeNodeOf));
  if (servers.length === 0) return [check];

  report(`Checking ${['the network', ...features].join(', ')}`);
  const taints = new Map(nodes.map(({ metadata, spec }) => [metadata.name, spec.taints?.length ?? 0]));
  const leastTaintedFirst = [...servers].sort((a, b) => taints.get(a.node)! - taints.get(b.node)!);
  const parts: (() => Promise<Check | Check[]>)[] = [
    () => checkBasics(space, servers),
    ...features.map(name => () => checkFeature(space, leastTaintedFirst, name)),
  ];
  // Side by side, their calls would take an emulated controller so long that each of them times out.
  const others = await mapFew(parts, part => part(), description.isSlow ? 1 : parts.length);
  return [check, ...others.flat()];
}

/** Has the cluster do its job, in a namespace of its own. It takes no lock, because it changes no node. */
export async function verify(session: Session, options: VerifyOptions): Promise<Check[]> {
  const features = featuresOf(session);
  const seconds = options.timeoutSeconds ?? (session.description.isSlow ? 600 : 120);
  const space = new Workspace(session, options.image ?? VERIFY_IMAGE, seconds);
  const cleanUp = await space.open();
  const checks = await runChecks(space, features).catch(async error => {
    await cleanUp();
    throw error;
  });
  session.report('Cleaning up');
  return [...checks, await cleanUp()];
}
