import https from 'node:https';
import net from 'node:net';
import { Infra } from './infra';
import { BRIDGE, Network, OUTSIDE } from './network';
import { Endpoint, policyRules } from './policies';
import { run, shell, sleep } from '../../support/process';
import { launcherLabels, matches } from '../../support/selectors';
import { Project } from '../../support/synth';

/** The infra node, from which the probes come. No policy holds it back. */
export const INFRA_NODE = '10.244.0.1';
export const INFRA_CIDRS = ['10.244.0.0/24', '10.96.0.0/16'];
const DNS: Endpoint = { address: '10.96.0.10', namespace: 'kube-system', labels: {} };
const BALANCERS = '198.18.1';
const CAPK_SEED = 'cloudinitvolume';
/** CAPK gives no network data, and cloud-init would then look for an interface that is no veth. */
const DHCP_ONLY = 'version: 2\nethernets: { enp1s0: { dhcp4: true } }\n';

interface Pod extends Endpoint {
  vm: any;
  mac: string;
  ready: boolean;
}

function probe(host: string, { httpGet, tcpSocket, timeoutSeconds }: any) {
  return new Promise<boolean>(resolve => {
    const signal = AbortSignal.timeout(timeoutSeconds * 1000);
    const attempt = tcpSocket
      ? net.connect({ host, port: tcpSocket.port, signal }, () => resolve(Boolean(attempt.destroy())))
      : https.get({ host, port: httpGet.port, path: httpGet.path, rejectUnauthorized: false, agent: false, signal },
        answer => resolve(answer.resume().statusCode! < 400));
    attempt.on('error', () => resolve(false));
  });
}

/**
 * A VM is a pod with a new address and MAC at each start. Services are DNAT rules that follow their selectors, ports
 * and the VMs' readiness probes, and NetworkPolicies are enforced. As on some pod networks, a VM cannot reach itself
 * through a Service, unless `hairpin` is set.
 */
export class KubeVirtInfra implements Infra {
  private readonly applied = new Map<Project, any[]>();
  private readonly clusterIps = new Map<string, string>();
  private readonly pods = new Map<string, Pod>();
  /** What a real API server has. Once it is set, it takes the place of what synth wrote. */
  private served?: any[];
  private podsStarted = 0;
  private programming: Promise<unknown> = Promise.resolve();

  constructor(private readonly network: Network, private readonly hairpin = false) {}

  async apply(project: Project) {
    const first = this.applied.size === 0;
    this.applied.set(project, [...project.manifests, ...project.secrets]);
    if (first) {
      const [{ metadata: { namespace } }] = [...this.all('VirtualMachine'), ...this.all('Cluster')];
      await this.network.start(`${INFRA_NODE}/24`, [
        `dhcp-option=option:dns-server,${DNS.address}`,
        `dhcp-option=option:domain-search,${namespace}.svc.cluster.local,svc.cluster.local,cluster.local`,
        'dhcp-option=option:mtu,1450',
        'local=/cluster.local/',
      ]);
      // Replies between two pods on the bridge must pass the firewall too, to be translated back.
      await shell(`ip address replace ${DNS.address}/32 dev lo; sysctl -qw net.bridge.bridge-nf-call-iptables=1
        ip route add ${BALANCERS}.0/24 dev ${BRIDGE} src ${OUTSIDE}`);
      // Cluster API's controllers run on the infra node, and dial a ClusterIP.
      if (project.platform === 'cluster-api') await run(['ip', 'route', 'add', INFRA_CIDRS[1], 'dev', BRIDGE]);
    }
    for (const { metadata: { name } } of this.all('Service')) {
      if (!this.clusterIps.has(name)) this.clusterIps.set(name, `10.96.1.${this.clusterIps.size + 1}`);
    }
    await this.publishServices();
    return project.manifests.filter(({ kind }) => kind === 'VirtualMachine').map(vm => vm.metadata.name);
  }

  /** Takes the objects, and the Services' addresses, from an API server. */
  async follow(objects: any[]) {
    const versions = (list: any[] = []) => list.filter(({ kind }) => /Service|Policy/.test(kind)).map(({ metadata }) => metadata.resourceVersion).join();
    const hasChanged = versions(objects) !== versions(this.served);
    this.served = objects;
    for (const { metadata, spec } of this.all('Service')) this.clusterIps.set(metadata.name, spec.clusterIP);
    if (hasChanged) await this.publishServices();
  }

  async powerOff(name: string) {
    this.pods.delete(name);
    await this.publishServices();
  }

  /** As when a Service is deleted and made again. */
  async moveService(name: string, address: string) {
    const before = this.clusterIps.get(name)!;
    this.clusterIps.set(name, address);
    await this.publishServices();
    return before;
  }

  balancerOf(service: string) {
    return this.clusterIps.get(service)!.replace(/^\d+\.\d+\.\d+/, BALANCERS);
  }

  async powerOn(name: string) {
    const vm = this.all('VirtualMachine').find(({ metadata }) => metadata.name === name);
    const { hostname, domain, volumes, readinessProbe } = vm.spec.template.spec;
    const number = 10 + this.podsStarted++;
    const mac = `0a:58:0a:f4:00:${number.toString(16).padStart(2, '0')}`;
    const pod = { vm, mac, address: `10.244.0.${number}`, namespace: vm.metadata.namespace, labels: launcherLabels(vm), ready: !readinessProbe };
    this.pods.set(name, pod);
    this.network.reserve([...this.pods.values()].map(other => `${other.mac},${other.address}`));
    await this.publishServices();
    if (readinessProbe) void this.keepProbing(pod, readinessProbe);

    const read = (reference: any, key: string) => Buffer.from(this.all('Secret')
      .find(({ metadata }) => metadata.name === reference.name && metadata.namespace === vm.metadata.namespace).data[key], 'base64');
    const { cloudInitNoCloud: noCloud, cloudInitConfigDrive: configDrive } = volumes.find(volume => ['seed', CAPK_SEED].includes(volume.name));
    const hardware = { nics: [{ mac, bridge: BRIDGE, hairpin: this.hairpin }], disks: domain.devices.disks.flatMap(({ serial }) => serial ?? []) };
    const userData = read((noCloud ?? configDrive).secretRef, 'userdata');
    if (configDrive && userData.toString().startsWith('{')) return { ...hardware, ignition: userData.toString() };
    const seed = {
      'user-data': userData,
      'network-config': noCloud ? read(noCloud.networkDataSecretRef, 'networkdata') : DHCP_ONLY,
      'meta-data': JSON.stringify({ 'instance-id': domain.firmware?.uuid ?? name, 'local-hostname': hostname ?? name }),
    };
    return { ...hardware, seed };
  }

  addressOf(vm: string) {
    return this.pods.get(vm)!.address;
  }

  isReady(vm: string) {
    return this.pods.get(vm)?.ready ?? false;
  }

  async stop() {
    this.pods.clear();
    await this.programming;
    await shell('nft flush ruleset; sysctl -qw net.bridge.bridge-nf-call-iptables=0');
  }

  private all(kind: string) {
    return (this.served ?? [...this.applied.values()].flat()).filter(object => object.kind === kind);
  }

  private endpointsOf({ metadata, spec }: any) {
    return [...this.pods.values()]
      .filter(pod => pod.namespace === metadata.namespace && matches({ matchLabels: spec.selector }, pod.labels))
      .filter(pod => pod.ready || spec.publishNotReadyAddresses);
  }

  private publishServices() {
    this.network.publish(this.all('Service').flatMap(service => {
      const { name, namespace } = service.metadata;
      const host = `${name}.${namespace}.svc.cluster.local`;
      if (service.spec.clusterIP !== 'None') return `${this.clusterIps.get(name)} ${host}`;
      return this.endpointsOf(service)
        .map(({ address, vm: { spec: { template: { spec } } } }) => `${address} ${host} ${spec.subdomain === name ? `${spec.hostname}.${host}` : ''}`);
    }));
    return this.program();
  }

  /** A killed VM is noticed by its probe alone, as when its infra node has died. */
  private async keepProbing(pod: Pod, settings: any) {
    const isCurrent = () => this.pods.get(pod.vm.metadata.name) === pod;
    for (let failures = 0; isCurrent();) {
      const [passed] = await Promise.all([probe(pod.address, settings), sleep(settings.periodSeconds * 1000, undefined, { ref: false })]);
      failures = passed ? 0 : failures + 1;
      const ready = passed || (pod.ready && failures < settings.failureThreshold);
      if (ready === pod.ready || !isCurrent()) continue;
      pod.ready = ready;
      await this.program();
    }
  }

  private serviceRules() {
    const services = this.all('Service').filter(({ spec }) => spec.clusterIP !== 'None');
    return services.flatMap(service => service.spec.ports.flatMap(({ port, targetPort, nodePort }) => {
      const { name } = service.metadata;
      const endpoints = this.endpointsOf(service);
      const choices = endpoints.map(({ address }, index) => `${index} : ${address}`).join(', ');
      const action = `dnat to numgen random mod ${endpoints.length} map { ${choices} } : ${targetPort}`;
      const fronts = [
        [this.clusterIps.get(name), port],
        ...nodePort ? [[OUTSIDE, nodePort]] : [],
        ...service.spec.type === 'LoadBalancer' ? [[this.balancerOf(name), port]] : [],
      ];
      return endpoints.length === 0 ? [] : fronts.map(([address, frontPort]) => `ip daddr ${address} tcp dport ${frontPort} ${action}`);
    }));
  }

  private program() {
    const policies = (direction: 'Ingress' | 'Egress') => policyRules(this.all('NetworkPolicy'), [...this.pods.values(), DNS], direction).join('\n');
    // KubeVirt answers a guest's DHCP inside its pod, where no policy applies.
    const exempt = `ct state established,related accept; ip saddr ${INFRA_NODE} accept; udp dport 67 accept`;
    const hairpins = this.hairpin ? [...this.pods.values()].map(({ address }) => `ip saddr ${address} ip daddr ${address} masquerade;`) : [];
    return this.programming = this.programming.then(() => run(['nft', '-f', '-'], {
      input: `flush ruleset
        table ip infra {
          chain services {
            ${this.serviceRules().join('\n')}
          }
          chain leaving {
            ${policies('Egress')}
          }
          chain arriving {
            ${policies('Ingress')}
          }
          chain prerouting { type nat hook prerouting priority -100; jump services; }
          chain output { type nat hook output priority -100; jump services; }
          chain postrouting { type nat hook postrouting priority 100; ${hairpins.join(' ')} }
          ${['input', 'forward', 'output'].map(hook =>
            `chain filter_${hook} { type filter hook ${hook} priority 0; ${exempt}; jump leaving; jump arriving; }`).join('\n')}
        }`,
    }));
  }
}
