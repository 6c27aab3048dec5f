import { Construct } from 'constructs';
import { TenantInput, VmInput } from './input';
import { Tenant } from './tenant';
import { Image, refuseSmallDisk } from '../../cluster/images';
import { quantity } from '../../cluster/input/sizes';
import { VmSpec } from '../../cluster/pools';
import { ClusterSpec } from '../../cluster/spec';
import { COMPONENT_LABEL } from '../../description/labels';
import { shortDigest } from '../../util/digest';
import { JsonObject } from '../../util/json';

export const DATA_VOLUME = { apiVersion: 'cdi.kubevirt.io/v1beta1', kind: 'DataVolume' };
const IN_CLUSTER = /^(pvc|datasource):\/\/([a-z0-9][a-z0-9-]*)\/([a-z0-9][a-z0-9.-]*)$/;

export interface Disk {
  /** In the VM, and the end of its DataVolume's name. */
  readonly name: string;
  readonly serial?: string;
  /** Of its DataVolume. */
  readonly spec: JsonObject;
}

function storage(sizeMiB: number, { storageClassName, accessMode, volumeMode, liveMigration }: VmInput): JsonObject {
  const mode = accessMode ?? (liveMigration ? 'ReadWriteMany' : undefined);
  return { storageClassName, accessModes: mode && [mode], volumeMode, resources: { requests: { storage: quantity(sizeMiB) } } } as JsonObject;
}

/** What a cluster's disks are made from. */
export class Disks {
  private readonly caches: Set<string> = new Set();

  constructor(private readonly tenant: Tenant, private readonly spec: ClusterSpec, private readonly cache: TenantInput['imageCache']) {}

  check(vm: VmSpec): void {
    const { url } = vm.image;
    if (!IN_CLUSTER.test(url) && !/^(https?|docker):\/\/\S+$/.test(url)) {
      vm.origin('image').at('url').refuse(url, 'KubeVirt imports from http://, https://, docker://, pvc://namespace/name and datasource://namespace/name only');
    }
    // A clone that is smaller than its source is admitted, and then stalls.
    if (this.cache && !IN_CLUSTER.test(url)) refuseSmallDisk(vm.diskMiB, this.cache.size ?? vm.image.sizeMiB, vm.origin('diskSize'));
  }

  /** CDI's trust in the servers of the user's own images. */
  addShared(scope: Construct): void {
    const { tenant, spec: { extraCaCertificates } } = this;
    if (!extraCaCertificates) return;
    tenant.add(scope, 'ExtraCa', { apiVersion: 'v1', kind: 'ConfigMap', metadata: tenant.metadata(tenant.name('extra-ca')), data: { 'ca.pem': extraCaCertificates } });
  }

  /** The root disk comes first. A cache that it needs is added to `scope`. */
  of(scope: Construct, vm: VmSpec, options: VmInput): Disk[] {
    const dataOptions = { ...options, storageClassName: options.dataStorageClassName ?? options.storageClassName };
    return [
      { name: 'root', spec: { ...this.sourceOf(scope, vm.image, options), storage: storage(vm.diskMiB, options) } },
      ...vm.dataDisks.map(({ name, sizeMiB }) => ({ name: `data-${name}`, serial: name, spec: { source: { blank: {} }, storage: storage(sizeMiB, dataOptions) } })),
    ];
  }

  private sourceOf(scope: Construct, image: Image, { storageClassName, volumeMode }: VmInput): JsonObject {
    const { tenant, cache } = this;
    const [, kind, namespace, name] = IN_CLUSTER.exec(image.url) ?? [];
    if (kind) return kind === 'pvc' ? { source: { pvc: { namespace, name } } } : { sourceRef: { kind: 'DataSource', namespace, name } };

    // Not for a publisher's image: a disk's spec cannot change, so the cluster could never get its first extra CA.
    const trust: JsonObject = this.spec.extraCaCertificates && !image.isPublishers ? { certConfigMap: tenant.name('extra-ca') } : {};
    const source: JsonObject = image.url.startsWith('docker://')
      ? { registry: { url: image.url, ...trust, platform: { architecture: image.architecture } } }
      : { http: { url: image.url, ...trust } };
    if (!cache) return { source };

    // In the disks' own storage class, where a clone is cheap.
    const spec = { source, storage: storage(cache.size ?? image.sizeMiB, { storageClassName, volumeMode }) };
    const tag = shortDigest(JSON.stringify(spec));
    const cacheName = tenant.name(`image-${tag}`);
    if (!this.caches.has(tag)) {
      this.caches.add(tag);
      // No VM ever mounts it, so it cannot wait for a first consumer.
      const annotations = { 'cdi.kubevirt.io/storage.bind.immediate.requested': 'true' };
      tenant.add(scope, `Image-${tag}`, { ...DATA_VOLUME, metadata: tenant.metadata(cacheName, { labels: { [COMPONENT_LABEL]: 'image' }, annotations }), spec });
    }
    return { source: { pvc: { namespace: tenant.namespace, name: cacheName } } };
  }
}
