/* Each feature with its publisher's real chart or manifest and its real program. */

import { inLab, Lab } from './harness/lab';
import { hasFeatures, Publishers } from './harness/publishers';
import { expectAsDescribed, syncTo, tryCommand } from './harness/sync';
import { ALL_FEATURES } from '../support/presets';
import { attempt, eventually, run } from '../support/process';
import { Description } from '../support/synth';

const WORKER = 'general-0';
const CURL = ['curl', '--fail', '--silent', '--noproxy', '*', '--max-time', '3'];

function apply(lab: Lab, ...items: object[]) {
  return lab.client.kubectl(['apply', '-f', '-'], { input: JSON.stringify({ apiVersion: 'v1', kind: 'List', items }) });
}

async function metricsAnswer(lab: Lab) {
  await eventually('kubectl top', async () => {
    const table = await lab.client.kubectl(['top', 'nodes']);
    return lab.names.every(name => new RegExp(`^${name} +\\d+m`, 'm').test(table));
  }, 150, 3000);
  const { spec } = await lab.client.get('deployment', 'metrics-server', '-n', 'kube-system');
  expect(spec.template.spec.containers[0].args.join()).not.toContain('insecure');
}

async function dataOutlivesPod(lab: Lab) {
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } };
  await apply(lab, { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' }, spec: claim });
  const runPod = async (name: string, script: string) => {
    const containers = [{ name, image: 'registry.lab.test/web:1', command: ['sh', '-c', script], volumeMounts: [{ name: 'data', mountPath: '/data' }] }];
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    await apply(lab, { apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec: { restartPolicy: 'Never', containers, volumes } });
    await eventually(`the pod ${name}`, async () => (await lab.client.get('pod', name)).status.phase === 'Succeeded', 150, 3000);
    const output = await eventually('its log', () => lab.client.kubectl(['logs', name]), 30);
    await lab.client.kubectl(['delete', 'pod', name]);
    return output;
  };
  await runPod('writer', 'echo kept >/data/file; echo done');
  expect(await runPod('reader', 'cat /data/file')).toBe('kept\n');
}

async function hostReachesService(lab: Lab) {
  const spec = { type: 'LoadBalancer', selector: { app: 'web' }, ports: [{ port: 80, targetPort: 8080 }] };
  await apply(lab, { apiVersion: 'v1', kind: 'Service', metadata: { name: 'balanced' }, spec });
  const address = await eventually('an address', async () => (await lab.client.get('service', 'balanced')).status.loadBalancer.ingress[0].ip, 150, 3000);
  expect(address).toMatch(/\.223$/);
  expect(lab.names).toContain((await eventually('the Service', () => run([...CURL, `http://${address}/`]), 60)).trim());
}

async function routesAnswer(lab: Lab) {
  const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name: 'web', port: { number: 80 } } } }];
  const [ingress, route] = ['ingress', 'route'].map(name => `${name}.apps.dev.example.test`);
  await apply(lab, { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress', metadata: { name: 'web' }, spec: { rules: [{ host: ingress, http: { paths } }] } }, {
    apiVersion: 'gateway.networking.k8s.io/v1',
    kind: 'HTTPRoute',
    metadata: { name: 'web' },
    spec: { parentRefs: [{ name: 'traefik-gateway', namespace: 'kube-system' }], hostnames: [route], rules: [{ backendRefs: [{ name: 'web', port: 80 }] }] },
  });
  const address = await eventually('an address', async () => (await lab.client.get('ingress', 'web')).status.loadBalancer.ingress[0].ip, 150, 3000);
  expect(address).toMatch(/\.3$/);
  const request = (scheme: string, host: string) => [...CURL, '--insecure', '--connect-to', `::${address}:`, `${scheme}://${host}/`];
  for (const [scheme, host] of [['http', ingress], ['https', ingress], ['http', route]]) {
    expect(lab.names).toContain((await eventually(`${scheme}://${host}`, () => run(request(scheme, host)), 60)).trim());
  }
  expect((await attempt(request('http', 'other.apps.dev.example.test'))).code).toBe(22);
}

/** Whether the worker's pod reaches a pod on the same node and one on the controller, both with the label role=target. */
async function targetsReached(lab: Lab) {
  const client = (await lab.client.get('pods', '--selector', 'app=web')).items.find(pod => pod.spec.nodeName === WORKER);
  const targets = (await lab.client.get('pods', '--selector', 'role=target')).items.map(pod => pod.status.podIP);
  const script = targets.map(address => `wget -qO- -T 2 http://${address}:8080/ >/dev/null && echo yes || echo no`).join('; ');
  return (await lab.client.kubectl(['exec', client.metadata.name, '--', 'sh', '-c', script])).trim().split('\n').join();
}

async function policyStopsTraffic(lab: Lab) {
  await apply(lab, ...['controller-0', WORKER].map(nodeName => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: `target-${nodeName}`, labels: { role: 'target' } },
    spec: { nodeName, containers: [{ name: 'web', image: 'registry.lab.test/web:1' }] },
  })));
  await eventually('the targets to answer', async () => await targetsReached(lab) === 'yes,yes', 90, 3000);
  const spec = { podSelector: { matchLabels: { role: 'target' } }, policyTypes: ['Ingress'] };
  await apply(lab, { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', metadata: { name: 'deny' }, spec });
  await eventually('the policy to stop traffic', async () => await targetsReached(lab) === 'no,no', 90, 3000);
  await lab.client.podsReachEachOther(lab.names);
}

/** Runs the checks side by side, and reports every one that fails. */
async function expectEveryFeature(lab: Lab) {
  const checks = [metricsAnswer, dataOutlivesPod, hostReachesService, routesAnswer, policyStopsTraffic];
  const failures = await Promise.all(checks.map(check => check(lab).then(() => [], error => `${check.name}: ${error.message}`)));
  if (failures.flat().length > 0) process.stderr.write(await lab.client.kubectl(['get', 'pods,events', '--all-namespaces']));
  expect(failures.flat()).toEqual([]);
}

/** Runs a test with a function that completes a description with the mirrors of the features. */
function withPublishers(test: (lab: Lab, described: (description: Description) => Description) => Promise<void>) {
  return () => inLab('libvirt', async lab => {
    const publishers = new Publishers();
    try {
      await publishers.start();
      await test(lab, description => ({ workerPools: { general: {} }, ...publishers.propsBeside(lab.mirror), ...description }));
    } finally {
      await publishers.stop();
    }
  });
}

(hasFeatures('features') ? describe : describe.skip)('features', () => {
  test('work after the first boot with no command, and sync turns them off', withPublishers(async (lab, described) => {
    await lab.up(described({ features: ALL_FEATURES }));
    await expectEveryFeature(lab);
    await expectAsDescribed(lab);

    await syncTo(lab, described({}), '--removed-data', 'delete');
    const { items } = await lab.client.get('deployments,daemonsets', '-n', 'kube-system');
    expect(items.map(({ metadata }) => metadata.name).filter(name => name !== 'coredns')).toEqual(['kube-proxy']);
    await eventually('the policy to be ignored', async () => await targetsReached(lab) === 'yes,yes', 90, 3000);
    expect(await lab.node(WORKER).exec('cat /var/lib/local-path-provisioner/*/file')).toBe('kept\n');
  }));

  test('are turned on by sync', withPublishers(async (lab, described) => {
    await lab.up(described({}));
    await syncTo(lab, described({ features: ALL_FEATURES }));
    await expectEveryFeature(lab);
  }));

  test('work under hardening, and again after a rotation', withPublishers(async (lab, described) => {
    await lab.up(described({ features: ALL_FEATURES, hardening: 'cis' }));
    await expectEveryFeature(lab);

    lab.writeApp();
    expect((await tryCommand(lab, 'rotate', '--yes', '--nodes-only')).code).toBe(0);
    // Each feature must act on new objects, which it can do only if it still reaches the API.
    await lab.client.kubectl(['delete', 'pvc/data', 'service/balanced', 'ingress/web', 'httproute/web', 'networkpolicy/deny'], { timeoutMs: 60_000 });
    await expectEveryFeature(lab);
    await expectAsDescribed(lab);
  }));
});
