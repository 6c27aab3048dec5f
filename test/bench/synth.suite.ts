import fs from 'node:fs';
import path from 'node:path';
import { median, report, secondsOf } from './figures';
import { compiled } from '../support/command';
import { run } from '../support/process';
import { PLATFORMS, Project } from '../support/synth';

const ROUNDS = 3;

/** A whole process, from its start to its end. */
async function synth(project: Project, nodes: number | 'bare') {
  let megabytes = 0;
  const seconds = await secondsOf(async () => {
    megabytes = Number(await run([process.execPath, path.join(__dirname, 'synth-app.js'), compiled(), project.platform, String(nodes)], { cwd: project.root }));
  });
  return { seconds, megabytes };
}

/** Takes turns, so that a busy machine slows both. */
async function medians(...sides: (() => ReturnType<typeof synth>)[]) {
  const runs = sides.map(() => [] as Awaited<ReturnType<typeof synth>>[]);
  for (let round = 0; round < ROUNDS; round++) for (const [index, side] of sides.entries()) runs[index].push(await side());
  return runs.map(each => ({ seconds: median(each.map(({ seconds }) => seconds)), megabytes: median(each.map(({ megabytes }) => megabytes)) }));
}

beforeAll(() => void compiled());

describe.each(PLATFORMS)('synth for %s', platform => {
  async function later(nodes: number) {
    const project = new Project(platform);
    await synth(project, nodes);
    return { project, again: () => synth(project, nodes) };
  }

  test('of 500 nodes', async () => {
    const { project, again } = await later(500);
    fs.writeFileSync(path.join(project.root, 'output.json'), JSON.stringify(platform === 'libvirt' ? project.terraform : project.manifests));
    const [ours, bare] = await medians(again, () => synth(project, 'bare'));
    report(`${platform}, 500 nodes beside the bare CDK, time`, ours.seconds, bare.seconds, 's', 2);
    report(`${platform}, 500 nodes beside the bare CDK, memory`, ours.megabytes, bare.megabytes, 'MB', 2);
  });

  test('of 1,000 nodes', async () => {
    const [large, small] = await medians((await later(1000)).again, (await later(100)).again);
    report(`${platform}, 1,000 nodes beside 100, time`, large.seconds, small.seconds, 's', 10);
    report(`${platform}, 1,000 nodes beside the limit, memory`, large.megabytes, 500, 'MB', 1);
  });

  test('for the first time', async () => {
    const [first, second] = await medians(() => synth(new Project(platform), 5), (await later(5)).again);
    report(`${platform}, a first synth of 5 nodes beside a later one`, first.seconds, second.seconds, 's', 2);
  });
});
