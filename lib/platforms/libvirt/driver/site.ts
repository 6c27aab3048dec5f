import { Inventory, inventoryOf, looksLikeOwnPool } from './inventory';
import { findLeftovers } from './leftovers';
import { unlessGone, Virsh } from './virsh';
import { nameInInfraId } from '../../../identity/infra-id';
import { ClientError } from '../../../operations/session/errors';
import { mapFew } from '../../../operations/session/process';
import { ExistingCluster, RemovableLeftover, Site, SiteOptions } from '../../../operations/session/site';
import { infraIdOfImage } from '../names';
import { uriFault } from '../uri';
import { textIn } from './xml';

/** The infra-ids that anything on the host carries. A deploy that failed early may have left only an empty pool. */
function infraIdsIn({ domains, networks, pools }: Inventory): string[] {
  const barePools = pools
    .filter(pool => looksLikeOwnPool(pool) && pool.volumes.length === 0 && nameInInfraId(pool.name));
  return [...new Set([
    ...[...domains, ...networks].flatMap(({ infraId }) => infraId ?? []),
    ...pools.flatMap(({ volumes }) => volumes.flatMap(name => infraIdOfImage(name) ?? [])),
    ...barePools.map(({ name }) => name),
  ])];
}

/** One libvirt host, with whichever clusters it has. */
export class LibvirtSite implements Site {
  static open({ uri, onProgress }: SiteOptions): Site | undefined {
    if (uri === undefined) return undefined;
    const remedy = uriFault(uri);
    if (remedy) throw new ClientError(`The URI cannot be used: ${remedy}`, 'usage');
    return new LibvirtSite(new Virsh({ uri, storageFolder: '' }), onProgress);
  }

  readonly name: string;
  private readonly virsh: Virsh;

  /** The pools that one cluster's description names say nothing of another, so only the host's name and URI count. */
  constructor({ host }: Virsh, private readonly report: (line: string) => void = () => {}) {
    const { name, uri, storageFolder } = host;
    this.virsh = new Virsh({ name, uri, storageFolder });
    this.name = this.virsh.name;
  }

  probe(): Promise<unknown> {
    return this.virsh.probe();
  }

  async clusters(): Promise<ExistingCluster[]> {
    const inventory = await inventoryOf(this.virsh);
    return mapFew(infraIdsIn(inventory), async infraId => {
      const vms = inventory.domains.filter(domain => domain.infraId === infraId);
      const runningVms = vms.filter(vm => vm.isRunning).length;
      const createdAt = await this.createdAt(inventory, infraId);
      return { infraId, location: this.name, createdAt, vms: vms.length, runningVms };
    });
  }

  leftovers(infraId: string): Promise<RemovableLeftover[]> {
    return findLeftovers([this.virsh], { infraId, report: this.report });
  }

  /** libvirt records no time of creation. But a base image is written once, when it is uploaded. */
  private async createdAt({ pools }: Inventory, infraId: string): Promise<string | undefined> {
    const images = pools.flatMap(({ name: pool, volumes }) =>
      volumes.filter(name => infraIdOfImage(name) === infraId).map(name => ['--pool', pool, '--vol', name]));
    const definitions = await mapFew(images, image => unlessGone(this.virsh.xml('vol-dumpxml', ...image)));
    const seconds = definitions.map(xml => parseInt(textIn(xml, 'mtime'))).filter(Number.isFinite);
    return seconds.length > 0 ? new Date(Math.min(...seconds) * 1000).toISOString().replace('.000', '') : undefined;
  }
}
