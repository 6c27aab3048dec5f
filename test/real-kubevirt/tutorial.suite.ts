/*
 * The tutorial with the features that `init` turns on, and then with the CSI driver. Each test starts where the one before it ended.
 * Two cores carry one worker, and not the tutorial's two.
 */

import fs from 'node:fs';
import path from 'node:path';
import { IMAGE_PATH } from './guests';
import { infra, patiently, progress, startInfraFirst, step, WORKER } from './harness';
import { CSI_IMAGE, IMAGES, publishImages } from './images';
import { labImages } from '../lab/harness/description';
import { Publishers } from '../lab/harness/publishers';
import { run } from '../support/process';
import { hasProgram } from '../support/tools';
import { Reader } from '../tutorials/reader';

const NEEDED = ['metrics-server', 'local-path-provisioner', 'kube-network-policies', 'kubevirt-csi-driver', ...Object.keys(IMAGES)];
const hasAll = Boolean(process.env.VIRT_CLUSTER_MANIFESTS) && NEEDED.every(hasProgram);
if (!hasAll) process.stderr.write('NOT TESTED: the tutorial under KubeVirt. CONTRIBUTING.md lists the programs and charts of its features.\n');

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

(hasAll ? describe : describe.skip)('the tutorial', () => {
  const publishers = new Publishers();
  let reader: Reader;
  let closeTunnel = () => {};
  const kubectl = (args: string) => reader.type(`kubectl --kubeconfig clusters/dev.kubevirt/tunnel.kubeconfig ${args}`);

  async function deployAndVerify(...features: string[]) {
    const [deploy, verify] = reader.steps;
    progress('deploying');
    expect(await reader.type(deploy)).toContain('is up and as described');
    progress('verifying');
    const checks = await reader.type(verify);
    for (const name of ['pods', 'traffic', 'DNS', 'Service', ...features, 'clean-up']) expect(checks).toMatch(new RegExp(`^ok +${name} `, 'm'));
  }

  function starts(count: number) {
    return patiently(`the counter to show ${count}`, async () => {
      const address = await kubectl('get service counter --output jsonpath={.status.loadBalancer.ingress[0].ip}');
      expect(await run(['curl', '--fail', '--max-time', '10', `http://${address}/`])).toBe('started\n'.repeat(count));
      return true;
    });
  }

  /** What the namespace has beyond that which Kubernetes puts there. */
  async function onInfra() {
    const kinds = 'virtualmachines,virtualmachineinstances,datavolumes,persistentvolumeclaims,services,deployments,secrets,configmaps,roles';
    const names = await infra.client.kubectl(['get', kinds, '--output=name']);
    return names.split('\n').filter(name => !['', 'service/kubernetes', 'service/web', 'configmap/kube-root-ca.crt'].includes(name));
  }

  startInfraFirst(async () => {
    await publishers.start({ metrics: true, storage: true, networkPolicy: true });
    await publishImages(publishers);
    return publishers.propsBeside(infra.mirror);
  });
  afterAll(() => {
    closeTunnel();
    return publishers.stop();
  });

  step('leads to a verified cluster with flannel, CoreDNS and the features', async () => {
    await infra.offerLoadBalancers();
    // CDI has no profile for local volumes, and the CSI driver's DataVolumes name no access mode.
    const profile = { spec: { claimPropertySets: [{ accessModes: ['ReadWriteOnce'], volumeMode: 'Filesystem' }] } };
    await infra.client.kubectl(['patch', 'storageprofile', 'local', '--type=merge', `--patch=${JSON.stringify(profile)}`]);

    reader = new Reader('kubevirt', infra.env, 'real-kubevirt');
    const image = { os: 'debian-13' as const, url: `https://mirror.lab.test${IMAGE_PATH}` };
    reader.adaptToLab({ image, ...publishers.propsBeside(infra.mirror), addons: [] }, labImages);
    reader.edit('volumeMode:', 'accelerator: \'tcg\', volumeMode:');
    reader.edit('count: 2', 'count: 1');
    await deployAndVerify('metrics', 'storage', 'networkPolicy', 'cloudProvider');
  });

  step('reaches it through the tunnel and SSH', async () => {
    const [, , tunnel, useCluster] = reader.steps;
    closeTunnel = reader.leaveRunning(tunnel);
    expect(await patiently('the nodes', () => reader.type(useCluster))).toMatch(/controller-0 +Ready.*\ngeneral-0 +Ready[^]*load average/);
  });

  step('gets the CSI driver by a deploy', async () => {
    reader.edit('volumeMode:', `csi: { image: '${CSI_IMAGE}' }, volumeMode:`);
    await deployAndVerify('csi');
  });

  step('keeps a volume\'s data and a load balancer over restarts of a VM', async () => {
    fs.writeFileSync(path.join(reader.project.root, 'counter.yaml'), COUNTER);
    await kubectl('apply --filename counter.yaml');
    await starts(1);
    await reader.type(`npx virt-cluster node restart ${WORKER} --yes`);
    await starts(2);
    // With no drain, the VM must come back with the volume plugged in.
    await infra.client.kubectl(['delete', 'virtualmachineinstance', `${reader.project.record.infraId}-${WORKER}`], { timeoutMs: 300_000 });
    await starts(3);
  });

  step('takes it all away, with what the cloud provider and the CSI driver have created', async () => {
    expect(await onInfra()).toEqual(expect.arrayContaining([/^datavolume.*\/pvc-/, /^service\/a[0-9a-f]{31}$/].map(name => expect.stringMatching(name))));
    await reader.type(reader.steps.at(-1)!);
    expect(await onInfra()).toEqual([]);
  });
});
