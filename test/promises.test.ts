import fc from 'fast-check';
import { hostileText, SEED } from './support/arbitraries';
import { rawSeed, seedOf } from './support/seed';
import { launcherLabels } from './support/selectors';
import { Description, filesIn, PLATFORMS, Project, synthesized } from './support/synth';
import { Identity, INFRA_ID_LABEL } from 'cdk-virt-cluster';

const RUNS = { seed: SEED, numRuns: 8 };
jest.setTimeout(120_000);

const workerNames = fc.uniqueArray(fc.stringMatching(/^w[a-z0-9]{1,6}$/), { maxLength: 4 });
const descriptions = fc.record({
  kubernetesVersion: fc.constantFrom('1.33.13', '1.34.11', '1.35.8', '1.36.5', '1.37.2'),
  controllers: fc.record({ count: fc.integer({ min: 1, max: 3 }), memory: fc.constantFrom('2Gi', '3500Mi') }),
  cni: fc.constantFrom('flannel', 'none'),
  workerPools: fc.record({
    named: fc.record({ names: workerNames, files: fc.tuple(fc.record({ path: fc.constant('/etc/note'), content: hostileText })) }),
    counted: fc.record({ count: fc.nat(2), image: fc.record({ os: fc.constantFrom('debian-13', 'ubuntu-24.04') }) }),
  }),
});

/** Everything that is deployed, as JSON by name, the seeds included. */
function partsOf(project: Project, nodes: readonly { name: string }[]): Record<string, string> {
  const objects = project.platform === 'kubevirt'
    ? project.manifests.map(object => [`${object.kind}/${object.metadata.name}`, object])
    : [...Object.values<object>(project.terraform.resource), project.terraform.output].flatMap(Object.entries);
  const seeds = nodes.map(({ name }) => [`seed/${name}`, rawSeed(project, name)]);
  return Object.fromEntries([...objects, ...seeds].map(([name, part]) => [name, JSON.stringify(part)]));
}

test('on Cluster API, a new asset folder opens again and gives the same bytes', () => {
  const project = new Project('cluster-api');
  project.synth({ workerPools: { w: {} } });
  const first = filesIn(project.root);
  project.synth({ workerPools: { w: {} } });
  expect(filesIn(project.root)).toEqual(first);
});

describe.each(PLATFORMS)('on %s', platform => {
  test('synthesizing again gives the same bytes', () => {
    fc.assert(fc.property(descriptions, description => {
      const project = new Project(platform);
      project.synth(description);
      const first = filesIn(project.root);
      project.synth(description);
      expect(filesIn(project.root)).toEqual(first);
    }), { ...RUNS, numRuns: 4 });
  });

  test('adding or removing a worker changes nothing of another node, and nothing that they share', () => {
    fc.assert(fc.property(descriptions, fc.nat(4), fc.boolean(), (description, position, removing) => {
      const { named } = description.workerPools;
      const withExtra = {
        ...description,
        workerPools: { ...description.workerPools, named: { ...named, names: named.names.toSpliced(position, 0, 'extra') } },
      };
      const order: Description[] = removing ? [withExtra, description] : [description, withExtra];
      const project = synthesized(platform, order[0]);
      const [before, after] = order.map(step => partsOf(project, project.synth(step).nodes));
      const [larger, smaller] = removing ? [before, after] : [after, before];
      expect(Object.fromEntries(Object.entries(larger).filter(([name]) => !name.includes('extra')))).toEqual(smaller);
      expect(Object.keys(larger).length).toBeGreaterThan(Object.keys(smaller).length);
    }), RUNS);
  });

  test('two clusters of the same name and description share no name, MAC or selected pod', () => {
    const infraIds = fc.uniqueArray(fc.stringMatching(/^dev-[a-z0-9]{5}$/), { minLength: 2, maxLength: 2 });
    fc.assert(fc.property(descriptions, infraIds, (description, ids) => {
      const projects = ids.map(infraId => {
        const project = new Project(platform);
        project.synth({ ...description, infraId, identity: Identity.forTesting() });
        return project;
      });
      const [first, second] = projects.map(project => {
        if (platform === 'kubevirt') {
          return project.manifests.flatMap(({ metadata, spec }) =>
            [metadata.name, ...Object.values(spec?.template?.spec.domain.firmware ?? {})]);
        }
        const { terraform_data: _, ...libvirt } = project.terraform.resource;
        const resources = Object.values<object>(libvirt).flatMap(Object.values);
        return [...resources.map(({ name }) => name), ...JSON.stringify(resources).match(/52(:\w\w){5}|10\.\d+\.\d+\.\d+/g)!];
      });
      expect(first.filter(name => second.includes(name))).toEqual([]);
      if (platform === 'libvirt') return;

      const objects = projects.flatMap(project => project.manifests);
      const pods = objects.filter(({ kind }) => kind === 'VirtualMachine').map(launcherLabels);
      for (const { metadata, spec: { selector } } of objects.filter(({ kind }) => kind === 'Service')) {
        const selected = pods.filter(labels => Object.entries(selector).every(([key, value]) => labels[key] === value));
        const count = metadata.name.endsWith('-nodes') ? pods.length / 2 : metadata.name.endsWith('-api') ? description.controllers.count : 1;
        expect(selected.map(labels => labels[INFRA_ID_LABEL])).toEqual(Array(count).fill(metadata.labels[INFRA_ID_LABEL]));
      }
    }), RUNS);
  });

  test('the public output holds no private key, no seed and no file of the user\'s, in the clear or in base64', () => {
    fc.assert(fc.property(descriptions, description => {
      const project = synthesized(platform, { ...description, controllers: { ...description.controllers, files: [{ path: '/a', content: 'my-password' }] } });
      const secret = new RegExp(`PRIVATE KEY|cloud-config|my-password|${JSON.parse(project.asset('secrets.json')).seed.replace(/\W/g, '.')}`);
      const revealed = (text: string) => [text, ...(text.match(/[A-Za-z0-9+/]{40,}/g) ?? []).map(run => Buffer.from(run, 'base64').toString())].join();
      expect(revealed(Object.values(filesIn(project.assets)).join())).toContain('my-password');
      expect(revealed([project.asset('identity.json'), ...Object.values(filesIn(project.output))].join())).not.toMatch(secret);
    }), RUNS);
  });

  test('the text of a file arrives unchanged', () => {
    const files = fc.sample(hostileText, { seed: SEED, numRuns: 300 }).map((content, index) => ({ path: `/etc/note-${index}`, content }));
    expect(seedOf(synthesized(platform, { controllers: { files } }), 'controller-0').files)
      .toMatchObject(Object.fromEntries(files.map(file => [file.path, file.content])));
  });
});
