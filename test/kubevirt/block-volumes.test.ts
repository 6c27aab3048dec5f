import fs from 'node:fs';
import path from 'node:path';
import { Kubectl } from '../../lib/operations/kube/client';
import { storageChecks } from '../../lib/platforms/kubevirt/driver/checks/storage';
import { Description, synthesized, temporaryFolder } from '../support/synth';
import { initProject } from 'cdk-virt-cluster/client';

/** What CDI knows of Ceph RBD. */
const claimPropertySets = [['Many', 'Block'], ['Once', 'Block'], ['Once', 'Filesystem']]
  .map(([access, volumeMode]) => ({ accessModes: [`ReadWrite${access}`], volumeMode }));
const CEPH = { metadata: { name: 'rbd', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } }, status: { claimPropertySets } };
const IMPORTED = { 'cdi.kubevirt.io/storage.import.endpoint': 'https://images.test/a', 'cdi.kubevirt.io/storage.pod.phase': 'Succeeded' };

async function onCeph(kubevirt: Description['kubevirt'], claims: object[] = [], apis: string[] = []) {
  const { storage } = JSON.parse(synthesized('kubevirt', { kubevirt }).asset('cluster.json')).platform.needs;
  const kubectl = { list: async (kind: string) => kind.startsWith('storage') ? [CEPH] : claims, apiVersions: async () => apis };
  return (await storageChecks(kubectl as unknown as Kubectl, storage)).filter(({ result }) => result !== 'ok');
}

test.each(['kubevirt', 'cluster-api'] as const)('what init writes for %s asks for file systems', platform => {
  const folder = temporaryFolder();
  initProject(folder, platform);
  expect(fs.readFileSync(path.join(folder, 'main.ts'), 'utf8')).toContain('{ accessMode: \'ReadWriteOnce\', volumeMode: \'Filesystem\' }');
});

test('doctor warns of Block volumes, unless they are known to work', async () => {
  const warning = [{ result: 'warning', detail: expect.stringMatching(/class rbd .*Permission denied/), fix: expect.stringContaining('device_ownership') }];
  expect(await onCeph({})).toMatchObject(warning);
  expect(await onCeph({ accessMode: 'ReadWriteOnce' })).toMatchObject(warning);
  expect(await onCeph({ accessMode: 'ReadWriteOnce', volumeMode: 'Filesystem', csi: { image: 'driver:1' } })).toEqual([]);
  expect(await onCeph({}, [{ metadata: { annotations: IMPORTED }, spec: { volumeMode: 'Block' } }])).toEqual([]);
  expect(await onCeph({}, [], ['security.openshift.io/v1'])).toEqual([]);
});
