/* A check for each feature that is on. */

import http from 'node:http';
import { claim, claimPod, ingress, policy, PORT, SECOND_PORT, serverPod, service } from './objects';
import { logOf, Server, serverOf, urlOf, wget, Workspace } from './workspace';
import { COMPONENT_LABEL } from '../../description/labels';
import { KubeObject, listIn } from '../kube/client';
import { check, insist } from '../session/checks';
import { Check } from '../session/driver';
import { ClientError, orError } from '../session/errors';
import { until } from '../session/process';
import { Session } from '../session/session';

/** How long this machine tries an address that answers inside the cluster. It may have no route there. */
const OUTSIDE_SECONDS = 10;

/** The pods that run, with the one on the best node for a workload first. */
type FeatureCheck = (space: Workspace, servers: Server[], name: string) => Promise<Check>;

interface Exposed {
  status: { loadBalancer?: { ingress?: { ip?: string; hostname?: string }[] } };
}

/** Waits until each of these commands, run in a pod, is answered by one of the pods. */
function awaitAnswers(space: Workspace, servers: Server[], commands: Record<string, string>): Promise<unknown> {
  return space.until('an answer', async () => {
    const answers = await space.run(servers[0], Object.values(commands));
    const wrong = answers.findIndex(answer => !servers.some(({ node }) => node === answer));
    insist(wrong < 0, `${Object.keys(commands)[wrong]}: ${answers[wrong]}`);
    return true;
  });
}

async function keepsData(space: Workspace, node: string, name: string, storageClass: string): Promise<void> {
  await space.apply(claim(name, storageClass));
  const scripts = { writer: `echo ${space.name} >/tmp/file && sync`, reader: `grep -q ${space.name} /tmp/file` };
  for (const [role, script] of Object.entries(scripts)) {
    const pod = `${name}-${role}`;
    await space.apply(claimPod(pod, node, space.image, name, script));
    const ended = await orError(space.awaitPod(pod, one => /Succeeded|Failed/.test(one.status.phase) && one));
    if (!(ended instanceof ClientError) && ended.status.phase === 'Succeeded') continue;
    const fault = ended instanceof ClientError
      ? await space.warningOf(name) ?? ended.message
      : `the ${role} has failed: ${await space.faultOf(pod, ended)}`;
    throw new ClientError(`${storageClass}: ${fault}`);
  }
}

function volumesOf(provisioner: string, fix: string): FeatureCheck {
  return (space, [{ node }], name) => check(name, fix, async () => {
    const classes = (await space.kubectl.list<{ provisioner: string }>('storageclasses'))
      .filter(one => one.provisioner === provisioner).map(({ metadata }) => metadata.name);
    insist(classes.length > 0, `No StorageClass has the provisioner ${provisioner}`);
    for (const [index, one] of classes.entries()) await keepsData(space, node, `${name}-${index}`, one);
    return `A pod reads what another has written to a volume of ${classes.join(', ')}`;
  });
}

function fetchHere(url: string): Promise<string> {
  return new Promise<string>((resolve, reject) => {
    http.get(url, { agent: false, signal: AbortSignal.timeout(3000) }, response => {
      response.toArray().then(chunks => resolve(chunks.join('').trim()), reject);
    }).on('error', reject);
  }).catch(() => '');
}

/** Inside the cluster kube-proxy answers in the balancer's place, so only this machine can show that it works. */
function loadBalancer(fix: string): FeatureCheck {
  return async (space, servers, name) => {
    let url = '';
    const inside = await check(name, fix, async () => {
      await space.apply(service('balanced', { type: 'LoadBalancer' }));
      url = await space.until('an address', async () => {
        const [given] = (await space.kubectl.get<Exposed>('service', 'balanced'))?.status.loadBalancer?.ingress ?? [];
        if (given) return urlOf(given.ip ?? given.hostname!, 80);
        throw new ClientError(await space.warningOf('balanced') ?? 'the Service has none');
      });
      await awaitAnswers(space, servers, { [url]: wget(url) });
      return url;
    });
    if (inside.result !== 'ok') return inside;
    const advice = 'That is expected if this machine has no route there. If it has one, nothing announces the address';
    return check(name, advice, async () => {
      const answered = await orError(until(url, OUTSIDE_SECONDS, async () => {
        const answer = await fetchHere(url);
        return servers.some(({ node }) => node === answer);
      }));
      insist(answered === true, `${url} answers inside the cluster, but not this machine`);
      return `This machine reaches a Service at ${url}`;
    }, 'warning');
  };
}

/** The open port shows that it is the policy which stops a connection, and no fault. */
const networkPolicy: FeatureCheck = (space, servers, name) => check(name,
  'Read the log of what enforces policies: kube-network-policies, Cilium or Calico', async () => {
    await space.apply(serverPod('guarded', servers[0].node, space.image));
    const { addresses: [address], node } = await space.awaitPod('guarded', serverOf);
    const commands = [PORT, SECOND_PORT].map(port => wget(urlOf(address, port)));
    const awaitPorts = (what: string, isSecondOpen: boolean): Promise<boolean> => space.until(what, async () => {
      for (const client of servers.slice(0, 2)) {
        const [first, second] = await space.run(client, commands);
        insist(first === node, `${client.node} to the allowed port: ${first}`);
        const isOpen = second === node;
        insist(isOpen === isSecondOpen, `${client.node} to the other port: ${isOpen ? 'it is open' : second}`);
      }
      return true;
    });
    await awaitPorts('connections without a policy', true);
    await space.apply(policy('guarded'));
    await awaitPorts('the policy to deny a connection', false);
    return 'A policy denies one connection, and allows another';
  });

const metrics: FeatureCheck = (space, servers, name) => check(name, logOf('deployment/metrics-server'), () =>
  space.until('metrics', async () => {
    const text = await space.kubectl.run(['get', '--raw', '/apis/metrics.k8s.io/v1beta1/nodes']);
    const measured = listIn<KubeObject>(text, 'metrics').map(({ metadata }) => metadata.name);
    const lacking = servers.map(({ node }) => node).filter(node => !measured.includes(node));
    insist(lacking.length === 0, `there are none of ${lacking.join(', ')}`);
    return 'Every node reports its use of CPU and memory';
  }));

const ingressController: FeatureCheck = (space, servers, name) => check(name, logOf('daemonset/traefik'), async () => {
  const { dnsDomain, ingressPort } = space.session.description;
  const host = `${space.name}.apps.${dnsDomain}`;
  const takers = (await space.session.nodes()).filter(vm => vm.takesIngress).map(vm => vm.name);
  await space.apply(ingress('routed', host));
  const [{ ip }] = await space.until('the Ingress to get an address', async () =>
    (await space.kubectl.get<Exposed>('ingress', 'routed'))?.status.loadBalancer?.ingress);
  // On KubeVirt the Ingress has only a name, and the infra cluster's Service leads to the nodes.
  const addresses = [ip ?? [], servers.filter(one => takers.includes(one.node)).map(one => one.nodeAddress)].flat();
  insist(addresses.length > 0, 'No node that runs takes the ingress\'s traffic');
  await awaitAnswers(space, servers, Object.fromEntries(addresses.map(address =>
    [address, wget(urlOf(address, ingressPort!), '--header', `Host: ${host}`)])));
  return `An Ingress answers at ${ip ? `${ip} and at ` : ''}each of its nodes`;
});

const CHECKS: Record<string, FeatureCheck> = {
  storage: volumesOf('rancher.io/local-path', logOf('deployment/local-path-provisioner')),
  csi: volumesOf('csi.kubevirt.io', 'Look at the DataVolume and at the log of the CSI driver in the infra cluster'),
  loadBalancer: loadBalancer(`Its range may be used up. ${logOf('deployment/metallb-controller')}`),
  cloudProvider: loadBalancer('The infra cluster must give addresses to its own Services of the type LoadBalancer. '
    + 'If it does, read the log of the cloud provider there'),
  networkPolicy,
  metrics,
  ingressController,
};

/** By their props' names. On KubeVirt, `features.loadBalancer` is `cloudProvider`. */
export function featuresOf({ description, driver }: Session): string[] {
  const components = (driver.infraObjects?.() as KubeObject[] | undefined ?? [])
    .map(({ metadata }) => metadata.labels?.[COMPONENT_LABEL]);
  return [
    ...description.features,
    ...components.includes('csi') ? ['csi'] : [],
    ...components.includes('cloud-provider') ? ['cloudProvider'] : [],
  ];
}

export function checkFeature(space: Workspace, servers: Server[], name: string): Promise<Check> {
  return CHECKS[name](space, servers, name);
}
