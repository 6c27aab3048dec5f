import fs from 'node:fs';
import https from 'node:https';
import { isDeepStrictEqual } from 'node:util';
import { ApiServer } from '../../support/api-server';
import { sleep } from '../../support/process';
import { INFRA_ID_LABEL } from 'cdk-virt-cluster';

const RESOURCES = {
  VirtualMachine: 'apis/kubevirt.io/v1/virtualmachines',
  VirtualMachineInstance: 'apis/kubevirt.io/v1/virtualmachineinstances',
  DataVolume: 'apis/cdi.kubevirt.io/v1beta1/datavolumes',
  PersistentVolumeClaim: 'api/v1/persistentvolumeclaims',
  Service: 'api/v1/services',
  Secret: 'api/v1/secrets',
  NetworkPolicy: 'apis/networking.k8s.io/v1/networkpolicies',
  Deployment: 'apis/apps/v1/deployments',
};
type Kind = keyof typeof RESOURCES;
const MACHINE_KINDS: Kind[] = ['VirtualMachine', 'VirtualMachineInstance', 'DataVolume', 'PersistentVolumeClaim'];

/** A disk whose image has this in its URL is never filled. */
export const MISSING_IMAGE = 'missing';

/** What runs in place of the VMs. */
export interface Guests {
  /** Is given the VMs, Services, Secrets and NetworkPolicies at each round. */
  follow?(objects: any[]): Promise<unknown>;
  /** Returns the guest's address. */
  powerOn(vm: string): Promise<string>;
  powerOff(vm: string): Promise<unknown>;
  /** What the VM's readiness probe says. Without this, an instance has no conditions. */
  isReady?(vm: string): boolean;
  growDisk?(claim: string, size: string): Promise<unknown>;
  eraseDisk?(claim: string): Promise<unknown>;
}

const NO_GUESTS: Guests = { powerOn: async () => '10.244.0.9', powerOff: async () => {} };

/** CDI's webhook refuses the same. */
const FIXED_DISKS = [
  {
    kind: 'ValidatingAdmissionPolicy',
    spec: {
      matchConstraints: { resourceRules: [{ apiGroups: ['cdi.kubevirt.io'], apiVersions: ['*'], operations: ['UPDATE'], resources: ['datavolumes'] }] },
      validations: [{ expression: 'object.spec == oldObject.spec', message: 'Cannot update DataVolume Spec' }],
    },
  },
  { kind: 'ValidatingAdmissionPolicyBinding', spec: { policyName: 'cdi', validationActions: ['Deny'] } },
].map(object => ({ apiVersion: 'admissionregistration.k8s.io/v1', metadata: { name: 'cdi' }, ...object }));

const STORAGE_CLASSES = [
  { metadata: { name: 'growing', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } }, allowVolumeExpansion: true },
  { metadata: { name: 'fixed' } },
].map(fields => ({ apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', provisioner: 'example.test/none', ...fields }));

function ownedBy({ apiVersion, kind, metadata: { name, namespace, uid } }: any) {
  return { name, namespace, ownerReferences: [{ apiVersion, kind, name, uid, controller: true }] };
}

function claimsOf(instanceSpec: any): string[] {
  return instanceSpec.volumes.flatMap(({ dataVolume }) => dataVolume?.name ?? []);
}

/**
 * Stands in for the controllers of KubeVirt, CDI and the storage on a real API server. A DataVolume gets a claim that
 * goes with it and grows on request. A VM gets the DataVolumes of its templates and an instance, keeps its spec until
 * that is deleted, and says RestartRequired meanwhile. Beside guests, a Deployment is called ready, though no pod runs.
 */
export class KubeVirtControllers {
  /** What has happened, such as "start dev-abcde-w-0" or "erase dev-abcde-w-0-root". */
  readonly events: string[] = [];
  private readonly agent = new https.Agent({ keepAlive: true });
  private loop?: Promise<void>;
  private isStopped = false;

  constructor(private readonly server: ApiServer, private readonly guests = NO_GUESTS) {}

  async start(pauseMs = 500) {
    await this.server.create(...FIXED_DISKS, ...STORAGE_CLASSES);
    this.loop = (async () => {
      for (; !this.isStopped; await sleep(pauseMs)) await this.reconcile().catch(error => process.stderr.write(`The stand-in for KubeVirt: ${error.stack}\n`));
    })();
  }

  async stop() {
    this.isStopped = true;
    await this.loop;
    this.agent.destroy();
  }

  private async reconcile() {
    const kinds = this.guests.follow ? Object.keys(RESOURCES) as Kind[] : MACHINE_KINDS;
    // The Secret with the user data that CAPK writes has only Cluster API's labels.
    const objects = (await Promise.all(kinds.map(async kind =>
      (await this.request('GET', `${RESOURCES[kind]}?labelSelector=${kind === 'Secret' ? '' : INFRA_ID_LABEL}`)).items.map(item => ({ ...item, kind }))))).flat();
    await this.guests.follow?.(objects);
    for (const deployment of objects.filter(({ kind }) => kind === 'Deployment')) {
      const pods = { replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1 };
      await this.report(deployment, { observedGeneration: deployment.metadata.generation, ...pods });
    }
    const [vms, instances, volumes, claims] = MACHINE_KINDS.map(kind => objects.filter(object => object.kind === kind));
    const namesake = (list: any[], { metadata: { name, namespace } }: any) =>
      list.find(({ metadata }) => metadata.name === name && metadata.namespace === namespace);
    const ownerOf = (list: any[], { metadata }: any) => list.find(owner => owner.metadata.uid === metadata.ownerReferences?.[0].uid);

    const templates = vms.flatMap(vm => (vm.spec.dataVolumeTemplates ?? [])
      .map(({ metadata, spec }) => ({ metadata: { ...ownedBy(vm), ...metadata }, spec })));
    for (const template of templates.filter(one => !namesake(volumes, one))) await this.create('DataVolume', template);
    for (const volume of volumes.filter(one => !namesake(claims, one))) await this.fill(volume);
    for (const claim of claims) {
      await this.keepClaim(claim, ownerOf(volumes, claim), instances.some(({ spec }) => claimsOf(spec).includes(claim.metadata.name)));
    }
    for (const instance of instances) await this.keepInstance(instance, ownerOf(vms, instance));
    const filled = volumes.filter(({ status }) => status?.phase === 'Succeeded').map(({ metadata }) => metadata.name);
    for (const vm of vms) await this.keepVm(vm, namesake(instances, vm), claimsOf(vm.spec.template.spec).every(name => filled.includes(name)));
  }

  private async fill(volume: any) {
    if (JSON.stringify(volume.spec.source ?? {}).includes(MISSING_IMAGE)) return this.report(volume, { phase: 'ImportInProgress' });
    const spec = { accessModes: ['ReadWriteOnce'], ...volume.spec.storage };
    const claim = await this.create('PersistentVolumeClaim', { metadata: { ...ownedBy(volume), labels: volume.metadata.labels }, spec });
    await this.report(claim, { phase: 'Bound', capacity: spec.resources.requests });
    await this.report(volume, { phase: 'Succeeded' });
  }

  private async keepClaim(claim: any, volume: any, isMounted: boolean) {
    const { metadata: { name, deletionTimestamp }, spec: { resources: { requests } }, status } = claim;
    if (deletionTimestamp) {
      if (isMounted) return;
      await this.guests.eraseDisk?.(name);
      this.events.push(`erase ${name}`);
      await this.change('PATCH', claim, { metadata: { finalizers: null } });
    } else if (!volume) {
      await this.change('DELETE', claim, { preconditions: { uid: claim.metadata.uid } });
    } else if (status.capacity.storage !== requests.storage) {
      await this.guests.growDisk?.(name, requests.storage);
      this.events.push(`grow ${name} to ${requests.storage}`);
      await this.report(claim, { capacity: requests });
    }
  }

  private async keepInstance(instance: any, vm: any) {
    const { name, deletionTimestamp } = instance.metadata;
    if (deletionTimestamp) {
      await this.guests.powerOff(name);
      this.events.push(`stop ${name}`);
      await this.change('PATCH', instance, { metadata: { finalizers: null } });
    } else if (!vm || vm.spec.runStrategy === 'Halted') {
      await this.change('DELETE', instance);
    } else if (this.guests.isReady) {
      // CAPK waits for both.
      const conditions = [{ type: 'Ready', status: this.guests.isReady(name) ? 'True' : 'False' }, { type: 'LiveMigratable', status: 'False' }];
      if (!isDeepStrictEqual(conditions, instance.status.conditions)) await this.change('PATCH', instance, { status: { conditions } });
    }
  }

  private async keepVm(vm: any, instance: any, hasDisks: boolean) {
    const { metadata: { name }, spec: { runStrategy, template } } = vm;
    if (instance) {
      const conditions = isDeepStrictEqual(instance.spec, template.spec) ? [] : [{ type: 'RestartRequired', status: 'True' }];
      return this.report(vm, { printableStatus: instance.metadata.deletionTimestamp ? 'Stopping' : 'Running', conditions });
    }
    if (runStrategy === 'Halted' || !hasDisks) return this.report(vm, { printableStatus: hasDisks ? 'Stopped' : 'Provisioning', conditions: [] });
    await this.report(vm, { printableStatus: 'Starting', conditions: [] });
    const status = { phase: 'Running', interfaces: [{ name: 'default', ipAddress: await this.guests.powerOn(name) }] };
    const metadata = { ...template.metadata, ...ownedBy(vm), finalizers: ['kubevirt.io/foregroundDeleteVirtualMachine'] };
    this.events.push(`start ${name}`);
    await this.create('VirtualMachineInstance', { metadata, spec: template.spec, status });
  }

  private async report(object: any, status: object) {
    if (isDeepStrictEqual({ ...object.status, ...status }, object.status)) return;
    await this.request('PATCH', `${this.pathOf(object.kind, object)}/${object.metadata.name}/status`, { status });
  }

  private create(kind: Kind, object: any) {
    const apiVersion = RESOURCES[kind].split('/').slice(1, -1).join('/');
    return this.request('POST', this.pathOf(kind, object), { apiVersion, kind, ...object });
  }

  private change(method: string, object: any, body?: object) {
    return this.request(method, `${this.pathOf(object.kind, object)}/${object.metadata.name}`, body);
  }

  private pathOf(kind: Kind, { metadata }: any) {
    return RESOURCES[kind].replace(/\w+$/, `namespaces/${metadata.namespace}/$&`);
  }

  /** Without kubectl, whose start would take more of the machine than the guests. An object that is gone is no error. */
  private request(method: string, path: string, body?: object) {
    const text = body ? JSON.stringify(body) : '';
    const headers = {
      'authorization': 'Bearer admin',
      'content-type': `application/${method === 'PATCH' ? 'merge-patch+' : ''}json`,
      'content-length': Buffer.byteLength(text),
    };
    const options = { method, headers, agent: this.agent, ca: fs.readFileSync(this.server.tls.ca) };
    return new Promise<any>((resolve, reject) => https.request(`https://${this.server.address}:6443/${path}`, options, async response => {
      const answer = Buffer.concat(await response.toArray()).toString();
      if (response.statusCode! < 300 || response.statusCode === 404) resolve(JSON.parse(answer));
      // The server is still filling its cache of a new CRD.
      else if (response.statusCode === 429) resolve(sleep(500).then(() => this.request(method, path, body)));
      else reject(new Error(`${method} ${path}: ${answer}`));
    }).on('error', reject).end(text));
  }
}
