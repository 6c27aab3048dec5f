import { k8s } from 'cdk8s-plus-27';
import { ingressSelector } from './ingress';
import { TenantInput } from './input';
import { Labels, Tenant } from './tenant';
import { KubernetesObject } from '../../bootstrap/objects';
import { Field } from '../../cluster/input/faults';
import { ClusterSpec } from '../../cluster/spec';
import { COMPONENT_LABEL } from '../../description/labels';
import { NODE_PORTS, SSH_PORT } from '../../description/ports';
import { Cidr } from '../../util/cidr';

export interface Exposure {
  readonly apiPort: number;
  readonly ssh?: 'services' | 'bastion';
}

const METADATA_ADDRESS = new Cidr('169.254.169.254/32');
/** OpenShift's DNS pods listen on 5353. */
const DNS = { ports: [53, 5353], namespaces: ['kube-system', 'openshift-dns'] };

function tcp(...ports: number[]): k8s.NetworkPolicyPort[] {
  return ports.map(port => ({ protocol: 'TCP', port: k8s.IntOrString.fromNumber(port) }));
}

function andUdp(ports: k8s.NetworkPolicyPort[]): k8s.NetworkPolicyPort[] {
  return [...ports, ...ports.map(port => ({ ...port, protocol: 'UDP' }))];
}

function pods(matchLabels: Labels): { podSelector: k8s.LabelSelector } {
  return { podSelector: { matchLabels } };
}

export function checkPolicyOptions({ networkPolicy, infraCidrs = [] }: TenantInput, spec: ClusterSpec, field: Field): void {
  if (networkPolicy === false) return;
  const { isolateFromInfra, allowedCidrs, openPorts = [] } = networkPolicy ?? {};
  const own = field.at('networkPolicy');
  if (isolateFromInfra && infraCidrs.length === 0) own.at('isolateFromInfra').report('needs platform.infraCidrs, the ranges to shut the cluster out of');
  if (allowedCidrs && !isolateFromInfra) own.at('allowedCidrs').report('is for isolateFromInfra; set that, or leave it out');
  const overlay = spec.flannel?.port;
  if (overlay && (openPorts.includes(overlay) || (overlay >= NODE_PORTS.first && overlay <= NODE_PORTS.last))) {
    own.report(`the overlay's port, ${overlay}, would be open to all; take it out of openPorts and the node ports' range, or change cni.port`);
  }
}

function egressRules(tenant: Tenant, infraCidrs: Cidr[], allowedCidrs: Cidr[]): k8s.NetworkPolicyEgressRule[] {
  const outside = (everything: string): k8s.NetworkPolicyPeer => {
    const except = [...infraCidrs, METADATA_ADDRESS].filter(range => range.overlaps(new Cidr(everything))).map(String);
    return { ipBlock: { cidr: everything, except: except.length > 0 ? except : undefined } };
  };
  const dnsPods = { namespaceSelector: { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values: DNS.namespaces }] } };
  return [
    { to: [pods(tenant.nodesSelector), outside('0.0.0.0/0'), outside('::/0'), ...allowedCidrs.map(range => ({ ipBlock: { cidr: String(range) } }))] },
    { to: [dnsPods], ports: andUdp(tcp(...DNS.ports)) },
  ];
}

/** By construct id. Each lists what is allowed, so a port that none names, etcd's or the kubelet's, is for the nodes alone. */
export function networkPolicies(tenant: Tenant, spec: ClusterSpec, input: TenantInput, { apiPort, ssh }: Exposure): Record<string, KubernetesObject> {
  if (input.networkPolicy === false) return {};
  const { isolateFromInfra, allowedCidrs = [], openPorts = [] } = input.networkPolicy ?? {};
  const policy = (suffix: string, selector: Labels, rules: Pick<k8s.NetworkPolicySpec, 'ingress' | 'egress'>): KubernetesObject => k8s.KubeNetworkPolicy.manifest({
    metadata: tenant.metadata(tenant.name(suffix)),
    spec: { ...pods(selector), ...rules, policyTypes: [rules.ingress ? 'Ingress' : 'Egress'] },
  });
  const open = (suffix: string, selector: Labels, ...ports: number[]): KubernetesObject => policy(suffix, selector, { ingress: [{ ports: tcp(...ports) }] });
  const bastion = tenant.selector({ [COMPONENT_LABEL]: 'bastion' });
  // KubeVirt's port forwarding is a connection from its API's pods.
  const sshClients = [{ namespaceSelector: {}, ...pods({ 'kubevirt.io': 'virt-api' }) }, pods(bastion)];
  return {
    Nodes: policy('nodes', tenant.nodesSelector, {
      ingress: [
        { from: [pods(tenant.nodesSelector)] },
        { from: ssh === 'services' ? undefined : sshClients, ports: tcp(SSH_PORT) },
        { ports: andUdp([{ ...tcp(NODE_PORTS.first)[0], endPort: NODE_PORTS.last }, ...tcp(...openPorts)]) },
      ],
    }),
    Api: open('api', tenant.controllersSelector, apiPort),
    ...spec.ingress && { Ingress: open('ingress', ingressSelector(tenant, spec.ingress.pool), spec.ingress.httpPort, spec.ingress.httpsPort) },
    ...ssh === 'bastion' && { Bastion: open('bastion', bastion, SSH_PORT) },
    ...isolateFromInfra && { Isolation: policy('isolation', tenant.selector(), { egress: egressRules(tenant, input.infraCidrs ?? [], allowedCidrs) }) },
  };
}

/** With fewer than three, any budget would block the drain of an infra node for good. */
export function disruptionBudget(tenant: Tenant, controllers: number): KubernetesObject[] {
  return controllers < 3 ? [] : [k8s.KubePodDisruptionBudget.manifest({
    metadata: tenant.metadata(tenant.name('controllers')),
    spec: { selector: { matchLabels: tenant.controllersSelector }, minAvailable: k8s.IntOrString.fromNumber(Math.floor(controllers / 2) + 1) },
  })];
}
