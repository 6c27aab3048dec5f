/* The cloud provider and the CSI driver, on one VM, which two cores carry. Each test starts where the one before it ended. */

import { guestCluster, NAMESPACE, NO_ELECTIONS } from './guests';
import { client, CONTROLLER, infra, patiently, progress, project, startInfraFirst, step, virtCluster, vmName } from './harness';
import { CSI_IMAGE, IMAGES, publishImages } from './images';
import { applyPatch } from '../../lib/util/merge';
import { Publishers } from '../lab/harness/publishers';
import { run } from '../support/process';
import { hasProgram } from '../support/tools';

const hasAll = ['kubevirt-csi-driver', ...Object.keys(IMAGES)].every(hasProgram);
if (!hasAll) process.stderr.write('NOT TESTED: the cloud provider and the CSI driver. CONTRIBUTING.md lists their programs.\n');

/** It adds a line to its volume at each start, and serves the file. */
const COUNTER = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: counter }
spec: { storageClassName: kubevirt, accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: counter }
spec:
  selector: { matchLabels: { app: counter } }
  template:
    metadata: { labels: { app: counter } }
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: counter
          image: registry.k8s.io/e2e-test-images/busybox:1.37.0-1
          command: [sh, -c, 'echo started >>/data/index.html && sync && httpd -f -h /data']
          volumeMounts: [{ name: data, mountPath: /data }]
      volumes: [{ name: data, persistentVolumeClaim: { claimName: counter } }]
---
apiVersion: v1
kind: Service
metadata: { name: counter }
spec: { type: LoadBalancer, selector: { app: counter }, ports: [{ port: 80 }] }
`;

function starts(count: number) {
  return patiently(`the counter to show ${count}`, async () => {
    const [{ ip }] = (await client.get('service', 'counter')).status.loadBalancer.ingress;
    expect(await run(['curl', '--fail', '--max-time', '10', `http://${ip}/`])).toBe('started\n'.repeat(count));
    return true;
  });
}

(hasAll ? describe : describe.skip)('the components', () => {
  const publishers = new Publishers();
  startInfraFirst(async () => {
    await publishers.start({});
    await publishImages(publishers);
    return publishers.propsBeside(infra.mirror);
  });
  afterAll(() => publishers.stop());

  step('deploy brings up both', async () => {
    await infra.offerLoadBalancers();
    // CDI has no profile for local volumes, and the CSI driver's DataVolumes name no access mode.
    const profile = { spec: { claimPropertySets: [{ accessModes: ['ReadWriteOnce'], volumeMode: 'Filesystem' }] } };
    await infra.client.kubectl(['patch', 'storageprofile', 'local', '--type=merge', `--patch=${JSON.stringify(profile)}`]);
    const edit = { ...NO_ELECTIONS, workerPools: null, addons: null, kubevirt: { cloudProvider: true, csi: { image: CSI_IMAGE } } };
    project.synth(applyPatch({ ...guestCluster(infra), ...publishers.propsBeside(infra.mirror) } as any, edit as any));
    progress(await virtCluster('deploy', '--yes', '--no-synth'));
  });

  step('a pod writes to a claim, and answers through a load balancer', async () => {
    await client.kubectl(['apply', '--filename=-'], { input: COUNTER });
    await starts(1);
  });

  step('verify passes', async () => {
    const checks = await virtCluster('verify');
    for (const name of ['pods', 'DNS', 'Service', 'cloudProvider', 'csi', 'clean-up']) expect(checks).toMatch(new RegExp(`^ok +${name} `, 'm'));
  });

  step('the VM restarts with the volume plugged in, which has kept its data', async () => {
    await infra.client.kubectl(['delete', 'virtualmachineinstance', vmName(CONTROLLER), `--namespace=${NAMESPACE}`], { timeoutMs: 300_000 });
    await starts(2);
  });

  step('destroy takes away what both have created', async () => {
    const created = [/^datavolume.*\/pvc-/, /^service\/a[0-9a-f]{31}$/].map(name => expect.stringMatching(name));
    expect(await infra.objectsIn(NAMESPACE)).toEqual(expect.arrayContaining(created));
    await virtCluster('destroy', '--yes');
    expect(await infra.objectsIn(NAMESPACE)).toEqual([]);
  });
});
