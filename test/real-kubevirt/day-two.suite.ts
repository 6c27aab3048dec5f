/*
 * Each test edits one cluster and deploys it, and starts where the one before it ended. A boot takes minutes, so edits that
 * need one share it. A second cluster comes while the first has no worker and is off, so that it has the processors to itself.
 */

import { guestCluster, NAMESPACE, NO_ELECTIONS } from './guests';
import { client, commandIn, CONTROLLER, infra, onInfra, podAddress, progress, project, startInfraFirst, step, virtCluster, vmName, WORKER, working } from './harness';
import { applyPatch } from '../../lib/util/merge';
import { Client } from '../lab/harness/client';
import { Project } from '../support/synth';

const edits: object[] = [NO_ELECTIONS];

/** Makes the edit, in which null removes a prop, and deploys. That ends with 0 only if the cluster is healthy and as described. */
async function deploy(edit: object, ...flags: string[]) {
  edits.push(edit);
  project.synth(applyPatch(guestCluster(infra) as any, ...edits as any));
  progress(`deploying ${JSON.stringify(edit)}`);
  progress(await virtCluster('deploy', '--yes', '--no-synth', ...flags));
}

/** A VM gets a new instance at each start. */
async function instanceOf(node: string) {
  return (await onInfra('virtualmachineinstance', vmName(node))).metadata.uid;
}

async function namesOnInfra(kinds: string): Promise<string[]> {
  return (await onInfra(kinds)).items.map(({ metadata }) => metadata.name).filter(name => name.startsWith(project.record.infraId));
}

const onWorker = (script: string) => virtCluster('ssh', WORKER, '--', `sudo sh -ec '${script}'`);
const EVERY_KIND = 'virtualmachines,virtualmachineinstances,datavolumes,persistentvolumeclaims,services,secrets,configmaps,networkpolicies';
let controller: string;

/** Without a cluster, each of these would only wait until its time is up. */
function laterStep(name: string, action: () => Promise<unknown>) {
  step(name, () => controller ? action() : Promise.reject(new Error('The first deploy has failed')));
}

startInfraFirst();

step('deploy creates a cluster whose pods reach each other', async () => {
  await deploy({});
  controller = await instanceOf(CONTROLLER);
  await working([CONTROLLER, WORKER]);
  await client.kubectl(['create', 'configmap', 'kept', '--from-literal=written=before']);
});

laterStep('a setting reaches both kubelets, and restarts no VM', async () => {
  const worker = await instanceOf(WORKER);
  await deploy({ patches: { kubelet: { maxPods: 50 } } });
  for (const node of [CONTROLLER, WORKER]) {
    expect(JSON.parse(await client.kubectl(['get', '--raw', `/api/v1/nodes/${node}/proxy/configz`])).kubeletconfig.maxPods).toBe(50);
  }
  expect([await instanceOf(CONTROLLER), await instanceOf(WORKER)]).toEqual([controller, worker]);
});

laterStep('the worker gets more memory and a mounted data disk', async () => {
  await deploy({ workerPools: { general: { memory: '3Gi', dataDisks: [{ name: 'files', size: '1Gi', mountPath: '/srv/files' }] } } });
  const meminfo = await onWorker('mountpoint -q /srv/files; echo kept >/srv/files/note; touch /root/old-disk; sync; cat /proc/meminfo');
  expect(Number(/MemTotal: *(\d+)/.exec(meminfo)![1])).toBeGreaterThan(2.5 * 2 ** 20);
  expect(await instanceOf(CONTROLLER)).toBe(controller);
});

laterStep('another cloudInit replaces the worker, which keeps its data disk', async () => {
  await deploy({ workerPools: { general: { cloudInit: { bootcmd: ['touch /root/new-disk'] } } } });
  expect(await onWorker('cat /srv/files/note; ls /root | grep disk')).toBe('kept\nnew-disk\n');
  await working([CONTROLLER, WORKER]);
  expect(await instanceOf(CONTROLLER)).toBe(controller);
});

laterStep('the worker is removed, and loses its data disk only with the flag', async () => {
  await expect(deploy({ workerPools: { general: null } })).rejects.toThrow('--delete-data-disks');
  expect(await namesOnInfra('persistentvolumeclaims')).toContain(vmName(`${WORKER}-data-files`));
  await deploy({}, '--delete-data-disks');
  expect((await client.get('nodes')).items.map(({ metadata }) => metadata.name)).toEqual([CONTROLLER]);
  expect((await namesOnInfra(EVERY_KIND)).filter(name => name.includes(WORKER))).toEqual([]);
});

laterStep('stop switches the cluster off', async () => {
  await virtCluster('stop', '--yes');
  expect(await namesOnInfra('virtualmachineinstances')).toEqual([]);
});

const neighbour = new Project('kubevirt', undefined, 'other');
const neighboursClient = new Client(neighbour, 900);

laterStep('a second cluster comes into the namespace, and leaves the first one off', async () => {
  neighbour.synth(applyPatch(guestCluster(infra) as any, NO_ELECTIONS, { dnsDomain: 'other.example.test', workerPools: null }));
  progress(await commandIn(neighbour)('deploy', '--yes', '--no-synth'));
  expect(await namesOnInfra('virtualmachineinstances')).toEqual([]);
});

laterStep('start brings the first cluster back with its data', async () => {
  await virtCluster('start');
  expect((await client.get('configmap', 'kept')).data).toEqual({ written: 'before' });
  await working([CONTROLLER]);
});

laterStep('each cluster is reached through its own Services only', async () => {
  const { infraId } = neighbour.record;
  const address = (await commandIn(neighbour)('ip', CONTROLLER)).trim();
  const own = await podAddress(CONTROLLER);
  expect(address).not.toBe(own);
  const behindServices = (await onInfra('endpointslices')).items.map(({ metadata, endpoints }) =>
    [metadata.labels['kubernetes.io/service-name'], endpoints.flatMap(({ addresses }) => addresses)]);
  expect(Object.fromEntries(behindServices)).toEqual(Object.fromEntries(['api', 'nodes', CONTROLLER].flatMap(name =>
    [[vmName(name), [own]], [`${infraId}-${name}`, [address]]])));

  await neighboursClient.nodesReady({ [CONTROLLER]: address });
  await expect(neighboursClient.get('configmap', 'kept')).rejects.toThrow('NotFound');
  const [server] = /https:\S+/.exec(neighbour.asset('kubeconfig'))!;
  await expect(client.get('nodes', `--server=${server}`)).rejects.toThrow('x509');
});

step('destroy leaves nothing', async () => {
  expect(await virtCluster('list', `--namespace=${NAMESPACE}`)).toContain(project.record.infraId);
  await virtCluster('destroy', '--yes');
  expect(await namesOnInfra(EVERY_KIND)).toEqual([]);
});

laterStep('the second cluster has outlived the first', async () => {
  await neighboursClient.podsReachEachOther([CONTROLLER]);
  expect(await commandIn(neighbour)('deploy', '--yes', '--no-synth')).toContain('is up, and matches the last synth');
});
