import https from 'node:https';
import { Infra } from './infra';
import { Network, OUTSIDE } from './network';
import { run, shell, sleep } from '../../support/process';
import { Project } from '../../support/synth';

const DNS_ADDRESS = '10.96.0.10';

interface Pod {
  vm: any;
  address: string;
  mac: string;
  ready: boolean;
}

function selects(service: any, { vm }: Pod) {
  return vm.metadata.namespace === service.metadata.namespace
    && Object.entries(service.spec.selector).every(([key, value]) => vm.spec.template.metadata.labels[key] === value);
}

function probe(address: string, { httpGet, timeoutSeconds }: any) {
  return new Promise<boolean>(resolve => {
    const options = { host: address, port: httpGet.port, path: httpGet.path, rejectUnauthorized: false, agent: false };
    https.get({ ...options, signal: AbortSignal.timeout(timeoutSeconds * 1000) }, answer => resolve(answer.resume().statusCode! < 400))
      .on('error', () => resolve(false));
  });
}

/**
 * A VM is a pod with a new address and MAC at each start. Services are DNAT rules that follow their selectors, ports
 * and the VMs' readiness probes. As on some pod networks, a VM cannot reach itself through a Service.
 */
export class KubeVirtInfra implements Infra {
  private objects: any[] = [];
  private readonly clusterIps = new Map<string, string>();
  private readonly pods = new Map<string, Pod>();
  private podsStarted = 0;
  private programming: Promise<unknown> = Promise.resolve();

  constructor(private readonly project: Project, private readonly network: Network) {}

  async apply() {
    const first = this.objects.length === 0;
    this.objects = [...this.project.manifests, ...this.project.secrets];
    if (first) {
      await this.network.start('10.244.0.1/24', [
        `dhcp-option=option:dns-server,${DNS_ADDRESS}`,
        `dhcp-option=option:domain-search,${this.all('VirtualMachine')[0].metadata.namespace}.svc.cluster.local,svc.cluster.local,cluster.local`,
        'dhcp-option=option:mtu,1450',
        'local=/cluster.local/',
      ]);
      // Replies between two pods on the bridge must pass the firewall too, to be translated back.
      await shell(`ip address replace ${DNS_ADDRESS}/32 dev lo; sysctl -qw net.bridge.bridge-nf-call-iptables=1`);
    }
    for (const { metadata: { name } } of this.all('Service')) {
      if (!this.clusterIps.has(name)) this.clusterIps.set(name, `10.96.1.${this.clusterIps.size + 1}`);
    }
    await this.publishServices();
    return this.all('VirtualMachine').map(vm => vm.metadata.name);
  }

  /** As when a Service is deleted and made again. */
  async moveService(name: string, address: string) {
    const before = this.clusterIps.get(name)!;
    this.clusterIps.set(name, address);
    await this.publishServices();
    return before;
  }

  async powerOn(name: string) {
    const vm = this.all('VirtualMachine').find(({ metadata }) => metadata.name === name);
    const { hostname, domain, volumes, readinessProbe } = vm.spec.template.spec;
    const number = 10 + this.podsStarted++;
    const pod = { vm, address: `10.244.0.${number}`, mac: `0a:58:0a:f4:00:${number.toString(16).padStart(2, '0')}`, ready: !readinessProbe };
    this.pods.set(name, pod);
    this.network.reserve([...this.pods.values()].map(({ mac, address }) => `${mac},${address}`));
    await this.program();
    if (readinessProbe) void this.keepProbing(pod, readinessProbe);

    const { secretRef, networkDataSecretRef } = volumes.find(volume => volume.cloudInitNoCloud).cloudInitNoCloud;
    const read = (reference: any, key: string) => Buffer.from(this.all('Secret')
      .find(({ metadata }) => metadata.name === reference.name && metadata.namespace === vm.metadata.namespace).data[key], 'base64').toString();
    const seed = {
      'user-data': read(secretRef, 'userdata'),
      'network-config': read(networkDataSecretRef, 'networkdata'),
      'meta-data': JSON.stringify({ 'instance-id': domain.firmware.uuid, 'local-hostname': hostname }),
    };
    return { seed, mac: pod.mac };
  }

  addressOf(vm: string) {
    return this.pods.get(vm)!.address;
  }

  async stop() {
    this.pods.clear();
    await this.programming;
    await shell('nft flush ruleset; sysctl -qw net.bridge.bridge-nf-call-iptables=0');
  }

  private all(kind: string) {
    return this.objects.filter(object => object.kind === kind);
  }

  private publishServices() {
    this.network.publish(this.all('Service').map(({ metadata: { name, namespace } }) => `${this.clusterIps.get(name)} ${name}.${namespace}.svc.cluster.local`));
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

  private rules() {
    return this.all('Service').flatMap(service => service.spec.ports.flatMap(({ port, targetPort, nodePort }) => {
      const endpoints = [...this.pods.values()].filter(pod => selects(service, pod) && (pod.ready || service.spec.publishNotReadyAddresses));
      const choices = endpoints.map(({ address }, index) => `${index} : ${address}`).join(', ');
      const action = `dnat to numgen random mod ${endpoints.length} map { ${choices} } : ${targetPort}`;
      const fronts = [[this.clusterIps.get(service.metadata.name), port], ...nodePort ? [[OUTSIDE, nodePort]] : []];
      return endpoints.length === 0 ? [] : fronts.map(([address, frontPort]) => `ip daddr ${address} tcp dport ${frontPort} ${action}`);
    }));
  }

  private program() {
    return this.programming = this.programming.then(() => run(['nft', '-f', '-'], {
      input: `flush ruleset
        table ip infra {
          chain services {
            ${this.rules().join('\n')}
          }
          chain prerouting { type nat hook prerouting priority -100; jump services; }
          chain output { type nat hook output priority -100; jump services; }
        }`,
    }));
  }
}
