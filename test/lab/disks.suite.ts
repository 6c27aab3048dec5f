import { CONTROLLERS, inLab, Lab, THREE_AND_ONE } from './harness/lab';
import { eventually } from '../support/process';
import { PLATFORMS } from '../support/synth';

const [FOUNDER, ...OTHERS] = CONTROLLERS;
const CUT_OFF = 'OUTPUT -p tcp -m multiport --dports 2379,2380,6443 -j DROP';

async function expectFounderToWait(lab: Lab) {
  await lab.says(FOUNDER, new RegExp(`have not said that they are blank: ${OTHERS.join(' ')}\\.`));
  await lab.stays(20, () => expect(lab.node(FOUNDER).status.phase).toBe('discover'));
}

async function expectFounderNeverRanInit(lab: Lab) {
  const journal = await lab.node(FOUNDER).journal('--identifier', 'virt-cluster');
  expect(journal).toContain('phase: discover');
  expect(journal).not.toContain('phase: init');
}

describe.each(PLATFORMS)('%s:', platform => {
  test('scenario 5, the founder, another controller and a worker each lose their disk and rejoin', () => inLab(platform, async lab => {
    await lab.up(THREE_AND_ONE);
    const writer = lab.startWriting();
    for (const names of [[FOUNDER], ['controller-2', 'general-0']]) {
      await writer.resumes();
      const before = await lab.etcdMembers('controller-1');
      await Promise.all(names.map(name => lab.node(name).wipe()));
      await lab.start(names);
      await lab.working();
      await lab.expectVoters();
      const renewed = (await lab.etcdMembers('controller-1')).filter(({ ID }) => !before.some(member => member.ID === ID));
      expect(renewed.map(({ name }) => name)).toEqual([names[0]]);
    }
    await expectFounderNeverRanInit(lab);
    await writer.expectNothingLost(lab.client);
  }));

  test('scenario 6, a wiped founder waits while the others are off or cut off, and believes no stranger', () => inLab(platform, async lab => {
    await lab.up(THREE_AND_ONE);
    const writer = lab.startWriting();
    await writer.resumes();
    await lab.kill(OTHERS);
    await lab.node(FOUNDER).wipe();
    await lab.start([FOUNDER]);
    await expectFounderToWait(lab);

    // Where the founder asks, one answers under the right name but from another CA, and one from the right CA but under another's name.
    await lab.node(FOUNDER).exec(`iptables -A ${CUT_OFF}`);
    await lab.start(OTHERS);
    const [stranger, relay] = OTHERS.map(name => lab.node(name));
    await stranger.exec('cd /run; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout answer.pem -out answer.pem \
      -subj /CN=kubernetes -addext subjectAltName=DNS:controller-1.blank.invalid');
    await relay.exec('echo "$1" >/run/answer.pem', stranger.read('/etc/virt-cluster/blank.pem'));
    for (const node of [stranger, relay]) {
      await eventually('systemd', () => node.exec('systemd-run --unit answer openssl s_server -www -accept 2382 -cert /run/answer.pem 2>&1'));
    }
    await lab.node(FOUNDER).exec(`source /etc/virt-cluster/node.env
      for host in "\${PEER_HOSTS[@]}"; do curl -fsk --retry 20 --retry-all-errors --retry-delay 1 -m 3 "https://$host:2382/"; done`);
    await expectFounderToWait(lab);
    // Meanwhile the other two carry the cluster.
    await writer.resumes();

    await lab.node(FOUNDER).exec(`iptables -D ${CUT_OFF}`);
    await lab.working();
    await lab.expectVoters();
    await expectFounderNeverRanInit(lab);
    await writer.expectNothingLost(lab.client);
  }));

  test('scenario 7, one controller grows to three and gets a worker years after the first synth', () => inLab(platform, async lab => {
    lab.backdateIdentity(3 * 365);
    await lab.up({});
    const writer = lab.startWriting();
    await eventually('kubeadm\'s token to expire', async () =>
      (await lab.client.get('secrets', '--all-namespaces', '--field-selector', 'type=bootstrap.kubernetes.io/token')).items.length === 0);

    await lab.deploy(THREE_AND_ONE);
    await lab.start([...OTHERS, 'general-0']);
    await lab.working();
    await lab.expectVoters();

    await writer.resumes();
    await lab.kill(OTHERS);
    await lab.node(FOUNDER).wipe();
    await lab.start([FOUNDER]);
    await expectFounderToWait(lab);
    await lab.start(OTHERS);
    await lab.working();
    await lab.expectVoters();
    await expectFounderNeverRanInit(lab);
    await writer.expectNothingLost(lab.client);
  }));
});
