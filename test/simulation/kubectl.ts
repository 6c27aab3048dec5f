/* The little of kubectl and the API server that the command uses on a cluster without addons. */
import { Cluster, KubeNode } from './cluster';
import { Command } from './command';
import { Machine } from './machine';
import { LABEL_DOMAIN } from '../../lib/description/labels';
import { ExitError } from '../../lib/operations/session/process';

const EVICTION_SECONDS = 3;
const WITH_VALUE = ['--output', '--namespace', '--selector', '--patch', '--raw'];
const POLICIES = 'validatingadmissionpolicybindings';
const EMPTY_KINDS = [
  'secrets', 'configmaps', 'daemonsets', 'deployments', 'statefulsets', 'jobs', 'poddisruptionbudgets', 'validatingadmissionpolicies', 'rolebindings',
  'clusterrolebindings',
];

export function failure(message: string, code = 1) {
  return new ExitError('ssh', code, '', message);
}

function parse(args: readonly string[]) {
  const words: string[] = [];
  const flags: Record<string, string | undefined> = {};
  for (let index = 0; index < args.length; index++) {
    const [, name, value] = /^--([^=]+)=?(.*)$/s.exec(args[index]) ?? [];
    if (name) flags[name] = WITH_VALUE.includes(args[index]) ? args[++index] : value;
    else words.push(args[index]);
  }
  return { words, flags };
}

function nodeObject(cluster: Cluster, name: string, node: KubeNode) {
  const { uid, labels, annotations, isCordoned, version, bootId, fence } = node;
  const taints = fence === undefined ? [] : [{ key: 'node.kubernetes.io/out-of-service', value: fence, effect: 'NoExecute' }];
  const conditions = [{ type: 'Ready', status: cluster.isReady(node) ? 'True' : 'Unknown' }];
  const status = { conditions, nodeInfo: { kubeletVersion: `v${version}`, bootID: String(bootId) } };
  return { kind: 'Node', metadata: { name, uid: String(uid), labels, annotations }, spec: { unschedulable: isCordoned, taints }, status };
}

function podObject(nodeName: string) {
  const metadata = { name: `web-${nodeName}`, namespace: 'shop', ownerReferences: [{ kind: 'ReplicaSet', controller: true }] };
  return { kind: 'Pod', metadata, spec: { nodeName, containers: [] }, status: { phase: 'Running' } };
}

function volumeObject({ name }: Machine) {
  const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: [name] }] }] } };
  return { kind: 'PersistentVolume', metadata: { name }, spec: { local: { path: '/srv' }, claimRef: { namespace: 'shop', name }, nodeAffinity } };
}

function mergeInto(target: Record<string, string>, patch: Record<string, string | null> = {}) {
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete target[key];
    else target[key] = value;
  }
}

/** One run of kubectl on a controller. */
export class Kubectl {
  private readonly cluster: Cluster;
  private readonly words: string[];
  private readonly flags: Record<string, string | undefined>;

  constructor(private readonly command: Command, private readonly controller: Machine, private readonly args: readonly string[], private readonly input = '') {
    this.cluster = command.cluster;
    ({ words: this.words, flags: this.flags } = parse(args));
  }

  run(): string | Promise<string> {
    const { cluster, command, controller, flags, words: [verb, kind, name] } = this;
    if (!(flags.server ? cluster.serves(controller) : controller.hasJoined && cluster.hasQuorum)) throw failure('The connection to the server was refused');
    const { nodes, shutOut } = cluster.data;
    if (kind === 'configmap') return verb === 'get' ? 'clusters: []' : command.act(`publish the CAs in ${name}`, () => {});
    if (verb === 'get') return flags.raw ? this.getRaw(flags.raw) : this.get();
    if (verb === 'drain') return this.drain(kind);
    if (verb === 'patch' && kind === 'node') return this.patchNode(name);
    if (verb === 'taint') return this.taint(name, /=(.*):/.exec(this.words[3])?.[1]);
    if (verb === 'delete' && kind === 'node') return command.act(`delete the Node ${name}`, () => nodes.delete(name));
    // The pods here go with their Node.
    if (verb === 'delete' && kind === 'pods') return '';
    if (verb === 'delete' && kind.startsWith(POLICIES)) {
      const names = /\((.*)\)/.exec(flags.selector!)?.[1].split(',') ?? [...shutOut];
      return command.act(`readmit ${names}`, () => names.forEach(one => shutOut.delete(one)));
    }
    if (verb === 'apply' && this.input.includes('"inventory"')) return command.act('record the addons', () => {});
    const [, removed] = /removed-node: "?([\w-]+)/.exec(this.input) ?? [];
    return verb === 'apply' && removed ? command.act(`shut out ${removed}`, () => shutOut.add(removed)) : this.refuse();
  }

  private refuse(): never {
    throw new Error(`The simulation does not know "kubectl ${this.args.join(' ')}"`);
  }

  private nodeNamed(name: string) {
    const node = this.cluster.data.nodes.get(name);
    if (!node) throw failure(`Error from server (NotFound): nodes "${name}" not found`);
    return node;
  }

  private getRaw(path: string) {
    if (path === '/api/v1/namespaces/kube-system') return '{}';
    if (path === '/version') return JSON.stringify({ gitVersion: `v${this.controller.versions.server}` });
    if (!path.endsWith('/proxy/pods')) this.refuse();
    const metadata = { name: 'etcd', labels: { tier: 'control-plane' }, annotations: { 'kubernetes.io/config.source': 'file' } };
    return JSON.stringify({ items: [{ metadata, status: { conditions: [{ type: 'Ready', status: 'True' }] } }] });
  }

  private get() {
    const { cluster, flags, words: [, kinds, name] } = this;
    if (kinds === 'namespace') return String(cluster.data.uid);
    if (flags.filename || 'no-headers' in flags) return '';
    if (kinds === 'node') {
      return 'ignore-not-found' in flags && !cluster.data.nodes.has(name) ? '' : JSON.stringify(nodeObject(cluster, name, this.nodeNamed(name)));
    }
    return JSON.stringify({ kind: 'List', items: kinds.split(',').flatMap(kind => this.list(kind)) });
  }

  private list(kind: string): object[] {
    const { cluster, flags, words } = this;
    const names = flags['field-selector']?.split('=').slice(-1) ?? (words.length > 2 ? words.slice(2) : [...cluster.data.nodes.keys()]);
    const { nodes } = cluster.data;
    if (kind === 'nodes') return names.filter(name => nodes.has(name)).map(name => nodeObject(cluster, name, nodes.get(name)!));
    if (kind === 'pods') return flags.namespace === 'kube-system' ? [] : names.filter(name => nodes.get(name)?.hasPod).map(podObject);
    if (kind === 'persistentvolumes') return [...cluster.volumes].map(volumeObject);
    if (kind === POLICIES) return [...cluster.data.shutOut].map(name => ({ metadata: { labels: { [`${LABEL_DOMAIN}/removed-node`]: name } } }));
    return EMPTY_KINDS.includes(kind) ? [] : this.refuse();
  }

  private patchNode(name: string) {
    const node = this.nodeNamed(name);
    const { metadata, spec } = JSON.parse(this.flags.patch!);
    const verb = spec.unschedulable ? 'cordon' : spec.unschedulable === null ? 'uncordon' : 'mark';
    return this.command.act(`${verb} ${name}`, () => {
      mergeInto(node.labels, metadata.labels);
      mergeInto(node.annotations, metadata.annotations);
      if (verb !== 'mark') node.isCordoned = verb === 'cordon';
    });
  }

  private taint(name: string, fence?: string) {
    const node = this.nodeNamed(name);
    return this.command.act(`${fence ? 'fence' : 'unfence'} ${name}`, () => Object.assign(node, { fence, hasPod: node.hasPod && !fence }));
  }

  /** Only a kubelet can end a pod. */
  private async drain(name: string) {
    const { cluster, command, flags } = this;
    const node = this.nodeNamed(name);
    command.act(`drain ${name}`, () => node.isCordoned = true);
    if (!node.hasPod) return '';
    await cluster.clock.sleep(EVICTION_SECONDS);
    if (cluster.machines.get(name)?.runs('kubelet')) {
      node.hasPod = false;
      return '';
    }
    await cluster.clock.sleep(parseInt(flags.timeout!, 10) - EVICTION_SECONDS);
    throw failure('error when waiting for pod to terminate: context deadline exceeded');
  }
}
