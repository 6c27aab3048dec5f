import fs from 'node:fs';
import { inLab } from './harness/lab';
import { openSession } from '../../lib/client/drivers';
import { eventually, sleep } from '../support/process';

const MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';

test('libvirt: an old API server is upgraded on a controller whose kubelet is new already', () => inLab('libvirt', async lab => {
  await lab.up({ kubernetesVersion: '1.33.4', controllers: { count: 1 }, workerPools: {} });
  const node = lab.node('controller-0');
  const session = openSession({ assets: lab.project.assets });
  const upgrade = (part: string) => session.remote.call(session.description.vms[0], 'operate.sh', [['upgrade', part, '1.34.3']], { timeoutSeconds: 600 });
  const serverRuns = (version: string) => eventually(`the API server to run ${version}`, async () => {
    const { serverVersion } = JSON.parse(await lab.client.kubectl(['version', '--output', 'json']));
    const pod = await lab.client.get('pod', 'kube-apiserver-controller-0', '--namespace', 'kube-system');
    return serverVersion.gitVersion.startsWith(version) && pod.spec.containers[0].image.endsWith(version)
      && pod.status.containerStatuses[0].ready;
  });

  expect(node.read('/var/lib/kubelet/kubeadm-flags.env')).toContain('--pod-infra-container-image');
  await upgrade('kubelet');
  expect(node.read('/var/lib/kubelet/kubeadm-flags.env')).not.toContain('--pod-infra-container-image');
  await eventually('the new kubelet', async () =>
    (await lab.client.get('node', 'controller-0')).status.nodeInfo.kubeletVersion.startsWith('v1.34.3'));
  // A kubelet of another minor release makes the static pods anew, a few seconds after it has started.
  await sleep(15_000);
  await serverRuns('v1.33.4');

  // As the first controller of an upgrade, while the cluster's configuration names the old release.
  await upgrade('kubeadm');
  await serverRuns('v1.34.3');

  // As a later one, when the configuration names the new release and the node has the new kubeadm too.
  await node.exec('sed s/:v1.34.3/:v1.33.4/ "$1" >/run/manifest; cp /run/manifest "$1"', MANIFEST);
  await serverRuns('v1.33.4');
  await upgrade('kubeadm');
  await serverRuns('v1.34.3');
}));

test('kubevirt: after real Ignition, systemd heeds the serial port, the masked log-in and the proxy', () => inLab('kubevirt', async lab => {
  await lab.up({ workerPools: { general: { image: { os: 'flatcar' } } } });
  const worker = lab.node('general-0');

  // A lab node has no serial port, so nothing has reached its console until a link stands in for one.
  expect(worker.console).not.toContain('phase: ');
  await worker.exec('ln -s console /dev/ttyS0; systemd-run --wait --property StandardOutput=journal+console echo progress');
  await eventually('the message on the serial port', () => /echo\[\d+\]: progress/.test(worker.console), 30);

  for (const name of ['flatcar-autologin-generator', 'other-generator']) {
    const generator = worker.path(`/usr/lib/systemd/system-generators/${name}`);
    fs.writeFileSync(generator, `#!/bin/sh\ntouch "$1/ran-${name}"\n`, { mode: 0o755 });
  }
  expect(await worker.exec('systemctl daemon-reload; cd /run/systemd/generator; ls ran-*')).toBe('ran-other-generator\n');

  // The proxy is started through env, and must still get its socket.
  expect(await worker.exec(`echo TARGET=127.0.0.1:22 >/etc/virt-cluster/forward-2222.env
    systemctl start virt-cluster-forward@2222.socket; timeout 20 head -n 1 </dev/tcp/127.0.0.1/2222`)).toMatch(/^SSH-2/);
}));
