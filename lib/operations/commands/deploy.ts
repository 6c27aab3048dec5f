import {
  bastionSteps, earlySyncSteps, fileSystemSteps, finishSteps, growDisks, hasChanges, Job, nodeSteps, staleNodeSteps,
  startsOnlyController, startSteps, undrainable, wipeSteps, workOf,
} from './deploy-steps';
import { sync, syncPlan } from './sync';
import { proveBucket } from '../etcd/stored-snapshots';
import { namesakes, namesakeWarning } from '../lifecycle/existence';
import { carriedSnapshot } from '../observe/carried-snapshot';
import { findLogins } from '../observe/logins';
import { trackStatus } from '../observe/progress';
import { waitForCluster } from '../observe/status';
import { DeployOptions, DeployResult } from '../plan/deploy-options';
import { deployChanges, lacksApi, surveyDeploy } from '../plan/deploy-survey';
import { ClusterDiff } from '../plan/difference';
import { approve, ChangePlan, Proposal } from '../plan/gate';
import { diff } from '../plan/survey';
import { SyncResult } from '../plan/sync-options';
import { carriedElsewhere, carryOverSteps, setSnapshotAside } from '../rollout/carry-over';
import { evacuationSteps } from '../rollout/evacuate';
import { BOOT_SECONDS } from '../rollout/goals';
import { prepareSteps } from '../rollout/replace';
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

async function proposalOf(job: Job, steps: Plan, warnings: string[]): Promise<Proposal> {
  const { options, survey } = job;
  const namesake = await findNamesake(job);
  return {
    ...survey.nodes,
    differences: deployChanges(survey),
    refusals: [
      ...survey.refusals,
      ...startsOnlyController(job, workOf(job)) ? [] : await carriedElsewhere(job.session),
      ...await undrainable(job),
      ...options.allowNamesake ? [] : namesake.map(text => `${text} To create this one too, give --allow-namesake.`),
    ],
    warnings: [...warnings, ...options.allowNamesake ? namesake : []],
    steps: survey.refusals.length > 0 ? [] : steps,
  };
}

/**
 * The order of a deploy, which is the same on every platform.
 * @param hasVms false where no VM existed to hold the lock, so that the sync has to take it
 * @param onSynced is told the result of such a sync
 */
export function deploySteps(job: Job, hasVms: boolean, onSynced?: (result: SyncResult) => void): Plan {
  const { session, options, survey } = job;
  const title = 'Changing the nodes and the addons';
  // The user has seen the deploy's plan, and an empty one after it would only confuse.
  const onPlan: DeployOptions['onPlan'] = plan => plan.hasChanges ? options.onPlan?.(plan) : undefined;
  const lastSync = hasVms
    ? { title, steps: () => syncPlan(session, options) }
    : { title, run: () => sync(session, { ...options, onPlan }).then(onSynced) };
  const healthy = {
    title: 'Waiting for the nodes, the pod network, DNS and the addons to be healthy',
    run: () => waitForCluster(
      session, options.timeoutSeconds ?? BOOT_SECONDS, now => trackStatus(session.track, now), { mayHasten: true }),
  };
  const bucket = session.description.hasSnapshotBucket
    ? [{ title: 'Writing to, listing and reading the bucket for snapshots', run: () => proveBucket(session) }]
    : [];
  const evacuation = evacuationSteps(session, survey.stranded, !survey.isFirst && !lacksApi(survey));
  if (survey.isFirst) {
    const restore = survey.unrestored ? carryOverSteps(session, session.description.vms[0], options) : [];
    // A new cluster is as described, so the sync only records its addons.
    const compare = { ...lastSync, title: 'Comparing the cluster with its description' };
    const creation = [...evacuation, ...growDisks(job), ...finishSteps(job)];
    return [...creation, ...restore, healthy, compare, ...fileSystemSteps(job), ...bucket];
  }
  const work = workOf(job);
  const needsSync = hasChanges(job) || survey.nodes.skipped.length > 0;
  // Cluster API may still be creating the first machines, and the sync needs their API.
  const isForming = session.driver.manager && lacksApi(survey);
  return [
    ...evacuation,
    ...prepareSteps(session, work.replaced),
    ...growDisks(job),
    ...wipeSteps(job, work),
    ...bastionSteps(job, work),
    ...startSteps(job, work),
    ...earlySyncSteps(job, work),
    ...nodeSteps(job, work),
    ...finishSteps(job),
    ...staleNodeSteps(job),
    ...isForming ? [healthy] : [],
    ...needsSync ? [lastSync] : [],
    // Only a mounted file system can grow, and the sync may have mounted one.
    ...fileSystemSteps(job),
    healthy,
    ...bucket,
  ];
}

export async function deploy(session: Session, options: DeployOptions): Promise<DeployResult> {
  const { driver } = session;
  session.ssh.requireKeys();
  // A failed check says more than the platform's own error, so it is thrown first.
  const [warnings, live] = await Promise.all([examine(session, options), orError(driver.vms())]);
  if (live instanceof ClientError) throw live;
  const hasVms = live.some(({ state }) => state !== 'absent');
  const running = live.filter(({ state }) => state === 'running');
  // A plan that finds no record of these VMs asks none of them.
  await session.refuseForeign(running.filter(({ role }) => role === 'controller'));
  await findLogins(session, session.own(running));

  let plan!: ChangePlan;
  let synced: ClusterDiff | undefined;
  await runSteps(session, 'deploy', async () => {
    const job = { session, options, survey: await surveyDeploy(session, live, options) };
    const steps = deploySteps(job, hasVms, result => synced = result.remaining);
    plan = await approve(await proposalOf(job, steps, warnings), options);
    if (options.dryRun) return [];
    // An earlier deploy may have been stopped while they booted.
    const unasked = job.survey.nodes.skipped.map(({ name }) => name);
    session.supply.watch(session.description.vms.filter(({ name }) => lacksApi(job.survey) || unasked.includes(name)));
    const carried = carriedSnapshot(session);
    if (carried && !job.survey.unrestored) await setSnapshotAside(session, carried);
    return steps;
  }, { dryRun: options.dryRun, isLockOptional: true, isUnlocked: !hasVms });
  const { differences, skipped, scope } = plan;
  if (options.dryRun) return { plan, remaining: { differences, skipped, scope } };

  const isUntouched = !plan.hasChanges && skipped.length === 0;
  const { removedData } = options;
  // The steps after the sync can only mend what it has left, so a sync that has left nothing needs no further look.
  const known = synced?.differences.length === 0 && synced.skipped.length === 0 ? synced : undefined;
  const remaining = isUntouched ? { differences, skipped, scope } : known ?? await diff(session, { removedData });
  return { plan, remaining, endpoint: await driver.endpoint() };
}
