import fs from 'node:fs';
import { Project } from './synth';

/** The hash at the end of a name that follows its object's content, as that of a Cluster API template does. */
const CONTENT_HASH = /-[0-9a-f]{8}$/;

function kubernetesNames(project: Project) {
  return project.everything.map(({ kind, metadata }) =>
    `${kind} ${metadata.namespace ?? '-'}/${metadata.name.replace(CONTENT_HASH, '-<hash>')}`);
}

function terraformNames(project: Project) {
  const { resource, output } = project.terraform;
  const resources = Object.entries<object>(resource).flatMap(([type, byId]) =>
    Object.entries(byId).map(([id, { name }]) => {
      const macs = type === 'libvirt_domain' ? JSON.stringify(byId[id]).match(/52(:\w\w){5}/g) ?? [] : [];
      return [`${type}.${id}`, name, ...macs].join(' ').trim();
    }));
  return [...resources, ...Object.keys(output ?? {}).map(id => `output.${id}`)];
}

function defaults(project: Project) {
  return Object.entries(project.record.defaults).map(([key, value]) => `default ${key} = ${JSON.stringify(value)}`);
}

/** What a deployed cluster depends on, one item a line: names, logical ids, asset files and recorded defaults. */
export function namesOf(project: Project) {
  const objects = project.platform === 'libvirt' ? terraformNames(project) : kubernetesNames(project);
  const files = fs.readdirSync(project.assets, { recursive: true }).map(file => `asset ${file}`);
  return [...new Set([...objects, ...files, ...defaults(project)])].sort();
}
