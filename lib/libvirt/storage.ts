import { literal, Module, quoted, Resource } from './terraform';
import { NodeSpec } from '../cluster/pools';
import { shortDigest } from '../identity/digest';

/** AppArmor and SELinux let QEMU use files below it. */
const POOLS_FOLDER = '/var/lib/libvirt/images';
const QCOW2 = { type: 'qcow2' };
const MEBIBYTE = 1024 * 1024;

export interface NodeVolumes {
  readonly root: Resource;
  readonly seed: Resource;
  readonly seedPath: string;
}

/** A cluster's pool and the volumes in it. */
export class Storage {
  private readonly folder: string;
  private readonly pool: Resource;
  private readonly bases: Map<string, Resource> = new Map();

  constructor(private readonly module: Module, private readonly infraId: string) {
    this.folder = `${POOLS_FOLDER}/${infraId}`;
    this.pool = module.resource('libvirt_pool', 'pool', { name: infraId, type: 'dir', target: { path: this.folder, permissions: { mode: '0711' } } });
  }

  /**
   * @param imageSource where the provider reads the node's image
   * @param seedSource where it reads the node's seed
   */
  addVolumes(node: NodeSpec, imageSource: string, seedSource: string): NodeVolumes {
    const root = this.module.resource('libvirt_volume', `${node.name}_root`, {
      name: `${node.vmName}.qcow2`,
      pool: this.pool.ref('name'),
      capacity: node.diskMiB * MEBIBYTE,
      target: { format: QCOW2 },
      backing_store: { path: this.base(node.image.url, imageSource).ref('path'), format: QCOW2 },
    });
    return { root, ...this.addSeed(node, seedSource) };
  }

  /** One for each image, so that a new image never replaces the base under a running node. */
  private base(url: string, source: string): Resource {
    const tag = shortDigest(url);
    const base = this.bases.get(url) ?? this.module.resource('libvirt_volume', `image_${tag}`, {
      name: `${this.infraId}-image.${tag}.qcow2`,
      pool: this.pool.ref('name'),
      target: { format: QCOW2 },
      create: { content: { url: literal(source) } },
    }, { lifecycle: { ignoreChanges: ['create'] } });
    this.bases.set(url, base);
    return base;
  }

  /**
   * The seed is uploaded again whenever it changes, so that a disk that is wiped by any means boots from a current one.
   * The domain names it by a fixed path and is left running. Only a hash of the seed reaches the state.
   */
  private addSeed(node: NodeSpec, source: string): Omit<NodeVolumes, 'root'> {
    const name = `${node.vmName}.seed.iso`;
    const content = this.module.resource('terraform_data', `${node.name}_seed_content`, {
      // try(), so that destroy works without the file.
      triggers_replace: `\${try(filesha256(${quoted(source)}), "")}`,
    }, {
      lifecycle: {
        postcondition: [{
          condition: '${self.triggers_replace != ""}',
          errorMessage: `The seed of ${node.name} is missing. Synthesize with the cluster's secrets on this machine.`,
        }],
      },
    });
    const seed = this.module.resource('libvirt_volume', `${node.name}_seed`, {
      name,
      pool: this.pool.ref('name'),
      create: { content: { url: literal(source) } },
    }, { lifecycle: { ignoreChanges: ['create'], replaceTriggeredBy: [content.address] } });
    return { seed, seedPath: `${this.folder}/${name}` };
  }
}
