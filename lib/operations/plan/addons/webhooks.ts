/* Gets a sync past an admission webhook that is down, where that same sync mends or removes the webhook. */

import { AddonsChange } from './addons';
import { deletable } from './releases';
import { ControlPlane } from '../../kube/control-plane';
import { applyObjects, deleteObjects, Reference, systemObject, tryObjects, WrittenObject } from '../../kube/objects';
import { ClientError, failedWebhook, orError } from '../../session/errors';
import { until } from '../../session/process';
import { Step } from '../../session/steps';

interface Configuration extends Reference {
  readonly webhooks?: { clientConfig: { service?: { namespace: string; name: string } } }[];
}

interface EndpointSlice extends Reference {
  readonly metadata: Reference['metadata'] & { labels?: Record<string, string> };
  readonly endpoints?: { conditions?: { ready?: boolean } }[] | null;
}

const POD = { spec: { containers: [{ name: 'probe', image: 'probe' }] } };
/** The kinds that a sync writes by itself, or has kubeadm and Helm write. These are only ever tried. */
const PROBES = Object.entries({ ConfigMap: {}, Secret: {}, Pod: POD })
  .map(([kind, content]): WrittenObject => {
    const reference = systemObject('v1', kind, 'virt-cluster-probe');
    return { reference, text: JSON.stringify({ ...reference, ...content }) };
  });

function isConfiguration({ kind }: Reference): boolean {
  return /^(Mutating|Validating)WebhookConfiguration$/.test(kind);
}

async function lacksServer(controlPlane: ControlPlane, configurations: Configuration[]): Promise<boolean> {
  const slices = await controlPlane.list<EndpointSlice>('endpointslices', '--all-namespaces');
  const services = configurations.flatMap(({ webhooks = [] }) => webhooks)
    .flatMap(one => one.clientConfig.service ?? []);
  return services.some(({ namespace, name }) => !slices.some(({ metadata, endpoints }) =>
    metadata.namespace === namespace && metadata.labels?.['kubernetes.io/service-name'] === name
      && endpoints?.some(({ conditions }) => conditions?.ready !== false)));
}

/**
 * No webhook is asked about the webhooks' own configurations, so these can go ahead of all that it would block. While
 * all webhooks work they keep their usual turn, so that nothing is admitted unchecked.
 */
export function webhookSteps(controlPlane: ControlPlane, { toInstall, toDelete, toUninstall }: AddonsChange): Step[] {
  const written = toInstall.flatMap(({ toApply }) => toApply);
  const changed = written.filter(({ reference }) => isConfiguration(reference));
  const removed = [...toDelete, ...toUninstall.flatMap(deletable)].filter(isConfiguration);
  const present = async (): Promise<Configuration[]> =>
    controlPlane.list<Configuration>('mutatingwebhookconfigurations,validatingwebhookconfigurations');
  const isAmong = (references: Reference[]) => ({ kind, metadata }: Reference): boolean =>
    references.some(other => other.kind === kind && other.metadata.name === metadata.name);
  const step: Step = {
    title: 'Changing or removing the admission webhooks first, because one is down',
    async isNeeded() {
      const affected = (await present()).filter(isAmong([...removed, ...changed.map(({ reference }) => reference)]));
      if (affected.length === 0) return false;
      if (await lacksServer(controlPlane, affected)) return true;
      const tried = await orError(tryObjects(controlPlane, [...written, ...PROBES]));
      return tried instanceof ClientError && failedWebhook(tried) !== undefined;
    },
    async run() {
      // A new one waits for its turn, because its server does not run yet.
      const exists = isAmong(await present());
      await applyObjects(controlPlane, changed.filter(({ reference }) => exists(reference)));
      await deleteObjects(controlPlane, removed);
    },
  };
  return changed.length + removed.length > 0 ? [step] : [];
}

/** The same step, which waits for a webhook whose server an earlier step has brought or mended. */
export function waitingForWebhooks(step: Step, seconds: number): Step {
  const run = async (): Promise<void> => {
    const { outcome } = await until('an admission webhook', seconds, async () => {
      const result = await orError(step.run());
      if (result instanceof ClientError && result.kind === 'failed' && failedWebhook(result)) throw result;
      return { outcome: result };
    });
    if (outcome instanceof ClientError) throw outcome;
  };
  return { ...step, run };
}

/** The step, and a second one that makes up for it if a webhook was down at its first turn. */
export function withSecondTurn({ title, run }: Step): [Step, Step] {
  let isOwed = false;
  const first = async (): Promise<void> => {
    const outcome = await orError(run());
    isOwed = outcome instanceof ClientError;
    if (outcome instanceof ClientError && !failedWebhook(outcome)) throw outcome;
  };
  return [{ title, run: first }, { title, isNeeded: async () => isOwed, run }];
}
