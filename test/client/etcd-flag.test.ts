import { targetOf } from '../../lib/cluster/patches/resolve';
import { versionOf } from '../../lib/cluster/upstream/versions';
import { DescribedVm } from '../../lib/description/cluster';
import { inspectNode } from '../../lib/operations/observe/inspect';
import { forControlPlane } from '../../lib/operations/plan/nodes/upgrade-settings';
import { Assets } from '../../lib/operations/session/assets';
import { Session } from '../../lib/operations/session/session';
import { seedOf } from '../support/seed';
import { synthesized } from '../support/synth';

const [OLD, NEW] = ['experimental-peer-skip-client-san-verification', 'peer-skip-client-san-verification'];
const flagsIn = (text: string) => text.match(/[\w-]*peer-skip[\w-]*/g);

test.each([['1.34.11', OLD], ['1.36.5', OLD], ['1.37.2', NEW]])('kubeadm upgrades a cluster that began with etcd 3.5 to %s with --%s', (version, flag) => {
  const [stored, described] = ['1.33.13', version]
    .map(kubernetesVersion => seedOf(synthesized('kubevirt', { kubernetesVersion }), 'controller-0').kubeadm.ClusterConfiguration);
  expect(flagsIn(JSON.stringify(forControlPlane(stored, described, targetOf({}, versionOf(version)))))).toEqual([flag]);
});

test.each([['3.5.21-0', OLD], ['3.6.4-0', NEW]])('a controller that still runs etcd %s is compared with --%s', async (tag, flag) => {
  const entries = new Assets(synthesized('kubevirt', { kubernetesVersion: '1.34.11' }).assets).desiredState().nodes.get('controller-0')!;
  const call = async (_vm: unknown, _script: string, calls: string[][]) => [
    'text', '/etc/kubernetes/manifests/etcd.yaml', `image: registry.k8s.io/etcd:${tag}`,
    'rendered', 'kubeadm.yaml', calls.find(([name]) => name === 'report_rendered')![1],
  ].join('\0');
  const facts = await inspectNode({ remote: { call } } as unknown as Session, { role: 'controller' } as DescribedVm, entries);
  expect(flagsIn(facts.get('rendered', 'kubeadm.yaml')!)).toEqual([flag]);
});
