import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { stringify } from 'yaml';
import { standIns } from './programs';
import { synthesized } from '../support/synth';
import { PoolProps } from 'cdk-virt-cluster';
import { ClusterClient } from 'cdk-virt-cluster/client';

const RECORD = '/etc/virt-cluster/first-boot';
const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
const generated = (file: string, content = '') => ({ path: file, permissions: '0600', content });

/** The record that the release before this one wrote. */
const recordOf = (fragment: object) => `${sha256(JSON.stringify([JSON.stringify(fragment)]))}\n`;

/** The user data of an earlier release, in short. */
function userData({ runcmd = [], write_files: files = [], ...rest }: any, last: object[]) {
  return stringify({
    hostname: 'w-0',
    manage_etc_hosts: 'localhost',
    ssh_keys: {},
    updates: { network: { when: ['boot-new-instance', 'boot'] } },
    bootcmd: ['sync'],
    runcmd: [['systemctl', 'daemon-reload'], ['systemctl', 'enable', '--now', '--no-block', 'virt-cluster-bootstrap.service'], ...runcmd],
    ...rest,
    write_files: [generated('/etc/virt-cluster/node.env'), ...last, ...files],
  });
}

/** What `diff` says of the first boot of a node that has this record and this user data. */
async function verdict(pool: PoolProps, record?: string, seed: string | Buffer = '') {
  const { assets } = synthesized('libvirt', { workerPools: { w: pool } });
  const folder = standIns({
    ssh: `case $calls in
      *report_node*) cat $HERE/facts ;;
      report_first_boot*) calls=\${calls//\\/etc\\/virt-cluster/$HERE} script=\${script//\\/var\\/lib\\/cloud\\/instance/$HERE}; run ;;
      *) exit 255 ;;
    esac`,
  });
  const facts = ['node', 'joined', 'yes', 'rendered', 'kubeadm.yaml', '', ...record ? ['sum', RECORD, sha256(record)] : []];
  fs.writeFileSync(path.join(folder, 'facts'), `${facts.join('\0')}\0`);
  if (record) fs.writeFileSync(path.join(folder, 'first-boot'), record);
  if (seed) fs.writeFileSync(path.join(folder, 'user-data.txt'), seed);
  const { differences, skipped } = await new ClusterClient({ assets }).diff({ nodes: ['w-0'], skipPlatform: true });
  expect(skipped.map(({ name }) => name)).toEqual(['cluster']);
  if (differences.some(({ cost }) => cost === 'a new disk')) return 'replaced';
  return differences.some(({ to }) => to?.includes('node replace')) ? 'told' : 'kept';
}

const FILES = ['a', 'b', 'c', 'd', 'e', 'f'].map(name => ({ path: `/etc/${name}`, owner: 'root', content: name }));
const BOOTED = { timezone: 'UTC', packages: ['jq'], runcmd: ['true'], write_files: FILES };
const REORDERED = { write_files: FILES.map(({ content, ...rest }) => ({ content, ...rest })), runcmd: ['true'], packages: ['jq'], timezone: 'UTC' };

describe.each([
  ['first', undefined, []],
  ['last', recordOf(BOOTED), [generated(RECORD, recordOf(BOOTED)), generated('/etc/virt-cluster/files')]],
])('a node of the %s release', (_, record, last) => {
  test.each([
    ['no edit', BOOTED, 'kept'],
    ['another order of keys', { ...REORDERED, bootcmd: [] }, 'kept'],
    ['another package', { ...BOOTED, packages: ['git'] }, 'replaced'],
    ['a command less', { ...BOOTED, runcmd: [] }, 'replaced'],
    ['a file less', { ...BOOTED, write_files: FILES.slice(1) }, 'replaced'],
    ['no cloudInit', undefined, 'replaced'],
  ])('with %s', async (__, cloudInit, expected) => {
    expect(await verdict({ cloudInit }, record, gzipSync(userData(BOOTED, last)))).toBe(expected);
  });
});

test('a seed that came after the first boot hides no edit', async () => {
  const edited = { ...BOOTED, timezone: 'CET' };
  const seed = userData(edited, [generated(RECORD, recordOf(edited)), generated('/etc/virt-cluster/files')]);
  expect([await verdict({ cloudInit: edited }, recordOf(BOOTED), seed), await verdict({ cloudInit: edited }, undefined, seed)]).toEqual(['replaced', 'told']);
});

test('an entry of files is not taken for a removed one of write_files', async () => {
  const seed = userData({}, [generated('/etc/mine')]);
  expect([await verdict({ files: [{ path: '/etc/mine', content: '' }] }, undefined, seed), await verdict({}, undefined, seed)]).toEqual(['kept', 'told']);
});

test('Ignition leaves only the record, which is enough for a swap of keys', async () => {
  const [ignition, storage] = [{ version: '3.3.0' }, { directories: [{ path: '/srv/a', mode: 448 }] }];
  const now = { image: { os: 'flatcar' as const }, ignition: { storage, ignition } };
  const found: string[] = [];
  for (const booted of [{ storage, ignition }, { ignition, storage }, { ignition }, undefined]) found.push(await verdict(now, booted && recordOf(booted)));
  expect(found).toEqual(['kept', 'kept', 'replaced', 'told']);
});
