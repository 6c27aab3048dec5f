/* etcd supports a rolling upgrade to its next minor release only from a patch release that kubeadm may never run. */

import { STATIC_PODS } from './files';
import { UpgradeStep } from './release';
import { etcdMinor } from '../../../cluster/patches/resolve';
import { OLDEST_ETCD_BEFORE, versionOf } from '../../../cluster/upstream/versions';
import { DescribedVm } from '../../../description/cluster';
import { entriesOf } from '../../../description/desired-state';
import { isAtLeast, minorOf } from '../../../util/version';
import { InspectedNode } from '../../observe/cluster';
import { ClientError } from '../../session/errors';
import { Edit } from '../difference';

const MANIFEST = `${STATIC_PODS}/etcd.yaml`;
/** The image up to its version, the version, and the rest of its tag. A digest would pin the old release. */
const IMAGE = /(\bimage: "?[^\s@]+:v?)(3\.\d+\.\d+)([\w.-]*)(?:@[\w:]+)?/;

/** A controller's edits before its upgrade, with the patch release of etcd if it needs that. */
export function withEtcdPatchRelease({ vm, entries, facts }: InspectedNode, edits: Edit[]): Edit[] {
  if (vm.role !== 'controller') return edits;
  const cluster = entriesOf(entries, 'kubeadm').find(({ document }) => document.kind === 'ClusterConfiguration');
  const minor = etcdMinor({ kubeadm: { cluster: cluster?.document } }, versionOf(vm.kubernetesVersion!));
  const to = OLDEST_ETCD_BEFORE[minor];
  const manifest = edits.find(({ write }) => write?.path === MANIFEST)?.write?.content ?? facts.get('text', MANIFEST);
  const from = IMAGE.exec(manifest ?? '')?.[2];
  if (!to || !from || isAtLeast(from, to) || minorOf(from) !== minorOf(to)) return edits;
  const content = manifest!.replace(IMAGE, (_, start, _old, rest) => start + to + rest);
  const write = { path: MANIFEST, content, mode: '0600' };
  const actions = ['pull-images', 'restart-etcd', 'restart-kube-apiserver'] as const;
  // Of two edits to one file, the later one is written.
  return [...edits, { prop: 'kubernetesVersion', subject: 'etcd', from, to, actions, write }];
}

/** A controller that is left out would not get the patch release. */
export function refuseToSplitEtcd(vms: readonly DescribedVm[], pending: UpgradeStep[], only: readonly string[]): void {
  const etcdOf = (version: string): number => etcdMinor({}, versionOf(version));
  const crossing = pending.filter(({ node, from, to }) => etcdOf(from) !== etcdOf(to) && OLDEST_ETCD_BEFORE[etcdOf(to)]
    && vms.some(({ name, role }) => name === node && role === 'controller'));
  const leftOut = crossing.map(({ node }) => node).filter(node => !only.includes(node));
  if (leftOut.length === 0 || leftOut.length === crossing.length) return;
  const oldest = OLDEST_ETCD_BEFORE[etcdOf(crossing[0].to)];
  throw new ClientError(`Every member of etcd must get ${oldest} first. Include ${leftOut.join(', ')}`, 'usage');
}
