/* Whether a cluster serves the APIs that we use, and whether the user may use them. */

import { Kubectl } from '../../../../operations/kube/client';
import { insist } from '../../../../operations/session/checks';
import { Check } from '../../../../operations/session/driver';
import { ClientError, orError } from '../../../../operations/session/errors';
import { mapFew } from '../../../../operations/session/process';

export async function requireApis(kubectl: Kubectl, wanted: string[]): Promise<string> {
  const served = await kubectl.apiVersions();
  const missing = wanted.filter(api => !served.includes(api));
  insist(missing.length === 0, `the cluster does not serve ${missing.join(', ')}`);
  return wanted.join(', ');
}

export async function requireRights(kubectl: Kubectl, verbs: string[], kinds: readonly string[]): Promise<string> {
  const wanted = kinds.flatMap(kind => verbs.map(verb => [verb, kind]));
  const answers = await mapFew(wanted, words => orError(kubectl.run(['auth', 'can-i', ...words])));
  const denied = wanted.filter((_, index) => answers[index] instanceof ClientError).map(words => words.join(' '));
  insist(denied.length === 0, `in ${kubectl.namespace} you may not ${denied.join(', ')}`);
  return `enough in ${kubectl.namespace}`;
}

/** Turns a check into a warning if it failed only because the user may not read what it looks at. */
export async function warnIfForbidden(pending: Promise<Check>): Promise<Check> {
  const result = await pending;
  if (!result.detail.includes('(Forbidden)')) return result;
  return { ...result, result: 'warning', fix: 'You may not look, so ask the infra cluster\'s admin' };
}
