import fs from 'node:fs';
import { ApiServer } from '../support/api-server';
import { schemaFile } from '../support/tools';

/** Every kind that the library writes, but ExternalSecret. */
export const KINDS = [
  'virtualmachines,datavolumes,services,secrets,configmaps,networkpolicies,poddisruptionbudgets,deployments,serviceaccounts',
  'roles,rolebindings,clusterroles,clusterrolebindings,routes,tlsroutes,httproutes,ingresses',
  'clusters,kubevirtclusters,kubeadmcontrolplanes,machinedeployments,kubevirtmachinetemplates,kubeadmconfigtemplates,machinehealthchecks,clusterresourcesets',
].join();

/** The folder of schemas has none for it, so this takes any. */
const HTTP_ROUTE = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'httproutes.gateway.networking.k8s.io', annotations: { 'api-approved.kubernetes.io': 'unapproved, a stand-in' } },
  spec: {
    group: 'gateway.networking.k8s.io',
    names: { kind: 'HTTPRoute', plural: 'httproutes' },
    scope: 'Namespaced',
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { 'type': 'object', 'x-kubernetes-preserve-unknown-fields': true } } }],
  },
};

export async function installCrds(server: ApiServer) {
  const files = ['kubevirt', 'cdi', 'openshift', 'gateway-api', 'cluster-api', 'capk']
    .flatMap(folder => fs.readdirSync(schemaFile(folder)).filter(name => name.endsWith('.yaml')).map(name => schemaFile(`${folder}/${name}`)));
  await server.kubectl(['create', ...files.flatMap(file => ['-f', file])]);
  await server.create(HTTP_ROUTE, ...['tenants', 'clusters'].map(name => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })));
  await server.create(...['tenants', 'kube-system'].map(namespace => ({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default', namespace } })));
  await server.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
}
