/* The command's deliveries, with the node's own scripts on Debian and the real containerd. Pipes stand in for SSH. */
import { ChildProcess, spawn } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { Transform } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { DebianNode } from './debian-node';
import { writeBundle } from '../../lib/operations/downloads/bundle';
import { delivering } from '../../lib/operations/downloads/delivery';
import { loadImage } from '../../lib/operations/downloads/load';
import { Driver } from '../../lib/operations/session/driver';
import { scriptCalling, syncScript } from '../../lib/operations/session/node-scripts';
import { Nodes } from '../../lib/operations/session/nodes';
import { run } from '../../lib/operations/session/process';
import { Session } from '../../lib/operations/session/session';
import { tar } from '../../lib/util/tar';
import { ChartRepository, HELM } from '../support/charts';
import { Containerd } from '../support/containerd';
import { eventually, shell } from '../support/process';
import { Publisher, sha256 } from '../support/publisher';
import { seedOf } from '../support/seed';
import { Description, synthesized, temporaryFolder } from '../support/synth';

const KUBELET = '/release/v1.34.3/bin/linux/amd64/kubelet';
const INSTALL = 'download_once install_kubelet';
const pod = (image: string) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' }, spec: { containers: [{ name: 'a', image }] } });

let publisher: Publisher;
process.env.PATH = [Publisher.kubeadmFolder(), path.dirname(HELM), process.env.PATH].join(':');
beforeEach(async () => {
  publisher = await new Publisher().start();
  process.env.VIRT_CLUSTER_CACHE_DIR = temporaryFolder();
});
afterEach(() => publisher.stop());

async function cluster(description: Description = {}, platform = {}) {
  const project = synthesized('kubevirt', { ...publisher.props, cni: 'none', kubevirt: { accelerator: 'tcg', ...platform }, ...description });
  const { files } = seedOf(project, 'controller-0');
  const node = await DebianNode.create({}, files);
  const [told, couriers] = [[] as string[], [] as ChildProcess[]];
  const link = { delayMs: 0 };
  const inNode = (script: string, call: readonly string[]) => [node.path(''), 'bash', '-c', scriptCalling(script, call)];
  const remote: Nodes = {
    call: (_, script, [call], options) => run('chroot', inNode(script, call), options),
    async open(_, script, call) {
      const child = spawn('chroot', inNode(script, call));
      couriers.push(child);
      const slow = new Transform({ transform: (chunk, __, done) => void setTimeout(done, link.delayMs, null, chunk) });
      const { stdout } = child;
      child.on('exit', () => stdout.destroy());
      return Object.assign(child, { stdout: child.stdout.pipe(slow) });
    },
  };
  const session = (bundle?: string): Session => new Session({ assets: project.assets, bundle, onProgress: line => told.push(line) }, ({ assets }) =>
    ({ machines: {}, vms: async () => assets.description.vms.map(vm => ({ ...vm, state: 'running' })) }) as unknown as Driver, remote);
  /** Runs this while a command serves the node. */
  const served = <T>(action: (session: Session) => Promise<T>, bundle?: string) =>
    delivering(session(bundle), own => own.supply.during(own.description.vms, () => action(own)));
  const withContainerd = (major: number, action: (containerd: Containerd) => Promise<unknown>) => new Containerd(major, files).while(async containerd => {
    node.write('/run/containerd/containerd.sock', '');
    node.write('/opt/bin/ctr', '');
    await shell('mount --bind "$1" "$2"; mount --bind "$3" "$4"',
      containerd.socket, node.path('/run/containerd/containerd.sock'), containerd.program.replace(/containerd$/, 'ctr'), node.path('/opt/bin/ctr'));
    await action(containerd);
  });
  return { node, told, couriers, link, session, served, withContainerd };
}

const stock = (session: Session) => session.supply.imageSteps(session.description.vms)[0].run();
const hasKubelet = (node: DebianNode) => node.read('/opt/bin/kubelet') === Publisher.program(KUBELET);
const asked = () => publisher.requests.filter(file => file === KUBELET).length;

/** The first request for the kubelet gets no answer. */
function holdFirst() {
  publisher.answers.set(KUBELET, () => publisher.answers.delete(KUBELET));
  return eventually('a request', () => asked() > 0, 20, 20);
}

test('a second node gets a program although the publisher is gone', async () => {
  const [first, second] = [await cluster(), await cluster()];
  await first.served(() => first.node.call(INSTALL));
  await publisher.stop();
  expect(await second.served(() => second.node.call(INSTALL))).toMatchObject({ code: 0, stderr: '' });
  expect([hasKubelet(first.node), hasKubelet(second.node), asked()]).toEqual([true, true, 1]);
  await eventually('the courier to clear up', () => !fs.readdirSync(second.node.path('/var/lib/virt-cluster')).join().includes('parcels'), 5, 20);
});

test('a node downloads for itself what the command cannot get, and says when its checksum is wrong', async () => {
  const { node, served, told } = await cluster();
  publisher.answers.set(KUBELET, 'forged');
  expect(await served(() => node.call(INSTALL))).toMatchObject({ code: 1, stderr: expect.stringContaining('wrong checksum') });
  expect([told, fs.existsSync(node.path('/opt/bin/kubelet'))]).toEqual([[expect.stringMatching(/^Nodes download .* themselves/)], false]);
});

test.each(['SIGKILL', 'the end of its input'])('a node goes on by itself when its courier ends by %s', async how => {
  const { node, served, couriers } = await cluster();
  const held = holdFirst();
  await served(async () => {
    const installing = node.call(INSTALL);
    await held;
    if (how === 'SIGKILL') couriers[0].kill(how);
    else couriers[0].stdin!.end();
    expect(await installing).toMatchObject({ code: 0 });
  });
  expect(hasKubelet(node)).toBe(true);
});

test('a command that comes late takes over the node\'s own download', async () => {
  const { node, session } = await cluster();
  const [held, installing] = [holdFirst(), node.call(INSTALL)];
  await held;
  await delivering(session(), async own => {
    own.supply.watch(own.description.vms);
    expect(await installing).toMatchObject({ code: 0, stderr: '' });
  });
  expect(hasKubelet(node)).toBe(true);
});

test('a node that is far away is left to itself', async () => {
  const { node, served, told, link } = await cluster({}, { accelerator: undefined });
  link.delayMs = 60;
  await served(() => node.call(INSTALL));
  expect([told, hasKubelet(node), fs.readdirSync(process.env.VIRT_CLUSTER_CACHE_DIR!)]).toEqual([[expect.stringContaining('is slow')], true, []]);
});

describe.each([1, 2])('containerd %i', major => {
  test('has the delivered images under their publisher\'s digests, and those of a bundle pinned', async () => {
    const digest = `sha256:${sha256(publisher.index('other').bytes)}`;
    const manifest = [pod('app:1'), { ...pod(`r.test/other:2@${digest}`), metadata: { name: 'b' } }];
    const { served, session, withContainerd } = await cluster({ addons: [{ name: 'a', manifest }] });
    await withContainerd(major, async containerd => {
      await served(stock);
      const app = `docker.io/library/app@sha256:${sha256(publisher.index('library/app').bytes)}`;
      expect(await containerd.imageStatus('app:1')).toEqual({ text: expect.stringContaining(app), isPinned: false });
      await containerd.imageStatus(`r.test/other:2@${digest}`);

      const { file } = await writeBundle(session(), path.join(temporaryFolder(), 'bundle'));
      await publisher.stop();
      await served(stock, file);
      await eventually('the pin', async () => (await containerd.imageStatus('registry.k8s.io/e2e-test-images/busybox:1.37.0-1')).isPinned, 10, 50);
    });
  });

  test('takes an archive of Docker\'s from "image load" and pins it, and refuses what is none', async () => {
    const { session, withContainerd } = await cluster();
    const layer = tar([['file', Buffer.from('content')]]);
    const config = { architecture: 'amd64', os: 'linux', rootfs: { type: 'layers', diff_ids: [`sha256:${sha256(layer)}`] } };
    const manifest = [{ Config: 'config.json', RepoTags: ['shop:dev'], Layers: ['layer.tar'] }];
    const archive = tar([['layer.tar', layer], ...Object.entries({ config, manifest })
      .map(([name, content]): [string, Buffer] => [`${name}.json`, Buffer.from(JSON.stringify(content))])]);
    const folder = temporaryFolder();
    fs.writeFileSync(`${folder}/shop.tar.gz`, gzipSync(archive));
    fs.writeFileSync(`${folder}/shop.tar`, archive);
    fs.writeFileSync(`${folder}/podman`, `#!/bin/sh\n[ "$1 $2 $5" = 'save --output shop:dev' ] && exec /bin/cp ${folder}/shop.tar "$3"\necho unknown >&2; exit 1`, { mode: 0o755 });
    fs.writeFileSync(`${folder}/docker`, '#!/bin/sh\necho no daemon >&2; exit 1', { mode: 0o755 });
    process.env.PATH = `${folder}:${process.env.PATH}`;
    await withContainerd(major, async containerd => {
      for (const given of [`${folder}/shop.tar.gz`, 'shop:dev']) {
        expect(await loadImage(session(), given, {})).toEqual([{ node: 'controller-0', images: ['docker.io/library/shop:dev'] }]);
      }
      await eventually('the pin', async () => (await containerd.imageStatus('shop:dev')).isPinned, 10, 50);
      expect(await loadImage(session(), `${folder}/docker`, {})).toMatchObject([{ images: [], error: expect.stringContaining('ctr: ') }]);
      await expect(loadImage(session(), 'typo', {})).rejects.toThrow(/neither a file nor a local image:\n {2}docker: no daemon\n {2}podman: unknown/);
      await expect(loadImage(session(), 'shop:dev', { pool: 'gpu' })).rejects.toThrow('no node in a pool "gpu"');
    });
  });
});

test('with the prop bundle a node needs no command and no publisher, for programs, charts, manifests and their images', async () => {
  const charts = new ChartRepository();
  const chart = await charts.add('shop', '1.0.0', [pod('r.test/shop:{{ .Values.tag }}')]);
  const manifest = JSON.stringify(pod('r.test/operator:1'));
  publisher.answers.set('/charts/index.yaml', fs.readFileSync(`${charts.folder}/index.yaml`)).set('/charts/shop-1.0.0.tgz', chart).set('/a.yaml', manifest);
  publisher.registry.addChart('charts/shop', '1.0.0', chart);
  const addons = [
    { name: 'listed', helm: { repository: `${publisher.url.replace('//', '//me:hunter2@')}/charts`, chart: 'shop', version: '1.0.0', values: { tag: 'a' } } },
    { name: 'packed', helm: { chart: `${publisher.url}/charts/shop-1.0.0.tgz`, values: { tag: 'b' } } },
    { name: 'oci', helm: { repository: 'oci://r.test/charts', chart: 'shop', version: '1.0.0', values: { tag: 'c' } } },
    { name: 'plain', url: `${publisher.url}/a.yaml`, sha256: sha256(manifest) },
  ];
  const written = await writeBundle((await cluster({ addons })).session(), path.join(temporaryFolder(), 'bundle'));
  expect(fs.readFileSync(written.file, 'latin1')).not.toContain('hunter2');
  const { node, withContainerd } = await cluster({ addons, bundle: { url: `${publisher.url}/dev.bundle`, sha256: written.sha256 } });
  publisher.requests.length = 0;

  publisher.answers.set('/dev.bundle', 'forged');
  expect(await node.call(INSTALL)).toMatchObject({ code: 1, stderr: expect.stringContaining('but the prop bundle gives') });
  publisher.answers.set('/dev.bundle', fs.readFileSync(written.file));
  await withContainerd(2, async containerd => {
    const { stdout, stderr } = await node.call(`${INSTALL}; for name in addons helm images; do . /opt/virt-cluster/lib/$name.sh; done; take_listed_images
      for ADDON in "$CONFIG"/addons/*; do
        WORK=$(mktemp -d); if [[ $ADDON == *plain* ]]; then cat "$(download_manifest)"; else pull_chart; cat "$WORK"/chart/*; fi | sha256sum
      done`);
    expect([stderr, stdout.match(/\w{64}/g)]).toEqual(['', [chart, chart, chart, manifest].map(sha256)]);
    for (const name of ['shop:a', 'shop:b', 'shop:c', 'operator:1']) await containerd.imageStatus(`r.test/${name}`);
  });
  expect([hasKubelet(node), publisher.requests]).toEqual([true, ['/dev.bundle', '/dev.bundle']]);
});

test('a bundle has the etcd that an upgrade goes through, which a controller takes only with that change', async () => {
  const patches = { kubeadm: { cluster: { etcd: { local: { imageTag: '3.7.0-0' } } } } };
  const { node, session, served, withContainerd } = await cluster({ patches });
  const { file } = await writeBundle(session(), path.join(temporaryFolder(), 'bundle'));
  await publisher.stop();
  node.write('/tmp/change/new/0', '    image: registry.k8s.io/etcd:3.6.11-0\n');
  node.write('/tmp/change/node.env', '');
  const prepare = `CHANGE=/tmp/change WRITES=(/etc/kubernetes/manifests/etcd.yaml); kubeadm() { :; }; . /opt/virt-cluster/lib/images.sh
    ${syncScript('prepare.sh')}
    pull_new_images || true`;
  const etcdImages = async () => (await node.call('ctr --namespace k8s.io images list --quiet')).stdout.match(/etcd:\S+/g);
  await withContainerd(2, async () => {
    await served(stock, file);
    expect(await etcdImages()).toEqual(['etcd:3.7.0-0']);
    await served(() => node.call(prepare), file);
    expect(await etcdImages()).toEqual(['etcd:3.6.11-0', 'etcd:3.7.0-0']);
  });
});

test('sudo finds the node\'s programs, and root gets the administrator\'s kubeconfig unless it has its own', async () => {
  const { node } = await cluster();
  node.write('/opt/bin/ctr', '#!/bin/sh\necho found');
  const script = 'chmod 0440 /etc/sudoers.d/*; visudo -cq; sudo -n ctr; link_kubeconfig; readlink ~root/.kube/config';
  const again = 'rm ~root/.kube/config; echo mine >~root/.kube/config; link_kubeconfig; cat ~root/.kube/config';
  expect(await node.call(`${script}; ${again}`)).toMatchObject({ code: 0, stdout: 'found\n/etc/kubernetes/admin.conf\nmine\n' });
});
