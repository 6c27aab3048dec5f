import { DebianNode } from './debian-node';
import { scriptCalling } from '../../lib/operations/session/node-scripts';

test('a container\'s own error is found although its latest start has logged nothing yet', async () => {
  const node = await DebianNode.create();
  const logs = { 9: 'Error: earlier', 10: 'Error: its own words', 11: 'starting' };
  for (const [start, line] of Object.entries(logs)) {
    node.write(`/var/log/pods/kube-system_kube-proxy-x_1/kube-proxy/${start}.log`, `2026-01-01T00:00:00Z stderr F ${line}\n`);
  }
  const { stdout } = await node.attempt('bash', '-c', scriptCalling('health.sh', ['health_container_error', 'kube-proxy']));
  expect(stdout).toBe('Error: its own words\n');
});

test('the fault of a containerd that stops answering has its error, and no part of its table', async () => {
  const node = await DebianNode.create();
  node.write('/usr/bin/systemctl', 'echo active');
  node.write('/usr/bin/ctr', `printf '%s\\n' 'TYPE  ID  PLATFORMS  STATUS' 'io.containerd.grpc.v1  cri  -  ok'
    echo 'ctr: context deadline exceeded' >&2; exit 1`);
  const { stdout } = await node.attempt('bash', '-c', scriptCalling('health.sh', ['health_of_containerd']));
  expect(stdout).toBe('containerd: it does not answer (ctr: context deadline exceeded)\n');
});
