import { PLATFORMS } from './drivers';
import { deleteAll, DestroyOptions, DestroyResult } from '../operations/lifecycle/destroy';
import { clustersAt, leftoversAt, requireCluster } from '../operations/lifecycle/sites';
import { ClientError } from '../operations/session/errors';
import { ExistingCluster, Site, SiteOptions } from '../operations/session/site';

/** A libvirt host or a namespace, with whichever clusters it has. It needs no asset folder. */
export class ClusterSite {
  private readonly sites: Site[];

  constructor(private readonly options: SiteOptions) {
    this.sites = Object.values(PLATFORMS).flatMap(platform => platform.openSite?.(options) ?? []).slice(0, 1);
    if (this.sites.length === 0 || (options.uri !== undefined && options.namespace !== undefined)) {
      throw new ClientError('Give either the URI of a libvirt host, or a namespace', 'usage');
    }
  }

  /** Lists the clusters that exist here, in whole or in part, with the oldest first. */
  list(): Promise<ExistingCluster[]> {
    return clustersAt(this.sites);
  }

  /** Deletes everything here with this infra-id, disks included. It throws if `list` does not show the infra-id. */
  async destroy(infraId: string, options: DestroyOptions = {}): Promise<DestroyResult> {
    await requireCluster(this.sites, infraId);
    const report = this.options.onProgress ?? (() => {});
    const deleted = await deleteAll(() => leftoversAt(this.sites, infraId), report, options);
    return { infraId, deleted, notes: [] };
  }
}
