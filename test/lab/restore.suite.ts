import { inLab } from './harness/lab';
import { diff, expectAsDescribed, syncTo, tryCommand } from './harness/sync';
import { eventually } from '../support/process';
import { Description } from '../support/synth';

const POD = {
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { name: 'reader' },
  spec: { nodeName: 'gone-0', containers: [{ name: 'web', image: 'registry.lab.test/web:1', envFrom: [{ secretRef: { name: 'kept' } }] }] },
};

test('libvirt: a restore brings back no removed node, label, taint or release', () => inLab('libvirt', async lab => {
  const [kubectl, get] = [(args: string[], options = {}) => lab.client.kubectl(args, options), (...args: string[]) => lab.client.get(...args)];
  const described = (marks: object = {}): Description => ({ controllers: { taints: [], ...marks }, workerPools: { gone: {} } });
  await lab.up(described({ nodeLabels: { tier: 'old' }, taints: [{ key: 'old', value: 'yes', effect: 'PreferNoSchedule' }] }));
  await kubectl(['label', 'node', 'controller-0', 'mine=yes']);
  await kubectl(['create', 'secret', 'generic', 'kept', '--from-literal', 'password=hunter2']);
  await kubectl(['create', '--filename', '-'], { input: JSON.stringify(POD) });
  const mayRead = () => kubectl(['get', 'secret', 'kept', '--as', 'system:node:gone-0', '--as-group', 'system:nodes']).then(() => true, () => false);
  await eventually('the worker to read its pod\'s Secret', mayRead);
  await eventually('the marks to be noted', async () => (await get('node', 'controller-0')).metadata.annotations['cdk-virt-cluster.io/registered-with']);

  // kubeadm's objects as an earlier release would have left them.
  const settings = () => get('configmap', 'kubeadm-config', '--namespace', 'kube-system');
  const current = await settings();
  const ageRelease = async () => {
    const ClusterConfiguration = current.data.ClusterConfiguration.replace('kubernetesVersion: v1.34.3', 'kubernetesVersion: v1.33.4');
    await kubectl(['patch', 'configmap', 'kubeadm-config', '--namespace', 'kube-system', '--patch', JSON.stringify({ data: { ClusterConfiguration } })]);
    await kubectl(['delete', 'clusterrolebinding', 'kubeadm:node-autoapprove-certificate-rotation']);
  };
  const expectRelease = async () => {
    expect((await settings()).data).toEqual(current.data);
    await get('clusterrolebinding', 'kubeadm:node-autoapprove-certificate-rotation');
  };
  await ageRelease();
  await lab.command('etcd', 'snapshot', 'before.db');
  expect((await diff(lab)).differences).toMatchObject([{ prop: 'kubernetesVersion', from: '1.33.4', to: '1.34.3' }]);
  await syncTo(lab, described());
  await expectRelease();
  expect((await tryCommand(lab, 'node', 'remove', 'gone-0', '--yes', '--force')).code).toBe(0);

  expect(await tryCommand(lab, 'etcd', 'restore', 'before.db', '--yes')).toMatchObject({ code: 0, stderr: expect.stringContaining('The snapshot had gone-0') });
  expect(await mayRead()).toBe(false);
  await get('validatingadmissionpolicybinding', 'virt-cluster-removed-gone-0');
  const { items: [{ metadata, spec }, ...others] } = await get('nodes');
  expect([metadata.labels.mine, metadata.labels.tier, spec.taints?.filter(({ key }) => key === 'old') ?? [], others]).toEqual(['yes', undefined, [], []]);
  await expectRelease();
  await lab.deploy({ ...described(), workerPools: {} });
  await expectAsDescribed(lab);
}));

test('libvirt: a restore gives nodes other ranges for their pods, and takes in a node that the snapshot lacks', () => inLab('libvirt', async lab => {
  const range = async (name: string) => (await lab.client.get('node', name)).spec.podCIDR;
  await lab.up({ workerPools: { a: {} } });
  const saved = await range('a-0');
  await lab.command('etcd', 'snapshot', 'saved.db');
  await lab.deploy({ workerPools: { a: {}, b: {} } });
  await lab.node('a-0').wipe();
  await lab.client.kubectl(['delete', 'node', 'a-0']);
  await lab.start(['a-0', 'b-0']);
  await lab.working();
  expect(await range('a-0')).not.toBe(saved);

  expect((await tryCommand(lab, 'etcd', 'restore', 'saved.db', '--yes')).code).toBe(0);
  await lab.working();
  expect(await range('a-0')).toBe(saved);
}));
