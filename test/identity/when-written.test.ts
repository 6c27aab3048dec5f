import fs from 'node:fs';
import path from 'node:path';
import * as cdk8s from 'cdk8s';
import * as cdktf from 'cdktf';
import { filesIn, inFolder, newApp, PLATFORMS, Project, stored, synthesized } from '../support/synth';
import { Identity } from 'cdk-virt-cluster';

const DEPLOYED = { workerPools: { general: { count: 2 } } };
const OTHER = { workerPools: { other: {} }, image: { os: 'ubuntu-24.04' } } as const;

describe.each(PLATFORMS)('on %s', platform => {
  const project = synthesized(platform, DEPLOYED);
  const before = filesIn(project.assets);

  test('a user\'s unit test changes no file', () => {
    const { result, printed } = inFolder(project.root, () => {
      const { scope, addCluster } = newApp(platform);
      addCluster(OTHER);
      return scope instanceof cdk8s.Chart ? cdk8s.Testing.synth(scope) : cdktf.Testing.synth(scope, true);
    });
    expect(JSON.stringify(result)).toContain('other-0');
    expect([filesIn(project.assets), printed]).toEqual([before, '']);
  });

  test('a construct that fails its validation changes no file', () => {
    expect(() => project.synth(OTHER, (_, { app }) => app.node.addValidation({ validate: () => ['not mine'] })))
      .toThrow('not mine');
    expect(filesIn(project.assets)).toEqual(before);
  });

  test('a construct that fails after validation changes no file', () => {
    const produce = () => {
      throw new Error('not mine');
    };
    expect(() => project.synth(OTHER, (_, { app }) => {
      if (app instanceof cdk8s.App) {
        const data = cdk8s.Lazy.any({ produce });
        new cdk8s.ApiObject(new cdk8s.Chart(app, 'later'), 'a', { apiVersion: 'v1', kind: 'A', data });
      } else {
        new cdktf.TerraformStack(app, 'later').addOverride('a', cdktf.Lazy.anyValue({ produce }));
      }
    })).toThrow('not mine');
    expect(filesIn(project.assets)).toEqual(before);
  });

  test('a fault of a second cluster changes no file of the first', () => {
    const faulty = { identity: Identity.forTesting(), ingress: true };
    expect(() => project.synth(OTHER, (_, app) => app.addCluster(faulty, 'second'))).toThrow('has no workers');
    expect(filesIn(project.assets)).toEqual(before);
  });

  test('a pool that is refused leaves no default and no address in identity.json', () => {
    const refused = { names: ['api'], image: { os: 'ubuntu-24.04' } } as const;
    project.synth(DEPLOYED, cluster => expect(() => cluster.addWorkerPool('w', refused)).toThrow('uses this name'));
    expect(filesIn(project.assets)).toEqual(before);
  });

  test('the cache of an earlier release is removed', () => {
    fs.writeFileSync(path.join(project.assets, 'cache.json'), '{}');
    project.synth(DEPLOYED);
    expect(filesIn(project.assets)).toEqual(before);
  });
});

test('synthYaml writes the folder', () => {
  const project = stored('kubevirt');
  const { result } = inFolder(project.root, () => {
    const { app, addCluster } = newApp('kubevirt');
    addCluster();
    return (app as cdk8s.App).synthYaml();
  });
  expect(result).toContain('kind: VirtualMachine');
  expect(project.secrets.map(({ metadata }) => metadata.name)).toEqual([`${project.record.infraId}-controller-0-seed`]);
});

test.each<[string, object, string]>([
  ['two objects with one name', { controllers: { names: ['a', 'a-ssh', 'b'] }, kubevirt: { ssh: { via: 'services' } } },
    'two objects would be'],
  ['settings for a pool that is missing', { kubevirt: { pools: { missing: {} } } }, 'has no such pool'],
])('%s fail a second synth of the app too', (_, description, message) => {
  const project = stored('kubevirt');
  inFolder(project.root, () => {
    const { app, addCluster } = newApp('kubevirt');
    addCluster(description);
    expect(() => app.synth()).toThrow(message);
    expect(() => app.synth()).toThrow(message);
  });
  expect(fs.readdirSync(project.assets)).toEqual(['identity.json', 'secrets.json']);
});

test('a pool that is added after a synth is in the next one', () => {
  const project = new Project('libvirt');
  project.synth({}, (cluster, { app }) => {
    app.synth();
    cluster.addWorkerPool('late');
  });
  expect(project.record.slots).toEqual({ 'controller-0': 0, 'late-0': 1 });
});
