import fs from 'node:fs';
import path from 'node:path';
import { parseAllDocuments } from 'yaml';
import { Kubectl, KubeObject } from './kubectl';
import { ClientError, orError } from '../../client/errors';
import { INFRA_ID_LABEL, LABEL_DOMAIN } from '../../description/labels';

interface Named {
  name: string;
}

interface Vm {
  spec: { template: { spec: { volumes: (Named & { dataVolume?: { hotpluggable?: boolean } })[]; domain: { devices: { disks: Named[] } } } } };
}

function objectsIn(target: string): KubeObject[] {
  if (!fs.existsSync(target)) throw new ClientError(`${target} is missing. Synthesize first`);
  if (fs.statSync(target).isDirectory()) return fs.readdirSync(target).sort().flatMap(name => objectsIn(path.join(target, name)));
  return /\.ya?ml$/.test(target) ? parseAllDocuments(fs.readFileSync(target, 'utf8'), { version: '1.1' }).map(document => document.toJS()).filter(Boolean) : [];
}

/** The CSI driver adds to two lists of a VM that an apply replaces whole. */
function keepPluggedVolumes(wanted: KubeObject & Vm, live: KubeObject & Vm): void {
  const [own, now] = [wanted, live].map(vm => vm.spec.template.spec);
  const plugged = now.volumes.filter(volume => volume.dataVolume?.hotpluggable && !own.volumes.some(({ name }) => name === volume.name));
  own.volumes.push(...plugged);
  own.domain.devices.disks.push(...now.domain.devices.disks.filter(disk => plugged.some(({ name }) => name === disk.name)));
  // The apply fails if the driver has changed the VM since.
  wanted.metadata.resourceVersion = live.metadata.resourceVersion;
}

/** What the API server's message lacks: both values, and the safe way. */
async function explainGuards(kubectl: Kubectl, objects: KubeObject[], refusal: ClientError): Promise<string> {
  type Guard = KubeObject & { data: Record<string, string>; immutable?: boolean };
  const refused = (objects as Guard[]).filter(({ immutable, metadata }) => immutable && refusal.message.includes(`"${metadata.name}"`));
  const lines = await Promise.all(refused.map(async ({ metadata, data }) => {
    const [[prop, wanted]] = Object.entries(data);
    const deployed = (await kubectl.get<Guard>('configmap', metadata.name))?.data[prop];
    return `${prop} is deployed as "${deployed}", and is now wanted as "${wanted}" (ConfigMap ${metadata.name}). ${metadata.annotations?.[`${LABEL_DOMAIN}/safe-way`]}`;
  }));
  return ['Nothing was changed.', refusal.message, ...lines].join('\n');
}

/** Applies the cluster's own objects after a dry run, and leaves the volumes that its CSI driver has attached. */
export async function applyManifests(kubectl: Kubectl, infraId: string, paths: string[]): Promise<string> {
  const objects = paths.flatMap(objectsIn).filter(({ metadata }) => metadata?.labels?.[INFRA_ID_LABEL] === infraId);
  const render = async (): Promise<string> => {
    const live = await kubectl.list<Vm>('virtualmachines.kubevirt.io', `--selector=${INFRA_ID_LABEL}=${infraId}`);
    const items = structuredClone(objects);
    for (const vm of live) {
      const wanted = items.find(({ kind, metadata }) => kind === vm.kind && metadata.name === vm.metadata.name);
      if (wanted) keepPluggedVolumes(wanted as KubeObject & Vm, vm);
    }
    return JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
  };
  const apply = async (...options: string[]): Promise<string> => {
    for (let tries = 1; ; tries++) {
      // By force, because whoever attached the last volume owns those lists.
      const result = await orError(kubectl.run(['apply', '--server-side', '--force-conflicts', '--filename=-', ...options], { input: await render(), timeoutSeconds: 1800 }));
      if (!(result instanceof ClientError)) return result;
      if (tries === 5 || !result.message.includes('the object has been modified')) throw result;
    }
  };
  const refusal = await orError(apply('--dry-run=server'));
  if (refusal instanceof ClientError) throw new ClientError(await explainGuards(kubectl, objects, refusal));
  return apply();
}
