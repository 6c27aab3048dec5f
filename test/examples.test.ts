import fs from 'node:fs';
import path from 'node:path';
import { EXAMPLES, runExample } from './support/examples';
import { namesOf } from './support/names';
import { Project } from './support/synth';
import { Identity } from 'cdk-virt-cluster';

test.each(EXAMPLES)('the %s example on %s keeps its released names, ids and defaults', (example, platform) => {
  const list = path.join(__dirname, 'released', `${example}.${platform}.txt`);
  const released = fs.readFileSync(list, 'utf8').trimEnd().split('\n');
  const names = namesOf(runExample(example, platform));
  expect(released.filter(name => !names.includes(name))).toEqual([]);
}, 60_000);

/** One line for each field of an object, so that a change shows as a few short lines of a diff. */
function outline(title: string, value: unknown, indent = ''): string[] {
  const text = JSON.stringify(value).replace(/"([\w./-]+)":/g, '$1: ').replace(/-[0-9a-f]{8}"/g, '-<hash>"');
  if (typeof value !== 'object' || text.length <= 110) return [`${indent}${title}: ${text}`];
  return [`${indent}${title}:`, ...Object.entries(value!).flatMap(([key, field]) => outline(key, field, `${indent}  `))];
}

// Guards have tests of their own. What follows the nodes' scripts is left out: file lists, hashes and flannel.
function outlineOf(project: Project) {
  const without = (value: unknown, ...keys: string[]) =>
    JSON.parse(JSON.stringify(value, (key, field) => keys.includes(key) ? undefined : field));
  if (project.platform === 'libvirt') {
    const { terraform_data: _, ...resources } = without(project.terraform.resource, '//', 'postcondition', 'hosts');
    return Object.entries<object>(resources)
      .flatMap(([type, byId]) => Object.entries(byId).flatMap(([id, resource]) => outline(`${type}.${id}`, resource)));
  }
  return project.manifests
    .filter(({ kind }) => kind !== 'ConfigMap')
    .flatMap(({ kind, metadata: { name }, spec = {} }) =>
      outline(`${kind} ${name.replace(/-[0-9a-f]{8}$/, '-<hash>')}`, without(spec, 'files')));
}

test.each(['kubevirt', 'cluster-api', 'libvirt'] as const)('a cluster of one node on %s', platform => {
  const project = new Project(platform);
  project.synth({ identity: Identity.forTesting(), controllers: { count: 1 } });
  expect(outlineOf(project).join('\n')).toMatchSnapshot();
}, 60_000);
