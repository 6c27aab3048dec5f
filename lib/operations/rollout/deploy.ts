import { carriedSnapshot, setSnapshotAside } from './carry-over';
import { Job } from './job';
import { deploySteps, hasChanges, undrainable } from './order';
import { diff } from './sync';
import { namesakes, namesakeWarning } from '../lifecycle/existence';
import { findLogins } from '../observe/logins';
import { DeployOptions, DeployPlan, DeployResult } from '../plan/deploy-options';
import { surveyDeploy } from '../plan/deploy-survey';
import { refusedLosses } from '../plan/losses';
import { Check } from '../session/driver';
import { ClientError, orError } from '../session/errors';
import { Session } from '../session/session';
import { Plan, runSteps } from '../session/steps';

function lineOf({ name, detail, fix }: Check): string {
  return `${name}: ${detail}. ${fix}.`;
}

/** Returns the warnings of `doctor`, and throws its failures. */
async function examine(session: Session, { skipChecks }: DeployOptions): Promise<string[]> {
  const checks = skipChecks ? [] : await session.driver.checks();
  const failures = checks.filter(({ result }) => result === 'failed').map(lineOf);
  if (failures.length === 0) return checks.filter(({ result }) => result === 'warning').map(lineOf);
  throw new ClientError(['Nothing was changed, because these checks have failed:', ...failures,
    'If a check is wrong for your setup, give --skip-checks.'].join('\n'));
}

/** The warning of a cluster of the same name, if this deploy would put a second one beside it. */
async function findNamesake({ session, survey }: Job): Promise<string[]> {
  const found = survey.isFirst ? await namesakes(session) : [];
  return found.length > 0 ? [namesakeWarning(session, found)] : [];
}

async function planOf(job: Job, steps: Plan, warnings: string[]): Promise<DeployPlan> {
  const { options, survey: { vms, objects, nodes, losses, refusals } } = job;
  const namesake = await findNamesake(job);
  return {
    ...{ objects, nodes, losses },
    hasChanges: hasChanges(job),
    vms: vms.map(({ vm, edits }) => ({ name: vm.name, edits })),
    refusals: [
      ...refusals,
      ...await undrainable(job),
      ...refusedLosses(losses, options.allowedLosses),
      ...options.allowNamesake ? [] : namesake.map(text => `${text} To create this one too, give --allow-namesake.`),
    ],
    warnings: [...warnings, ...options.allowNamesake ? namesake : []],
    steps: refusals.length > 0 ? [] : steps.map(({ title }) => title),
  };
}

export async function deploy(session: Session, options: DeployOptions): Promise<DeployResult> {
  const { driver } = session;
  session.ssh.requireKeys();
  // A failed check says more than the platform's own error, so it is thrown first.
  const [warnings, live] = await Promise.all([examine(session, options), orError(driver.vms())]);
  if (live instanceof ClientError) throw live;
  const isLocked = live.some(({ state }) => state !== 'absent');
  const running = live.filter(({ state }) => state === 'running');
  // A plan that finds no record of these VMs asks none of them.
  await session.refuseForeign(running.filter(({ role }) => role === 'controller'));
  if (!session.isManaged) await findLogins(session, running);

  let plan!: DeployPlan;
  await runSteps(session, 'deploy', async () => {
    const job = { session, options, survey: await surveyDeploy(session, live, options) };
    const steps = deploySteps(job, isLocked);
    plan = await planOf(job, steps, warnings);
    await options.onPlan?.(plan);
    if (options.dryRun) return [];
    if (plan.refusals.length > 0) throw new ClientError(['Nothing was changed.', ...plan.refusals].join('\n'));
    const carried = carriedSnapshot(session);
    if (carried && !job.survey.unrestored) setSnapshotAside(carried);
    return steps;
  }, { dryRun: options.dryRun, isLockOptional: true, isUnlocked: !isLocked });
  if (options.dryRun) return { plan, remaining: plan.nodes };

  const isUntouched = !plan.hasChanges && plan.nodes.skipped.length === 0;
  const remaining = isUntouched ? plan.nodes : await diff(session, { removedData: options.removedData });
  return { plan, remaining, endpoint: await driver.endpoint() };
}
