import fs from 'node:fs';
import path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { Kubectl, KubeObject } from './kubectl';
import { ClientError, orError } from '../../client/errors';
import { INFRA_ID_LABEL, LABEL_DOMAIN } from '../../description/labels';

/** How often an apply is tried while the CSI driver keeps changing a VM. */
const MOST_ATTEMPTS = 5;

interface VmTemplateSpec {
  volumes: { name: string; dataVolume?: { hotpluggable?: boolean } }[];
  domain: { devices: { disks: { name: string }[] } };
}

interface Vm extends KubeObject {
  spec: { template: { spec: VmTemplateSpec } };
}

/** An immutable ConfigMap that holds one frozen prop. */
interface Guard extends KubeObject {
  data: Record<string, string>;
  immutable?: boolean;
}

/** Reads the objects of a YAML file, or of all those below a folder. */
function objectsIn(target: string): KubeObject[] {
  if (!fs.existsSync(target)) throw new ClientError(`${target} is missing. Synthesize first`);
  if (fs.statSync(target).isDirectory()) {
    return fs.readdirSync(target).sort().flatMap(name => objectsIn(path.join(target, name)));
  }
  if (!/\.ya?ml$/.test(target)) return [];
  const documents = parseAllDocuments(fs.readFileSync(target, 'utf8'), { version: '1.1' });
  return documents.map(document => document.toJS()).filter(Boolean);
}

/** Copies the volumes that the CSI driver has attached to a VM. An apply replaces both lists, and would detach them. */
function keepPluggedVolumes(wanted: Vm, live: Vm): void {
  const [wantedSpec, liveSpec] = [wanted, live].map(vm => vm.spec.template.spec);
  const ownNames = wantedSpec.volumes.map(({ name }) => name);
  const plugged = liveSpec.volumes.filter(volume => volume.dataVolume?.hotpluggable && !ownNames.includes(volume.name));
  const pluggedDisks = liveSpec.domain.devices.disks.filter(disk => plugged.some(({ name }) => name === disk.name));
  wantedSpec.volumes.push(...plugged);
  wantedSpec.domain.devices.disks.push(...pluggedDisks);
  // With this, the apply fails if the CSI driver has changed the VM since it was read.
  wanted.metadata.resourceVersion = live.metadata.resourceVersion;
}

/** The objects as one JSON list, with each VM's attached volumes as they are at this moment. */
async function withPluggedVolumes(kubectl: Kubectl, infraId: string, objects: KubeObject[]): Promise<string> {
  const liveVms = await kubectl.list<Vm>('virtualmachines.kubevirt.io', `--selector=${INFRA_ID_LABEL}=${infraId}`);
  const items = structuredClone(objects);
  for (const live of liveVms) {
    const wanted = items.find(({ kind, metadata }) => kind === live.kind && metadata.name === live.metadata.name);
    if (wanted) keepPluggedVolumes(wanted as Vm, live);
  }
  return JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
}

/** Adds to the API server's refusal, for each guard that it names, the deployed and wanted values and the remedy. */
async function explainGuards(kubectl: Kubectl, objects: KubeObject[], refusal: ClientError): Promise<string> {
  const refused = (objects as Guard[])
    .filter(({ immutable, metadata }) => immutable && refusal.message.includes(`"${metadata.name}"`));
  const lines = await Promise.all(refused.map(async ({ metadata, data }) => {
    const { name, namespace = kubectl.namespace, annotations } = metadata;
    const [[prop, wanted]] = Object.entries(data);
    const deployed = (await kubectl.inNamespace(namespace).get<Guard>('configmap', name))?.data[prop];
    const remedy = annotations?.[`${LABEL_DOMAIN}/safe-way`];
    return `${prop} is deployed as "${deployed}", and is now wanted as "${wanted}" (ConfigMap ${name}). ${remedy}`;
  }));
  return ['Nothing was changed.', refusal.message, ...lines].join('\n');
}

/** Applies the cluster's own objects after a dry run, and keeps the volumes that its CSI driver has attached. */
export async function applyManifests(kubectl: Kubectl, infraId: string, paths: string[]): Promise<string> {
  const objects = paths.flatMap(objectsIn).filter(({ metadata }) => metadata?.labels?.[INFRA_ID_LABEL] === infraId);
  const apply = async (...options: string[]): Promise<string> => {
    // Conflicts are forced, because whoever attached the last volume owns a VM's lists of volumes and disks.
    const args = ['apply', '--server-side', '--force-conflicts', '--filename=-', ...options];
    for (let attempt = 1; ; attempt++) {
      const input = await withPluggedVolumes(kubectl, infraId, objects);
      const result = await orError(kubectl.runInAnyNamespace(args, { input, timeoutSeconds: 1800 }));
      if (!(result instanceof ClientError)) return result;
      if (attempt === MOST_ATTEMPTS || !result.message.includes('the object has been modified')) throw result;
    }
  };
  const refusal = await orError(apply('--dry-run=server'));
  if (refusal instanceof ClientError) throw new ClientError(await explainGuards(kubectl, objects, refusal));
  return apply();
}
