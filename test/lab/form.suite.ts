import fs from 'node:fs';
import { CONTROLLERS, inLab } from './harness/lab';
import { expectVerified } from './harness/verify';
import { PLATFORMS } from '../support/synth';
import { hasProgram } from '../support/tools';

const HOSTILE = '${x} %{x} $(x) `x` "a" \'b\' <&> \\n\n\tno\r\n1e3 \u0085\u2028 é😀 ';

test.each(PLATFORMS)('%s: 3 controllers and 2 workers, started at once, form a working cluster', platform => inLab(platform, async lab => {
  await lab.up({
    controllers: { count: 3 },
    workerPools: {
      general: { count: 1, files: [{ path: '/etc/hostile $(x).txt', content: HOSTILE, mode: '0640' }] },
      db: { names: ['db-a'], nodeLabels: { tier: 'db', enabled: 'no' }, taints: [{ key: 'dedicated', value: 'db', effect: 'NoExecute' }] },
    },
    patches: { kubelet: { maxPods: 77 } },
  });
  await lab.expectVoters();
  await expectVerified(lab);

  const db = await lab.client.get('node', 'db-a');
  expect(db.metadata.labels).toMatchObject({ tier: 'db', enabled: 'no' });
  expect(db.spec.taints).toEqual([{ key: 'dedicated', value: 'db', effect: 'NoExecute' }]);
  expect(db.status.capacity.pods).toBe('77');
  const controllers = (await lab.client.get('nodes', '--selector', 'node-role.kubernetes.io/control-plane')).items;
  expect(controllers.map(({ metadata, spec }) => [metadata.name, spec.taints[0].effect])).toEqual(CONTROLLERS.map(name => [name, 'NoSchedule']));
  for (const name of CONTROLLERS) {
    const [kubelet, scheduler] = ['kubelet', 'scheduler'].map(client => /server: .*/.exec(lab.node(name).read(`/etc/kubernetes/${client}.conf`))![0]);
    expect(kubelet).toBe(scheduler);
  }

  // Each of these costs ten seconds or more.
  const flannel = (await lab.client.get('pods', '--namespace', 'kube-flannel')).items;
  expect(flannel.map(pod => pod.status.containerStatuses[0].restartCount)).toEqual(hasProgram('flanneld') ? lab.names.map(() => 0) : []);
  for (const name of lab.names) expect(await lab.node(name).journal('--unit', 'kubelet')).not.toContain('subnet.env');

  const worker = lab.node('general-0');
  expect(worker.read('/etc/hostile $(x).txt')).toBe(HOSTILE);
  expect(fs.statSync(worker.path('/etc/hostile $(x).txt')).mode.toString(8)).toBe('100640');

  // The image has everything.
  expect(lab.mirror.requests).toEqual([]);

  expect(await lab.ssh('db-a', 'debian', 'sudo hostname')).toBe('db-a\n');

  if (platform === 'libvirt') {
    const { dev_endpoint: endpoint, 'dev_db-a_address': address } = lab.project.terraform.output;
    expect(address.value).toBe(lab.addressOf('db-a'));
    const resolve = async (name: string) => (await worker.exec('resolvectl query -4 --synthesize=no --legend=no "$1"', name)).split(/\s+/)[1];
    expect(await resolve('db-a.dev.example.test')).toBe(address.value);
    const priorities = await Promise.all(CONTROLLERS.map(name => lab.node(name).exec('grep "^ *priority" /run/virt-cluster/keepalived.conf')));
    expect(new Set(priorities).size).toBe(3);
    expect(await resolve('api.dev.example.test')).toBe(new URL(endpoint.value).hostname);
  }
}));

/** Its `init` fails at CoreDNS, and so does the first try of an addon's phase alone. */
const KUBEADM_WITH_SLOW_API = `#!/bin/sh
case "$*" in
  'init --config '*) /usr/bin/kubeadm "$@" --skip-phases=addon,show-join-command ;;
  'init phase addon '*) mkdir /run/failed-once || exec /usr/bin/kubeadm "$@" ;;
  *) exec /usr/bin/kubeadm "$@" ;;
esac
echo 'error: error execution phase addon/coredns: context deadline exceeded' >&2
exit 1
`;

test('libvirt: a founder whose API is too slow for kubeadm\'s addons repeats only those', () => inLab('libvirt', async lab => {
  await lab.up({ controllers: { taints: [], files: [{ path: '/opt/bin/kubeadm', content: KUBEADM_WITH_SLOW_API, mode: '0755' }] } });
  const journal = await lab.node('controller-0').journal('--unit', 'virt-cluster-bootstrap');
  expect(journal.match(/phase: init$/gm)).toHaveLength(1);
  expect(journal).toMatch(/waiting for the API to take \S+: kubeadm init failed: .*deadline exceeded/);
  expect(await lab.client.kubectl(['get', 'daemonsets,deployments', '--namespace=kube-system', '--output=name']))
    .toBe(`daemonset.apps/kube-proxy\n${hasProgram('coredns') ? 'deployment.apps/coredns\n' : ''}`);
}));
