import { X509Certificate } from 'node:crypto';
import { CONTROLLERS, inLab, Lab, THREE_AND_ONE } from './harness/lab';
import { eventually, shell, sleep } from '../support/process';
import { PLATFORMS } from '../support/synth';

const SHORT_LIVED = {
  ...THREE_AND_ONE,
  patches: {
    kubeadm: { cluster: { certificateValidityPeriod: '135s', controllerManager: { extraArgs: [{ name: 'cluster-signing-duration', value: '135s' }] } } },
  },
};

/** When the last of the certificates that the nodes now have ends. */
async function lastEnd(lab: Lab) {
  const pems = await Promise.all(lab.names.map(name => lab.node(name).exec(
    'cat /var/lib/kubelet/pki/kubelet-client-current.pem; cat /etc/kubernetes/pki/{apiserver*,front-proxy-client,etcd/{server,peer}}.crt 2>/dev/null || true')));
  const ends = pems.join('').match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)!.map(pem => Date.parse(new X509Certificate(pem).validTo));
  expect(ends).toHaveLength(4 + 3 * 6);
  expect(Math.max(...ends) - Date.now()).toBeLessThan(3 * 60_000);
  return Math.max(...ends);
}

/** That needs the controller manager, the scheduler, the kubelets and the API server's way to them. */
async function expectPodsToBeReplaced(lab: Lab) {
  await eventually('the pods to be deleted', () => lab.client.kubectl(['delete', 'pods', '--selector', 'app=web']));
  await lab.working();
}

describe.each(PLATFORMS)('%s:', platform => {
  test('scenario 8, certificates renew themselves with no outage, and a cluster that was off while they expired comes back', () => inLab(platform, async lab => {
    lab.backdateIdentity(400);
    await lab.up(SHORT_LIVED);
    const writer = lab.startWriting();
    await writer.resumes();
    const servers = () => Promise.all(CONTROLLERS.map(name => lab.node(name).exec('pgrep -x etcd; pgrep -x kube-apiserver')));
    const [serversBefore, failedBefore] = [await servers(), writer.failed.length];

    await sleep(await lastEnd(lab) + 5000 - Date.now());
    await expectPodsToBeReplaced(lab);
    expect(await servers()).toEqual(serversBefore);
    // A write that times out on a busy machine is not one that was refused.
    expect(writer.failed.slice(failedBefore).filter(({ reason }) => reason !== 'ABORT_ERR')).toEqual([]);

    const end = await lastEnd(lab);
    await lab.kill();
    // One of them in the middle of a renewal.
    await shell(`cd "$1/etc/kubernetes"; backup=$1/var/lib/virt-cluster/before-renewal.tar
      [ -e "$backup" ] || tar -cf "$backup" pki admin.conf controller-manager.conf scheduler.conf
      truncate --size=0 pki/apiserver.crt pki/etcd/peer.key scheduler.conf`, lab.node('controller-1').path(''));
    await sleep(end + 15_000 - Date.now());
    await lab.start();
    await lab.allServing();
    await expectPodsToBeReplaced(lab);
    await writer.expectNothingLost(lab.client);
  }));

  test('scenario 8, a kubelet whose certificate expires while it runs gets a new one', () => inLab(platform, async lab => {
    const signing = { controllerManager: { extraArgs: [{ name: 'cluster-signing-duration', value: '90s' }] } };
    await lab.up({ ...THREE_AND_ONE, patches: { kubeadm: { cluster: signing } } });
    const writer = lab.startWriting();
    const worker = lab.node('general-0');
    const isValid = async () => (await worker.exec('openssl x509 -checkend 0 -in /var/lib/kubelet/pki/kubelet-client-current.pem || true')).includes('not expire');
    const cutOff = 'OUTPUT -p tcp --dport 6443 -j REJECT --reject-with tcp-reset';
    await worker.exec(`iptables -I ${cutOff}`);
    await eventually('the certificate to expire', async () => !await isValid());
    await worker.exec(`iptables -D ${cutOff}`);
    await eventually('a new certificate', isValid);
    await expectPodsToBeReplaced(lab);
    await writer.expectNothingLost(lab.client);
  }));
});
