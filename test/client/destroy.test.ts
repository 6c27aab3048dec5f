import fs from 'node:fs';
import { standIns } from './programs';
import { openSession } from '../../lib/client/drivers';
import { deleteAll } from '../../lib/operations/lifecycle/destroy';
import { namesakes, namesakeWarning } from '../../lib/operations/lifecycle/existence';
import { synthesized } from '../support/synth';
import { ClientError, ClusterClient } from 'cdk-virt-cluster/client';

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

test('with a dead host, destroy clears the others and Terraform\'s state, says what is left, and finishes when the host is back', async () => {
  const hosts = { a: { uri: 'qemu+ssh://a.test/system' }, b: { uri: 'qemu+ssh://b.test/system' } };
  const network = { mode: 'bridge', bridge: 'br0', cidr: '192.168.1.0/24', range: { first: '192.168.1.100', last: '192.168.1.119' } } as const;
  const project = synthesized('libvirt', { controllers: { count: 3 }, libvirt: { hosts, network } });
  const { infraId } = project.record;
  const client = new ClusterClient({ assets: project.assets });
  const folder = standIns({
    virsh: `host=\${2#*//}; cd "$HERE/\${host%%.*}" 2>/dev/null || { echo 'error: No route to host' >&2; exit 1; }
      case $4 in
        list) for name in $(ls); do [[ $6 == --name ]] && echo "$name" || echo " - $name shut off"; done ;;
        dumpxml) echo "<domain><virt-cluster:cluster xmlns:virt-cluster='x' infra-id='${infraId}'/></domain>" ;;
        undefine) rm "$6" ;;
      esac`,
    terraform: 'if [[ $* == *"state pull"* ]]; then cat "$HERE/state"; elif [[ $* == *"state rm"* ]]; then echo {} >"$HERE/state"; fi',
  });
  const guards = Object.entries<any>(project.terraform.resource.terraform_data)
    .map(([name, { input }]) => ({ mode: 'managed', type: 'terraform_data', name, instances: [{ attributes: { input: { value: input } } }] }));
  fs.writeFileSync(`${folder}/state`, JSON.stringify({ resources: guards }));
  const vmsOn = (host: string) => client.description.vms.filter(vm => vm.host === host).map(({ vmName }) => vmName);
  const bringUp = (host: string) => {
    fs.mkdirSync(`${folder}/${host}`);
    for (const name of vmsOn(host)) fs.writeFileSync(`${folder}/${host}/${name}`, '');
  };
  await expect(client.destroy()).rejects.toThrow('No route to host');
  expect(fs.readFileSync(`${folder}/state`, 'utf8')).toContain('cluster_guard');

  bringUp('b');
  const left = new RegExp(`The host a does not answer .*No route to host.*: ${vmsOn('a').join(', ')}, with their disks`);
  expect(await client.destroy(infraId, { dryRun: true })).toMatchObject({ deleted: vmsOn('b').map(name => ({ name })), notes: [expect.stringMatching(left)] });
  const error = await client.destroy().catch(thrown => thrown);
  expect([error.kind, error.message]).toEqual(['pending', expect.stringMatching(new RegExp(`${left.source}[^]*destroy ${infraId} .*out of "hosts"`))]);
  expect([fs.readdirSync(`${folder}/b`), fs.readFileSync(`${folder}/state`, 'utf8')]).toEqual([[], '{}\n']);

  bringUp('a');
  expect((await client.destroy()).deleted.map(({ name }) => name)).toEqual(vmsOn('a'));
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
