/* Stock nodes behind one link of 100 Mbit/s. The lab has "deploy" only on KubeVirt, and kubeadm's manual only on libvirt. */
import { followKubeadmManual, PREPARE_ONLY } from './by-manual';
import { compressedImages } from './compressed-images';
import { report, secondsOf } from './figures';
import { printTimeline } from './timeline';
import { KINDS } from '../contract/crds';
import { DeployedCluster } from '../lab/harness/deployed';
import { inLab, Lab } from '../lab/harness/lab';
import { Mirror } from '../lab/harness/mirror';
import { compiled } from '../support/command';
import { shell } from '../support/process';
import { temporaryFolder } from '../support/synth';

const LINK = { bitsPerSecond: 100e6, images: compressedImages() };
const nodes = (count: number) => ({ controllers: { count: 3 }, workerPools: { general: { count: count - 3 } } });

/** A layer is the same in every repository. */
function megabytesOf({ sent }: Mirror) {
  const largest = new Map(sent.toSorted((a, b) => a.bytes - b.bytes).map(({ url, bytes }) => [url.replace(/^\/v2\/.*\/blobs\/|\?.*/g, ''), bytes]));
  const [all, oneCopy] = [sent.map(({ bytes }) => bytes), [...largest.values()]].map(list => list.reduce((sum, bytes) => sum + bytes, 0) / 1e6);
  return { all, oneCopy };
}

async function timed(title: string, lab: Lab, action: () => Promise<unknown>) {
  const startedAt = Date.now();
  const seconds = await secondsOf(action).finally(() => printTimeline(lab, startedAt));
  process.stdout.write(`${title} took ${seconds.toFixed(1)} s\n`);
  return seconds;
}

/** The time is that of the whole command, which ends when the cluster is healthy and as described. */
async function deployed(count: number, { cache = '', isStock = true, isCut = false, earlier = '' }) {
  const cluster = Object.assign(new DeployedCluster(nodes(count)), { isStock });
  const { lab, infra } = cluster;
  const mirror = Object.assign(lab.mirror, LINK);
  try {
    if (earlier) await shell('cp "$1"/mirror* "$2"', earlier, mirror.folder);
    await mirror.start();
    await lab.deploy(cluster.description);
    await infra.start();
    // A new API server holds up the first list of each CRD for a second, and a user's has long been running.
    await infra.server.kubectl(['get', `${KINDS},virtualmachineinstances`]);
    if (cache) await cluster.useCache(cache);
    if (isCut) await mirror.stop();
    const seconds = await timed('The deploy', lab, () => cluster.deployed({}));
    await lab.working();
    return { seconds, mirror, ...megabytesOf(mirror) };
  } finally {
    await lab.saveLogs();
    await cluster.close();
  }
}

const cache = temporaryFolder();
let first: Awaited<ReturnType<typeof deployed>>;

beforeAll(() => void compiled());

test('five nodes: the first cluster', async () => {
  first = await deployed(5, { cache });
  report('the bytes of five nodes, beside one copy of everything', first.all, first.oneCopy, 'MB', 1.05);
});

test('five nodes: the baseline', () => inLab('libvirt', async lab => {
  Object.assign(lab.mirror, LINK);
  await lab.deploy({ ...nodes(5), files: PREPARE_ONLY });
  for (const name of lab.names) Object.assign(lab.node(name), { installed: undefined, writableUsr: true });
  const seconds = await timed('The baseline', lab, async () => {
    await lab.start();
    await followKubeadmManual(lab);
    await lab.working();
  });
  const { all, oneCopy } = megabytesOf(lab.mirror);
  report('the baseline\'s bytes, beside one copy of everything', all, oneCopy, 'MB');
  report('the first cluster, beside the baseline', first.seconds, seconds, 's', 0.35);
}));

test('five nodes: a second cluster with the link cut', async () => {
  const second = await deployed(5, { cache, isCut: true, earlier: first.mirror.folder });
  const installed = await deployed(5, { isStock: false });
  report('a second cluster with the link cut, beside one whose image has the software', second.seconds, installed.seconds, 's', 1.3);
});

test('ten nodes', async () => {
  const { all, oneCopy } = await deployed(10, { cache: temporaryFolder() });
  report('the bytes of ten nodes, beside one copy of everything', all, oneCopy, 'MB', 1.05);
});
