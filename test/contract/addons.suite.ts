import { standInCrd } from './crds';
import { ControlPlane } from '../../lib/operations/kube/control-plane';
import { applyObjects, deleteObjects, LiveObjects } from '../../lib/operations/kube/objects';
import { AddonOptions, addonReferences, compareAddons, readAddons, recordInventory } from '../../lib/operations/plan/addons/addons';
import { ClientError } from '../../lib/operations/session/errors';
import { run, RunOptions } from '../../lib/operations/session/process';
import { Session } from '../../lib/operations/session/session';
import { ApiServer } from '../support/api-server';
import { APPLIED, NEVER_APPLIED } from '../support/manifests';
import { kubernetesProgram } from '../support/tools';

const server = new ApiServer();
/** A local kubectl takes the place of a controller's. This cluster has no Helm release. */
const controlPlane = new ControlPlane({
  controllers: async () => [{ name: 'controller-0' }],
  answering: {},
  remote: {
    call: async (_vm: unknown, _script: string, [[, ...args]]: string[][], options: RunOptions) =>
      args.includes('list_revisions') ? '' : run(kubernetesProgram('kubectl'), args, { ...options, env: server.env }),
  },
} as unknown as Session);

beforeAll(() => server.start());
beforeEach(() => recordInventory(controlPlane, []));
afterAll(() => server.stop());

type Addons = Record<string, object[]>;

const core = (kind: string, name: string, rest = {}, namespace?: string) => ({ apiVersion: 'v1', kind, metadata: { name, namespace }, ...rest });
const configMap = (name: string, value = '1') => core('ConfigMap', name, { data: { value } });
const exists = async (kind: string, name: string) => Boolean(await server.kubectl(['get', kind, name, '--ignore-not-found']));

async function compare(addons: Addons, options: Partial<AddonOptions> = {}) {
  const contents = await readAddons(controlPlane, Object.entries(addons).map(([name, items]) =>
    ({ name, prop: 'addons', file: items.map(item => JSON.stringify(item)).join('\n---\n') })));
  const live = await LiveObjects.read(controlPlane, addonReferences(contents));
  return compareAddons(controlPlane, contents, live, [], options);
}

async function follow(addons: Addons, options?: Partial<AddonOptions>) {
  const { toInstall, toDelete, laterInventory, edits } = await compare(addons, options);
  await applyObjects(controlPlane, toInstall.flatMap(({ toApply }) => toApply));
  await deleteObjects(controlPlane, toDelete);
  await recordInventory(controlPlane, laterInventory);
  return edits;
}

test('an object that moves to another addon stays, and one that is in none is deleted', async () => {
  await follow({ first: [configMap('moves'), configMap('goes')] });
  expect(await follow({ second: [configMap('moves')] })).toMatchObject([{ subject: 'ConfigMap default/goes' }]);
  expect([await exists('configmap', 'moves'), await exists('configmap', 'goes')]).toEqual([true, false]);
  expect((await compare({ second: [configMap('moves')] })).edits).toEqual([]);
});

test('an edit by hand is found, and a field that somebody added is not', async () => {
  const addons = { a: [configMap('edited')] };
  await follow(addons);
  await server.kubectl(['patch', 'configmap', 'edited', '--patch', '{"data":{"value":"2","theirs":"3"}}']);
  expect(await follow(addons)).toMatchObject([{ subject: 'a: ConfigMap edited data.value' }]);
  expect((await server.get('configmap', 'edited')).data).toEqual({ value: '1', theirs: '3' });
});

test('an object that somebody else has made under a former name stays', async () => {
  await follow({ a: [configMap('taken')] });
  await server.kubectl(['delete', 'configmap', 'taken']);
  await server.create(configMap('taken'));
  expect(await follow({})).toEqual([]);
  expect(await exists('configmap', 'taken')).toBe(true);
});

test('a refused change names its object, quotes no value, and holds no other object back', async () => {
  const secret = (value: string) => core('Secret', 'fixed', { immutable: true, stringData: { value } });
  await follow({ a: [secret('first-password'), configMap('beside')] });
  const edits = await follow({ a: [secret('second-password'), configMap('beside', '2')] });
  expect(edits.filter(edit => edit.obstacle)).toMatchObject([{ subject: 'a: Secret fixed' }]);
  expect(JSON.stringify(edits)).not.toContain('password');
  expect((await server.get('configmap', 'beside')).data.value).toBe('2');
});

test('an object of a kind that is not there yet is new, and its CRD and a Namespace go only on request', async () => {
  const holders = [standInCrd('example.test/v1', 'Thing'), core('Namespace', 'only-a-name')];
  const thing = { ...core('Thing', 'one', { spec: { size: 1 } }), apiVersion: 'example.test/v1' };
  expect((await compare({ a: [...holders, thing] })).edits.map(edit => edit.to)).toEqual(Array(3).fill('a new object'));
  await follow({ a: holders });
  await server.crdsEstablished();
  await follow({ a: [...holders, thing] });

  await follow({});
  expect([await exists('thing', 'one'), await exists('crd', 'things.example.test')]).toEqual([false, true]);
  const listed = { obstacle: expect.stringContaining('--removed-data') };
  expect((await compare({})).edits).toMatchObject([listed, listed]);
  expect(await compare({}, { removedData: 'keep' })).toMatchObject({ toDelete: [], laterInventory: [] });
  await follow({}, { removedData: 'delete' });
  expect((await server.get('namespace', 'only-a-name')).metadata.deletionTimestamp).toBeDefined();
  expect((await compare({})).edits).toEqual([]);
});

test('nothing is deleted while the owners of the claims cannot be read', async () => {
  await follow({ a: [configMap('unsure')] });
  jest.spyOn(controlPlane, 'kubectl').mockImplementation((args, ...rest) => String(args).includes('persistentvolumeclaims')
    ? Promise.reject(new ClientError('Forbidden'))
    : ControlPlane.prototype.kubectl.call(controlPlane, args, ...rest));
  const edits = await follow({}).finally(() => jest.restoreAllMocks());
  expect(edits).toMatchObject([{ from: expect.stringContaining('Forbidden'), obstacle: expect.stringContaining('--removed-data') }]);
  expect(await exists('configmap', 'unsure')).toBe(true);
});

test('flannel cannot get another port, or be removed', async () => {
  const flannel = (port: number) => ({
    flannel: [
      core('Namespace', 'kube-flannel'),
      core('ConfigMap', 'flannel', { data: { 'net-conf.json': JSON.stringify({ Backend: { Port: port } }) } }, 'kube-flannel'),
    ],
  });
  const refusals = async (addons: Addons) => (await compare(addons)).edits.filter(edit => edit.actions.includes('refuse'));
  await follow(flannel(8472));
  expect(await refusals(flannel(8472))).toEqual([]);
  expect(await refusals(flannel(8473))).toMatchObject([{ from: 'flannel on port 8472', to: 'flannel on port 8473' }]);
  expect(await refusals({})).toMatchObject([{ prop: 'cni', to: undefined }]);
});

test('kubectl apply refuses each manifest that synth refuses, and takes each that synth accepts', async () => {
  const apply = ['apply', '--server-side', '--dry-run=server', '--filename=-'];
  const misjudged: string[] = [];
  for (const manifest of [...NEVER_APPLIED.map(([text]) => text), ...APPLIED]) {
    const isTaken = await server.kubectl(apply, { input: manifest }).then(() => true, () => false);
    if (isTaken !== APPLIED.includes(manifest)) misjudged.push(manifest.slice(0, 300));
  }
  expect(misjudged).toEqual([]);
});
