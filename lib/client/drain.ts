import { ControlPlane, DrainOptions, STEP_SECONDS } from './control-plane';
import { until } from './process';
import { Session } from './session';
import { Step } from './steps';

/** The step that moves the pods off a node. It is not needed for a node that has never registered. */
export function drainStep(session: Session, name: string, options: DrainOptions): Step {
  const controlPlane = new ControlPlane(session, name);
  return {
    title: `Draining ${name}`,
    isNeeded: async () => await controlPlane.node(name) !== undefined,
    async run() {
      const node = await controlPlane.node(name);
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
