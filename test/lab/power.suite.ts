import fs from 'node:fs';
import { CONTROLLERS, inLab, Lab, THREE_AND_ONE } from './harness/lab';
import { Machine } from './harness/machine';
import { eventually, sleep } from '../support/process';
import { PLATFORMS } from '../support/synth';

const filesAreBeingWritten = (node: Machine) => node.has('/opt/virt-cluster/bootstrap');
const etcdHasData = (node: Machine) => node.has('/var/lib/etcd/member/wal');
const LEARNER_ADDED = /Announced new etcd member/;

async function cutPowerAtEach(lab: Lab, name: string, moments: Parameters<Lab['cutPowerAt']>[1][]) {
  for (const moment of moments) await lab.cutPowerAt(name, moment);
  await lab.start([name]);
}

describe.each(PLATFORMS)('%s:', platform => {
  test('scenario 1, writes resume when the controller that serves the API is killed', () => inLab(platform, async lab => {
    await lab.up(THREE_AND_ONE);
    const writer = lab.startWriting();
    await writer.resumes();
    const holder = await lab.apiHolder();
    await lab.kill([holder]);
    await writer.resumes();
    await lab.start([holder]);
    await lab.allServing();
    await lab.working();
    await writer.expectNothingLost(lab.client);
  }));

  test('scenario 2, all nodes are killed at once and come back', () => inLab(platform, async lab => {
    await lab.up(THREE_AND_ONE);
    const writer = lab.startWriting();
    await writer.resumes();
    const [addresses, members] = [lab.names.map(name => lab.addressOf(name)), await lab.etcdMembers(CONTROLLERS[0])];
    await lab.kill();
    await lab.start();
    await lab.allServing();
    await lab.working();

    expect(lab.names.filter(name => addresses.includes(lab.addressOf(name)))).toEqual(platform === 'kubevirt' ? [] : lab.names);
    expect(await lab.etcdMembers(CONTROLLERS[0])).toEqual(members);
    await writer.expectNothingLost(lab.client);
  }));

  test('scenario 3, nodes that lose power in each phase of their first boot finish', () => inLab(platform, async lab => {
    await lab.deploy(THREE_AND_ONE);
    const writer = lab.startWriting();
    const early = [filesAreBeingWritten, /phase: network/, /phase: install/, /phase: discover/];
    await Promise.all([
      cutPowerAtEach(lab, 'controller-0', [...early, /\[certs\] Generating/, etcdHasData, /\[upload-config\]/, /phase: addons/]),
      // The last cut comes once it has a vote, and the cluster cannot do without it.
      cutPowerAtEach(lab, 'controller-1', [/phase: images/, /phase: join/, LEARNER_ADDED, /Waiting for the new etcd member/]),
      cutPowerAtEach(lab, 'controller-2', [etcdHasData]),
      cutPowerAtEach(lab, 'general-0', [...early, /phase: join/, /Waiting for a healthy kubelet/]),
    ]);
    await lab.working();
    await lab.expectVoters();
    expect((await lab.client.get('nodes', '--selector', 'node-role.kubernetes.io/control-plane')).items).toHaveLength(3);
    await writer.expectNothingLost(lab.client);
  }));

  test('scenario 3, a half-added learner that stays off does not block the next controller', () => inLab(platform, async lab => {
    await lab.deploy(THREE_AND_ONE);
    const writer = lab.startWriting();
    await lab.start(['controller-0', 'controller-2', 'general-0']);
    const learnerLost = lab.cutPowerAt('controller-1', LEARNER_ADDED);
    await eventually('init', () => lab.node('controller-0').status.phase === 'init', 120, 100);
    await lab.kill(['controller-2']);
    await learnerLost;
    expect((await lab.etcdMembers('controller-0')).filter(member => member.isLearner)).toHaveLength(1);

    await lab.start(['controller-2']);
    await lab.done(['controller-2']);
    await lab.expectVoters(['controller-0', 'controller-2']);
    await lab.start(['controller-1']);
    await lab.working();
    await lab.expectVoters();
    await writer.expectNothingLost(lab.client);
  }));

  test('scenario 4, the founder starts last and minutes late', () => inLab(platform, async lab => {
    await lab.deploy(THREE_AND_ONE);
    const writer = lab.startWriting();
    const others = ['general-0', 'controller-2', 'controller-1'];
    for (const name of others) {
      await lab.start([name]);
      await lab.says(name, /the API at \S+: curl/);
    }
    await lab.stays(120, () => expect(others.map(name => lab.node(name).status.phase)).toEqual(others.map(() => 'discover')));
    await lab.start(['controller-0']);
    await lab.working();
    await lab.expectVoters();
    await writer.expectNothingLost(lab.client);
  }));
});

test('libvirt: a node that boots with a full disk keeps its name, its host key and its network', () => inLab('libvirt', async lab => {
  const [name] = CONTROLLERS;
  await lab.deploy({});
  const node = Object.assign(lab.node(name), { hasOwnDisk: true });
  await lab.start();
  await lab.working();
  // Room comes back during one or another of cloud-init's stages.
  for (const seconds of [2, 3]) {
    await lab.kill();
    await node.fillDisk();
    await lab.start();
    await sleep(seconds * 1000);
    node.freeDisk();
    expect(await node.exec('cloud-init status --wait --long || true')).not.toContain('DataSourceNone');
    expect(await eventually('SSH', () => lab.ssh(name, 'debian', 'hostname'), 20)).toBe(`${name}\n`);
  }
  await node.fillDisk();
  for (const isEmptied of [false, true]) {
    await lab.kill();
    // Whether cloud-init gets as far as emptying the file depends on the last few blocks.
    if (isEmptied) fs.truncateSync(node.path('/etc/netplan/50-cloud-init.yaml'));
    await lab.start();
    expect(await eventually('SSH', () => lab.ssh(name, 'debian', 'hostname'), 60)).toBe(`${name}\n`);
  }
  node.freeDisk();
  await lab.command('wait', '--timeout=2m');
}));
