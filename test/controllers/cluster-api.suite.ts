import fs from 'node:fs';
import { infraCluster, installClusterApi, saveLogs, startControllerManager } from './install';
import { ApiServer } from '../support/api-server';
import { command } from '../support/command';
import { runExample } from '../support/examples';
import { attempt, eventually } from '../support/process';
import { Project } from '../support/synth';
import { INFRA_ID_LABEL } from 'cdk-virt-cluster';

const KINDS = 'clusters,kubevirtclusters,kubeadmcontrolplanes,machinedeployments,kubevirtmachinetemplates,'
  + 'kubeadmconfigtemplates,machinehealthchecks,clusterresourcesets';

const infra = infraCluster('cluster-api');

async function itemsOf(server: ApiServer, project: Project, kinds: string) {
  return (await server.get(kinds, '--all-namespaces', `--selector=${INFRA_ID_LABEL}=${project.record.infraId}`)).items;
}

async function firstVm(project: Project) {
  const [pod] = await eventually('the first VM\'s pod',
    async () => (await itemsOf(infra, project, 'pods')).length > 0 && itemsOf(infra, project, 'pods'), 180) || [];
  const { spec } = await infra.get('service', `${project.record.infraId}-lb`, `--namespace=${pod.metadata.namespace}`);
  expect(pod.metadata.labels).toMatchObject(spec.selector);
  return infra.get('virtualmachine', pod.metadata.ownerReferences[0].name, `--namespace=${pod.metadata.namespace}`);
}

async function expectSettled(management: ApiServer, project: Project, line: number) {
  const specs = async () => (await itemsOf(management, project, KINDS)).map(({ metadata, spec }) => [metadata.name, metadata.generation, spec]);
  const before = await specs();
  await management.applyAsPrinted(project, line);
  expect(await specs()).toEqual(before);
}

test('with external infra and its least-privileged account, CAPK creates the Service and the first VM there, and deletes them again', async () => {
  const management = new ApiServer('127.0.0.2');
  await management.start();
  try {
    startControllerManager(management);
    // CAPK watches these in its own cluster whether or not it runs VMs there.
    await management.create(...(await infra.get('crds', 'virtualmachines.kubevirt.io', 'virtualmachineinstances.kubevirt.io')).items
      .map(({ apiVersion, kind, metadata: { name }, spec }) => ({ apiVersion, kind, metadata: { name }, spec })));
    await installClusterApi(management);
    await management.kubectl(['create', 'namespace', 'clusters']);
    const project = runExample('full', 'cluster-api');
    const { infraId } = project.record;
    await infra.applyAsPrinted(project, 0);
    const token = await eventually('the token', async () => (await infra.get('secret', `${infraId}-capk`, '--namespace=tenants')).data.token);
    const account = infra.kubeconfigOf('capk', Buffer.from(token, 'base64').toString());
    await management.kubectl(['create', 'secret', 'generic', 'prod-infra', '--namespace=clusters', `--from-file=kubeconfig=${account}`]);
    await management.applyAsPrinted(project, 1);
    const address = '--patch={"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.7"}]}}}';
    await eventually('the Service', () => infra.kubectl(['patch', 'service', `${infraId}-lb`, '--namespace=tenants', '--subresource=status', address]), 90);
    expect((await firstVm(project)).metadata.namespace).toBe('tenants');
    await expectSettled(management, project, 1);
    const sizes = (await itemsOf(management, project, 'machinedeployments')).map(({ metadata, spec }) => [metadata.name, spec.replicas]);
    expect(sizes).toEqual([[`${infraId}-db`, 2], [`${infraId}-general`, 1]]);

    const both = `${management.folder}/both`;
    fs.writeFileSync(`${both}.infra`, fs.readFileSync(infra.env.KUBECONFIG, 'utf8').replaceAll('"test"', '"infra"'));
    const env = { ...management.env, KUBECONFIG: `${management.env.KUBECONFIG}:${both}.infra` };
    const checks = JSON.parse((await attempt(command('doctor', '--json', '--context=infra'), { cwd: project.root, env })).stdout);
    expect(checks.filter(({ name }) => /^(external infra|Cluster API)$/.test(name)).map(({ result }) => result)).toEqual(['ok', 'ok']);

    await management.kubectl(['delete', 'cluster', infraId, '--namespace=clusters', '--timeout=180s']);
    expect((await itemsOf(infra, project, 'virtualmachines,services')).map(({ metadata }) => metadata.name)).toEqual([`${infraId}-ingress`]);
    expect(management.log('capk')).toContain(infraId);
    expect(management.log('capk').split('\n').filter(line => /forbidden/i.test(line))).toEqual([]);
  } finally {
    await management.stop();
    saveLogs(management, 'management');
  }
});

describe('in one cluster', () => {
  beforeAll(() => installClusterApi(infra));

  test('Cluster API and CAPK create the Service and the first VM of the minimal example, and a second apply changes nothing', async () => {
    const project = runExample('minimal', 'cluster-api');
    await infra.applyAsPrinted(project);
    await firstVm(project);
    await expectSettled(infra, project, 0);
  });

  test('a worker stays off once CAPK has cordoned it and deleted its instance', async () => {
    const project = new Project('cluster-api');
    project.synth({ workerPools: { w: {} }, clusterApi: { namespace: 'tenants' } });
    const { metadata, spec } = project.manifests.filter(({ kind }) => kind === 'KubevirtMachineTemplate')
      .find(template => template.metadata.name.includes('-w-')).spec.template.spec.virtualMachineTemplate;
    const vm = (name: string, runStrategy: string) => ({
      apiVersion: 'kubevirt.io/v1',
      kind: 'VirtualMachine',
      metadata: { ...metadata, name },
      spec: { ...JSON.parse(JSON.stringify(spec).replaceAll('"root"', `"${name}"`)), runStrategy },
    });
    const instances = async () => (await itemsOf(infra, project, 'virtualmachineinstances')).map(instance => instance.metadata.name);
    await infra.create(vm('ours', spec.runStrategy), vm('once', 'Once'));
    await eventually('their pods', async () => (await itemsOf(infra, project, 'pods')).length === 2, 60);
    for (const name of ['ours', 'once']) {
      await infra.kubectl(['delete', 'virtualmachineinstance', name, '--namespace=tenants', '--cascade=foreground']);
    }
    await eventually('the other to start again', async () => (await instances()).includes('once'), 60);
    expect(await instances()).toEqual(['once']);
  });
});
