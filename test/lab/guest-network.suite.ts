/* A guest on KubeVirt whose DHCP gives no search domain, as OVN-Kubernetes does, and too large an MTU, as on Cilium. */

import { Machine } from './harness/machine';
import { BRIDGE, Network } from './harness/network';
import { eventually } from '../support/process';
import { rawSeed, unzipped } from '../support/seed';
import { synthesized, temporaryFolder } from '../support/synth';

const SERVICE = 'api.tenants.svc.cluster.local';
const folder = temporaryFolder();
const network = new Network(folder);
const machines: Machine[] = [];

async function boot(networkConfig: string) {
  const index = machines.length;
  const machine = new Machine(`guest-${index}`, folder);
  machines.push(machine);
  const seed = { 'user-data': '', 'meta-data': `instance-id: ${machine.name}`, 'network-config': networkConfig };
  await machine.start({ seed, nics: [{ mac: `02:00:00:00:01:0${index}`, bridge: BRIDGE }], disks: [] });
  await eventually('an address', () => machine.exec('ip -4 route | grep default'), 90);
  return machine;
}

/** The guest's MTU, and what the Service's name resolves to there. */
async function viewOf(machine: Machine) {
  const script = 'cat /sys/class/net/enp1s0/mtu; timeout 5 getent ahostsv4 "$1" || echo nothing';
  return (await machine.exec(script, SERVICE)).split(/\s/).slice(0, 2);
}

// The hooks are inside a block, so that the machines are gone before their folder is deleted.
describe('a guest\'s network', () => {
  beforeAll(async () => {
    await network.start('10.244.0.1/24', ['dhcp-option=option:mtu,1450', 'local=/cluster.local/']);
    network.reserve([0, 1].map(index => `02:00:00:00:01:0${index},10.244.0.1${index}`));
    network.publish([`10.96.0.9 ${SERVICE}`]);
  });
  afterAll(async () => {
    for (const machine of machines) await machine.destroy();
    await network.stop();
  });

  test('kubevirt: it resolves the infra cluster\'s names and has the given MTU, whatever DHCP says', async () => {
    const project = synthesized('kubevirt', { kubevirt: { mtu: 1400 } });
    const machine = await boot(rawSeed(project, 'controller-0')['network-config']);
    expect(await viewOf(machine)).toEqual(['1400', '10.96.0.9']);
  });

  test('cluster-api: so does one that DHCP alone has set up, after its first command', async () => {
    const machine = await boot('version: 2\nethernets: { enp1s0: { dhcp4: true } }\n');
    expect(await viewOf(machine)).toEqual(['1450', 'nothing']);

    const project = synthesized('cluster-api', { clusterApi: { mtu: 1400 } });
    const { files, preKubeadmCommands } = project.object('KubeadmControlPlane').spec.kubeadmConfigSpec;
    const { path, contentFrom: { secret } } = files.find(file => file.path.endsWith('.network'));
    const { data } = project.secrets.find(({ metadata }) => metadata.name === secret.name);
    const content = unzipped(Buffer.from(data[secret.key], 'base64').toString());
    await machine.exec(`printf %s "$2" >"$1"; chmod 644 "$1"; ${preKubeadmCommands[0]}`, path, content);
    await eventually('the name to resolve', async () => (await viewOf(machine))[1] === '10.96.0.9', 30);
    expect(await viewOf(machine)).toEqual(['1400', '10.96.0.9']);
  });
});
