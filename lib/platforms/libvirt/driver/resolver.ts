import { ClusterDescription } from '../../../description/cluster';
import { LibvirtDescription } from '../description';

/** The lines that make the names of the API, the nodes and the ingress resolve on the user's machine. */
export function resolverLines(description: ClusterDescription, platform: LibvirtDescription): string[] {
  const { apiName, dnsDomain, endpoint, vms } = description;
  const { network, apiAddress, ingressAddress } = platform;
  // A bastion forwards the ingress's ports from the LAN.
  const ingress = ingressAddress && (vms.find(vm => vm.role === 'bastion')?.addresses[0] ?? ingressAddress);
  const bridge = `"$(virsh -c qemu:///system net-info ${network.name} | awk '/^Bridge:/ { print $2 }')"`;
  return [
    '# For /etc/hosts:',
    ...apiAddress ? [`${endpoint.host} ${apiName}`] : [],
    ...vms.map(vm => `${vm.addresses[0]} ${vm.name}.${dnsDomain}`),
    ...ingress ? [`# That file has no wildcards, so add a line for each app: ${ingress} APP.apps.${dnsDomain}`] : [],
    ...network.isOwn ? [
      '',
      '# Or on the libvirt host, with systemd-resolved, until the network restarts:',
      `sudo resolvectl dns ${bridge} ${network.gateway}`,
      `sudo resolvectl domain ${bridge} '~${dnsDomain}'`,
    ] : [],
  ];
}
