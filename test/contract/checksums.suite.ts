import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { DebianNode } from './debian-node';
import { StandIn } from './stand-in';

const sha256 = (content: string | Buffer) => createHash('sha256').update(content).digest('hex');

describe('a node', () => {
  const program = (version: string, more = '') => `#!/bin/sh\necho v${version}\n${more}`;
  const pathOf = (name: string, version = '1.34.3') => `/release/v${version}/bin/linux/amd64/${name}`;
  const pinned = { [`https://dl.k8s.io${pathOf('kubelet')}`]: sha256(program('1.34.3')) };

  /** The mirror's own checksum agrees with whatever it serves. */
  function serve(node: DebianNode, file: string, content: string) {
    node.write(`/mirror${file}`, content);
    node.write(`/mirror${file}.sha256`, sha256(content));
  }

  const install = (node: DebianNode, name: string, version = '1.34.3') =>
    node.call(`KUBERNETES_MIRROR=file:///mirror KUBERNETES_VERSION=${version}; download_once install_kubernetes_program ${name} --version`);

  test('refuses a forged program whose mirror vouches for it, and takes the pinned one with no checksum file', async () => {
    const node = await DebianNode.create({ checksums: pinned });
    serve(node, pathOf('kubelet'), program('1.34.3', '# forged'));
    expect(await install(node, 'kubelet')).toMatchObject({ code: 1, stderr: expect.stringMatching(`the prop checksums gives ${Object.values(pinned)}`) });
    expect(fs.existsSync(node.path('/opt/bin/kubelet'))).toBe(false);

    serve(node, pathOf('kubelet'), program('1.34.3'));
    fs.rmSync(node.path(`/mirror${pathOf('kubelet')}.sha256`));
    expect(await install(node, 'kubelet')).toMatchObject({ code: 0 });
    expect(node.read('/opt/bin/kubelet')).toBe(program('1.34.3'));
  });

  test('refuses another release of a pinned program, and trusts the mirror for a program that has no pin', async () => {
    const node = await DebianNode.create({ checksums: pinned });
    serve(node, pathOf('kubelet', '1.35.8'), program('1.35.8'));
    serve(node, pathOf('kubectl'), program('1.34.3'));
    expect(await install(node, 'kubelet', '1.35.8')).toMatchObject({ code: 1, stderr: expect.stringContaining('checksums gives none for it') });
    expect(await install(node, 'kubectl')).toMatchObject({ code: 0 });
  });

  test('installs runc and the CNI plugins by the checksum files that their publishers put beside them', async () => {
    const node = await DebianNode.create();
    const [runc, plugins] = ['/mirror/opencontainers/runc/releases/download/v1.4.3', 'cni-plugins-linux-amd64-v1.9.1.tgz'];
    node.write(`${runc}/runc.amd64`, 'runc');
    node.write(`${runc}/runc.sha256sum`, `${sha256('other')}  runc.arm64\n${sha256('runc')}  runc.amd64\n`);
    for (const name of ['bridge', 'loopback']) node.write(`/tmp/${name}`, name);
    await node.publish('.', `containernetworking/plugins/releases/download/v1.9.1/${plugins}`, `${plugins}.sha256`);
    await node.call('GITHUB_MIRROR=file:///mirror; download_once download_runc; download_once download_cni_plugins');
    expect(['/opt/bin/runc', '/opt/cni/bin/bridge', '/opt/cni/bin/loopback'].map(file => node.read(file))).toEqual(['runc', 'bridge', 'loopback']);
  });

  test('holds the file of every other program against its own pin', async () => {
    const github = (repository: string, version: string, file: string) => `https://github.com/${repository}/releases/download/v${version}/${file}`;
    const downloads = {
      'download_containerd': github('containerd/containerd', '2.3.4', 'containerd-2.3.4-linux-amd64.tar.gz'),
      'download_runc': github('opencontainers/runc', '1.4.3', 'runc.amd64'),
      'download_cni_plugins': github('containernetworking/plugins', '1.9.1', 'cni-plugins-linux-amd64-v1.9.1.tgz'),
      'download_etcdutl 3.6.4': github('etcd-io/etcd', '3.6.4', 'etcd-v3.6.4-linux-amd64.tar.gz'),
      'download_helm file:///mirror 4.2.4': 'https://get.helm.sh/helm-v4.2.4-linux-amd64.tar.gz',
    };
    const node = await DebianNode.create({ checksums: Object.fromEntries(Object.values(downloads).map(url => [url, sha256(url)])) });
    for (const [command, url] of Object.entries(downloads)) {
      node.write(`/mirror${new URL(url).pathname}`, 'forged');
      expect(await node.call(`. /opt/virt-cluster/lib/helm.sh; GITHUB_MIRROR=file:///mirror; download_once ${command}`))
        .toMatchObject({ code: 1, stderr: expect.stringContaining(`${sha256('forged')}, but the prop checksums gives ${sha256(url)}.`) });
    }
  });
});

test.each(['terraform', 'tofu'] as const)('%s refuses an image with another checksum, and needs no file once it is deployed', async tool => {
  const image = Buffer.concat([Buffer.from('QFI\xfb', 'latin1'), Buffer.alloc(100)]);
  const cluster = new StandIn(tool, { image: { os: 'debian-13', url: 'a ${b}.qcow2', sha256: sha256(image) } });
  const file = path.join(cluster.project.root, 'a ${b}.qcow2');
  const forged = Buffer.concat([image, Buffer.from('forged')]);
  fs.writeFileSync(file, forged);
  expect(await cluster.edit({}).refusal()).toContain(`The image a \${b}.qcow2 has the SHA-256 ${sha256(forged)}, but image.sha256 is ${sha256(image)}.`);

  fs.writeFileSync(file, image);
  expect(await cluster.plan('-out=saved')).toMatchObject({ code: 0 });
  fs.writeFileSync(file, forged);
  expect(await cluster.tryApply('saved')).toMatchObject({ code: 1 });

  fs.writeFileSync(file, image);
  await cluster.apply();
  fs.rmSync(file);
  expect(await cluster.plan()).toMatchObject({ code: 0, changes: [] });
  fs.writeFileSync(file, forged);
  await cluster.apply('-destroy');
});
