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
