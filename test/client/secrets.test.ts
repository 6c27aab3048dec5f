import { standIns } from './programs';
import { synthesized } from '../support/synth';
import { ClusterClient } from 'cdk-virt-cluster/client';

test('an addon\'s error at the first boot loses its values in the status and in the logs, and keeps its words', async () => {
  const helm = { repository: 'https://charts.test', chart: 'db', version: '1.0.0', values: { phrase: 'open hunter2' } };
  const client = new ClusterClient({ assets: synthesized('libvirt', { addons: [{ name: 'db', helm }] }).assets });
  const reason = 'the addons: db: open hunter2 is too short, see https://a.test/?t=hunter2';
  standIns({ ssh: `echo 'status ${JSON.stringify({ phase: 'addons', waitingFor: reason, lastError: reason })}'` });
  for (const said of [JSON.stringify(await client.status()), await client.logs('controller-0')]) {
    expect(said).toContain('db: *** is too short');
    expect(said).not.toContain('hunter2');
  }
});
