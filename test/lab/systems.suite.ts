import { inLab } from './harness/lab';
import { eventually } from '../support/process';

const MANIFEST = '/etc/kubernetes/manifests/kube-apiserver.yaml';

test('libvirt: an old API server is upgraded on a controller whose kubelet is new already', () => inLab('libvirt', async lab => {
  await lab.up({ kubernetesVersion: '1.33.4', controllers: { count: 1 }, workerPools: {} });
  const node = lab.node('controller-0');
  const upgrade = (part: string) => node.exec('/opt/virt-cluster/operate upgrade "$1" 1.34.3', part);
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
