import fs from 'node:fs';
import path from 'node:path';
import { median, report, secondsOf, takingTurns } from './figures';
import { nodeSource } from '../../lib/bootstrap/model/scripts';
import { toYaml } from '../../lib/util/yaml';
import { CONTROLLERS, inLab, Lab } from '../lab/harness/lab';
import { Description, yamlDocuments } from '../support/synth';

const ROUNDS = 3;
const FIVE = { controllers: { count: 3 }, workerPools: { general: { count: 2 } } };

/** In place of the bootstrap: what kubeadm's manual asks for before its first command, which is what Cluster API's nodes run, less their own units. */
const PREPARE_ONLY = [
  { path: '/etc/prepare', content: nodeSource('prepare').replace(/^.*enable --now.*\n/gm, '') },
  {
    path: '/etc/systemd/system/virt-cluster-bootstrap.service.d/prepare-only.conf',
    content: '[Service]\nExecStart=\nExecStart=/bin/bash -c \'source /etc/prepare\' /opt/virt-cluster/prepare\nRemainAfterExit=yes\n',
  },
];

/** With kubeadm's own CA, tokens and defaults. What stays of the synthesized configuration is what container nodes need. */
async function followKubeadmManual(lab: Lab) {
  await lab.done();
  for (const name of lab.names) fs.rmSync(lab.node(name).path('/etc/virt-cluster/node.conf'));
  await Promise.all(CONTROLLERS.map(name => lab.node(name).exec('systemctl start virt-cluster-floating-address')));
  const founder = lab.node(CONTROLLERS[0]);
  const [init, { apiVersion, kubernetesVersion, networking, etcd, dns, apiServer }, ...components] =
    yamlDocuments(founder.read('/etc/virt-cluster/kubeadm-init.yaml'));
  const controlPlaneEndpoint = new URL(lab.project.terraform.output.dev_endpoint.value).host;
  const controllerManager = { extraArgs: [{ name: 'flex-volume-plugin-dir', value: components[0].volumePluginDir }] };
  fs.writeFileSync(founder.path('/etc/init.yaml'), toYaml(
    { apiVersion, kind: init.kind, nodeRegistration: { ignorePreflightErrors: ['SystemVerification'] }, localAPIEndpoint: init.localAPIEndpoint },
    {
      apiVersion,
      kind: 'ClusterConfiguration',
      kubernetesVersion,
      networking,
      etcd,
      dns,
      controllerManager,
      controlPlaneEndpoint,
      apiServer: { certSANs: apiServer.certSANs },
    },
    ...components));
  const printed = await founder.exec(`kubeadm init --config /etc/init.yaml --upload-certs
    kubectl --kubeconfig /etc/kubernetes/admin.conf apply --filename /etc/virt-cluster/addons >/dev/null`);
  fs.copyFileSync(founder.path('/etc/kubernetes/admin.conf'), path.join(lab.project.assets, 'kubeconfig'));

  const [asController, asWorker] = printed.replaceAll('\\\n', '').match(/kubeadm join .*/g)!.map(line =>
    `${line} --ignore-preflight-errors SystemVerification`);
  for (const name of CONTROLLERS.slice(1)) await lab.node(name).exec(asController);
  await Promise.all(lab.names.filter(name => !CONTROLLERS.includes(name)).map(name => lab.node(name).exec(asWorker)));
}

async function powerOn(description: Description, byHand?: (lab: Lab) => Promise<void>) {
  let seconds = 0;
  await inLab('libvirt', async lab => {
    await lab.deploy(description);
    seconds = await secondsOf(async () => {
      await lab.start();
      await byHand?.(lab);
      await lab.working();
    });
  });
  return seconds;
}

test('power-on to a working cluster', async () => {
  const files = PREPARE_ONLY;
  const [byManual, five, one] = (await takingTurns(ROUNDS,
    () => powerOn({ controllers: { count: 3, files }, workerPools: { general: { count: 2, files } } }, followKubeadmManual),
    () => powerOn(FIVE),
    () => powerOn({}),
  )).map(median);
  report('five nodes, beside kubeadm by its manual', five, byManual, 's', 0.5);
  report('five nodes, beside one controller', five, one, 's', 1.4);
});

test('power-on from a stock image, with all downloads over one link of 100 Mbit/s', () => inLab('libvirt', async lab => {
  await lab.deploy(FIVE);
  for (const name of lab.names) Object.assign(lab.node(name), { installed: undefined, writableUsr: true });
  lab.mirror.bitsPerSecond = 100e6;
  const seconds = await secondsOf(async () => {
    await lab.start();
    await lab.working();
  });
  const total = (sent: { bytes: number }[]) => sent.reduce((sum, { bytes }) => sum + bytes, 0);
  report('five stock nodes, beside the time that their bytes need', seconds, total(lab.mirror.sent) * 8 / lab.mirror.bitsPerSecond, 's', 1.3);
  for (const name of ['controller-1', 'general-0']) {
    const sent = lab.mirror.sent.filter(({ address }) => address === lab.addressOf(name));
    const large = sent.filter(({ bytes }) => bytes > 1e6).map(({ url, bytes }) => `  ${(bytes / 1e6).toFixed(0)} MB ${url}\n`);
    process.stdout.write(`FIGURE ${name} downloads ${(total(sent) / 1e6).toFixed(0)} MB\n${large.join('')}`);
  }
  expect(lab.mirror.sentTwice).toEqual([]);
}));
