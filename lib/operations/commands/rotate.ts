import { roundSteps } from './rotate-round';
import { IdentityError } from '../../identity/errors';
import { Rotation, RotationScope, SECRETS_FILE } from '../../identity/format';
import { readRecord } from '../../identity/load';
import { beginRotation, endRound, rotatableSecrets } from '../../identity/rotation';
import { approve, ChangePlan } from '../plan/gate';
import { rotationChanges, rotationWarnings } from '../rotate/changes';
import { RotateOptions } from '../rotate/options';
import { checkReadyToBegin } from '../rotate/readiness';
import { ClientError } from '../session/errors';
import { Session } from '../session/session';
import { Plan, runSteps } from '../session/steps';

const ROUNDS = ['trusting the new keys too', 'using the new keys', 'refusing the old keys'];

/** The words of the command that rotates these keys. */
export function rotateWords(scope: RotationScope): string {
  return scope === 'all' ? 'rotate' : `rotate ${scope}`;
}

function checkRequest(session: Session, { scope = 'all', nodesOnly }: RotateOptions, underWay?: Rotation): void {
  if (underWay && underWay.scope !== scope) {
    const finish = session.commandLine(rotateWords(underWay.scope));
    throw new ClientError(`Another rotation is unfinished. Run "${finish}" first`, 'usage');
  }
  if (nodesOnly && scope !== 'encryption' && session.description.vms.some(({ role }) => role === 'bastion')) {
    throw new ClientError('The bastion takes its keys from the platform, so leave out --nodes-only', 'usage');
  }
}

function rotationSteps(session: Session, options: RotateOptions, scope: RotationScope, underWay?: Rotation): Plan {
  const { folder } = session.assets;
  const begin = async (): Promise<void> => {
    beginRotation(folder, scope);
    session.report(`The new keys are only in ${session.assets.path(SECRETS_FILE)} so far. Back it up now.`);
  };
  const rounds = ROUNDS.map((what, index) => ({
    title: `Round ${index + 1} of ${ROUNDS.length}: ${what}`,
    steps: async () => [
      ...roundSteps(session, readRecord(folder), options),
      { title: `Round ${index + 1} is finished`, run: async () => endRound(folder) },
    ],
  }));
  return underWay ? rounds.slice(underWay.round - 1) : [{ title: 'Making the new keys', run: begin }, ...rounds];
}

export async function rotate(session: Session, options: RotateOptions): Promise<ChangePlan> {
  const { scope = 'all', dryRun } = options;
  session.requireMachines('It cannot replace the keys of a running cluster, so move the workloads to a new one.');
  let plan!: ChangePlan;
  try {
    rotatableSecrets(session.assets.folder);
    await runSteps(session, rotateWords(scope), async () => {
      const underWay = readRecord(session.assets.folder).rotation;
      checkRequest(session, options, underWay);
      if (!underWay) await checkReadyToBegin(session, options);
      const steps = rotationSteps(session, options, scope, underWay);
      const differences = await rotationChanges(session, scope);
      plan = await approve({ differences, warnings: rotationWarnings(scope, underWay), steps }, options);
      return steps;
    }, { dryRun });
  } catch (error) {
    throw error instanceof IdentityError ? new ClientError(error.message) : error;
  }
  return plan;
}
