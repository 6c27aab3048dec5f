import fs from 'node:fs';
import { ApiServer } from '../support/api-server';
import { schemaFile } from '../support/tools';

/** Every kind that the library writes, but ExternalSecret. */
export const KINDS = [
  'virtualmachines,datavolumes,services,secrets,configmaps,networkpolicies,poddisruptionbudgets,deployments,serviceaccounts',
  'roles,rolebindings,clusterroles,clusterrolebindings,routes,tlsroutes,httproutes,ingresses',
  'clusters,kubevirtclusters,kubeadmcontrolplanes,machinedeployments,kubevirtmachinetemplates,kubeadmconfigtemplates,machinehealthchecks,clusterresourcesets',
].join();

/** A CRD that takes any content, for a kind that the folder of schemas lacks. */
export function standInCrd(apiVersion: string, kind: string, scope = 'Namespaced') {
  const [group, version] = apiVersion.split('/');
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { 'type': 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}`, annotations: { 'api-approved.kubernetes.io': 'unapproved, a stand-in' } },
    spec: { group, names: { kind, plural }, scope, versions: [{ name: version, served: true, storage: true, schema }] },
  };
}

const HTTP_ROUTE = standInCrd('gateway.networking.k8s.io/v1', 'HTTPRoute');

export async function installCrds(server: ApiServer, withClusterApi = true) {
  const files = ['kubevirt', 'cdi', 'openshift', 'gateway-api', ...withClusterApi ? ['cluster-api', 'capk'] : []]
    .flatMap(folder => fs.readdirSync(schemaFile(folder)).filter(name => name.endsWith('.yaml')).map(name => schemaFile(`${folder}/${name}`)));
  await server.kubectl(['create', ...files.flatMap(file => ['-f', file])]);
  await server.create(HTTP_ROUTE, ...['tenants', 'clusters'].map(name => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })));
  await server.create(...['tenants', 'kube-system'].map(namespace => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace } })));
  await server.crdsEstablished();
}
