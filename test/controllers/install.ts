import fs from 'node:fs';
import path from 'node:path';
import { ApiServer } from '../support/api-server';
import { eventually, sleep } from '../support/process';
import { temporaryFolder } from '../support/synth';
import { kubernetesProgram, PROGRAMS, schemaFile } from '../support/tools';

export const KUBEVIRT_CONTROLLER = 'system:serviceaccount:kubevirt:kubevirt-controller';

export function program(name: string) {
  return path.join(PROGRAMS!, name);
}

function namespace(name: string) {
  return { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
}

/** Of a project's own manifests, the CRDs and the webhooks, which are pointed at this port. */
async function install(server: ApiServer, objects: any[], port: number) {
  const caBundle = fs.readFileSync(server.tls.ca, 'base64');
  const kept = objects.filter(({ kind }) => /^CustomResourceDefinition$|WebhookConfiguration$/.test(kind));
  for (const hook of kept.flatMap(({ webhooks, spec }) => webhooks ?? spec.conversion?.webhook ?? [])) {
    hook.clientConfig = { caBundle, url: `https://127.0.0.1:${port}${hook.clientConfig.service.path}` };
  }
  await server.create(...kept);
  await server.crdsEstablished();
}

/** kubectl reads these large files many times faster than the yaml package. */
async function manifests(server: ApiServer, name: string) {
  const text = await server.kubectl(['patch', '--local', '--type=merge', '--patch={}', '--output=json',
    '-f', path.join(process.env.VIRT_CLUSTER_MANIFESTS!, `${name}.yaml`)]);
  return JSON.parse(`[${text.trim().replaceAll('\n}\n{', '},{')}]`);
}

/** Service accounts, their tokens, and the deletion of what has lost its owner. */
export function startControllerManager(server: ApiServer, controllers = 'serviceaccount,serviceaccount-token,garbagecollector,pvc-protection') {
  server.spawn(kubernetesProgram('kube-controller-manager'), [`--kubeconfig=${server.env.KUBECONFIG}`, '--leader-elect=false', '--secure-port=0',
    '--service-account-private-key-file=sa.key', `--controllers=${controllers}`]);
}

function cdiWebhooks() {
  const hook = (verb: string) => ({
    name: `datavolume-${verb}.cdi.kubevirt.io`,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { service: { path: `/datavolume-${verb}` } },
    rules: [{ apiGroups: ['cdi.kubevirt.io'], apiVersions: ['v1beta1'], resources: ['datavolumes'], operations: ['CREATE', 'UPDATE'] }],
  });
  return [['Validating', 'validate'], ['Mutating', 'mutate']]
    .map(([kind, verb]) => ({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: `${kind}WebhookConfiguration`,
      metadata: { name: 'cdi' },
      webhooks: [hook(verb)],
    }));
}

/** virt-api, virt-controller and CDI's API server. There is no virt-handler, so no guest boots. */
async function installKubeVirt(server: ApiServer) {
  const { crds, mutating, validating, apiservices } = JSON.parse(fs.readFileSync(schemaFile('kubevirt/operator-objects.json'), 'utf8'));
  // KubeVirt logs each change in its certificate's folder, and so must not log into it.
  const certificates = temporaryFolder();
  const [cert, key] = [server.tls.cert, server.tls.key].map(file => {
    fs.copyFileSync(file, path.join(certificates, path.basename(file)));
    return path.join(certificates, path.basename(file));
  });
  await server.create(...['kubevirt', 'cdi', 'tenants'].map(namespace));
  for (const crd of ['multus/networks-crd.yaml', 'openshift/routes.crd.yaml']) await server.kubectl(['create', '-f', schemaFile(crd)]);
  await install(server, [...await manifests(server, 'cdi'), ...cdiWebhooks()], 8443);
  await install(server, crds, 0);
  const configuration = { developerConfiguration: { featureGates: ['HostDevices', 'DeclarativeHotplugVolumes'] } };
  await server.create(
    { apiVersion: 'kubevirt.io/v1', kind: 'KubeVirt', metadata: { name: 'kubevirt', namespace: 'kubevirt' }, spec: { configuration } },
    { apiVersion: 'cdi.kubevirt.io/v1beta1', kind: 'CDI', metadata: { name: 'cdi' }, spec: {} },
    { apiVersion: 'cdi.kubevirt.io/v1beta1', kind: 'CDIConfig', metadata: { name: 'config' }, spec: {} },
    { apiVersion: 'k8s.cni.cncf.io/v1', kind: 'NetworkAttachmentDefinition', metadata: { name: 'storage-vlan', namespace: 'tenants' } },
    { apiVersion: 'v1', kind: 'Service', metadata: { name: 'virt-api', namespace: 'kubevirt' }, spec: { type: 'ExternalName', externalName: 'localhost' } },
  );
  await server.kubectl(['patch', 'kubevirt', 'kubevirt', '--namespace=kubevirt',
    '--subresource=status', '--type=merge', '--patch={"status":{"phase":"Deployed"}}']);
  await install(server, [mutating, validating], 8444);

  startControllerManager(server);
  server.spawn(program('cdi-apiserver'), [], { CERT_FILE: cert, KEY_FILE: key });
  server.spawn(program('virt-api'),
    ['--port=8444', '--externally-managed', `--kubeconfig=${server.kubeconfigOf('system:serviceaccount:kubevirt:kubevirt-apiserver')}`,
      `--tls-cert-file=${cert}`, `--tls-key-file=${key}`, `--handler-cert-file=${cert}`, `--handler-key-file=${key}`]);
  server.spawn(program('virt-controller'), ['--port=8182', `--kubeconfig=${server.kubeconfigOf(KUBEVIRT_CONTROLLER)}`, '--launcher-image=launcher:1',
    `--prom-cert-file=${cert}`, `--prom-key-file=${key}`]);
  await server.create(...apiservices.map(({ spec, ...rest }) =>
    ({ ...rest, spec: { ...spec, caBundle: undefined, insecureSkipTLSVerify: true, service: { name: 'virt-api', namespace: 'kubevirt', port: 8444 } } })));
  await eventually('virt-api', () => server.kubectl(['get', '--raw', '/apis/subresources.kubevirt.io/v1']), 90);
  await server.create({
    apiVersion: 'instancetype.kubevirt.io/v1beta1',
    kind: 'VirtualMachineClusterInstancetype',
    metadata: { name: 'u1.large' },
    spec: { cpu: { guest: 2 }, memory: { guest: '8Gi' } },
  });
}

export async function installClusterApi(server: ApiServer) {
  for (const [index, name] of ['capi-core', 'capi-bootstrap', 'capi-control-plane', 'capk'].entries()) {
    await install(server, await manifests(server, name), 9443 + index);
  }
  for (const [index, name] of ['capi-core', 'capi-bootstrap', 'capi-control-plane', 'capk'].entries()) {
    server.spawn(program(name),
      [`--webhook-port=${9443 + index}`, `--webhook-cert-dir=${server.folder}`, `--health-addr=127.0.0.1:${9543 + index}`, '--diagnostics-address=0']);
    await eventually(name, async () => (await fetch(`http://127.0.0.1:${9543 + index}/readyz`)).ok, 90);
  }
}

/** Stands in for CDI's controller and the storage behind it: each DataVolume gets a bound claim, and has succeeded. Gives what stops it. */
function standInForStorage(server: ApiServer) {
  let stopped = false;
  const fill = async ({ metadata: { name, namespace: own, labels, uid }, spec: { storage } }: any) => {
    const ownerReferences = [{ apiVersion: 'cdi.kubevirt.io/v1beta1', kind: 'DataVolume', name, uid, controller: true }];
    const accessModes = storage.accessModes ?? ['ReadWriteOnce'];
    const status = (kind: string, value: object) =>
      server.kubectl(['patch', kind, name, `--namespace=${own}`, '--subresource=status', '--type=merge', `--patch=${JSON.stringify({ status: value })}`]);
    await server.create({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name, namespace: own, labels, ownerReferences },
      spec: { ...storage, accessModes },
    });
    await status('pvc', { phase: 'Bound', accessModes, capacity: storage.resources.requests });
    await status('datavolume', { phase: 'Succeeded', claimName: name });
  };
  const loop = (async () => {
    for (; !stopped; await sleep(1500)) {
      const { items } = await server.get('datavolumes', '--all-namespaces');
      // One may have been deleted since.
      for (const volume of items.filter(({ status }) => !status?.phase)) await fill(volume).catch(() => {});
    }
  })();
  return () => (stopped = true) && loop;
}

/** Keeps the programs' logs, which go with the suite's temp folder. */
export function saveLogs(server: ApiServer, name: string) {
  fs.cpSync(server.folder, path.join(__dirname, '../../artifacts/controllers', name),
    { recursive: true, filter: file => file === server.folder || file.endsWith('.log') });
}

/** An API server with KubeVirt and storage, for the length of a file. */
export function infraCluster(logName: string) {
  const server = new ApiServer();
  let stopStorage: (() => unknown) | undefined;
  beforeAll(async () => {
    await server.start();
    await installKubeVirt(server);
    stopStorage = standInForStorage(server);
  });
  afterAll(async () => {
    await stopStorage?.();
    await server.stop();
  });
  afterEach(() => saveLogs(server, logName));
  return server;
}
