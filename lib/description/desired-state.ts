/*
 * A VM's desired state: one list of all that it should have. A new VM gets the list as its seed, and "diff" compares
 * the same list with a running node, so the two cannot disagree.
 */

import { LABEL_DOMAIN } from './labels';
import { JsonObject } from '../util/json';

/** Synth writes it into the asset folder for the command. It holds private keys. */
export const DESIRED_STATE_FILE = 'desired-state.json';

/** The variable that counts the releases of the node scripts, so that older ones never replace newer ones. */
export const REVISION_VARIABLE = 'SCRIPTS_REVISION';
/** The same for the rounds of key rotations. A cluster that has never been rotated lacks it. */
export const KEYS_VARIABLE = 'KEYS_REVISION';
/** On a Node: the keys of the labels and taints that come from the description. */
export const OWN_MARKS_ANNOTATION = `${LABEL_DOMAIN}/labels-and-taints`;

export const CONTROL_PLANE_PODS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
export type ControlPlanePod = typeof CONTROL_PLANE_PODS[number];
export type Software = 'containerd' | 'runc' | 'cni-plugins';

/** Something that must happen when an entry changes on a running node. */
export type Action =
  | `reload-${'systemd' | 'sshd' | 'sysctl' | 'watchdog'}`
  | `restart-${'maintenance' | 'containerd' | 'kubelet' | 'kube-proxy' | 'floating-address' | 'forwards' | 'kube-vip'}`
  | `restart-${ControlPlanePod}`
  | `install-${Software | 'packages'}`
  | `issue-${'apiserver' | 'etcd-server' | 'etcd-peer' | 'all'}`
  /** These two make the node follow `packages` and `units`. */
  | 'apply-packages'
  | 'restart-units'
  | 'pull-images'
  | 'reset-kubelet-state'
  | 'mount-disks'
  | 'drain'
  | 'restart-vm'
  /** Kubernetes replaces the pods of a workload whose template has changed. */
  | 'restart-pods'
  /** Kubernetes deletes data with the object. */
  | 'delete-data'
  /** Only a new root disk brings the change. */
  | 'new-disk'
  /** A cluster that has formed cannot follow the change. */
  | 'refuse';

interface Tracked {
  /** The prop that the entry comes from, as a difference names it. */
  readonly prop: string;
  /** Empty where it is enough to write the entry. */
  readonly onChange: readonly Action[];
}

export interface FileEntry extends Tracked {
  readonly kind: 'file';
  readonly path: string;
  readonly content: string;
  /** Four octal digits. */
  readonly mode: string;
}

/** A file that a new node makes by itself from its seed. Only its content is compared. */
export interface CopyEntry extends Omit<FileEntry, 'kind'> {
  readonly kind: 'copy';
}

/** A line of `node.env`, the file from which the node's scripts learn their settings and software versions. */
export interface VariableEntry extends Tracked {
  readonly kind: 'variable';
  readonly name: string;
  /** As the shell reads it, with its quotes. */
  readonly value: string;
}

/** A systemd unit that the first boot enables and starts. */
export interface UnitEntry {
  readonly kind: 'unit';
  readonly name: string;
}

export interface LabelEntry {
  readonly kind: 'label';
  readonly key: string;
  readonly value: string;
}

export interface TaintEntry {
  readonly kind: 'taint';
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

export interface MountEntry {
  readonly kind: 'mount';
  readonly disk: string;
  readonly folder: string;
  readonly filesystem: string;
}

/**
 * A document of kubeadm's configuration. The node's own kubeadm turns these into static pods and the kubelet's
 * settings, so the comparison needs no knowledge of what each Kubernetes release makes of them.
 */
export interface KubeadmEntry {
  readonly kind: 'kubeadm';
  readonly document: JsonObject;
}

export type Entry =
  FileEntry | CopyEntry | VariableEntry | UnitEntry | LabelEntry | TaintEntry | MountEntry | KubeadmEntry;

export function entriesOf<K extends Entry['kind']>(entries: readonly Entry[], kind: K): Extract<Entry, { kind: K }>[] {
  return entries.filter((entry): entry is Extract<Entry, { kind: K }> => entry.kind === kind);
}

/** The content of `node.env`. */
export function variablesText(variables: readonly Pick<VariableEntry, 'name' | 'value'>[]): string {
  return variables.map(({ name, value }) => `${name}=${value}\n`).join('');
}

export interface DesiredAddon {
  readonly name: string;
  /** `addons`, or for the library's own the prop that brings it. */
  readonly prop: string;
  /** What a controller installs it from; see addon-file.ts. */
  readonly file: string;
  /** The digest that an earlier release gave the same chart. The command adds it; see spellings.ts. */
  readonly formerDigest?: string;
}

export interface DesiredState {
  /** By name. Empty where Cluster API manages the nodes. */
  readonly nodes: ReadonlyMap<string, readonly Entry[]>;
  readonly addons: readonly DesiredAddon[];
  /** The setting `helm` of an addon's file. Removing a release needs it too. */
  readonly helmProgram: readonly string[];
  /** The MTU that flannel must give pods. Undefined where flannel works it out, or is not used. */
  readonly podMtu?: number;
  /** The round of a rotation that the keys are from, as in `KEYS_VARIABLE`. */
  readonly keysRevision?: string;
}

/** Most entries are the same on all nodes, so the file holds each once, and a node is a list of their numbers. */
export interface PackedState extends Omit<DesiredState, 'nodes'> {
  readonly entries: Entry[];
  readonly nodes: Record<string, number[]>;
}

export function packState({ nodes, ...rest }: DesiredState): PackedState {
  const entries: Entry[] = [];
  // The scripts are the same objects on all nodes, so most entries are found without being serialized.
  const numbers = new Map<Entry | string, number>();
  const numberOf = (entry: Entry): number => {
    if (!numbers.has(entry)) {
      const text = JSON.stringify(entry);
      if (!numbers.has(text)) numbers.set(text, entries.push(entry) - 1);
      numbers.set(entry, numbers.get(text)!);
    }
    return numbers.get(entry)!;
  };
  return { ...rest, nodes: Object.fromEntries([...nodes].map(([name, own]) => [name, own.map(numberOf)])), entries };
}

export function unpackState({ entries, nodes, ...rest }: PackedState): DesiredState {
  const lists = Object.entries(nodes).map(([name, numbers]) => [name, numbers.map(number => entries[number])] as const);
  return { ...rest, nodes: new Map(lists) };
}
