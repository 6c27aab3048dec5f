import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parse } from 'yaml';
import { Kubectl } from './kubectl';
import { check, checkSsh, insist, toolVersion } from '../../client/checks';
import { Check } from '../../client/driver';
import { ClientError, orError } from '../../client/errors';
import { mapFew } from '../../client/process';
import { ClusterDescription, KubeVirtDescription } from '../../description/cluster';
import { Cidr } from '../../util/cidr';

const DEFAULT_CLASS_MARKS = ['storageclass.kubernetes.io/is-default-class', 'storageclass.kubevirt.io/is-default-virt-class'];

async function findApis(kubectl: Kubectl, ...wanted: string[]): Promise<string> {
  const served = await kubectl.apiVersions();
  const missing = wanted.filter(api => !served.includes(api));
  insist(missing.length === 0, `the cluster does not serve ${missing.join(', ')}`);
  return wanted.join(', ');
}

async function findRights(kubectl: Kubectl, verbs: string[], kinds: readonly string[]): Promise<string> {
  const wanted = kinds.flatMap(kind => verbs.map(verb => [verb, kind]));
  const answers = await mapFew(wanted, words => orError(kubectl.run(['auth', 'can-i', ...words])));
  const denied = wanted.filter((_, index) => answers[index] instanceof ClientError).map(words => words.join(' '));
  insist(denied.length === 0, `in ${kubectl.namespace} you may not ${denied.join(', ')}`);
  return `enough in ${kubectl.namespace}`;
}

/** What only admins may read can be at most a warning to others. */
async function unlessForbidden(result: Promise<Check>): Promise<Check> {
  const found = await result;
  return found.detail.includes('(Forbidden)') ? { ...found, result: 'warning', fix: 'You may not look, so ask the infra cluster\'s admin' } : found;
}

async function findStorage(kubectl: Kubectl, { storageClassNames, usesDefaultStorageClass }: KubeVirtDescription): Promise<string> {
  const classes = (await kubectl.list('storageclasses')).map(({ metadata }) => metadata);
  const missing = storageClassNames.filter(wanted => !classes.some(({ name }) => name === wanted));
  const fallback = classes.find(({ annotations }) => DEFAULT_CLASS_MARKS.some(mark => annotations?.[mark] === 'true'));
  insist(missing.length === 0, `there is no class ${missing.join(', ')}`);
  insist(fallback || !usesDefaultStorageClass, 'there is no default class');
  return [...storageClassNames, ...usesDefaultStorageClass ? [`${fallback!.name} (the default)`] : []].join(', ');
}

async function findRanges(kubectl: Kubectl, { podCidrs, serviceCidrs }: ClusterDescription): Promise<string> {
  const nodes = await kubectl.list<{ spec: { podCIDRs?: string[] }; status: { addresses?: { type: string; address: string }[] } }>('nodes');
  // Served from Kubernetes 1.33 on.
  const services = await orError(kubectl.list<{ spec: { cidrs: string[] } }>('servicecidrs'));
  const taken = [
    ...nodes.flatMap(({ spec, status }) => [...spec.podCIDRs ?? [], ...(status.addresses ?? []).filter(({ type }) => type === 'InternalIP').map(({ address }) => address)]),
    ...services instanceof ClientError ? [] : services.flatMap(({ spec }) => spec.cidrs),
  ];
  for (const own of [...podCidrs, ...serviceCidrs]) {
    const other = taken.find(range => new Cidr(range).overlaps(new Cidr(own)));
    insist(!other, `${own} overlaps ${other} of the infra cluster`);
  }
  return `clear of ${taken.length} ranges and addresses of the infra cluster`;
}

async function findExternalInfra(management: Kubectl, secretName: string, namespace: string): Promise<string> {
  const data = (await management.get<{ data?: Record<string, string> }>('secret', secretName))?.data?.kubeconfig;
  insist(data, `${management.namespace} has no Secret ${secretName} with the key kubeconfig`);
  const text = Buffer.from(data, 'base64').toString();
  // It comes from a cluster, and must neither run a program nor read a file on this machine.
  const { users = [] } = await Promise.resolve().then(() => parse(text) ?? {}).catch(() => insist(false, 'its kubeconfig is not YAML'));
  const isPlain = ({ user = {} }): boolean => Object.keys(user).every(key => ['token', 'client-certificate-data', 'client-key-data'].includes(key));
  insist(users.every(isPlain), 'its kubeconfig needs a program or a file, which CAPK does not have');
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'virt-cluster-'));
  try {
    fs.writeFileSync(path.join(folder, 'kubeconfig'), text, { mode: 0o600 });
    const infra = new Kubectl(namespace, path.join(folder, 'kubeconfig'));
    await findApis(infra, 'kubevirt.io/v1');
    return `it answers, and its rights are ${await findRights(infra, ['create'], ['virtualmachines.kubevirt.io', 'secrets', 'services'])}`;
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

export async function kubeVirtChecks(infra: Kubectl, management: Kubectl, description: ClusterDescription, platform: KubeVirtDescription): Promise<Check[]> {
  const tools = await Promise.all([check('kubectl', 'Install kubectl, 1.27 or later', () => toolVersion('kubectl', ['version', '--client', '--output=json'], [1, 27])), checkSsh()]);
  if (tools[0].result !== 'ok') return tools;
  const access = await check('infra cluster', 'Make it kubectl\'s current context, or give --context',
    async () => `Kubernetes ${JSON.parse(await infra.run(['get', '--raw=/version'])).gitVersion}`);
  if (access.result !== 'ok') return [...tools, access];

  const { externalInfraSecret: secret, namespace, resources } = platform;
  const clusterApi = ['cluster.x-k8s.io/v1beta2', 'controlplane.cluster.x-k8s.io/v1beta2', 'infrastructure.cluster.x-k8s.io/v1alpha1'];
  return [...tools, access, ...await Promise.all([
    check('KubeVirt', 'Install KubeVirt', () => findApis(infra, 'kubevirt.io/v1')),
    check('CDI', 'Install KubeVirt\'s Containerized Data Importer', () => findApis(infra, 'cdi.kubevirt.io/v1beta1')),
    unlessForbidden(check('namespace', `kubectl create namespace ${namespace}`, () => infra.run(['get', 'namespace', namespace]).then(() => namespace))),
    unlessForbidden(check('storage class', 'Set platform.storageClassName to one that "kubectl get storageclasses" lists', () => findStorage(infra, platform))),
    check('other APIs', 'Install what serves them, or turn off the prop that needs them',
      () => findApis(infra, ...Object.keys(resources).filter(api => !/kubevirt\.io|x-k8s\.io/.test(api)))),
    check('permissions', 'Ask the infra cluster\'s admin for them', () => findRights(infra, ['create', 'patch'],
      Object.entries(resources).filter(([api]) => !api.includes('x-k8s.io')).flatMap(([, kinds]) => kinds))),
    unlessForbidden(check('ranges', 'Before the first deploy, set podCidrs and serviceCidrs to free ranges', () => findRanges(infra, description))),
    ...platform.kind === 'cluster-api'
      ? [check('Cluster API', 'Run "clusterctl init --infrastructure kubevirt", with Cluster API 1.11 or later', () => findApis(management, ...clusterApi))]
      : [],
    ...secret ? [check('external infra', `Put a kubeconfig for the account ${description.infraId}-capk into that Secret`, () => findExternalInfra(management, secret, namespace))] : [],
  ])];
}
