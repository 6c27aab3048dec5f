/* What a plan says of the things that a change cannot bring about, or that it breaks. */
import { planText } from '../../lib/cli/plan';
import { entriesOf, unpackState } from '../../lib/description/desired-state';
import { ControlPlane } from '../../lib/operations/kube/control-plane';
import { documentsOf } from '../../lib/operations/kube/fields';
import { NodeFacts } from '../../lib/operations/observe/inspect';
import { Release } from '../../lib/operations/observe/releases';
import { compareRelease } from '../../lib/operations/plan/addons/releases';
import { differencesOf, Edit } from '../../lib/operations/plan/difference';
import { compareFiles } from '../../lib/operations/plan/nodes/files';
import { compareKubeadm } from '../../lib/operations/plan/nodes/kubeadm';
import { podSecurityCaveat, turnsOnPodSecurity } from '../../lib/operations/plan/pod-security';
import { ClientError } from '../../lib/operations/session/errors';
import { Description, synthesized } from '../support/synth';

const desired = (description: Description) => unpackState(JSON.parse(synthesized('libvirt', description).asset('desired-state.json')));
const factsOf = (...facts: string[][]) => new NodeFacts(`${facts.flat().join('\0')}\0`);
const printed = (edits: Edit[]) => planText({ differences: differencesOf([{ edits }]), skipped: [] });

test.each([['/etc/sysctl.d/mine.conf', true], ['/etc/mine.conf', false]])('the removal of %s says that its settings stay: %s', (file, isSaid) => {
  const text = printed(compareFiles([], factsOf(['managed', file, ''], ['sum', file, 'abc'])));
  expect([text.includes(`- ${file}`), /\n {4}Note: .*until the next boot.*node restart/.test(text)]).toEqual([true, isSaid]);
});

test.each(['cilium', 'calico'] as const)('another MTU under %s says that running pods keep theirs', plugin => {
  const chartWith = (cni: object) => desired({ cni: { plugin, ...cni } }).addons.findLast(({ prop }) => prop === 'cni')!;
  const stored = { chart: { metadata: {} }, info: {}, config: Object.assign({}, ...documentsOf(chartWith({ mtu: 1400 }).file)) };
  const textFor = (cni: object) => printed(compareRelease(chartWith(cni), { status: 'deployed', stored } as Release));
  expect(textFor({ mtu: 1300 })).toMatch(/mtu: \d+ -> \d+\n {4}Note: A running pod can keep the MTU/i);
  expect(textFor({ mtu: 1400, port: 4790 })).not.toContain('Note');
});

describe('turning hardening on', () => {
  const entries = desired({ hardening: 'cis' }).nodes.get('controller-0')!;
  const caveat = (list: () => Promise<object[]>) => podSecurityCaveat({ list } as unknown as ControlPlane, entries);
  const pod = (namespace: string, name: string, spec: object, owner?: object, phase = 'Running') =>
    ({ kind: 'Pod', metadata: { namespace, name, ownerReferences: owner && [owner] }, spec, status: { phase } });
  const [agent, privileged] = [{ kind: 'DaemonSet', name: 'agent' }, { containers: [{ securityContext: { privileged: true } }] }];
  const SPARED = [
    { kind: 'Namespace', metadata: { name: 'open', labels: { 'pod-security.kubernetes.io/enforce': 'privileged' } } },
    pod('open', 'a', privileged), pod('kube-system', 'b', privileged), pod('shop', 'plain', { containers: [{}] }),
    pod('shop', 'ended', privileged, undefined, 'Succeeded'), pod('shop', 'static', privileged, { kind: 'Node', name: 'w-0' }),
  ];

  test('is known by the API server\'s new flag', () => {
    const { apiServer } = entriesOf(entries, 'kubeadm').find(({ document }) => document.kind === 'ClusterConfiguration')!.document as any;
    const manifest = (flags: string[]) => JSON.stringify({ spec: { containers: [{ command: ['kube-apiserver', ...flags] }] } });
    const facts = factsOf(
      ['text', '/etc/kubernetes/manifests/kube-apiserver.yaml', manifest([])],
      ['rendered', 'kubeadm.yaml', ''],
      ['rendered', 'kube-apiserver.yaml', manifest(apiServer.extraArgs.map(({ name, value }) => `--${name}=${value}`))],
    );
    expect(compareKubeadm(entries, facts, true).filter(turnsOnPodSecurity)).toHaveLength(1);
  });

  test('names the pods whose replacements will be refused, and each owner once', async () => {
    const refused = [pod('logs', 'agent-a', privileged, agent), pod('logs', 'agent-b', privileged, agent), pod('shop', 'debug', { hostPID: true })];
    expect(await caveat(async () => [...SPARED, ...refused])).toContain('refused: DaemonSet logs/agent (privileged), Pod shop/debug (hostPID). To');
    expect(await caveat(async () => SPARED)).toBeUndefined();
  });

  test('says so if the pods cannot be listed', async () => {
    expect(await caveat(() => Promise.reject(new ClientError('Forbidden')))).toContain('cannot be listed (Forbidden)');
  });
});
