import { compareVersions, minorOf, versionIn } from '../../lib/util/version';

test.each([
  ['v1.34.3+k3s1', '1.34.3'],
  ['3.6.4-0', '3.6.4'],
  ['1.7.24~ds1', '1.7.24'],
  ['24.04', '24.4.0'],
  ['{ "major": "1", "gitVersion": "v1.33.2" }', '1.33.2'],
  ['sha256:5d41402a', undefined],
])('the version in %s is %s', (text, version) => {
  expect(versionIn(text)).toBe(version);
});

test('versions are ordered by their numbers, and a suffix does not make one older', () => {
  expect(['1.10.0', '1.9.11', '', '2.0'].sort(compareVersions)).toEqual(['', '1.9.11', '1.10.0', '2.0']);
  expect(compareVersions('v1.34.3-eks-1', '1.34.3')).toBe(0);
  expect([minorOf('v1.34.3'), minorOf('latest')]).toEqual([34, NaN]);
});
