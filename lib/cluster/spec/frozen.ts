import { ClusterSpec } from '.';

/** What to do when a guard refuses a change of this prop. */
export function remedyFor(prop: string): string {
  return prop === 'identity'
    ? 'This asset folder is not that of the deployed cluster. Restore that folder, or destroy the cluster first.'
    : 'A deployed cluster cannot follow. Set it back, or destroy the cluster first.';
}

/** What a cluster that has formed cannot follow, by prop. The platforms' guards compare these with what is deployed. */
export function frozenSettings(spec: ClusterSpec): Record<string, string> {
  const { dnsDomain, clusterDomain, podCidrs, serviceCidrs, overlay } = spec;
  return {
    dnsDomain,
    clusterDomain,
    'podCidrs': podCidrs.join(', '),
    'serviceCidrs': serviceCidrs.join(', '),
    'cni.plugin': overlay ? `${overlay.plugin} on port ${overlay.port}` : 'none',
  };
}
