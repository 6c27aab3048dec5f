/* Compares what kubeadm once generated on a node with what it makes of the desired configuration now. */

import { STATIC_PODS } from './files';
import { Action, CONTROL_PLANE_PODS, ControlPlanePod, entriesOf, Entry } from '../../../description/desired-state';
import { ADVERTISED_ADDRESS, CONFIG, STATE } from '../../../description/node-paths';
import { redact } from '../../../util/redact';
import { toYaml } from '../../../util/yaml';
import { changedFields, documentsOf, FieldChange, flagsOf, shown } from '../../kube/fields';
import { forRunningEtcd, NodeFacts } from '../../observe/inspect';
import { Edit, FROZEN } from '../difference';

export const KUBELET_SETTINGS = '/var/lib/kubelet/config.yaml';
export const KUBELET_FLAGS = '/var/lib/kubelet/kubeadm-flags.env';
/** The kubelet hands CPUs and memory to running containers by these, and keeps a checkpoint of that. */
const NEEDS_EMPTY_NODE = /^(--)?(cpu-?Manager-?Policy|memory-?Manager-?Policy|reserved-?(System|cpus|Memory))/i;
/** The kubelet reads these only when it registers. The Node's own labels and taints are compared instead. */
const READ_AT_REGISTRATION = ['--node-labels', '--register-with-taints'];
/** It has no effect. kubeadm writes it up to 1.34, and an upgrade removes it. */
const OBSOLETE_FLAG = '--pod-infra-container-image=';
/** etcd reads these only while it has no data, and they differ between the founder and those that joined. */
const READ_BY_NEW_MEMBER = /^--initial-cluster(-state)?=/;

const FROZEN_FIELDS: Record<string, string> = {
  'networking.podSubnet': 'podCidrs',
  'networking.serviceSubnet': 'serviceCidrs',
  'networking.dnsDomain': 'clusterDomain',
  'controlPlaneEndpoint': 'apiEndpoint',
};

/** A running cluster cannot follow a change of these flags. Each has its default, and names that mean the same. */
const FROZEN_FLAGS: [pod: ControlPlanePod, fallback: string, ...names: string[]][] = [
  // The API server would find none of its objects.
  ['kube-apiserver', '/registry', '--etcd-prefix'],
  // A Node keeps its range for life.
  ['kube-controller-manager', '24', '--node-cidr-mask-size', '--node-cidr-mask-size-ipv4'],
  ['kube-controller-manager', '64', '--node-cidr-mask-size-ipv6'],
];

interface StaticPod {
  spec?: { containers?: { command?: string[]; image?: string }[] };
}

export function documentOfKind(text: string | undefined, kind: string): Record<string, unknown> | undefined {
  return documentsOf(text).find(document => document.kind === kind);
}

function commandOf(pod?: StaticPod): string[] {
  return pod?.spec?.containers?.[0]?.command ?? [];
}

function podChanges(present: StaticPod | undefined, wanted: StaticPod): FieldChange[] {
  if (!present) return [{ path: 'manifest', to: 'the described pod' }];
  const [before, after] = [present, wanted].map(pod => {
    const rest = structuredClone(pod);
    delete rest.spec?.containers?.[0]?.command;
    return { ...rest, ...flagsOf(commandOf(pod).map(String)) };
  });
  return changedFields(before, after);
}

function comparePod(name: ControlPlanePod, facts: NodeFacts): Edit[] {
  const path = `${STATIC_PODS}/${name}.yaml`;
  const [present] = documentsOf<StaticPod>(facts.get('text', path));
  const [wanted] = documentsOf<StaticPod>(facts.get('rendered', `${name}.yaml`));
  // The description has kubeadm skip this phase.
  if (!wanted) return [];
  if (name === 'etcd' && present) {
    const kept = commandOf(present).filter(word => READ_BY_NEW_MEMBER.test(word));
    wanted.spec!.containers![0].command = commandOf(wanted)
      .flatMap(word => READ_BY_NEW_MEMBER.test(word) ? kept.splice(0) : word);
  }
  const write = { path, content: toYaml(wanted), mode: '0600' };
  return podChanges(present, wanted).map(({ path: field, from, to }) => {
    const actions: Action[] = [`restart-${name}`, ...field.endsWith('.image') ? ['pull-images' as const] : []];
    return { prop: 'patches.kubeadm.cluster', subject: `${name} ${field}`, from, to, actions, write };
  });
}

function kubeletActions(field: string): Action[] {
  if (READ_AT_REGISTRATION.includes(field)) return [];
  return NEEDS_EMPTY_NODE.test(field) ? ['drain', 'reset-kubelet-state', 'restart-kubelet'] : ['restart-kubelet'];
}

function compareKubelet(facts: NodeFacts): Edit[] {
  const compare = (prop: string, path: string, read: (text?: string) => unknown): Edit[] => {
    const content = facts.get('rendered', path.split('/').at(-1)!)!;
    return changedFields(read(facts.get('text', path)), read(content)).map(({ path: field, from, to }) => ({
      prop,
      subject: `kubelet ${field}`,
      from,
      to,
      actions: kubeletActions(field),
      isQuiet: READ_AT_REGISTRATION.includes(field),
      write: { path, content, mode: '0644' },
    }));
  };
  const flagsIn = (text = ''): unknown =>
    flagsOf(/="(.*)"/.exec(text)?.[1].split(' ').filter(word => word && !word.startsWith(OBSOLETE_FLAG)) ?? []);
  return [
    ...compare('patches.kubelet', KUBELET_SETTINGS, text => documentsOf(text)[0]),
    ...compare('patches.kubeadm', KUBELET_FLAGS, flagsIn),
  ];
}

/** The node renews its certificates and upgrades from these copies, which hold its address and its present release. */
function compareWorkingCopies(entries: readonly Entry[], facts: NodeFacts): Edit[] {
  const address = facts.get('text', `${STATE}/stable-address`)?.trim() ?? ADVERTISED_ADDRESS;
  const sources = entriesOf(entries, 'file').filter(({ path }) => path.startsWith(`${CONFIG}/kubeadm-`));
  return sources.flatMap(({ path: source, content: described, mode, prop }) => {
    const path = source.replace(CONFIG, STATE);
    const content = forRunningEtcd(described, facts)
      .replace(ADVERTISED_ADDRESS, address)
      .replace(/^kubernetesVersion: .*/m, `kubernetesVersion: v${facts.get('version', 'kubeadm')}`);
    if (facts.get('text', path) === content) return [];
    const values = { from: 'other content', to: 'the described content' };
    return [{ prop, subject: path, ...values, actions: [], isQuiet: true, write: { path, content, mode } }];
  });
}

function refuseFrozen(facts: NodeFacts): Edit[] {
  const present = documentOfKind(facts.get('text', `${CONFIG}/kubeadm-init.yaml`), 'ClusterConfiguration');
  const wanted = documentOfKind(facts.get('rendered', 'kubeadm.yaml'), 'ClusterConfiguration');
  return (present ? changedFields(present, wanted) : [])
    .filter(({ path }) => Object.hasOwn(FROZEN_FIELDS, path))
    .map(({ path, from, to }) =>
      ({ prop: FROZEN_FIELDS[path], subject: path, from, to, actions: ['refuse'], obstacle: FROZEN }));
}

function refuseFrozenFlags(facts: NodeFacts): Edit[] {
  return FROZEN_FLAGS.flatMap(([pod, fallback, ...names]): Edit[] => {
    const manifests = [facts.get('text', `${STATIC_PODS}/${pod}.yaml`), facts.get('rendered', `${pod}.yaml`)];
    const commands = manifests.map(text => commandOf(documentsOf<StaticPod>(text)[0]).map(String));
    const [from, to] = commands.map(flagsOf).map(flags => names.map(name => flags[name]).find(Boolean) ?? fallback);
    if (from === to || commands.some(command => command.length === 0)) return [];
    const subject = `${pod} ${names[0]}`;
    return [{ prop: 'patches.kubeadm.cluster', subject, from, to, actions: ['refuse'], obstacle: FROZEN }];
  });
}

export function apiServerVersion(facts: NodeFacts): string | undefined {
  return /image: "?\S+:v(\d+\.\d+\.\d+)/.exec(facts.get('text', `${STATIC_PODS}/kube-apiserver.yaml`) ?? '')?.[1];
}

/** In the middle of an upgrade, kubeadm would generate files for another release than the node runs. */
export function isBetweenReleases(facts: NodeFacts): boolean {
  const kubeadm = facts.get('version', 'kubeadm');
  return facts.get('version', 'kubelet') !== kubeadm || (apiServerVersion(facts) ?? kubeadm) !== kubeadm;
}

export function compareKubeadm(entries: readonly Entry[], facts: NodeFacts, isController: boolean): Edit[] {
  const frozen = [...refuseFrozen(facts), ...refuseFrozenFlags(facts)];
  const error = facts.get('node', 'kubeadm-error')?.split('\n').findLast(line => /\S/.test(line) && !/--v=/.test(line));
  if (frozen.length > 0) return frozen;
  if (error) {
    const obstacle = `kubeadm refuses it: ${redact(error)}`;
    return [{ prop: 'patches', subject: 'kubeadm\'s configuration', actions: ['refuse'], obstacle }];
  }
  if (isBetweenReleases(facts)) {
    const [from, to] = ['kubelet', 'kubeadm'].map(name => shown(facts.get('version', name)));
    const obstacle = 'The node is between two releases, so its patches are compared only after its upgrade.';
    const subject = 'unfinished upgrade';
    return [{ prop: 'kubernetesVersion', subject, from, to, actions: [], isQuiet: true, obstacle }];
  }
  return [
    ...isController ? CONTROL_PLANE_PODS.flatMap(name => comparePod(name, facts)) : [],
    ...compareKubelet(facts),
    ...compareWorkingCopies(entries, facts),
  ];
}
