import fs from 'node:fs';
import path from 'node:path';
import { CDI, CDI_OPERATOR, INFRA_RANGES, KUBEVIRT, KUBEVIRT_OPERATOR, storage } from './manifests';
import { Lab } from '../lab/harness/lab';
import { eventually, run, sleep } from '../support/process';
import { Description } from '../support/synth';
import { CACHE, kubernetesProgram } from '../support/tools';

const NODE = 'controller-0';
const LOGS = path.join(__dirname, '../../artifacts/real-kubevirt');
/** Each import takes two volumes, one of them as scratch space, and none is used twice. */
const VOLUME_FOLDERS = [...Array(16).keys()].map(index => `/srv/volumes/${index}`);
const BALANCED = '203.0.113';

/**
 * An infra cluster with KubeVirt and CDI, as their own operators install them. It has one node, a container of the lab.
 * virt-handler enters the namespaces of its node's first process, so it must never run on the machine itself.
 */
export class InfraCluster {
  private readonly lab = new Lab('libvirt');
  private isStopped = false;
  readonly mirror = this.lab.mirror;
  readonly client = this.lab.client;
  /** Makes a plain `kubectl` talk to this cluster. */
  readonly env = {
    KUBECONFIG: path.join(this.lab.project.assets, 'kubeconfig'),
    PATH: `${kubernetesProgram('')}:${process.env.PATH}`,
    HOME: this.lab.project.root,
  };

  /** The address at which its node ports are. */
  get address() {
    return this.lab.addressOf(NODE);
  }

  async start(more: Description = {}) {
    await this.lab.up({ ...more, ...INFRA_RANGES, controllers: { count: 1, taints: [] } });
    await this.prepareNode();
    await this.create(...storage(NODE, VOLUME_FOLDERS), ...KUBEVIRT_OPERATOR, ...CDI_OPERATOR);
    await this.client.kubectl(['wait', '--for=condition=Established', 'customresourcedefinitions', '--all']);
    await this.create(KUBEVIRT, CDI);
    for (const { kind } of [CDI, KUBEVIRT]) {
      await eventually(`${kind} to be deployed`, async () => {
        const { items: [{ status }] } = await this.client.get(kind, '--all-namespaces');
        expect(status).toMatchObject({ phase: 'Deployed' });
        return true;
      }, 600, 3000);
      // Its work is done, and the guests need the processor.
      const name = kind.toLowerCase();
      await this.client.kubectl(['scale', `deployment/${name}-operator`, `--namespace=${name}`, '--replicas=0']);
    }
    this.repeat(30_000, () => this.resetHungGuests());
  }

  /** Plays a load balancer until the end. It only hands out addresses that lead to the node, whose kube-proxy does the rest. */
  async offerLoadBalancers() {
    await run(['ip', 'route', 'add', `${BALANCED}.0/24`, 'via', this.address]);
    let last = 0;
    this.repeat(5000, async () => {
      const { items } = await this.client.get('services', '--all-namespaces', '--field-selector=spec.type=LoadBalancer');
      for (const { metadata } of items.filter(({ status }) => !status.loadBalancer.ingress)) {
        const patch = JSON.stringify({ status: { loadBalancer: { ingress: [{ ip: `${BALANCED}.${++last}` }] } } });
        await this.client.kubectl(['patch', 'service', metadata.name, `--namespace=${metadata.namespace}`, '--subresource=status', `--patch=${patch}`]);
      }
    });
  }

  create(...items: object[]) {
    const input = JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
    return this.client.kubectl(['create', '--filename=-'], { input, timeoutMs: 120_000 });
  }

  /** What a namespace has of the kinds that a cluster makes, without the ConfigMap that Kubernetes puts there. */
  async objectsIn(namespace: string) {
    const kinds = 'virtualmachines,virtualmachineinstances,datavolumes,persistentvolumeclaims,services,deployments,secrets,configmaps,roles,networkpolicies';
    const names = await this.client.kubectl(['get', kinds, `--namespace=${namespace}`, '--output=name']);
    return names.split('\n').filter(name => name && name !== 'configmap/kube-root-ca.crt');
  }

  /** Keeps the node's journal, and the logs of the pods that it has now, the guests' consoles among them. */
  async saveLogs(name: string) {
    const node = this.lab.node(NODE);
    const folder = path.join(LOGS, name);
    fs.rmSync(folder, { recursive: true, force: true });
    fs.cpSync(node.path('/var/log/pods'), folder, { recursive: true });
    fs.writeFileSync(path.join(folder, 'journal.log'), await node.journal());
  }

  stop() {
    this.isStopped = true;
    return this.lab.close();
  }

  private repeat(pauseMs: number, action: () => Promise<unknown>) {
    void (async () => {
      for (; !this.isStopped; await sleep(pauseMs)) {
        await action().catch(error => process.stderr.write(`This will be tried again: ${error.message}\n`));
      }
    })();
  }

  /** Now and then, the second processor of an emulated guest gets no timer ticks, and the kernel never starts systemd. */
  private async resetHungGuests() {
    const pods = this.lab.node(NODE).path('/var/log/pods');
    for (const folder of fs.readdirSync(pods)) {
      const log = path.join(pods, folder, 'guest-console-log/0.log');
      const boot = fs.existsSync(log) ? fs.readFileSync(log, 'utf8').split('Linux version').at(-1)! : '';
      if (!boot.includes('Possible timer handling issue') || boot.includes('systemd[1]')) continue;
      const [namespace, pod] = folder.split('_');
      process.stderr.write(`The guest of ${pod} hangs at its boot, and is reset.\n`);
      await this.client.kubectl(['exec', pod, `--namespace=${namespace}`, '--container=compute', '--', 'sh', '-c', 'virsh reset $(virsh list --name)']);
    }
  }

  private async prepareNode() {
    const node = this.lab.node(NODE);
    // This folder lies directly on the machine's disk, so a hard link brings the archive in without a copy.
    const archive = '/var/lib/kubelet/images.tar';
    fs.linkSync(path.join(CACHE, 'infra-images/images.tar'), node.path(archive));
    await node.exec('ctr --namespace k8s.io images import "$1"', archive);
    await node.exec('mkdir -p /dev/net "$@"; mknod --mode 0666 /dev/net/tun c 10 200', ...VOLUME_FOLDERS);
  }
}
