import path from 'node:path';
import { daemonSet } from './harness/description';
import { inLab } from './harness/lab';
import { PRIVATE_LOGIN, PRIVATE_REGISTRY } from './harness/mirror';
import { diff, syncTo, tryCommand } from './harness/sync';
import { ChartRepository, HELM } from '../support/charts';
import { run } from '../support/process';
import { Description } from '../support/synth';

const IMAGE = `${PRIVATE_REGISTRY}/web:1`;
const POD = {
  containers: [{
    name: 'web',
    image: IMAGE,
    imagePullPolicy: 'Always',
    env: [{ name: 'NODE_NAME', value: '{{ .Values.greeting }} from {{ .Chart.Version }}' }],
  }],
};
const { metadata: _, ...SERVER } = daemonSet('shop', POD);
/** Helm waits for this Job, which needs the pod network from the addon before. */
const HOOK = {
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { name: 'prepare', annotations: { 'helm.sh/hook': 'pre-install' } },
  spec: {
    template: {
      spec: {
        restartPolicy: 'Never',
        tolerations: [{ operator: 'Exists', key: 'node-role.kubernetes.io/control-plane' }],
        containers: [{ name: 'prepare', image: IMAGE, command: ['sh', '-c', 'true'] }],
      },
    },
  },
};

const ONCE = { ...HOOK, metadata: { name: 'once' }, spec: { ...HOOK.spec, ttlSecondsAfterFinished: 0 } };

test('a chart is installed, upgraded, mended and removed, and its image comes from a registry that wants a password', () => inLab('libvirt', async lab => {
  const charts = new ChartRepository();
  for (const version of ['1.0.0', '2.0.0']) {
    lab.mirror.privateRegistry.addChart('charts/shop', version, await charts.add('shop', version, [{ ...SERVER, metadata: { name: 'shop' } }, HOOK, ONCE]));
  }
  const withoutChart: Description = { controllers: { count: 1 }, registries: { [PRIVATE_REGISTRY]: PRIVATE_LOGIN } };
  const withChart = (version: string, greeting: string): Description => ({
    ...withoutChart,
    addons: [{ name: 'shop', namespace: 'shop', helm: { repository: `oci://${PRIVATE_REGISTRY}/charts`, chart: 'shop', version, values: { greeting } } }],
  });
  const releases = async () => JSON.parse(await run(
    [HELM, 'list', '--all-namespaces', '--output=json', '--kubeconfig', path.join(lab.project.assets, 'kubeconfig')], { env: { HOME: lab.project.root } }));
  const answer = () => lab.client.kubectl(['exec', '--namespace=shop', 'daemonset/shop', '--', 'wget', '-qO-', 'http://127.0.0.1:8080/']);

  await lab.deploy(withChart('1.0.0', 'hello'));
  await lab.start();
  expect(await tryCommand(lab, 'wait', '--timeout=4m')).toMatchObject({ code: 0, stdout: expect.stringMatching(/\nshop +shop 1\.0\.0 +ready/) });
  expect(await releases()).toMatchObject([{ name: 'shop', namespace: 'shop', chart: 'shop-1.0.0', revision: '1', status: 'deployed' }]);
  expect(await answer()).toBe('hello from 1.0.0\n');
  expect(lab.mirror.privateRegistry.pulled).toContain('web:1');

  await lab.deploy(withChart('2.0.0', 'good day'));
  expect((await diff(lab)).differences).toContainEqual(expect.objectContaining({ subject: 'shop: chart', from: 'shop 1.0.0', to: 'shop 2.0.0' }));
  await syncTo(lab, withChart('2.0.0', 'good day'));
  expect(await answer()).toBe('good day from 2.0.0\n');
  const starts = await lab.client.get('events', '--namespace=shop', '--field-selector=involvedObject.name=once,reason=SuccessfulCreate');
  expect(starts.items).toHaveLength(1);

  await lab.client.kubectl(['delete', '--namespace=shop', 'daemonset/shop']);
  expect((await tryCommand(lab, 'status')).stdout).toMatch(/\nshop .* absent +DaemonSet shop\/shop is missing/);
  await syncTo(lab, withChart('2.0.0', 'good day'));
  expect((await lab.client.get('daemonset/shop', '--namespace=shop')).status.numberReady).toBe(1);

  await syncTo(lab, withoutChart);
  expect([await releases(), (await lab.client.get('daemonsets', '--namespace=shop')).items]).toEqual([[], []]);
}));
