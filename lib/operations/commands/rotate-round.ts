/*
 * The steps of one round. The keys are part of each node's desired state, so a synth and a sync do most of the work,
 * one controller at a time and with an undo. Every step can be repeated, so a run that follows an interrupted one
 * starts at the top of the round.
 */

import { syncPlan } from './sync';
import { DescribedVm } from '../../description/cluster';
import { IdentityRecord, keysRevisionOf } from '../../identity/format';
import { encryptAnewStep, publishCasStep, renewTokensStep } from '../etcd/stored-keys';
import { controlPlaneOf, stepSeconds } from '../kube/control-plane';
import { forgetRemovedNodesStep } from '../kube/removed-nodes';
import { needing } from '../plan/deploy-survey';
import { healthy, podNetwork, shortList, waitStep } from '../rollout/goals';
import { rollOut } from '../rollout/rollout';
import { Change } from '../rollout/turns';
import { restartApiClients } from '../rotate/api-clients';
import { RotateOptions } from '../rotate/options';
import { checkRoundIsOnAllNodes } from '../rotate/readiness';
import { ClientError } from '../session/errors';
import { mapFew, until } from '../session/process';
import { Session } from '../session/session';
import { Plan, Step, StepGroup } from '../session/steps';
import { synthesizeProject } from '../session/synth';

function synthStep(session: Session, revision: string, { synthesize = synthesizeProject }: RotateOptions): Step {
  return {
    title: 'Synthesizing with the keys of this round',
    isNeeded: async () => session.assets.desiredState().keysRevision !== revision,
    async run() {
      await synthesize();
      if (session.assets.desiredState().keysRevision === revision) return;
      throw new ClientError(`The app has not written ${session.assets.folder}. Run this in the cluster's project`);
    },
  };
}

/** Gives the platform the new seeds and Secrets, so that a disk that is replaced at any moment gets keys that work. */
async function platformSteps(session: Session, seconds: number): Promise<Plan> {
  const { vms, objects, refusals, losses } = await session.driver.plan();
  const bastions = needing(vms, 'restart').filter(({ role }) => role === 'bastion');
  const isKeysOnly = vms
    .every(({ vm, edits }) => bastions.includes(vm) || edits.every(edit => edit.action === 'update'));
  if (!isKeysOnly || refusals.length + losses.length > 0) {
    throw new ClientError('The VMs differ from their description in more than their keys. '
      + `Run "${session.commandLine('deploy')}", and then this again`, 'pending');
  }
  const restartBastion = async (): Promise<void> => {
    await session.requireMachines().restart(bastions, 'described');
    await until('the way through the bastion', seconds, () => controlPlaneOf(session).nodes());
  };
  const finish = {
    title: 'Storing the new seeds on the platform',
    run: () => session.driver.finish([], controlPlaneOf(session)),
  };
  return [
    ...bastions.length > 0 ? [{ title: 'Restarting the bastion', run: restartBastion }] : [],
    ...vms.length + objects.length > 0 ? [finish] : [],
  ];
}

/** This comes when every controller signs with the new keys, whichever of them a kubelet asks. */
function renewalStep(session: Session, revision: string, timeoutSeconds: number): StepGroup {
  const call = ['renew_kubelet', revision, String(timeoutSeconds)];
  const renew = (vm: DescribedVm): Promise<string> =>
    session.remote.call(vm, 'rekey.sh', [call], { timeoutSeconds: 2 * timeoutSeconds + 60 });
  const renewing: Change = {
    vms: session.description.vms.filter(({ role }) => role !== 'bastion'),
    impact: 'agent',
    steps: vms =>
      [{ title: `Renewing the certificates and tokens on ${shortList(vms)}`, run: () => mapFew(vms, renew) }],
    goal: vms => healthy(session, vms),
  };
  return { title: 'Giving the kubelets the new keys', steps: () => rollOut(session, [renewing], { timeoutSeconds }) };
}

/** What follows once every node has the files of the round. */
function clusterSteps(session: Session, record: IdentityRecord, options: RotateOptions): Plan {
  const { timeoutSeconds: seconds = stepSeconds(session), force } = options;
  const { scope, round } = record.rotation!;
  const [controlPlane, revision] = [controlPlaneOf(session), keysRevisionOf(record)!];
  const encrypt = round === 2 && scope !== 'ssh' ? [encryptAnewStep(controlPlane, seconds)] : [];
  if (scope !== 'all') return encrypt;
  const publish = publishCasStep(controlPlane, record, seconds);
  if (round === 2) {
    return [publish, renewalStep(session, revision, seconds), renewTokensStep(controlPlane, seconds), ...encrypt];
  }
  const restart = (): Promise<void> => restartApiClients(controlPlane, revision, force ? 0 : seconds);
  return [
    publish,
    { title: 'Restarting the workloads that use the API', run: restart },
    waitStep(podNetwork(session), options),
    ...round === 3 ? [forgetRemovedNodesStep(session)] : [],
  ];
}

export function roundSteps(session: Session, record: IdentityRecord, options: RotateOptions): Plan {
  const { timeoutSeconds = stepSeconds(session), nodesOnly } = options;
  const onPlatform = (): Promise<Plan> => platformSteps(session.withNewDriver(), timeoutSeconds);
  return [
    synthStep(session, keysRevisionOf(record)!, options),
    ...nodesOnly ? [] : [{ title: 'Comparing the platform', steps: onPlatform }],
    { title: 'Comparing the nodes', steps: () => syncPlan(session, { timeoutSeconds }) },
    { title: 'Checking that every node has the keys', run: () => checkRoundIsOnAllNodes(session) },
    ...clusterSteps(session, record, options),
  ];
}
