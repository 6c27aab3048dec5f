import { App, YamlOutputType } from 'cdk8s';
import { ClusterApiInput, MachineInput } from './input';
import { Field } from '../../../cluster/input/faults';
import { isWithinDomain } from '../../../cluster/input/names';
import { valueAt } from '../../../cluster/input/patches';
import { Layers } from '../../../cluster/layers';
import { PlatformContext } from '../../../cluster/platform';
import { CONTROLLER_POOL, NodeSpec, Pool } from '../../../cluster/pools';
import { DEFAULT_API_PORT } from '../../../description/ports';
import { refuseMisreadText } from '../input';
import { chartOf } from '../tenant';

/** What Cluster API's copy of kubeadm's types has, in kubeadm's own form. */
const PATCHABLE = {
  cluster: ['etcd', 'apiServer', 'controllerManager', 'scheduler', 'dns', 'imageRepository', 'featureGates', 'encryptionAlgorithm'],
  init: ['nodeRegistration', 'skipPhases', 'patches'],
  join: ['nodeRegistration', 'skipPhases', 'patches'],
};
/** Cluster API adds two suffixes of five characters, and CAPK names the VM so. */
const LONGEST_POOL_OBJECT = 51;
/** A KubeadmConfig holds 200, and the library has some of its own. */
const MOST_FILES = 150;

function checkEndpoint({ spec: { apiEndpoint: { host, port } } }: PlatformContext, input: ClusterApiInput, infraDomain: string, props: Field): void {
  const field = props.at('apiEndpoint');
  if (port && port !== DEFAULT_API_PORT && !host) field.at('port').refuse(port, `CAPK's Service has port ${DEFAULT_API_PORT}, so another needs a host of your own in front of it`);
  if (host && (isWithinDomain(host, 'localhost') || host.startsWith('127.'))) field.at('host').refuse(host, 'Cluster API and the nodes dial it too, so give an address that they reach');
  if (!input.externalInfra) return;
  if (!host && input.apiService?.type !== 'LoadBalancer') {
    props.at('platform').at('apiService').at('type').report('the management cluster cannot reach a ClusterIP of externalInfra; use "LoadBalancer", or give apiEndpoint.host');
  } else if (host && ['svc', `svc.${infraDomain}`].some(domain => isWithinDomain(host, domain))) {
    field.at('host').refuse(host, 'the management cluster cannot reach a Service of externalInfra by its name, so give an outside name or address');
  }
}

export function checkCluster(context: PlatformContext, input: ClusterApiInput, infraDomain: string, props: Field): void {
  const { scope, spec, controllers } = context;
  checkEndpoint(context, input, infraDomain, props);
  if (controllers.nodes.length % 2 === 0) controllers.field.at('count').refuse(controllers.nodes.length, 'Cluster API takes only an odd number of controllers');
  if (spec.etcdSnapshots.isGiven) props.at('etcdSnapshots').report('Cluster API replaces the controllers with their disks; take snapshots with "virt-cluster etcd snapshot"');
  if (input.externalInfra && chartOf(scope) && App.of(scope).yamlOutputType !== YamlOutputType.FILE_PER_CHART) {
    props.at('platform').at('externalInfra').report('its objects need a file of their own; leave the App\'s yamlOutputType at FILE_PER_CHART');
  }

  const field = props.at('patches').at('kubeadm');
  refuseMisreadText(spec.patches.kubeadm, field);
  for (const [document, known] of Object.entries(PATCHABLE)) {
    const patch = spec.patches.kubeadm?.[document as keyof typeof PATCHABLE] ?? {};
    Object.keys(patch).filter(key => !known.includes(key)).forEach(key => field.at(document).at(key).report(`Cluster API has no such field; it takes ${known.join(', ')}`));
  }
  if (valueAt(spec.patches.kubeadm?.cluster ?? {}, 'dns.disabled') !== undefined) {
    field.at('cluster').at('dns').at('disabled').report('Cluster API has no such field; skip the phase addon/coredns in patches.kubeadm.init');
  }
}

/** @param node stands for all of the pool's */
export function checkPool(pool: Pool, node: NodeSpec, layers: Layers<MachineInput>, objectName: string): void {
  const { input, field } = pool;
  for (const prop of (['names', 'overrides'] as const).filter(name => input[name])) field.at(prop).report('Cluster API names its machines itself, and all of a pool are alike; use count, and further pools');
  if (node.image.provisioner === 'ignition') node.origin('image').at('os').refuse(node.image.os, 'Cluster API\'s Ignition support is an alpha feature that is off, so use Debian or Ubuntu');
  else if (node.fragment) field.at('cloudInit').report('Cluster API writes the cloud-config itself; use files');
  if (objectName.length > LONGEST_POOL_OBJECT) field.report(`"${objectName}" is over ${LONGEST_POOL_OBJECT} characters, too long for its machines' names; shorten the name of the pool or the cluster`);
  if (node.files.length > MOST_FILES) field.at('files').report(`has ${node.files.length} entries; Cluster API has room for ${MOST_FILES}`);
  for (const { path } of node.files.filter(file => !/^[\w./@+-]{1,512}$/.test(file.path))) {
    field.at('files').refuse(path, 'Cluster API does not quote paths, so use only letters, digits and "_./@+-"');
  }
  refuseMisreadText(node.taints, field.at('taints'));

  const { autoscale } = layers.of(node);
  if (autoscale && pool.name === CONTROLLER_POOL) layers.origin(node, 'autoscale').report('only workers can be autoscaled; leave it out');
  else if (autoscale && input.count !== undefined) field.at('count').refuse(input.count, `${layers.origin(node, 'autoscale').path} leaves the size to the autoscaler, so leave it out`);
}
