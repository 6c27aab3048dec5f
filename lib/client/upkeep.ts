import { X509Certificate } from 'node:crypto';
import { ClientError, orError } from './errors';
import { mapFew } from './process';
import { Session } from './session';
import { DescribedVm } from '../description/cluster';
import { IdentityRecord, RECORD_FILE, SSH_KEY_FILE } from '../identity/format';
import { authorizedKeys } from '../identity/ssh';

/** What came of one node. */
export interface NodeOutcome {
  /** Its name. */
  readonly node: string;
  /** Why it was not done there. */
  readonly error?: string;
}

/** A certificate, or a node that could not be asked for its own. */
export interface CertificateStatus extends NodeOutcome {
  /** Such as `apiserver`, or `ca` with the node `cluster`. */
  readonly name?: string;
  /** In ISO 8601. */
  readonly expiresAt?: string;
}

async function outcome(vm: DescribedVm, action: Promise<unknown>): Promise<NodeOutcome> {
  const result = await orError(action);
  return { node: vm.name, error: result instanceof ClientError ? result.message : undefined };
}

export async function certificates(session: Session): Promise<CertificateStatus[]> {
  const ca = new X509Certificate(session.assets.json<IdentityRecord>(RECORD_FILE).certificates.kubernetes);
  const ofNodes = await mapFew(await session.nodes(), async (vm): Promise<CertificateStatus[]> => {
    const lines = await orError(session.ssh.operate(vm, ['certificates']));
    if (lines instanceof ClientError) return [{ node: vm.name, error: lines.message }];
    return [...lines.matchAll(/^(\S+) (\d+)$/gm)].map(([, name, end]) => ({ node: vm.name, name, expiresAt: new Date(Number(end) * 1000).toISOString() }));
  });
  return [{ node: 'cluster', name: 'ca', expiresAt: new Date(ca.validTo).toISOString() }, ...ofNodes.flat()];
}

/** One controller at a time. The API server and etcd take new certificates without a restart. */
export async function renewCertificates(session: Session): Promise<NodeOutcome[]> {
  session.refuseIfManaged('It replaces each controller before its certificates end.');
  const outcomes: NodeOutcome[] = [];
  for (const vm of await session.controllers()) outcomes.push(await outcome(vm, session.ssh.operate(vm, ['renew'], { timeoutSeconds: 300 })));
  return outcomes;
}

export async function syncKeys(session: Session): Promise<NodeOutcome[]> {
  const input = authorizedKeys(session.description.sshAuthorizedKeys, session.assets.read(`${SSH_KEY_FILE}.pub`).trim());
  if (session.description.vms.some(vm => vm.role === 'bastion')) session.report('The bastion takes its keys from its seed: deploy, then run "virt-cluster node restart bastion".');
  return mapFew(await session.nodes(), vm => outcome(vm, session.ssh.operate(vm, ['keys', vm.user], { input })));
}
