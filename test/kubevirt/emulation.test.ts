import { openSession } from '../../lib/client/drivers';
import { stepSeconds } from '../../lib/operations/kube/control-plane';
import { seedOf } from '../support/seed';
import { synthesized } from '../support/synth';

const TCG = { accelerator: 'tcg' } as const;
const LONG_LEASE = { name: 'leader-elect-lease-duration', value: '120s' };
const NO_ERMS = { name: 'erms', policy: 'disable' };

test('an emulated cluster gets libvirt\'s timeouts, patient probes and a cheaper CPU', () => {
  const project = synthesized('kubevirt', { kubevirt: TCG, workerPools: { arm: { image: { os: 'debian-13', architecture: 'arm64' } } } });
  const [own, onLibvirt] = [project, synthesized('libvirt', { libvirt: TCG })].map(each => seedOf(each, 'controller-0').kubeadm);
  expect(own.InitConfiguration.timeouts).toEqual({ ...onLibvirt.InitConfiguration.timeouts, kubeletHealthCheck: '20m' });
  expect(own.ClusterConfiguration.scheduler.extraArgs).toContainEqual(LONG_LEASE);
  const usual = seedOf(synthesized('kubevirt', {}), 'controller-0').kubeadm.ClusterConfiguration.apiServer.extraArgs;
  expect(own.ClusterConfiguration.apiServer.extraArgs.map(({ name }) => name))
    .toEqual([...usual.map(({ name }) => name), 'etcd-healthcheck-timeout', 'etcd-readycheck-timeout']);
  const [controller, arm] = ['controller-0', 'arm-0'].map(node => project.object('VirtualMachine', node).spec.template.spec);
  expect([controller, arm]).toMatchObject(Array(2).fill({ readinessProbe: { timeoutSeconds: 20, periodSeconds: 10, failureThreshold: 6 } }));
  expect(controller.domain.cpu.features).toContainEqual(NO_ERMS);
  expect(arm.domain.cpu.features).toBeUndefined();
});

test.each(['kubevirt', 'libvirt', 'cluster-api'] as const)('on %s, the command gives each step of an emulated cluster half an hour', platform => {
  const secondsOf = (options: object) =>
    stepSeconds(openSession({ assets: synthesized(platform, { kubevirt: options, libvirt: options, clusterApi: options }).assets }));
  expect([secondsOf({}), secondsOf(TCG)]).toEqual([600, 1800]);
});

test('under Cluster API the timeouts are in seconds, and a worker still has no probe', () => {
  const project = synthesized('cluster-api', { clusterApi: TCG, workerPools: { general: {} } });
  const { clusterConfiguration, initConfiguration, joinConfiguration } = project.object('KubeadmControlPlane').spec.kubeadmConfigSpec;
  expect(clusterConfiguration.scheduler.extraArgs).toContainEqual(LONG_LEASE);
  for (const { timeouts } of [initConfiguration, joinConfiguration, project.object('KubeadmConfigTemplate').spec.template.spec.joinConfiguration]) {
    expect(timeouts).toEqual({
      controlPlaneComponentHealthCheckSeconds: 1200,
      kubeletHealthCheckSeconds: 1200,
      kubernetesAPICallSeconds: 300,
      etcdAPICallSeconds: 600,
      tlsBootstrapSeconds: 1200,
    });
  }
  const vms = project.manifests.filter(({ kind }) => kind === 'KubevirtMachineTemplate')
    .map(({ spec }) => spec.template.spec.virtualMachineTemplate.spec.template.spec);
  expect(vms.map(({ readinessProbe }) => readinessProbe?.timeoutSeconds)).toEqual([20, undefined]);
  expect(vms[1].domain.cpu.features).toContainEqual(NO_ERMS);
});
