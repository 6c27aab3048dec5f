/* The tutorial with the features that `init` turns on, on one VM for its three. Each test starts where the one before it ended. */

import { IMAGE_PATH } from './guests';
import { CONTROLLER, infra, patiently, progress, startInfraFirst, step, WORKER } from './harness';
import { publishImages } from './images';
import { labImages } from '../lab/harness/description';
import { Publishers } from '../lab/harness/publishers';
import { hasProgram } from '../support/tools';
import { Reader } from '../tutorials/reader';

const NEEDED = ['metrics-server', 'local-path-provisioner', 'kube-network-policies', 'kubevirt-cloud-controller-manager'];
const hasAll = Boolean(process.env.VIRT_CLUSTER_MANIFESTS) && NEEDED.every(hasProgram);
if (!hasAll) process.stderr.write('NOT TESTED: the tutorial under KubeVirt. CONTRIBUTING.md lists the programs and charts of its features.\n');

(hasAll ? describe : describe.skip)('the tutorial', () => {
  const publishers = new Publishers();
  let reader: Reader;
  let closeTunnel = () => {};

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
    reader = new Reader('kubevirt', infra.env, 'real-kubevirt');
    const image = { os: 'debian-13' as const, url: `https://mirror.lab.test${IMAGE_PATH}` };
    reader.adaptToLab({ image, ...publishers.propsBeside(infra.mirror), addons: [] }, labImages);
    reader.edit('volumeMode:', 'accelerator: \'tcg\', volumeMode:');
    // The lab's build of kube-network-policies uses this target in an inet table, for which the kernel does not load it.
    reader.edit('count: 1', 'count: 1, taints: [], cloudInit: { bootcmd: [\'modprobe xt_NFQUEUE\'] }');
    reader.edit('count: 2', 'count: 0');
    const [deploy, verify] = reader.steps;
    progress('deploying');
    expect(await reader.type(deploy)).toContain('is up and as described');
    progress('verifying');
    const checks = await reader.type(verify);
    for (const name of ['pods', 'DNS', 'Service', 'metrics', 'storage', 'networkPolicy', 'cloudProvider', 'clean-up']) {
      expect(checks).toMatch(new RegExp(`^ok +${name} `, 'm'));
    }
  });

  step('reaches it through the tunnel and SSH', async () => {
    const [, , tunnel, useCluster] = reader.steps;
    closeTunnel = reader.leaveRunning(tunnel);
    const shown = await patiently('the nodes', () => reader.type(useCluster.replace(WORKER, CONTROLLER)));
    expect(shown).toMatch(/controller-0 +Ready[^]*load average/);
  });

  step('takes it all away', async () => {
    await reader.type(reader.steps.at(-1)!);
    expect(await infra.objectsIn('default')).toEqual(['service/kubernetes', 'service/web']);
  });
});
