import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { DebianNode } from './debian-node';
import { DEBIAN_AND_UBUNTU_ONLY, INSTALLED, ON_EVERY_SYSTEM, WHERE_THEY_APPLY } from '../bootstrap/node-commands';
import { run, shell } from '../support/process';
import { CACHE } from '../support/tools';

const SOURCES = path.join(__dirname, '../../lib/node');
const words = (text: string) => text.trim().split(/\s+/);

describe('the commands that the scripts call', () => {
  /** Commands that run another, with the position of that one among their words. */
  const WRAPPERS = { exec: 1, await: 2, chore: 2, download_once: 1, timeout: 2 };

  async function parse(script: string) {
    const [called, defined] = [new Set<string>(), new Set<string>()];
    JSON.parse(await run(['shfmt', '--to-json'], { input: script }), (_, node) => {
      if (node?.Type === 'FuncDecl') defined.add(node.Name.Value);
      if (node?.Type !== 'CallExpr') return node;
      const literals = (node.Args ?? []).map(({ Parts }) => Parts.length === 1 && Parts[0].Type === 'Lit' && Parts[0].Value);
      for (let index = 0; literals[index]; index += WRAPPERS[literals[index]] ?? Infinity) called.add(literals[index]);
      return node;
    });
    return { called, defined };
  }

  async function unlistedCommands(script: string) {
    const { called, defined } = await parse(script);
    const lists = [...Object.values(ON_EVERY_SYSTEM), INSTALLED, DEBIAN_AND_UBUNTU_ONLY, WHERE_THEY_APPLY, await shell('compgen -b')];
    const known = new Set([...defined, ...lists.flatMap(words)]);
    return [...called].filter(name => !known.has(name));
  }

  const scripts = fs.readdirSync(SOURCES, { recursive: true, encoding: 'utf8' })
    .map(name => path.join(SOURCES, name))
    .filter(file => fs.statSync(file).isFile())
    .map(file => fs.readFileSync(file, 'utf8'))
    .filter(text => /^(#!\/bin\/|# shellcheck shell=)/.test(text));

  test('are all on the list of those that every system has', async () => {
    expect(await unlistedCommands(scripts.join('\n'))).toEqual([]);
    expect(await unlistedCommands('a=$(cat b | jq .); await "it" nc; f() { exec python3; }; f'))
      .toEqual(['jq', 'await', 'nc', 'python3']);
  });

  test('are in a minimal Debian 13', async () => {
    const node = await DebianNode.create();
    const missing = await node.call(`for name in ${words(Object.values(ON_EVERY_SYSTEM).join(' ')).join(' ')} jq; do
      type -P "$name" >/dev/null || echo "$name"; done`);
    expect(missing.stdout).toBe('jq\n');
  });

  test('use /dev/tcp only for keepalived, which Flatcar does not run', () => {
    const lines = scripts.flatMap(text => text.split('\n')).filter(line => /^[^#]*\/dev\/(tcp|udp)/.test(line));
    expect(lines).toEqual([expect.stringContaining('ingress')]);
  });
});

test('a port is found open or closed by a bash that has no /dev/tcp, like Flatcar\'s', async () => {
  const node = await DebianNode.create();
  const bash = fs.readFileSync(node.path('/usr/bin/bash'), 'latin1');
  node.write('/usr/bin/bash', Buffer.from(bash.replaceAll('/dev/tcp/', '/dev/off/'), 'latin1'));
  const reach = async (host: string, port: number) =>
    (await node.call(`if accepts_connections ${host} ${port}; then echo yes; fi`)).stdout;

  const behaviours = { silent: () => {}, closing: socket => socket.destroy(), ssh: socket => socket.end('SSH-2.0\r\n') };
  for (const [name, behave] of Object.entries(behaviours)) {
    const server = net.createServer(socket => behave(socket.on('error', () => {}).resume()));
    await new Promise<void>(resolve => server.listen(0, '::', resolve));
    const { port } = server.address() as net.AddressInfo;
    try {
      expect((await node.call(`: </dev/tcp/127.0.0.1/${port}`)).stderr).toContain('No such file');
      expect([name, await reach('127.0.0.1', port), await reach('::1', port)]).toEqual([name, 'yes\n', 'yes\n']);
    } finally {
      server.close();
    }
    expect(await reach('127.0.0.1', port)).toBe('');
  }
});

test('a file that cannot be replaced for lack of room stays as it is', async () => {
  const node = await DebianNode.create();
  const { stdout } = await node.call(`mount -t tmpfs -o size=64k small /mnt; echo old >/mnt/file; cat /dev/zero >/mnt/ballast || true
    echo new | replace_file /mnt/file || echo failed; cat /mnt/file; ls /mnt`);
  expect(words(stdout)).toEqual(['failed', 'old', 'ballast', 'file']);
});

test.each([['debian', 'trixie', 'main'], ['ubuntu', 'noble', 'main universe']])(
  'with mirrors.apt, %s %s takes its packages from %s', async (id, codename, components) => {
    const node = await DebianNode.create({ mirrors: { apt: 'http://mirror.test/a' } });
    node.write('/etc/os-release', `VERSION_CODENAME=${codename}\nID=${id}\nID_LIKE=debian\n`);
    const { stdout } = await node.call('apt-get $(apt_options) -q=0 update --print-uris');
    const indexes = [...stdout.matchAll(/mirror\.test\/a\/dists\/(\S+)\/binary-amd64/g)].map(([, index]) => index);
    const suites = [codename, `${codename}-updates`];
    expect(indexes).toEqual(suites.flatMap(suite => words(components).map(component => `${suite}/${component}`)));
  });

describe('containerd', () => {
  const reporting = (version: string) => `#!/bin/sh\necho containerd github.com/containerd/containerd ${version} abc\n`;

  test('is taken from the image only if its release supports the node\'s Kubernetes', async () => {
    const node = await DebianNode.create();
    const suited = async (version: string) => {
      node.write('/usr/bin/containerd', reporting(version));
      const { stdout } = await node.call(`for minor in 33 35 36 37; do
        if KUBERNETES_VERSION=1.$minor.1 containerd_suits_kubernetes; then echo -n "$minor "; fi; done`);
      return stdout.trim();
    };
    expect(await suited('1.6.20~ds1')).toBe('');
    expect(await suited('1.7.24~ds1')).toBe('33 35');
    expect(await suited('v2.1.5')).toBe('33 35');
    expect(await suited('v2.2.0')).toBe('33 35 36 37');
    expect(await suited('v2.10.0')).toBe('33 35 36 37');
  });

  test('1.7 is replaced, and the pause image\'s flag removed, when a kubelet goes from 1.34 to 1.36', async () => {
    const node = await DebianNode.create();
    const flags = (middle: string) => `KUBELET_KUBEADM_ARGS="--node-labels=a=b${middle} --v=2"\n`;
    node.write('/var/lib/kubelet/kubeadm-flags.env', flags(' --pod-infra-container-image=registry.k8s.io/pause:3.10.1'));
    node.write('/var/lib/virt-cluster/kubeadm-init.yaml', 'kubernetesVersion: v1.34.3\n');
    node.write('/usr/bin/containerd', reporting('1.7.24'));
    // No 1.36 can be installed here, so scripts stand in for it, and for systemd.
    for (const name of ['kubelet', 'kubectl']) node.write(`/opt/bin/${name}`, '#!/bin/sh\necho v1.36.5\n');
    node.write('/opt/bin/kubeadm', '#!/bin/sh\necho registry.k8s.io/pause:3.10.2\n');
    node.write('/opt/bin/systemctl', '#!/bin/sh\n[ "$1" != restart ] || echo "$2" >>/restarted\n');
    for (const name of ['containerd', 'ctr']) node.write(`/tmp/bin/${name}`, reporting('v2.3.4'));
    const archive = 'containerd-2.3.4-linux-amd64.tar.gz';
    await node.publish('bin', `containerd/containerd/releases/download/v2.3.4/${archive}`, `${archive}.sha256sum`);

    const upgrade = () => node.call('GITHUB_MIRROR=file:///mirror; upgrade_kubelet 1.36.5');
    expect(await upgrade()).toMatchObject({ code: 0, stderr: '' });
    expect(node.read('/var/lib/kubelet/kubeadm-flags.env')).toBe(flags(''));
    expect(node.read('/opt/bin/containerd')).toContain('v2.3.4');
    expect(node.read('/etc/containerd/config.toml')).toMatch(/^version = 3$[^]*pause:3\.10\.2/m);
    await upgrade();
    expect(words(node.read('/restarted'))).toEqual(['containerd', 'kubelet', 'kubelet']);
  });
});

test('a snapshot is restored by the image\'s etcdutl, by etcdctl 3.5, or else by a downloaded etcdutl', async () => {
  const node = await DebianNode.create();
  const restoreTool = () => node.call('GITHUB_MIRROR=file:///mirror; restore_tool /image');
  node.write('/image/etcd', fs.readFileSync(path.join(CACHE, 'etcd/usr/bin/etcd')));
  expect((await restoreTool()).stdout).toBe('/image/etcdctl\n');

  node.write('/image/etcd', '#!/bin/sh\necho "etcd Version: 3.6.4"; echo "Git SHA: 5400cdc"\n');
  expect(await restoreTool()).toMatchObject({ code: 1, stderr: expect.stringMatching(/SHA256SUMS[^]*mirrors\.github/) });

  const [name, release] = ['etcd-v3.6.4-linux-amd64', 'etcd-io/etcd/releases/download/v3.6.4'];
  node.write(`/tmp/${name}/etcdutl`, '#!/bin/sh\necho downloaded\n');
  await node.publish(name, `${release}/${name}.tar.gz`, 'SHA256SUMS');
  expect((await node.attempt((await restoreTool()).stdout.trim())).stdout).toBe('downloaded\n');

  fs.appendFileSync(node.path(`/mirror/${release}/${name}.tar.gz`), 'damage');
  expect(await restoreTool()).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('wrong checksum') });

  node.write('/image/etcdutl', '');
  expect((await restoreTool()).stdout).toBe('/image/etcdutl\n');
});
