import fs from 'node:fs';
import path from 'node:path';
import { standIns } from './programs';
import { fullImageName, imagesIn } from '../../lib/operations/downloads/images';
import { shell } from '../support/process';
import { seedOf } from '../support/seed';
import { Description, PlatformName, synthesized, temporaryFolder } from '../support/synth';
import { ClusterClient } from 'cdk-virt-cluster/client';

const INSTALL = path.join(__dirname, '../../lib/node/lib/install.sh');
const OFFLINE = 'echo "curl: (6) Could not resolve host" >&2; exit 6';
/** In the form of kubeadm's constants.go. */
const CONSTANTS = `cat <<'END'
\tDefaultEtcdVersion = "9.9.9-0"
\tCoreDNSVersion = "v1.12.1"
\tPauseVersion = "3.10.1"
\tSupportedEtcdVersion = map[uint8]string{
\t\t33: "3.5.21-0",
\t\t34: "3.6.4-0",
\t}
END`;

async function downloadsOf(platform: PlatformName, description: Description, curl = CONSTANTS) {
  const [project, { PATH }] = [synthesized(platform, description), process.env];
  standIns({ curl });
  const { downloads, gaps } = await new ClusterClient({ assets: project.assets }).downloads();
  process.env.PATH = PATH;
  const of = (kind: string) => downloads.filter(download => download.kind === kind).map(({ source }) => source);
  return { project, downloads, gaps, of };
}

/** The URLs that the node's own installer asks for on a system that has nothing. */
async function askedForBy(nodeEnv: string, architecture: string) {
  const folder = temporaryFolder();
  await shell(`STATE=$1 RUN=$1 ARCH=$2; eval "$3"; source "$4"
    CNI_PLUGINS=$1/none PINNED_CNI_PLUGINS=0
    for name in kubeadm kubelet kubectl containerd runc use_download_settings install_packages; do eval "$name() { return 1; }"; done
    download() { printf '%s\\n' "$@" >>"$STATE/asked"; return 1; }
    is_controller() { [[ $ROLE == controller ]]; }
    PROGRAMS=$1/none
    try_install "\${SOFTWARE_FOR_PULLS[@]}" "\${OTHER_SOFTWARE[@]}" || true`, folder, architecture, nodeEnv, INSTALL);
  return fs.readFileSync(path.join(folder, 'asked'), 'utf8').trim().split('\n');
}

test('the files are those that the nodes\' installer asks for, for each architecture and release', async () => {
  const { project, downloads } = await downloadsOf('libvirt', {
    components: { containerd: '2.2.1' },
    workerPools: { old: { kubernetesVersion: '1.33.4', image: { os: 'debian-13', architecture: 'arm64' } } },
  });
  const asked = await Promise.all([['controller-0', 'amd64'], ['old-0', 'arm64']].map(([node, architecture]) =>
    askedForBy(seedOf(project, node).files['/etc/virt-cluster/node.env'], architecture)));
  const listed = downloads.filter(({ kind, purpose }) => kind === 'file' && purpose !== 'etcd restore').map(({ source }) => source);
  expect(listed.sort()).toEqual([...new Set(asked.flat())].sort());
});

test('it lists the system, its packages, the static pods, flannel, and what kubeadm\'s source names', async () => {
  const { of, gaps } = await downloadsOf('libvirt', {
    controllers: { image: { os: 'flatcar' } },
    workerPools: { db: { dataDisks: [{ name: 'data', size: '1Gi', mountPath: '/data', filesystem: 'xfs' }] } },
  });
  expect(gaps).toEqual([]);
  expect(of('disk')).toEqual([expect.stringContaining('flatcar_production'), expect.stringContaining('debian-13')]);
  expect(of('package')).toEqual(['iptables', 'xfsprogs']);
  expect(of('file')).toContain('https://github.com/etcd-io/etcd/releases/download/v3.6.4/etcd-v3.6.4-linux-amd64.tar.gz');
  expect(of('image')).toEqual(expect.arrayContaining([
    'registry.k8s.io/etcd:3.6.4-0', 'registry.k8s.io/coredns/coredns:v1.12.1', 'registry.k8s.io/pause:3.10.1',
    'registry.k8s.io/e2e-test-images/busybox:1.37.0-1',
    ...['kube-vip/kube-vip', 'flannel-io/flannel', 'flannel-io/flannel-cni-plugin'].map(name => expect.stringContaining(`ghcr.io/${name}:`)),
  ]));
});

test.each([['1.33.4', '3.5.21-0'], ['1.37.2', '3.6.4-0']])('%s has etcd %s: its own entry in kubeadm\'s table, or the highest', async (version, etcd) => {
  const { of, gaps } = await downloadsOf('libvirt', { kubernetesVersion: version });
  expect(gaps).toEqual([]);
  expect(of('image')).toContain(`registry.k8s.io/etcd:${etcd}`);
});

test.each([['3.7.0-0', ['3.7.0-0', '3.6.11-0']], ['3.6.8-0', ['3.6.8-0']]])('with etcd %s, an upgrade goes through %j', async (tag, tags) => {
  const { of } = await downloadsOf('libvirt', { kubernetesVersion: '1.37.2' }, CONSTANTS.replace('3.6.4-0', tag));
  expect(of('image').filter(image => image.includes('/etcd:'))).toEqual(tags.map(one => `registry.k8s.io/etcd:${one}`));
});

test.each<[PlatformName, Description]>([
  ['kubevirt', { kubevirt: { csi: { image: 'driver:1', storageClasses: { fast: { infraStorageClassName: 'ssd' } } } } }],
  ['cluster-api', { clusterApi: { csi: { image: 'driver:1', storageClasses: { fast: { infraStorageClassName: 'ssd' } } } } }],
])('on %s it lists the programs, and the CSI driver\'s plugin for the nodes', async (platform, description) => {
  const { of } = await downloadsOf(platform, description);
  expect(of('file')).toContain('https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubelet');
  expect(of('image')).toContainEqual(expect.stringContaining('sig-storage/csi-node-driver-registrar:'));
});

test('what cannot be looked up is a gap, the rest is listed, and no password is shown', async () => {
  const addons = [{ name: 'operator', url: 'https://me:hunter2@example.test/operator.yaml?t=hunter2', sha256: 'a'.repeat(64) }];
  const { of, gaps, downloads } = await downloadsOf('libvirt', { addons }, OFFLINE);
  expect(gaps).toEqual([
    expect.stringMatching(/kubeadm 1.34.3 chooses: .*Could not resolve host. Put kubeadm 1.34.3 on the PATH/),
    expect.stringMatching(/addon operator .*https:\/\/example.test\/operator.yaml\?\*\*\*: curl: \(6\)/),
  ]);
  expect(of('file')).toContain('https://example.test/operator.yaml?***');
  expect(of('image')).toContain('registry.k8s.io/kube-apiserver:v1.34.3');
  expect(JSON.stringify([gaps, downloads])).not.toContain('hunter2');
});

test.each([
  ['busybox', 'docker.io/library/busybox:latest'],
  ['rancher/tool:v1', 'docker.io/rancher/tool:v1'],
  ['docker.io/traefik:v3', 'docker.io/library/traefik:v3'],
  ['localhost:5000/app', 'localhost:5000/app:latest'],
  ['quay.io/a/b@sha256:0a', 'quay.io/a/b@sha256:0a'],
])('%s is %s', (reference, name) => expect(fullImageName(reference)).toBe(name));

test('images are found in containers, volumes, custom resources and templates, and nowhere else', () => {
  expect(imagesIn([
    'spec: { initContainers: [{ image: a }], volumes: [{ image: { reference: "r.test/b:1" } }] }',
    'spec: { image: "r.test/c:1", vm: { image: debian }, logo: { image: "https://example.test/a.png" } }',
    'data: { pod.yaml: "spec:\\n  containers:\\n  - image: r.test/d:1", notes: "containers: [" }',
    'kind: CustomResourceDefinition\nspec: { default: { image: "r.test/never:1" } }',
    '"containers: text"',
    '',
  ].join('\r\n---\r\n'))).toEqual(['docker.io/library/a:latest', 'r.test/b:1', 'r.test/c:1', 'r.test/d:1']);
});
