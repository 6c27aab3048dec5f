import { standIns } from './programs';
import { openSession } from '../../lib/client/drivers';
import { deleteAll } from '../../lib/operations/lifecycle/destroy';
import { namesakes, namesakeWarning } from '../../lib/operations/lifecycle/existence';
import { synthesized } from '../support/synth';
import { ClientError } from 'cdk-virt-cluster/client';

/** A platform that has these "kind name" entries. `onRemove` may throw, or change them. */
function platformWith(entries: string[], onRemove: (entry: string, existing: Set<string>) => void = () => {}) {
  const existing = new Set(entries);
  const find = async () => [...existing].map(entry => ({
    kind: entry.split(' ')[0],
    name: entry.split(' ')[1],
    location: 'here',
    remove: async () => {
      onRemove(entry, existing);
      existing.delete(entry);
    },
  }));
  return { existing, destroy: () => deleteAll(find, () => {}) };
}

test('what a cluster creates while it is being deleted goes too', async () => {
  const { existing, destroy } = platformWith(['vm a', 'disk a'], (entry, all) => entry === 'vm a' && all.add('disk late'));
  expect((await destroy()).map(({ kind, name }) => `${kind} ${name}`)).toEqual(['vm a', 'disk a', 'disk late']);
  expect(existing.size).toBe(0);
});

test('a VM that cannot be deleted is named with the cause, and no disk is deleted under it', async () => {
  const { existing, destroy } = platformWith(['vm a', 'vm b', 'disk a'], entry => {
    if (entry === 'vm a') throw new ClientError('it is busy');
  });
  await expect(destroy()).rejects.toThrow(/could not be deleted.*\n {2}vm a in here: it is busy$/);
  expect([...existing]).toEqual(['vm a', 'disk a']);
});

test('destroy ends with an error if something keeps creating the cluster again', async () => {
  const find = async () => [{ kind: 'vm', name: 'a', location: 'here', remove: async () => {} }];
  await expect(deleteAll(find, () => {})).rejects.toThrow(/GitOps.*\n {2}vm a in here/);
});

test('only a cluster of the same name with another infra-id is a namesake', async () => {
  const project = synthesized('libvirt');
  const infraIds = [project.record.infraId, 'dev-b2c3d', 'dev-gpu-b2c3d', 'dev-tools', 'prod-b2c3d'];
  standIns({
    virsh: `case $4 in
      net-list) printf '%s\\n' default ${infraIds.join(' ')} ;;
      net-dumpxml)
        mark="<virt-cluster:cluster xmlns:virt-cluster='x' infra-id='$6'/>"
        [[ $6 != default ]] || mark="<!-- \${mark/default/dev-c3d4f} -->"
        echo "<network><metadata>$mark</metadata></network>" ;;
    esac`,
  });
  const session = openSession({ assets: project.assets });
  const found = await namesakes(session);
  expect(found.map(({ infraId }) => infraId)).toEqual(['dev-b2c3d']);
  expect(namesakeWarning(session, found)).toContain('"virt-cluster destroy dev-b2c3d --assets ');
});
