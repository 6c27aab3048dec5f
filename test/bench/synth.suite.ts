import fs from 'node:fs';
import path from 'node:path';
import { median, report, secondsOf, takingTurns } from './figures';
import { compiled } from '../support/command';
import { run } from '../support/process';
import { PLATFORMS, Project } from '../support/synth';

/** A whole process, from its start to its end. */
async function synth(project: Project, nodes: number | 'bare') {
  let megabytes = 0;
  const seconds = await secondsOf(async () => {
    megabytes = Number(await run([process.execPath, path.join(__dirname, 'synth-app.js'), compiled(), project.platform, String(nodes)], { cwd: project.root }));
  });
  return { seconds, megabytes };
}

async function medians(rounds: number, ...sides: (() => ReturnType<typeof synth>)[]) {
  return (await takingTurns(rounds, ...sides))
    .map(each => ({ seconds: median(each.map(({ seconds }) => seconds)), megabytes: median(each.map(({ megabytes }) => megabytes)) }));
}

beforeAll(() => void compiled());

describe.each(PLATFORMS)('synth for %s', platform => {
  /** A project whose identity exists, so that the random time for its RSA keys is not measured. */
  async function synthesizedWith(nodes: number) {
    const project = new Project(platform);
    await synth(project, nodes);
    return { project, again: () => synth(project, nodes) };
  }

  test('of 50 and of 500 nodes', async () => {
    const { project, again } = await synthesizedWith(50);
    const output = platform === 'libvirt' ? project.terraform : project.manifests;
    fs.writeFileSync(path.join(project.root, 'output.json'), JSON.stringify(output));
    const [small, bare, large] = await medians(3, again, () => synth(project, 'bare'), (await synthesizedWith(500)).again);
    report(`${platform}, 50 nodes beside the bare CDK, time`, small.seconds, bare.seconds, 's', 2);
    report(`${platform}, 500 nodes beside 50, time`, large.seconds, small.seconds, 's', 10);
    report(`${platform}, 500 nodes beside 50, memory`, large.megabytes, small.megabytes, 'MB', 10);
  });
});
