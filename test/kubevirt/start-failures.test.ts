import fs from 'node:fs';
import path from 'node:path';
import { standIns } from '../client/programs';
import { synthesized } from '../support/synth';
import { ClusterClient } from 'cdk-virt-cluster/client';

/** What `status` says of three controllers. Kinds without an answer are forbidden. */
async function reasons(statuses: object[], others: (names: string[]) => Record<string, object[]> = () => ({})) {
  const project = synthesized('kubevirt', { controllers: { count: 3 } });
  const names = statuses.map((_, index) => `${project.record.infraId}-controller-${index}`);
  const folder = standIns({ kubectl: 'cat "$HERE/$(grep -oE \'datavolumes|events|virtualmachines\' <<<"$*" | head -1)"' });
  const virtualmachines = statuses.map((status, index) => ({ metadata: { name: names[index] }, status }));
  for (const [kind, items] of Object.entries({ virtualmachines, ...others(names) })) {
    fs.writeFileSync(path.join(folder, kind), JSON.stringify({ kind: 'List', items }));
  }
  const { nodes } = await new ClusterClient({ assets: project.assets }).status();
  return nodes.map(({ waitingFor }) => waitingFor!.replace('its VM, which is ', ''));
}

test('status says why an import fails, and shows no password', async () => {
  const conditions = [
    { reason: 'Error', message: 'I0102 Starting importer\nE0102 exit status 1, blockdev: cannot open /dev/cdi-block-volume: Permission denied\n' },
    { reason: 'Error', message: 'Unable to connect to https://me:hunter2@images.test/a: 404' },
    { reason: 'Completed', message: 'Import Complete' },
  ];
  const disks = (names: string[]) => ({
    datavolumes: names.map((name, index) => ({ metadata: { name: `${name}-root` }, status: { conditions: [{ type: 'Running', ...conditions[index] }] } })),
  });
  expect(await reasons(Array(3).fill({ printableStatus: 'Provisioning' }), disks)).toEqual([
    expect.stringMatching(/^Provisioning: CDI may not open the Block volume .*"Filesystem".*device_ownership_from_security_context/),
    expect.stringMatching(/CDI cannot fill .*controller-1-root: Unable to connect to https:\/\/\*+@images.test/),
    'Provisioning',
  ]);
});

test('status gives the reason of the scheduler, of a webhook and of a quota, also with no right to list disks', async () => {
  expect(await reasons([
    { printableStatus: 'ErrorUnschedulable', conditions: [{ type: 'PodScheduled', status: 'False', message: '1 Insufficient devices.kubevirt.io/kvm' }] },
    { printableStatus: 'Starting', conditions: [{ type: 'Failure', status: 'True', message: 'the webhook denied the request' }] },
    { printableStatus: 'Starting', conditions: [{ type: 'Synchronized', status: 'False', message: 'exceeded quota' }] },
  ])).toEqual(['ErrorUnschedulable: 1 Insufficient devices.kubevirt.io/kvm', 'Starting: the webhook denied the request', 'Starting: exceeded quota']);
});

test('status says why the last instance of a VM has crashed', async () => {
  const crashed = (lastFailedVMIUID: string) => ({ printableStatus: 'CrashLoopBackOff', startFailure: { lastFailedVMIUID } });
  const events = [['b', 'failed to configure vmi network'], ['a', 'an earlier fault']]
    .map(([uid, message]) => ({ metadata: { name: uid }, involvedObject: { uid }, message }));
  expect(await reasons([crashed('b'), crashed('c'), { printableStatus: 'Starting' }], () => ({ events })))
    .toEqual(['CrashLoopBackOff: failed to configure vmi network', 'CrashLoopBackOff', 'Starting']);
});
