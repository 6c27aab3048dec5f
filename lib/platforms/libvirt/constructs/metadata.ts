import { LABEL_DOMAIN } from '../../../description/labels';

/** The XML that marks a domain or network as a cluster's. The values are DNS labels, and need no escaping. */
export function metadataXml(attributes: Record<string, string>): string {
  const pairs = Object.entries(attributes).map(([name, value]) => ` ${name}="${value}"`).join('');
  return `<virt-cluster:cluster xmlns:virt-cluster="https://${LABEL_DOMAIN}/libvirt/1"${pairs}/>`;
}
