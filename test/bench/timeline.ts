import fs from 'node:fs';
import path from 'node:path';
import { Lab } from '../lab/harness/lab';
import { Machine } from '../lab/harness/machine';

type Moment = [at: number, what: string];

const PROGRAMS = ['bin/kubeadm', 'bin/containerd', 'bin/kubelet', 'bin/kubectl', 'cni/bin/bridge'].map(name => `/opt/${name}`);

async function momentsOf(node: Machine): Promise<Moment[]> {
  const journal = await node.journal('--output', 'short-unix');
  const first = (pattern: RegExp) => [...new Map([...journal.matchAll(pattern)].reverse().map(([, at, what]) => [what, Number(at) * 1000]))];
  const logged = [/^(\S+) .* (Journal started)/gm, /^(\S+) .* phase: (\w+)$/gm, /^(\S+) .*ImageCreate event name:\W+\S*\/([\w-]+):/gm].flatMap(first);
  return [
    ...logged.map(([what, at]): Moment => [at, what]),
    ...PROGRAMS.filter(file => node.has(file)).map((file): Moment => [fs.statSync(node.path(file)).ctimeMs, path.basename(file)]),
  ];
}

/** Prints when each large download ended, and when each node had its programs and images and began each phase. */
export async function printTimeline(lab: Lab, startedAt: number) {
  const line = (name: string, moments: Moment[]) => `${name}: ${moments.filter(([at]) => at > startedAt).sort(([a], [b]) => a - b)
    .map(([at, what]) => `${((at - startedAt) / 1000).toFixed(0)} s ${what}`).join(', ')}\n`;
  const downloads = lab.mirror.sent.filter(({ bytes }) => bytes > 1e7)
    .map(({ url, endedAt }): Moment => [endedAt, path.basename(url.replace(/\/blobs\/.*/, ''))]);
  process.stdout.write(line('the link', downloads));
  for (const name of lab.names) process.stdout.write(line(name, await momentsOf(lab.node(name))));
}
