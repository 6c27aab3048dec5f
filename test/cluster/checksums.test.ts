import { Disk } from '../../lib/platforms/kubevirt/driver/disks';
import { seedOf } from '../support/seed';
import { Description, faultsOf, PlatformName, synthesized } from '../support/synth';

const [SUM, OTHER] = ['a', 'b'].map(digit => digit.repeat(64));
const kubelet = (version: string, architecture = 'amd64') => `https://dl.k8s.io/release/v${version}/bin/linux/${architecture}/kubelet`;
const PINNED = { checksums: { [kubelet('1.34.3')]: SUM } };
const MANIFEST = { name: 'a', url: 'https://example.test/a.yaml', sha256: SUM };
const image = (url?: string, sha256 = SUM) => ({ image: { os: 'debian-13', url, sha256 } } as const);

test.each<[PlatformName, object, string]>([
  ['libvirt', { checksums: { containerd: SUM } }, 'checksums.containerd: is not a URL'],
  ['libvirt', { checksums: { [kubelet('1.34.3')]: 'abc' } }, 'give the 64 hexadecimal digits'],
  ['libvirt', { checksums: { [kubelet('1.34.3').replace('dl.k8s.io', 'mirror.test')]: SUM } }, `such as "${kubelet('1.34.3')}"`],
  ['libvirt', { ...PINNED, kubernetesVersion: '1.35.8' }, `checksums["${kubelet('1.35.8')}"]: is required`],
  ['libvirt', { ...PINNED, workerPools: { w: { kubernetesVersion: '1.33.4' } } }, `checksums["${kubelet('1.33.4')}"]: is required`],
  ['cluster-api', { ...PINNED, workerPools: { w: { count: 0, image: { os: 'debian-13', architecture: 'arm64' } } } },
    `checksums["${kubelet('1.34.3', 'arm64')}"]: is required`],
  ['libvirt', { features: { storage: true }, checksums: { 'oci://ghcr.io/rancher/local-path-provisioner/charts/local-path-provisioner:0.0.1': SUM } },
    'local-path-provisioner:0.0.37"'],
  ['libvirt', { addons: [MANIFEST], checksums: { [MANIFEST.url]: OTHER } }, 'the addon a has another sha256 already'],
  ['kubevirt', image(), 'image.url: is required with sha256'],
  ['libvirt', image('https://images.test/a.qcow2'), 'the provider cannot verify a download'],
  ['kubevirt', image('docker://registry.test/a'), 'end url with the image\'s digest'],
  ['kubevirt', image('pvc://a/b'), 'CDI verifies only what it downloads by HTTP(S)'],
  ['cluster-api', image('https://images.test/a.qcow2'), 'CAPK has no field for it, so turn platform.imageCache on'],
])('%s refuses %j', (platform, description, message) => {
  expect(faultsOf(platform, description)).toContain(message);
});

test('every program that the nodes download can be pinned, and each node gets those of its own architecture', () => {
  const description: Description = { features: { metrics: true }, workerPools: { w: { image: { os: 'debian-13', architecture: 'arm64' } } } };
  const urls: string[] = JSON.parse(synthesized('kubevirt', description).asset('downloads.json')).known
    .filter(({ kind, source }) => kind === 'file' && !/\.sha256(sum)?$/.test(source)).map(({ source }) => source);
  const project = synthesized('kubevirt', { ...description, checksums: Object.fromEntries(urls.map(url => [url, `sha256:${SUM}`])) });
  const pinsOn = (node: string) => seedOf(project, node).env.CHECKSUMS.match(new RegExp(`${SUM}:[^ ']*?(amd|arm)64`, 'g')).map(pin => pin.slice(-5));
  expect([pinsOn('controller-0'), pinsOn('w-0')]).toEqual([Array(7).fill('amd64'), Array(5).fill('arm64')]);
});

test('a feature\'s manifest and chart get their pins', () => {
  const checksums = {
    'https://github.com/kubernetes-sigs/gateway-api/releases/download/v1.5.1/standard-install.yaml': SUM,
    'oci://ghcr.io/traefik/helm/traefik:41.3.0': OTHER,
  };
  const project = synthesized('libvirt', { checksums, features: { ingressController: true }, workerPools: { w: {} } });
  const pins = JSON.parse(project.asset('desired-state.json')).addons.flatMap(({ name, file }) =>
    /^#@virt-cluster sha256 (.*)/m.exec(file)?.slice(1).map(pin => [name, pin]) ?? []);
  expect(pins).toEqual([['gateway-api', SUM], ['traefik', OTHER]]);
});

test('another checksum is another image, so deploy replaces the nodes', () => {
  const [before, after] = [SUM, OTHER].map(sum => synthesized('kubevirt', image('https://images.test/a.qcow2', sum)).object('DataVolume'));
  expect(after.spec.source.http.checksum).toBe(`sha256:${OTHER}`);
  expect(new Disk(after.metadata.name, [after], [before]).fixedDifferences.map(({ prop }) => prop)).toEqual(['image']);

  const [first, second] = [SUM, OTHER].map(sum => synthesized('libvirt', image('a.qcow2', sum)).terraform.resource);
  expect(Object.keys(second.libvirt_volume)).not.toEqual(Object.keys(first.libvirt_volume));
  expect(second.terraform_data['dev_controller-0_guard'].input.image).toContain(OTHER);
});
