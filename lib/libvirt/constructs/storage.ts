import { TerraformResourceLifecycle } from 'cdktf';
import { confirmWith, Guards, PLAN_TIME } from './guards';
import { Host } from './hosts';
import { seedExtension, Sources } from './sources';
import { literal, Module, quoted, Resource } from './terraform';
import { quantity } from '../../cluster/input/sizes';
import { DataDiskSpec, VmSpec } from '../../cluster/pools';
import { shortDigest } from '../../util/digest';
import { shellQuote } from '../../util/shell';
import { dataVolume, imageVolume, rootVolume, seedVolume } from '../names';

const QCOW2 = { type: 'qcow2' };
const MEBIBYTE = 1024 * 1024;

const ADDRESS_REMEDY = 'A node keeps its address. Give it back its number in "slots" of identity.json. If a git merge '
  + 'gave that number to another node, swap the numbers of the two.';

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

/** The image that root disks are overlays of, and the guard that notices when the host no longer shows it. */
interface BaseImage {
  readonly volume: Resource;
  readonly guard: Resource;
}

/** A cluster's volumes on one host, and its pool there. */
export class Storage {
  /** An expression. */
  private readonly pool: string;
  private readonly suffix: string;
  private readonly bases: Map<string, BaseImage> = new Map();
  private readonly hostGuard: Resource;

  constructor(private readonly context: StorageContext, private readonly host: Host) {
    const { module, guards, infraId, guard } = context;
    this.suffix = host.name ? `_${host.name}` : '';
    this.hostGuard = guards.freeze(`_host${this.suffix}`, {
      subject: host.name ? `the host ${host.name}` : 'the host',
      frozen: { uri: host.uri, storage: host.storagePool ? `the pool ${host.storagePool}` : `${host.storageFolder}/${infraId}` },
      remedyFor: (prop, address) => prop === 'uri'
        ? `VMs do not move. Set it back, or if it is the same machine, ${confirmWith(address)}.`
        : 'Disks do not move. Set it back, or first remove the nodes of this host.',
    });
    this.pool = literal(host.storagePool) ?? module.resource('libvirt_pool', `pool${this.suffix}`, {
      name: infraId,
      type: 'dir',
      target: { path: literal(`${host.storageFolder}/${infraId}`), permissions: { mode: '0711' } },
    }, {
      uri: host.uri,
      dependsOn: [guard, this.hostGuard],
      // A pool that has not been started since the host's boot has no capacity. Unlike the guard of a base image, this
      // check needs nothing from an earlier apply.
      lifecycle: { postcondition: [{ condition: '${self.capacity != 0}', errorMessage: this.inactivePoolMessage() }] },
    }).ref('name');
  }

  /** @param frozen what else needs a new root disk, by prop */
  addVolumes(vm: VmSpec, frozen: Record<string, string>): Volumes {
    const { guards, module } = this.context;
    const base = this.base(vm);
    // A disk is recreated only by -replace, or if it is missing. The guard refuses a changed prop.
    const root = this.volume(`${vm.name}_root`, rootVolume(vm.vmName), {
      capacity: vm.diskMiB * MEBIBYTE,
      target: { format: QCOW2 },
      backing_store: { path: base.volume.ref('path'), format: QCOW2 },
    }, { ignoreChanges: ['capacity', 'backing_store'] }, [base.guard]);
    const replace = `-replace=${root.address} -target=libvirt_domain.${module.logicalId(`${vm.name}_domain`)}`;
    const guard = guards.freeze(vm.name, {
      subject: vm.name,
      volume: root,
      frozen: { diskSize: quantity(vm.diskMiB), image: `${vm.image.os} for ${vm.image.architecture} from ${vm.image.url}`, ...frozen },
      remedyFor: prop => prop === 'address' ? ADDRESS_REMEDY : 'That takes a new disk. Keep the deployed value for this node in overrides, or wipe one node at a time: '
        + `${vm.role === 'bastion' ? '' : `"virt-cluster node replace ${vm.name}", or `}apply with "${replace}".`,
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

  /** The provider takes every volume of an inactive pool for deleted. */
  private inactivePoolMessage(): string {
    const { uri, storagePool = this.context.infraId } = this.host;
    const pool = shellQuote(storagePool);
    return literal(`The storage pool ${storagePool} at ${uri} does not show the deployed disks, so this plan would `
      + 'give the VMs blank ones. The pool is probably inactive, as after a reboot. On that host, run '
      + `"sudo virsh pool-start ${pool}" and "sudo virsh pool-autostart ${pool}", then plan again.`);
  }

  private volume(
    id: string, name: string, attributes: object, lifecycle: TerraformResourceLifecycle, guards: Resource[] = [],
  ): Resource {
    // A pool of the cluster's own depends on the guards of the cluster and the host already.
    const dependsOn = [...this.host.storagePool ? [this.context.guard, this.hostGuard] : [], ...guards];
    return this.context.module.resource('libvirt_volume', id, { name, pool: this.pool, ...attributes }, {
      uri: this.host.uri,
      dependsOn: dependsOn.length > 0 ? dependsOn : undefined,
      lifecycle,
    });
  }

  /** One for each image, so that a new image never replaces the base under a running node. */
  private base(vm: VmSpec): BaseImage {
    const { guards, infraId, sources } = this.context;
    const tag = shortDigest(vm.image.url);
    const known = this.bases.get(tag);
    if (known) return known;
    const id = `image_${tag}${this.suffix}`;
    // With the host's name, because hosts may share a pool.
    const volume = this.volume(id, imageVolume(infraId, tag + this.suffix), {
      target: { format: QCOW2 },
      create: { content: { url: literal(sources.image(vm)) } },
    }, { ignoreChanges: ['create'] });
    // "node replace" deletes a root disk on purpose, but never its base image. So a missing base tells of the pool.
    const guard = guards.refuseLoss(`_${id}`, volume, address =>
      `${this.inactivePoolMessage()} If the disks are gone for good, ${confirmWith(address)}.`);
    this.bases.set(tag, { volume, guard });
    return { volume, guard };
  }

  private addDataDisk(vm: VmSpec, { name, sizeMiB }: DataDiskSpec): [volume: Resource, guard: Resource] {
    const { guards } = this.context;
    const id = `${vm.name}_data_${name}`;
    const volume = this.volume(id, dataVolume(vm.vmName, name), { capacity: sizeMiB * MEBIBYTE, target: { format: QCOW2 } }, { ignoreChanges: ['capacity'] });
    guards.keep(id);
    return [volume, guards.freeze(id, {
      subject: `the data disk ${name} of ${vm.name}`,
      volume,
      frozen: { size: quantity(sizeMiB) },
      remedyFor: () => `The provider cannot resize. Set it back and add a further disk, or wipe this one by applying with "-replace=${volume.address}".`,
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
    return this.volume(`${vm.name}_seed`, seedVolume(vm.vmName, seedExtension(vm)), { create: { content: { url: literal(source) } } }, {
      ignoreChanges: ['create'],
      replaceTriggeredBy: [content.address],
    });
  }
}
