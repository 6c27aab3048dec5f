import { ApiObject, Chart, JsonPatch } from 'cdk8s';
import { Construct } from 'constructs';
import { MetadataOptions } from './vm-props';
import { KubernetesObject } from '../../../bootstrap/model/objects';
import { Field } from '../../../cluster/input/faults';
import { dnsLabel } from '../../../cluster/input/names';
import { VmSpec } from '../../../cluster/spec/pools';
import { COMPONENT_LABEL, INFRA_ID_LABEL, NODE_LABEL, POOL_LABEL, ROLE_LABEL } from '../../../description/labels';

export type Labels = Record<string, string>;

export type Metadata = {
  readonly name: string;
  readonly namespace: string;
  readonly labels: Labels;
  readonly annotations?: Labels;
};

/** Keeps Argo CD and Flux from deleting what cannot be made again: a disk, or the Service that etcd knows a peer by. */
export const NEVER_PRUNE: Labels = {
  'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
  'kustomize.toolkit.fluxcd.io/prune': 'disabled',
};

/**
 * CDI refuses a change to a DataVolume's spec. Flux with `force` would answer that by deleting the disk, so it is told
 * to leave a disk alone once it exists.
 */
export const NEVER_REPLACE: Labels = { ...NEVER_PRUNE, 'kustomize.toolkit.fluxcd.io/ssa': 'IfNotPresent' };

/** Kinds whose names end up in labels or in DNS, which limits their length. */
const SHORT_NAMED = ['Service', 'DataVolume', 'VirtualMachine'];
const LONGEST_LABEL = 63;

/** A kind as kubectl names its resource, such as `networkpolicies.networking.k8s.io`. */
function resourceName({ apiVersion, kind }: KubernetesObject): string {
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie').replace(/s$/, 'se')}s`;
  const group = apiVersion.split('/').slice(0, -1);
  return [plural, ...group].join('.');
}

export function chartOf(scope: Construct): Chart | undefined {
  return scope.node.scopes.findLast(Chart.isChart);
}

/** The namespace that the platform's prop names, or else the chart's. */
export function resolveNamespace(scope: Construct, given: string | undefined, platform: string, field: Field): string {
  const chart = chartOf(scope);
  if (!chart) field.report(`${platform} needs the Cluster to be inside a cdk8s Chart`);
  return given ?? dnsLabel(chart?.namespace ?? 'default', field.at('namespace')) ?? 'default';
}

/** A cluster as a tenant of one namespace of the infra cluster: it names, labels and adds the cluster's objects. */
export class Tenant {
  readonly labels: Labels;
  /** The resources of the objects that have been added, by API version. */
  readonly resources: Record<string, string[]> = {};
  private readonly taken: Set<string> = new Set();

  constructor(
    readonly infraId: string, readonly namespace: string, readonly infraDomain: string, private readonly field: Field,
  ) {
    this.labels = { [INFRA_ID_LABEL]: infraId };
  }

  name(suffix: string): string {
    return `${this.infraId}-${suffix}`;
  }

  /** Selects the pods of VMs. CDI's pods carry the labels of the disks that they fill, and must not be selected. */
  selector(labels: Labels = {}): Labels {
    return { ...this.labels, ...labels, 'kubevirt.io': 'virt-launcher' };
  }

  get nodesSelector(): Labels {
    return this.selector({ [COMPONENT_LABEL]: 'node' });
  }

  get controllersSelector(): Labels {
    return this.selector({ [ROLE_LABEL]: 'controller' });
  }

  vmSelector(vm: VmSpec): Labels {
    return this.selector({ [NODE_LABEL]: vm.name });
  }

  /** The labels that all VMs of a pool share. */
  poolLabels({ role, pool }: VmSpec): Labels {
    const component = role === 'bastion' ? 'bastion' : 'node';
    return { ...this.labels, [COMPONENT_LABEL]: component, [ROLE_LABEL]: role, ...pool && { [POOL_LABEL]: pool } };
  }

  vmLabels(vm: VmSpec): Labels {
    return { ...this.poolLabels(vm), [NODE_LABEL]: vm.name };
  }

  metadata(name: string, { labels, annotations }: MetadataOptions = {}): Metadata {
    return { name, namespace: this.namespace, labels: { ...labels, ...this.labels }, annotations };
  }

  /** A Service's full DNS name. A shorter one would not resolve, because a guest does not get its pod's `ndots`. */
  serviceHost(service: string): string {
    return `${service}.${this.namespace}.svc.${this.infraDomain}`;
  }

  /** Adds an object to the chart. Its name is built from names that the user chose, so it may be taken or too long. */
  add(scope: Construct, id: string, object: KubernetesObject): ApiObject {
    const { apiVersion, kind, metadata: { name } } = object;
    this.resources[apiVersion] = [...new Set([...this.resources[apiVersion] ?? [], resourceName(object)])];
    if (this.taken.has(`${kind}/${name}`)) {
      this.field.report(`two objects would be the ${kind} "${name}"; `
        + 'rename the node, pool or disk that it is named after');
    }
    if (SHORT_NAMED.includes(kind) && name.length > LONGEST_LABEL) {
      this.field.report(`the ${kind} "${name}" has over ${LONGEST_LABEL} characters; `
        + 'shorten the name of the cluster, the node or the disk');
    }
    this.taken.add(`${kind}/${name}`);
    const added = new ApiObject(scope, id, object);
    // cdk8s would give a cluster-wide object the chart's namespace.
    if (object.metadata.namespace === '') added.addJsonPatch(JsonPatch.remove('/metadata/namespace'));
    return added;
  }

  /** Adds objects of different kinds, each with its kind as its construct id. */
  addAll(scope: Construct, objects: KubernetesObject[]): void {
    objects.forEach(object => this.add(scope, object.kind, object));
  }
}
