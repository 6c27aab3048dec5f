import { addressesOf } from '../../lib/platforms/libvirt/driver/forget';
import { Project, stored } from '../support/synth';
import { Identity } from 'cdk-virt-cluster';

/** The state after an apply, as far as `destroy` reads it. */
function stateOf({ terraform }: Project) {
  return Object.entries<Record<string, any>>(terraform.resource).flatMap(([type, resources]) =>
    Object.entries(resources).map(([name, values]) =>
      ({ address: `${type}.${name}`, type, name, values: { ...values, input: { value: values.input } } })));
}

const FULL = {
  controllers: { count: 3 },
  workerPools: { db: { dataDisks: [{ name: 'data', size: '1Gi' }] } },
  libvirt: { dataStoragePool: 'bulk', syncOnDeploy: true, bastion: { bridge: 'br0', address: '192.168.1.50/24' } },
};

test('destroy forgets every resource of the cluster, and none of the user\'s or of another cluster', () => {
  const project = stored('libvirt');
  const { infraId } = project.synth(FULL);
  const own = stateOf(project).map(({ address }) => address);
  expect(addressesOf(stateOf(project), infraId)).toEqual(own);
  expect(addressesOf(stateOf(project), 'dev-b2c3d')).toEqual([]);

  project.synth(FULL, (_, { scope, addCluster }: any) => {
    addCluster({ identity: Identity.forTesting() }, 'dev-two');
    scope.addOverride('resource.terraform_data.dev_mine', { input: 'mine' });
    scope.addOverride('resource.libvirt_volume.dev_my_disk', { name: 'mine.qcow2' });
  });
  expect(addressesOf(stateOf(project), infraId)).toEqual(own.filter(address => !address.includes('virt_cluster_names')));
});
