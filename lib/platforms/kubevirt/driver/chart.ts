/* Reads what the last synth wrote for one cluster: its own objects, and the user's in the same chart. */

import fs from 'node:fs';
import path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { homeOf } from './inventory';
import { INFRA_ID_LABEL } from '../../../description/labels';
import { keyOf, KubeObject } from '../../../operations/kube/client';
import { DriverContext } from '../../../operations/session/driver';
import { ClientError } from '../../../operations/session/errors';
import { KubeVirtDescription } from '../description';

/** The objects that go to the infra cluster, and those for a management cluster that is another one. */
export interface Charts {
  readonly infra: KubeObject[];
  readonly management: KubeObject[];
}

function yamlFilesIn(target: string): string[] {
  if (!fs.existsSync(target)) throw new ClientError(`${target} is missing. Synthesize first`);
  if (!fs.statSync(target).isDirectory()) return /\.ya?ml$/.test(target) ? [target] : [];
  return fs.readdirSync(target).sort().flatMap(name => yamlFilesIn(path.join(target, name)));
}

function objectsOf(file: string): KubeObject[] {
  const documents = parseAllDocuments(fs.readFileSync(file, 'utf8'), { version: '1.1' });
  const [error] = documents.flatMap(({ errors }) => errors);
  // The parser's own message quotes the line, which may be a secret.
  if (error) throw new ClientError(`${file} is damaged at line ${error.linePos?.[0].line}. Synthesize again`);
  return documents.map(document => document.toJS()).filter(object => object?.kind && object.metadata);
}

/** The charts in cdk8s's output that have one of these objects. A chart is a file, or a folder of a file per object. */
function chartsWith(output: string, isOwn: (object: KubeObject) => boolean): KubeObject[][] {
  const files = yamlFilesIn(output).map(file => ({ file, objects: objectsOf(file) }));
  const own = files.filter(({ objects }) => objects.some(isOwn));
  if (own.length === 0) throw new ClientError(`${output} holds nothing of this cluster. Synthesize again`);
  if (own.some(({ objects }) => objects.length > 1)) return own.map(({ objects }) => objects);
  return [...new Set(own.map(({ file }) => path.dirname(file)))]
    .map(folder => files.filter(({ file }) => path.dirname(file) === folder).flatMap(({ objects }) => objects));
}

function refuseRepeats(objects: KubeObject[], output: string): KubeObject[] {
  const seen = new Set<string>();
  const repeated = objects.find(object => seen.size === seen.add(keyOf(object)).size);
  if (!repeated) return objects;
  throw new ClientError(`${output} holds the ${repeated.kind} ${repeated.metadata.name} twice. `
    + 'If a chart was renamed, delete that folder and synthesize again');
}

/** Whether the library wrote the object for this cluster, and so did not the user. */
export function isOfCluster({ metadata }: KubeObject, infraId: string): boolean {
  return metadata.labels?.[INFRA_ID_LABEL] === infraId && metadata.name.startsWith(infraId);
}

/** Other charts of the app are left out, because they may be meant for any cluster. So are other clusters' objects. */
export function readCharts({ assets }: DriverContext, platform: KubeVirtDescription): Charts {
  const { infraId } = assets.description;
  const { manifests, infraSecrets, namespace, managementNamespace } = platform;
  const output = assets.path(manifests.at(-1)!);
  const secretsIn = (files: readonly string[]): KubeObject[] =>
    files.flatMap(file => yamlFilesIn(assets.path(file))).flatMap(objectsOf);
  const isOwn = (object: KubeObject): boolean =>
    isOfCluster(object, infraId) && [namespace, managementNamespace].includes(homeOf(object));
  const isUsers = (object: KubeObject): boolean => !isOfCluster(object, object.metadata.labels?.[INFRA_ID_LABEL] ?? '');
  const gather = (secrets: readonly string[], charts: KubeObject[][]): KubeObject[] =>
    refuseRepeats([...secretsIn(secrets), ...charts.flat().filter(one => isOwn(one) || isUsers(one))], output);

  const charts = chartsWith(output, isOwn);
  if (!platform.externalInfraSecret) return { infra: gather(manifests.slice(0, -1), charts), management: [] };
  const isManagement = (chart: KubeObject[]): boolean => chart.some(one => isOwn(one) && one.kind === 'Cluster');
  if (charts.every(isManagement)) {
    throw new ClientError(`${output} does not keep the charts for the infra and the management cluster apart. `
      + 'Give the App a yamlOutputType with a file or a folder for each chart');
  }
  return {
    infra: gather(infraSecrets ? [infraSecrets] : [], charts.filter(chart => !isManagement(chart))),
    management: gather(manifests.slice(0, -1), charts.filter(isManagement)),
  };
}
