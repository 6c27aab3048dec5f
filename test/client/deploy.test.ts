import fs from 'node:fs';
import path from 'node:path';
import { planText } from '../../lib/cli/plan';
import { openSession } from '../../lib/client/drivers';
import { selectorText } from '../../lib/operations/kube/budgets';
import { DeploySurvey } from '../../lib/operations/plan/deploy-survey';
import { platformChanges } from '../../lib/operations/plan/platform-changes';
import { deploySteps } from '../../lib/operations/commands/deploy';
import { VmAction } from '../../lib/operations/session/deployer';
import { formerVm } from '../../lib/operations/session/former-vm';
import { synthesized, temporaryFolder } from '../support/synth';
import { synthesizeProject } from 'cdk-virt-cluster/client';

const POOLS = { controllers: { count: 2 }, workerPools: { a: { count: 4, maxUnavailable: 2 }, b: { count: 2 } } };
const session = openSession({ assets: synthesized('libvirt', POOLS).assets });
const { vms } = session.description;
const NO_DIFFERENCE = { differences: [], skipped: [] };

describe('the order of a deploy', () => {
  function titles(actions: Record<string, VmAction[]>, more: Partial<DeploySurvey> = {}) {
    const changes = Object.entries(actions).map(([name, own]) => ({
      vm: vms.find(vm => vm.name === name) ?? formerVm(session.description, name, 'worker'),
      edits: own.map(action => ({ action })),
    }));
    const survey = { isFirst: false, vms: changes, objects: [], losses: [], refusals: [], nodes: NO_DIFFERENCE, growable: [], unjoined: [], ...more };
    return deploySteps({ session, options: {}, survey }, true).map(({ title }) => title);
  }
  const differing = { nodes: { differences: [{ prop: 'kubernetesVersion', subject: 'release', nodes: ['a-0'], cost: 'a drain' }], skipped: [] } };

  test('running nodes change first, new ones come next, and old ones go once all others are healthy', () => {
    expect(titles({ 'old-0': ['delete'], 'a-0': ['grow', 'restart'], 'b-1': ['create'] }, differing)).toEqual([
      'Growing the disks of a-0',
      'Waiting for the API',
      'Changing the nodes that stay',
      'Creating b-1',
      'Waiting for controller-0, controller-1, a-1, a-2, a-3, b-0 and 1 more to be healthy',
      'Draining and deleting old-0',
      'Draining and restarting a-0, in turn',
      'Applying the rest of the description to the platform',
      'Changing the nodes and the addons',
      'Growing the file systems of a-0',
      'Waiting for the nodes, the pod network, DNS and the addons to be healthy',
    ]);
  });

  test('a VM that is off takes its new settings without a drain, and a worker is not started only to be replaced', () => {
    const steps = titles({ 'controller-0': ['start', 'restart'], 'controller-1': ['start', 'replace'], 'a-0': ['start', 'replace'] });
    expect(steps.filter(title => /^(Starting|Draining)/.test(title))).toEqual([
      'Starting controller-0 with the new settings', 'Starting controller-1', 'Draining and replacing controller-1, a-0, in turn',
    ]);
  });

  test('nodes that have not joined boot again at once, because there may be no API to drain them', () => {
    const steps = titles({ 'controller-0': ['restart'], 'a-0': ['replace'] }, { unjoined: vms, nodes: { differences: [], skipped: [{ name: 'cluster', reason: '' }] } });
    expect(steps.slice(0, 4)).toEqual([
      'Starting controller-0 with the new settings', 'Deleting the VM and the root disk of a-0', 'Creating a-0', expect.stringMatching(/to be in the cluster$/),
    ]);
  });

  test('with nothing to change, it only waits', () => {
    expect(titles({})).toEqual([expect.stringMatching(/^Waiting for the nodes/)]);
  });
});

test('a budget\'s selector is written as kubectl reads it', () => {
  const matchExpressions = [{ key: 'a', operator: 'NotIn', values: ['x', 'y'] }, { key: 'b', operator: 'Exists' }, { key: 'c', operator: 'DoesNotExist' }];
  expect(selectorText({ matchLabels: { app: 'shop' }, matchExpressions })).toBe('app=shop,a notin (x,y),b,!c');
});

test('a plan names every node that loses its disk, however many there are', () => {
  const changes = vms.map(vm => ({ vm, edits: [{ action: 'replace' as const, prop: 'cloudInit' }] }));
  const text = planText({ differences: platformChanges({ vms: changes, objects: [], losses: [] }), skipped: [] });
  expect(text).toContain(`replace ${vms.map(({ name }) => name).join(', ')}: cloudInit`);
});

describe('the project\'s synth', () => {
  function projectWith(files: Record<string, string>) {
    const root = temporaryFolder();
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
      fs.writeFileSync(path.join(root, name), content);
    }
    return root;
  }

  test('gets the output folder and the context of a cdktf.json that Windows has saved', async () => {
    const settings = { app: 'echo "$CDKTF_OUTDIR $CDKTF_CONTEXT_JSON" >seen', output: 'out', context: { a: 1 } };
    const root = projectWith({ 'cdktf.json': `\uFEFF${JSON.stringify(settings)}\r\n` });
    await synthesizeProject(root);
    expect(fs.readFileSync(path.join(root, 'seen'), 'utf8')).toBe('out {"a":1}\n');
  });

  test('leaves no manifest that the app no longer writes, and keeps other files', async () => {
    const root = projectWith({ 'cdk8s.yaml': 'app: touch $CDK8S_OUTDIR/new.k8s.yaml\n', 'dist/old.k8s.yaml': '', 'dist/notes.yaml': '' });
    await synthesizeProject(root);
    expect(fs.readdirSync(path.join(root, 'dist'))).toEqual(['new.k8s.yaml', 'notes.yaml']);
  });

  test.each([
    [{}, 'has no cdktf.json or cdk8s.yaml'],
    [{ 'cdktf.json': '{' }, 'cdktf.json cannot be read'],
    [{ 'cdk8s.yaml': 'app: exit 1' }, '"exit 1" has failed'],
  ])('says what is wrong with %j', async (files, message) => {
    await expect(synthesizeProject(projectWith(files))).rejects.toThrow(message);
  });
});
