/* A suite's own infra cluster, and a project for one cluster on it. */

import { NAMESPACE } from './guests';
import { InfraCluster } from './infra';
import { namespace } from './manifests';
import { Client } from '../lab/harness/client';
import { command } from '../support/command';
import { eventually, run } from '../support/process';
import { Description, Project } from '../support/synth';

export const CONTROLLER = 'controller-0';
export const WORKER = 'general-0';
const PATIENCE_SECONDS = 900;

export const infra = new InfraCluster();
export const project = new Project('kubevirt');
export const client = new Client(project, PATIENCE_SECONDS);

/** Jest reports only when the whole file has ended, which is many minutes off. */
export function progress(text: string) {
  process.stderr.write(`${new Date().toISOString().slice(11, 19)} ${text}\n`);
}

export function commandIn({ root }: Project) {
  return (...args: string[]) => run(command(...args), { cwd: root, env: infra.env, timeoutMs: 3_000_000, mostErrorLength: 20_000 });
}

export const virtCluster = commandIn(project);

export function patiently<T>(what: string, check: () => Promise<T>) {
  progress(`waiting for ${what}`);
  return eventually(what, check, PATIENCE_SECONDS, 10_000);
}

export function vmName(node: string) {
  return `${project.record.infraId}-${node}`;
}

export function onInfra(...args: string[]) {
  return infra.client.get(...args, `--namespace=${NAMESPACE}`);
}

/** The address of the pod in which the node's VM runs now. */
export async function podAddress(node: string): Promise<string> {
  const { metadata } = await onInfra('virtualmachineinstance', vmName(node));
  const { items } = await onInfra('pods', `--selector=kubevirt.io/created-by=${metadata.uid}`);
  const address = items.find(({ status }) => status.phase === 'Running')?.status.podIP;
  if (!address) throw new Error(`${node} has no running pod`);
  return address;
}

export async function podAddresses(nodes: string[]): Promise<Record<string, string>> {
  return Object.fromEntries(await Promise.all(nodes.map(async node => [node, await podAddress(node)])));
}

/** Waits until the nodes are Ready at their pods' addresses, and carry pods that reach each other. */
export async function working(nodes: string[]) {
  const addresses = await patiently(`the pods of ${nodes}`, () => podAddresses(nodes));
  progress(`waiting for Ready nodes at ${Object.values(addresses)}`);
  await client.nodesReady(addresses);
  await client.podsReachEachOther(nodes);
  return addresses;
}

/** A test that reports at once and keeps the logs. The steps after a failed one are still tried. */
export function step(name: string, action: () => Promise<unknown>) {
  test(name, async () => {
    try {
      await action();
      progress(`passed: ${name}`);
    } catch (error) {
      progress(`FAILED: ${name}\n${(error as Error).message}`);
      throw error;
    } finally {
      await infra.saveLogs(name.replace(/\W+/g, '-').slice(0, 60));
    }
  }, 3600_000);
}

/** The infra cluster takes these props too. */
export function startInfraFirst(more = async (): Promise<Description> => ({})) {
  beforeAll(async () => {
    progress('starting the infra cluster');
    await infra.mirror.start();
    await infra.start(await more());
    await infra.create(namespace(NAMESPACE));
  });
  afterAll(() => infra.stop());
}
