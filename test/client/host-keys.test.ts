import { standIns } from './programs';
import { synthesized } from '../support/synth';
import { ClusterClient } from 'cdk-virt-cluster/client';

jest.setTimeout(60_000);

const { assets } = synthesized('libvirt', { cni: 'none' });
const client = () => new ClusterClient({ assets });
const [{ vmName }] = client().description.vms;
const virsh = `echo ' 1 ${vmName} running'`;
const REFUSED = 'echo "ssh: connect to host: Connection refused" >&2; exit 255';
const otherKey = (host = '$(grep -oP "HostKeyAlias=\\K\\S+" <<<"$*")') =>
  `printf '%s\\r\\n' "Host key for ${host} has changed and you have requested strict checking." 'Host key verification failed.' >&2; exit 255`;

/** Each connection gets the next of these answers, and the last one stays. */
function inTurn(...answers: string[]) {
  const cases = answers.map((answer, index) => `${index + 1 < answers.length ? index + 1 : '*'}) ${answer} ;;`);
  standIns({ virsh, ssh: `echo >>"$HERE/calls"; case $(wc -l <"$HERE/calls") in ${cases.join('\n')} esac` });
}

/** Makes each look at the clock find it some seconds further on. */
function hurry(seconds: number) {
  let now = Date.now();
  jest.spyOn(Date, 'now').mockImplementation(() => now += seconds * 1000);
}
afterEach(() => jest.restoreAllMocks());

test.each(['status', 'wait', 'diff', 'sync', 'deploy'] as const)('%s fails with the cause when the nodes belong to another identity', async method => {
  inTurn(otherKey());
  hurry(11);
  const outcome = method === 'deploy' ? client().deploy({ skipChecks: true }) : client()[method]();
  await expect(outcome).rejects.toMatchObject({ kind: 'failed', message: expect.stringContaining('controller-0 belongs to another identity') });
});

test('a node that shows its image\'s key for a moment is waited for', async () => {
  inTurn(otherKey(), 'echo \'status {"phase":"install"}\'; [[ $* != *kubectl* ]]');
  expect((await client().status()).nodes).toMatchObject([{ phase: 'install' }]);
});

test('a node that was seen coming up may show it for longer, but not for good', async () => {
  inTurn(REFUSED, otherKey());
  hurry(40);
  const seen: (string | undefined)[] = [];
  await expect(client().wait(1800, ({ nodes }) => seen.push(nodes[0].waitingFor))).rejects.toThrow('belongs to another identity');
  expect(seen[1]).toMatch(/^its first boot .*Host key/);
});

test('the key of a host on the way is not taken for the node\'s', async () => {
  inTurn(otherKey('hypervisor.example.test'));
  expect(await client().status()).toMatchObject({ isReady: false });
});
