import { seedOf } from '../support/seed';
import { Description, synthesized } from '../support/synth';

const ROLE = 'node-role.kubernetes.io/db';
const pools = (count: number): Description => ({
  workerPools: { db: { count, nodeLabels: { [ROLE]: '', tier: 'a' } }, other: { names: ['db-77', 'web'] } },
});

test('a kubelet registers without its role labels, which the controllers set by the node\'s name', () => {
  const project = synthesized('kubevirt', pools(1));
  expect(seedOf(project, 'db-0').kubeadm.JoinConfiguration.nodeRegistration.kubeletExtraArgs)
    .toEqual([{ name: 'node-labels', value: 'tier=a' }]);
  const { files, env } = seedOf(project, 'controller-0');
  expect(env.ROLE_LABEL_RULES).toMatch(`('db-77 {}' 'db-[0-9]+ {"metadata":{"labels":{"${ROLE}":""}`);
  expect(seedOf(synthesized('kubevirt', pools(3)), 'controller-0').files).toEqual(files);
});

test('under Cluster API the Machines carry the role labels, and the selector does not', () => {
  const { spec } = synthesized('cluster-api', { workerPools: { db: pools(1).workerPools!.db } }).object('MachineDeployment');
  expect([spec.template.metadata.labels[ROLE], spec.selector.matchLabels[ROLE]]).toEqual(['', undefined]);
});
