/* Hands the addons to Cluster API, which applies them to the cluster through a ClusterResourceSet. */

import { Construct } from 'constructs';
import { capiObject, clusterMetadata, CORE } from './objects';
import { clusterAddons, desiredAddons } from '../../../bootstrap/addons/addons';
import { BootContext } from '../../../bootstrap/model/wiring';
import { addonSecret, REQUEST_KEY, settingsOf } from '../../../description/addon-file';
import { isInline } from '../../../description/addons';
import { DesiredAddon } from '../../../description/desired-state';
import { shortDigest } from '../../../util/digest';
import { base64 } from '../../../util/encoding';
import { gzip } from '../../../util/gzip';
import { LARGEST_SECRET_BYTES, Secrets } from '../../kubevirt/constructs/secrets';
import { Tenant } from '../../kubevirt/constructs/tenant';

/**
 * What Cluster API applies for an addon. It can only apply a manifest that fits a Secret, as it is. For any other addon
 * it applies a Secret with the addon's compressed file, which node/follow-addons on the controllers then installs.
 */
function manifestFor({ name, file }: DesiredAddon, position: number): string {
  // Cluster API would start a Job that has deleted itself again, with each change of the manifest.
  const isPlain = Object.keys(settingsOf(file)).length === 0 && !file.includes('ttlSecondsAfterFinished');
  if (isPlain && Buffer.byteLength(file) <= LARGEST_SECRET_BYTES) return file;
  const key = `${REQUEST_KEY}${String(position).padStart(4, '0')}-${shortDigest(file)}`;
  return JSON.stringify({ ...addonSecret(name), data: { [key]: base64(gzip(file)) } });
}

export class ResourceSet {
  private readonly group: Construct;
  /** The ClusterResourceSet holds this very list, so it gets the addons that are added later too. */
  private readonly resources: { kind: string; name: string }[] = [];

  constructor(
    scope: Construct, private readonly tenant: Tenant, private readonly secrets: Secrets, context: BootContext,
  ) {
    this.group = new Construct(scope, 'Addons');
    for (const addon of clusterAddons(context)) {
      if (addon.prop === 'cni' && addon.name === 'flannel' && isInline(addon)) this.addFlannel(addon.manifest);
      else this.addSecret(addon.name, addon.prop);
    }
    if (this.resources.length > 0) this.addSet();
  }

  /** Adds one of the user's addons that has joined the cluster's spec since the constructor ran. */
  add(name: string): void {
    this.addSecret(name, 'addons');
    if (this.resources.length === 1) this.addSet();
  }

  private addFlannel(manifest: string): void {
    const metadata = clusterMetadata(this.tenant, this.tenant.name('flannel'));
    const data = { 'flannel.yaml': manifest };
    this.tenant.add(this.group, 'Flannel', { apiVersion: 'v1', kind: 'ConfigMap', metadata, data });
    this.resources.push({ kind: 'ConfigMap', name: metadata.name });
  }

  private addSecret(name: string, prop: string): void {
    const metadata = clusterMetadata(this.tenant, this.tenant.name(`addon-${name}`));
    this.secrets.add(this.group, `Addon-${name}`, {
      metadata,
      type: `addons.${CORE}/resource-set`,
      what: `The addon ${name}`,
      values: ({ context }) => {
        const addons = desiredAddons(context);
        const position = addons.findIndex(addon => addon.name === name && addon.prop === prop);
        return { 'addon.yaml': manifestFor(addons[position], position) };
      },
    });
    this.resources.push({ kind: 'Secret', name: metadata.name });
  }

  private addSet(): void {
    const { tenant, resources } = this;
    const spec = { strategy: 'Reconcile', clusterSelector: { matchLabels: tenant.labels }, resources };
    tenant.addAll(this.group, [capiObject('ClusterResourceSet', clusterMetadata(tenant, tenant.name('addons')), spec)]);
  }
}
