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
  async function later(nodes: number) {
    const project = new Project(platform);
    await synth(project, nodes);
    const again = () => synth(project, nodes);
    const uncached = () => {
      fs.rmSync(path.join(project.assets, 'cache.json'));
      return again();
    };
    return { project, again, uncached };
  }

  test('of 500 nodes', async () => {
    const { project, again, uncached } = await later(500);
    fs.writeFileSync(path.join(project.root, 'output.json'), JSON.stringify(platform === 'libvirt' ? project.terraform : project.manifests));
    const grown = await later(499);
    const withNewWorker = async () => await grown.again() && synth(grown.project, 500);
    const [ours, bare, ...others] = await medians(3, again, () => synth(project, 'bare'), withNewWorker, uncached);
    report(`${platform}, 500 nodes beside the bare CDK, time`, ours.seconds, bare.seconds, 's', 2);
    report(`${platform}, 500 nodes beside the bare CDK, memory`, ours.megabytes, bare.megabytes, 'MB', 2);
    for (const [index, when] of ['one of them new', 'every seed rendered anew'].entries()) {
      report(`${platform}, 500 nodes, ${when}, time`, others[index].seconds, bare.seconds, 's', 2);
      report(`${platform}, 500 nodes, ${when}, memory`, others[index].megabytes, bare.megabytes, 'MB', 2);
    }
  });

  test('of 1,000 nodes, every seed rendered anew', async () => {
    const [large, small] = await medians(3, (await later(1000)).uncached, (await later(100)).uncached);
    report(`${platform}, 1,000 nodes beside 100, time`, large.seconds, small.seconds, 's', 10);
    report(`${platform}, 1,000 nodes beside the limit, memory`, large.megabytes, 500, 'MB', 1);
  });

  test('for the first time', async () => {
    // The search for primes takes a random time.
    const [first, second] = await medians(11, () => synth(new Project(platform), 5), (await later(5)).again);
    report(`${platform}, a first synth of 5 nodes beside a later one`, first.seconds, second.seconds, 's', 2);
  });
});
