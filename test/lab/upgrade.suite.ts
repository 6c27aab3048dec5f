import { inLab } from './harness/lab';
import { apiServerFlags, configMap, expectAsDescribed, processes, tryCommand } from './harness/sync';
import { eventually } from '../support/process';
import { Description } from '../support/synth';

const NODE = 'controller-0';
const scheduler = (value: string) => ({ extraArgs: [{ name: 'feature-gates', value }] });
const kubeletFlags = (...kubeletExtraArgs: object[]) => ({ nodeRegistration: { kubeletExtraArgs } });

/** Every setting here is one that 1.34 refuses. */
const OLD = {
  kubeadm: { cluster: { scheduler: scheduler('NodeSwap=false') }, init: kubeletFlags({ name: 'register-schedulable', value: 'true' }) },
  kubelet: { featureGates: { KubeletTracing: false } },
  kubeProxy: { featureGates: { KubeletTracing: false } },
};
/** And every setting here is one that 1.33 refuses. */
const NEW = {
  kubeadm: {
    cluster: {
      ...apiServerFlags({ 'coordinated-leadership-retry-period': '3s' }).kubeadm.cluster,
      scheduler: scheduler('ContainerRestartRules=true'),
    },
  },
  kubelet: { featureGates: { ContainerRestartRules: true } },
  kubeProxy: { featureGates: { ContainerRestartRules: true } },
};

const WEBHOOK = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  metadata: { name: 'down' },
  webhooks: [{
    name: 'down.example.test',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url: 'https://127.0.0.1:9/' },
    rules: [{ apiGroups: ['', 'batch'], apiVersions: ['v1'], operations: ['*'], resources: ['configmaps', 'jobs'] }],
  }],
};

test('libvirt: one sync upgrades with settings that only one release knows, past a webhook that is down', () => inLab('libvirt', async lab => {
  const described = (kubernetesVersion: string, patches: object, ...manifest: object[]) =>
    ({ kubernetesVersion, patches, controllers: { taints: [] }, addons: [{ name: 'shop', manifest }] }) as Description;
  await lab.up(described('1.33.4', OLD, configMap('shop', { release: 'old' })));
  await lab.client.kubectl(['run', 'alone', '--image', 'registry.lab.test/web:1']);
  await eventually('the pod', async () => (await lab.client.get('pod', 'alone')).spec.nodeName);
  await lab.deploy(described('1.33.4', OLD, configMap('shop', { release: 'old' }), WEBHOOK));
  await tryCommand(lab, 'sync', '--yes', '--timeout=60s');
  await eventually('the webhook to count', () => lab.client.kubectl(['create', 'configmap', 'tried', '--dry-run=server']).then(() => false, () => true));

  await lab.deploy(described('1.34.3', NEW, configMap('shop', { release: 'new' })));
  for (const flag of ['--dry-run', '--yes']) {
    expect(await tryCommand(lab, 'sync', flag)).toMatchObject({ code: 1, stderr: expect.stringContaining('The pod default/alone has no owner') });
  }
  expect(await lab.client.kubectl(['get', '--raw', '/version'])).toContain('v1.33.4');

  await lab.client.kubectl(['delete', 'pod', 'alone', '--grace-period=1']);
  expect((await tryCommand(lab, 'sync', '--yes')).code).toBe(0);
  await expectAsDescribed(lab);
  expect(await processes(lab, NODE, 'kube-apiserver')).toContain('--coordinated-leadership-retry-period=3s');
  expect(await processes(lab, NODE, 'kube-scheduler')).toContain('ContainerRestartRules=true');
  expect(lab.node(NODE).read('/var/lib/kubelet/config.yaml')).toContain('ContainerRestartRules: true');
  expect((await lab.client.get('configmap', 'shop')).data).toEqual({ release: 'new' });
}));
