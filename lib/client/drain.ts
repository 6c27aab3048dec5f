import { ControlPlane, DrainOptions, KubeNode, STEP_SECONDS } from './control-plane';
import { until } from './process';
import { Session } from './session';
import { Step } from './steps';

/**
 * The step that moves the pods off a node. It is not needed for a node that has never registered.
 *
 * @param apiSeconds how long to wait for an API that an earlier step may have restarted
 */
export function drainStep(session: Session, name: string, options: DrainOptions, apiSeconds?: number): Step {
  const controlPlane = new ControlPlane(session, name);
  const findNode = async (): Promise<KubeNode | undefined> => {
    const nodes = await (apiSeconds ? until('the API', apiSeconds, () => controlPlane.nodes()) : controlPlane.nodes());
    return nodes.find(node => node.name === name);
  };
  return {
    title: `Draining ${name}`,
    isNeeded: async () => await findNode() !== undefined,
    async run() {
      const node = await findNode();
      if (node) await controlPlane.drain(node, options);
    },
  };
}

/** The step that undoes `drainStep`. A node that the user has cordoned stays cordoned. */
export function uncordonStep(session: Session, name: string, { timeoutSeconds = STEP_SECONDS }: DrainOptions): Step {
  const controlPlane = new ControlPlane(session, name);
  return {
    title: `Letting ${name} take pods again`,
    run: () => until(`${name} to take pods again`, timeoutSeconds, () => controlPlane.uncordon(name).then(() => true)),
  };
}
