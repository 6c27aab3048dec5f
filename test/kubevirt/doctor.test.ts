import { rebuildKubeconfig } from '../../lib/platforms/kubevirt/driver/checks/external-infra';
import { judgeInstallation } from '../../lib/platforms/kubevirt/driver/checks/versions';
import { Description, synthesized } from '../support/synth';

const needsOf = (description: Description) =>
  JSON.parse(synthesized('kubevirt', description).asset('cluster.json')).platform.needs;

describe('KubeVirt\'s version and feature gates', () => {
  const NEEDS = {
    plain: needsOf({}),
    csi: needsOf({ kubevirt: { csi: { image: 'driver:1' } } }),
    expansion: needsOf({ kubevirt: { csi: { image: 'driver:1', volumeExpansion: true } } }),
    devices: needsOf({ kubevirt: { nodes: { 'controller-0': { hostDevices: ['a.test/nic'] } } } }),
    arm: needsOf({ image: { os: 'debian-13', architecture: 'arm64' } }),
  };
  const complaints = (...args: Parameters<typeof judgeInstallation>) => judgeInstallation(...args)
    .filter(({ result }) => result !== 'ok').map(({ result, detail }) => `${result}: ${detail}`);

  test.each<[keyof typeof NEEDS, string, string[], string[]]>([
    ['plain', 'v1.9.0', [], []],
    ['plain', 'v1.10.0-rc.1', [], []],
    ['plain', 'v2.0.0', [], []],
    ['plain', 'v1.6.0', ['ExpandDisks'], []],
    ['plain', 'v1.5.3', ['ExpandDisks'], ['failed: v1.5.3 is older than 1.6']],
    ['plain', 'v0.59.0', ['ExpandDisks'], ['failed: v0.59.0 is older than 1.6']],
    ['plain', 'v1.8.0', [], ['warning: ExpandDisks is off, so no disk can grow later']],
    ['csi', 'v1.9.0', [], []],
    ['csi', 'v1.8.0', [], ['failed: csi needs HotplugVolumes, which is off']],
    ['csi', 'v1.8.0', ['DeclarativeHotplugVolumes', 'ExpandDisks'], []],
    ['expansion', 'v1.8.0', ['HotplugVolumes'], ['failed: csi.volumeExpansion needs ExpandDisks, which is off']],
    ['expansion', 'v1.9.0', [], []],
    ['devices', 'v1.9.0', [], ['failed: hostDevices needs HostDevices, which is off']],
    ['devices', 'v1.9.0', ['HostDevices'], []],
    ['arm', 'v1.7.0', [], ['failed: image.architecture needs MultiArchitecture, which is off']],
    ['arm', 'v1.9.0', [], []],
  ])('a cluster "%s" on %s with the gates %j', (cluster, version, featureGates, expected) => {
    const status = { observedKubeVirtVersion: version, defaultArchitecture: 'amd64' };
    const spec = { configuration: { developerConfiguration: { featureGates } } };
    expect(complaints({ spec, status }, NEEDS[cluster])).toEqual(expected);
  });

  test('a gate that is on by default can be turned off', () => {
    const spec = { configuration: { developerConfiguration: { disabledFeatureGates: ['DeclarativeHotplugVolumes'] } } };
    const status = { observedKubeVirtVersion: 'sha256:12ab', operatorVersion: 'v1.9.0' };
    expect(complaints({ spec, status }, NEEDS.csi))
      .toEqual(['failed: csi needs DeclarativeHotplugVolumes, which is off']);
  });

  test.each([undefined, {}])('an unknown version is a warning: %j', installation => {
    expect(complaints(installation, NEEDS.csi)).toEqual([expect.stringMatching(/^warning: .* tells its version/)]);
  });
});

describe('the kubeconfig of an external infra cluster', () => {
  const kubeconfig = (user: string, cluster = 'server: "https://infra.test"') => `
current-context: b
contexts: [{name: a, context: {cluster: a, user: a}}, {name: b, context: {cluster: b, user: b}}]
clusters: [{name: a, cluster: {server: "https://other.test"}}, {name: b, cluster: {${cluster}}}]
users: [{name: a, user: &other {exec: {command: some-program}}}, {name: b, user: {${user}}}]`;

  test('is built anew from the allowed fields of its current context', () => {
    const given = kubeconfig('<<: {token: t}, as: admin, Exec: {command: some-program}, client-key-data: {a: b}');
    expect(JSON.parse(rebuildKubeconfig(given))).toEqual({
      'apiVersion': 'v1',
      'kind': 'Config',
      'clusters': [{ name: 'infra', cluster: { server: 'https://infra.test' } }],
      'users': [{ name: 'infra', user: { token: 't' } }],
      'contexts': [{ name: 'infra', context: { cluster: 'infra', user: 'infra' } }],
      'current-context': 'infra',
    });
  });

  test.each([
    ['a program or a file (exec)', kubeconfig('token: t, exec: {command: some-program}')],
    ['a program or a file (exec)', kubeconfig('token: t, <<: *other')],
    ['a program or a file (tokenFile)', kubeconfig('tokenFile: token')],
    ['a program or a file (certificate-authority)', kubeconfig('token: t', 'certificate-authority: ca.crt')],
    ['names no server', kubeconfig('token: t', '')],
    ['neither a token nor a client key', kubeconfig('')],
    ['has no current context', ''],
    ['has no current context', 'contexts: 7'],
    ['is not YAML', '{'],
  ])('is refused with "%s" (%#)', (message, text) => {
    expect(() => rebuildKubeconfig(text)).toThrow(message);
  });
});
