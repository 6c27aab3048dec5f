import { Guards, PLAN_TIME } from './guards';
import { Host } from './hosts';
import { seedExtension, Sources } from './sources';
import { literal, Module, quoted, Resource } from './terraform';
import { quantity } from '../../cluster/input/sizes';
import { DataDiskSpec, VmSpec } from '../../cluster/pools';
import { shortDigest } from '../../util/digest';
import { dataVolume, imageVolume, rootVolume, seedVolume } from '../names';

const QCOW2 = { type: 'qcow2' };
const MEBIBYTE = 1024 * 1024;

export interface Volumes {
  readonly root: Resource;
  readonly data: Resource[];
  /** An expression that stays the same when the seed is uploaded again. */
  readonly seedPath: string;
  /** What must exist, or have been checked, before the domain. */
  readonly prerequisites: Resource[];
}

export interface StorageContext {
  readonly module: Module;
  readonly guards: Guards;
  readonly sources: Sources;
  readonly infraId: string;
  /** The cluster's own guard. */
  readonly guard: Resource;
}

/** A cluster's volumes on one host, and its pool there. */
export class Storage {
  /** An expression. */
  private readonly pool: string;
  private readonly suffix: string;
  private readonly bases: Map<string, Resource> = new Map();
  private readonly hostGuard: Resource;

  constructor(private readonly context: StorageContext, private readonly host: Host) {
    const { module, guards, infraId, guard } = context;
    this.suffix = host.name ? `_${host.name}` : '';
    this.hostGuard = guards.freeze(`_host${this.suffix}`, {
      subject: host.name ? `the host ${host.name}` : 'the host',
      frozen: { uri: host.uri, storage: host.storagePool ? `the pool ${host.storagePool}` : `${host.storageFolder}/${infraId}` },
      wayThrough: (prop, address) => prop === 'uri'
        ? `VMs do not move. Set it back, or if it is the same machine, confirm with "terraform apply -replace=${address}".`
        : 'Disks do not move. Set it back, or first remove the nodes of this host.',
    });
    this.pool = literal(host.storagePool) ?? module.resource('libvirt_pool', `pool${this.suffix}`, {
      name: infraId,
      type: 'dir',
      target: { path: literal(`${host.storageFolder}/${infraId}`), permissions: { mode: '0711' } },
    }, { uri: host.uri, dependsOn: [guard, this.hostGuard] }).ref('name');
  }

  /** @param frozen what else needs a new root disk, by prop */
  addVolumes(vm: VmSpec, frozen: Record<string, string>): Volumes {
    const { guards, module } = this.context;
    // Only -replace, or its loss, makes a disk anew. A changed prop meets the guard.
    const root = this.volume(`${vm.name}_root`, rootVolume(vm.vmName), {
      capacity: vm.diskMiB * MEBIBYTE,
      target: { format: QCOW2 },
      backing_store: { path: this.base(vm).ref('path'), format: QCOW2 },
    }, ['capacity', 'backing_store']);
    const replace = `-replace=${root.address} -target=libvirt_domain.${module.logicalId(`${vm.name}_domain`)}`;
    const guard = guards.freeze(vm.name, {
      subject: vm.name,
      volume: root,
      frozen: { diskSize: quantity(vm.diskMiB), image: `${vm.image.os} for ${vm.image.architecture} from ${vm.image.url}`, ...frozen },
      wayThrough: () => 'That takes a new disk. Keep the deployed value for this node in overrides, or wipe one node at a time: '
        + `${vm.role === 'bastion' ? '' : `"virt-cluster node replace ${vm.name}", or `}"terraform apply ${replace}".`,
    });
    if (vm.role === 'controller') guards.keep(vm.name);
    const data = vm.dataDisks.map(disk => this.addDataDisk(vm, disk));
    return {
      root,
      data: data.map(([volume]) => volume),
      seedPath: seedVolume(`\${trimsuffix(${root.address}.path, "${rootVolume('')}")}`, seedExtension(vm)),
      prerequisites: [this.addSeed(vm, guard), guard, ...data.map(([, own]) => own)],
    };
  }

  private volume(id: string, name: string, attributes: object, ignoreChanges: string[], replaceTriggeredBy?: string[]): Resource {
    return this.context.module.resource('libvirt_volume', id, { name, pool: this.pool, ...attributes }, {
      uri: this.host.uri,
      // A pool of the cluster's own depends on them already.
      dependsOn: this.host.storagePool ? [this.context.guard, this.hostGuard] : undefined,
      lifecycle: { ignoreChanges, replaceTriggeredBy },
    });
  }

  /** One for each image, so that a new image never replaces the base under a running node. */
  private base(vm: VmSpec): Resource {
    const { infraId, sources } = this.context;
    const tag = shortDigest(vm.image.url);
    // With the host's name, because hosts may share a pool.
    const base = this.bases.get(tag) ?? this.volume(`image_${tag}${this.suffix}`, imageVolume(infraId, tag + this.suffix), {
      target: { format: QCOW2 },
      create: { content: { url: literal(sources.image(vm)) } },
    }, ['create']);
    this.bases.set(tag, base);
    return base;
  }

  private addDataDisk(vm: VmSpec, { name, sizeMiB }: DataDiskSpec): [volume: Resource, guard: Resource] {
    const { guards } = this.context;
    const id = `${vm.name}_data_${name}`;
    const volume = this.volume(id, dataVolume(vm.vmName, name), { capacity: sizeMiB * MEBIBYTE, target: { format: QCOW2 } }, ['capacity']);
    guards.keep(id);
    return [volume, guards.freeze(id, {
      subject: `the data disk ${name} of ${vm.name}`,
      volume,
      frozen: { size: quantity(sizeMiB) },
      wayThrough: () => `The provider cannot resize. Set it back and add a further disk, or wipe this one with "terraform apply -replace=${volume.address}".`,
    })];
  }

  /**
   * The seed is uploaded again whenever it changes, so that a disk that is wiped by any means boots from a current one.
   * The domain is left running. Only a hash of the seed reaches the state.
   */
  private addSeed(vm: VmSpec, guard: Resource): Resource {
    const { module, guards, sources } = this.context;
    const source = sources.seed(vm);
    const content = module.resource('terraform_data', `${vm.name}_seed_content`, {
      input: PLAN_TIME,
      // try(), so that destroy works without the file.
      triggers_replace: `\${try(filesha256(${quoted(source)}), "")}`,
    }, {
      lifecycle: {
        ignoreChanges: ['input'],
        postcondition: [{
          condition: '${self.triggers_replace != ""}',
          errorMessage: `The seed of ${vm.name} is missing. Synthesize with the cluster's secrets on this machine.`,
        }],
      },
    });
    guards.noteSeedChanges(vm, content, guard);
    return this.volume(`${vm.name}_seed`, seedVolume(vm.vmName, seedExtension(vm)), { create: { content: { url: literal(source) } } }, ['create'], [content.address]);
  }
}
