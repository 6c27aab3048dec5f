/* Holds the tables of fields, flags and feature gates against the programs that they describe. */

import fs from 'node:fs';
import path from 'node:path';
import { Field } from '../../lib/cluster/input/faults';
import { API_VERSIONS } from '../../lib/cluster/input/patches';
import { Catalog, namesIn, ValueType } from '../../lib/cluster/patches/catalog';
import { flagsOf, Program } from '../../lib/cluster/patches/flags';
import { targetOf } from '../../lib/cluster/patches/resolve';
import { API_SERVER, CONTROLLER_MANAGER, SCHEDULER } from '../../lib/cluster/patches/tables/control-plane';
import { DOCUMENTS } from '../../lib/cluster/patches/tables/documents';
import { ETCD } from '../../lib/cluster/patches/tables/etcd';
import { featureGates, kubeadmGates } from '../../lib/cluster/patches/tables/gates';
import { KUBELET } from '../../lib/cluster/patches/tables/kubelet';
import { versionOf } from '../../lib/cluster/upstream/versions';
import { toYaml } from '../../lib/util/yaml';
import { attempt, run } from '../support/process';
import { temporaryFolder, yamlDocuments } from '../support/synth';
import { CACHE, kubernetesProgram } from '../support/tools';

const PROGRAMS = { 'kube-apiserver': API_SERVER, 'kube-controller-manager': CONTROLLER_MANAGER, 'kube-scheduler': SCHEDULER, 'kubelet': KUBELET };
/** Values of every kind. A type must make of each either a fault or something that the program can read. */
const SAMPLES = [
  'word', '/a/path', '1.5d', '64Mi', '192.0.2.1', '192.0.2.0/24', '0.01', 40, 24, 1, true, '30000-30100', 'https://a.test', 'a=b:NoSchedule',
  'abcdef.0123456789abcdef', 'ab'.repeat(32), 'system:bootstrappers:a', '/a,/b',
];
/** Each round costs a start of every program. */
const ROUNDS = [0, 1, 2, 3, 4];
/** These take text of a form that synth does not check. */
const SPECIAL = {
  'allow-metric-labels': 'a=b',
  'vmodule': 'a=1',
  'manifest-url-header': 'a:b',
  'reserved-memory': '0:memory=1Gi',
  'oidc-required-claim': 'a=b',
  'runtime-config': 'a=b',
  'expires': '2030-01-01T00:00:00Z',
  'valueFrom': {},
  'v2-deprecation': 'not-yet',
  'initial-cluster-state': 'new',
  'cors': '*',
  'feature-gates': 'MemoryQoS=true',
};

describe.each(['1.33.4', '1.34.3'])('Kubernetes %s', version => {
  const target = targetOf({}, versionOf(version));
  const { minor } = target;
  const program = (name: string) => kubernetesProgram(name, version);

  /** What the type makes of a value, or undefined if it has any objection. */
  function read(type: ValueType, value: any) {
    const field = Field.root();
    const result = type(value, field, target);
    return field.hasFaults || field.warnings.length > 0 ? undefined : result;
  }

  /** Values that the type takes, as they were given. Together, those of an object have all its fields, with several values each. */
  function samplesOf(type: ValueType, name = ''): any[] {
    if (name in SPECIAL) return [SPECIAL[name]];
    if (type.entry) return samplesOf(type.entry).map(entry => [entry]);
    const names = type.names && namesIn(type.names, minor);
    if (!type.isStruct) {
      const keyed = type.isMap && (names ?? ['memory']).slice(0, 2).flatMap(key => SAMPLES.map(value => ({ [key]: value })));
      const candidates = /[eE]xtraArgs$/.test(name) ? [{ 'log-level': 'info' }, { v: 2 }] : keyed || names || SAMPLES;
      return candidates.filter(value => read(type, value) !== undefined).slice(0, ROUNDS.length);
    }
    const members = names!.map(key => [key, samplesOf(type.names!.get(key)!.type, key)] as const);
    expect(members.filter(([, values]) => values.length === 0)).toEqual([]);
    return ROUNDS.map(index => Object.fromEntries(members.map(([key, values]) => [key, values[index % values.length]])));
  }

  /** Command lines that together give every flag several values that its type takes. */
  function commandLines(owner: Program, release = minor) {
    const values = namesIn(owner.flags, release).map(name => {
      const samples = name.endsWith('-urls') ? ['https://127.0.0.1:1'] : samplesOf(owner.flags.get(name)!.type, name);
      expect([name, samples.length > 0]).toEqual([name, true]);
      return [name, samples] as const;
    });
    const lineOf = (index: number) => Object.fromEntries(values.map(([name, samples]) => [name, samples[index % samples.length]]));
    return ROUNDS.map(index => (flagsOf(owner, [])(lineOf(index), Field.root(), target) as any[]).map(({ name, value }) => `--${name}=${value}`));
  }

  /** A name that 1.33 has removed stays removed, so the later release is asked only about the others. */
  const lacking = (names: Catalog, release = minor) => [...names]
    .filter(([name, { type }]) => type.isRemoved ? minor === 33 : !namesIn(names, release).includes(name))
    .map(([name]) => name);

  describe.each(Object.entries(PROGRAMS))('%s', (name, owner) => {
    test('has no flag that the table lacks', async () => {
      const listed = [...(await run([program(name), '--help'])).matchAll(/^ {2,6}(?:-\w, )?--([\w-]+)/gm)].map(([, flag]) => flag);
      expect(listed.length).toBeGreaterThan(50);
      expect(listed.filter(flag => !namesIn(owner.flags, minor).includes(flag) && !/^(help|version|write-config-to)$/.test(flag))).toEqual([]);
    });

    test('reads every flag of the table, with whatever value synth lets through', async () => {
      for (const line of commandLines(owner)) {
        const { code, stderr } = await attempt([program(name), ...line, '--help']);
        expect([code, stderr.match(/^(Error|E\d+).*/m)?.[0]]).toEqual([0, undefined]);
      }
    });

    test('lacks the flags that synth says it lacks', async () => {
      for (const flag of lacking(owner.flags)) {
        expect((await attempt([program(name), `--${flag}=1`, '--help'])).stderr).toContain(`unknown flag: --${flag}`);
      }
    });
  });

  if (minor === 33) {
    test('etcd 3.5 reads every flag of the table, and lacks those of later releases', async () => {
      const etcd = path.join(CACHE, 'etcd/usr/bin/etcd');
      for (const line of commandLines(ETCD, 5)) {
        const { stdout, stderr } = await attempt([etcd, ...line, '--version']);
        expect([stderr.split('\n')[0], stdout]).toEqual(['', expect.stringContaining('etcd Version: 3.5')]);
      }
      for (const flag of lacking(ETCD.flags, 5)) expect((await attempt([etcd, `--${flag}=1`, '--version'])).stderr).toContain('not defined');
    });
  }

  test('the API server takes the feature gates that synth takes, and no others', async () => {
    // It names only one bad gate, and with none it ends for lack of etcd.
    const takes = async (gates: string[]) =>
      !/feature gate/.test((await attempt([program('kube-apiserver'), `--feature-gates=${gates}`])).stderr.trim().split('\n').at(-1)!);
    const isTaken = (name: string, value: boolean) => read(featureGates, { [name]: value }) !== undefined;
    const names = [...featureGates.names!];
    for (const value of [true, false]) expect(await takes(names.filter(([name]) => isTaken(name, value)).map(([name]) => `${name}=${value}`))).toBe(true);
    // Each of the others costs a start, so a part of them stands for all.
    const refused = names.flatMap(([name]) => [true, false].filter(value => !isTaken(name, value)).slice(0, 1).map(value => `${name}=${value}`));
    for (const gate of refused.filter((_, index) => index % 12 === minor % 12)) expect([gate, await takes([gate])]).toEqual([gate, false]);
  });

  test('the tables have the gates, admission plugins, cipher suites and phases that the programs list', async () => {
    const [apiServer, init, join] = await Promise.all([['kube-apiserver'], ['kubeadm', 'init'], ['kubeadm', 'join']]
      .map(([name, ...words]) => run([program(name), ...words, '--help'])));
    const gatesIn = (help: string) => [...help.matchAll(/([A-Z]\w+)=true\|false/g)].map(([, name]) => name).sort();
    const entries = (type: ValueType) => namesIn(type.entry!.names!, minor).sort();
    expect(namesIn(featureGates.names!, minor)).toEqual(expect.arrayContaining(gatesIn(apiServer)));
    expect(namesIn(kubeadmGates.names!, minor).sort()).toEqual(gatesIn(init));
    expect(entries(API_SERVER.flags.get('enable-admission-plugins')!.type))
      .toEqual(/list of admission plugins: ([^.]*)/.exec(apiServer)![1].split(', ').sort());
    expect(entries(API_SERVER.flags.get('tls-cipher-suites')!.type)).toEqual(apiServer.match(/TLS_\w+/g)!.sort());
    for (const [document, help] of [['kubeadm.init', init], ['kubeadm.join', join]]) {
      let parent = '';
      const phases = help.split('```')[1].trim().split('\n').map(line => line.trim().split(' ')[0])
        .map(word => word.startsWith('/') ? parent + word : parent = word);
      expect(entries(DOCUMENTS[document].names!.get('skipPhases')!.type)).toEqual(expect.arrayContaining(phases));
    }
  });

  const HEADS = {
    'kubeadm.cluster': { apiVersion: API_VERSIONS.kubeadm, kind: 'ClusterConfiguration', kubernetesVersion: version },
    'kubeadm.init': { apiVersion: API_VERSIONS.kubeadm, kind: 'InitConfiguration', localAPIEndpoint: { advertiseAddress: '192.0.2.1' } },
    'kubeadm.join': { apiVersion: API_VERSIONS.kubeadm, kind: 'JoinConfiguration' },
    'kubelet': { apiVersion: API_VERSIONS.kubelet, kind: 'KubeletConfiguration' },
    'kubeProxy': { apiVersion: API_VERSIONS.kubeProxy, kind: 'KubeProxyConfiguration' },
  };

  /** What kubeadm's strict decoder says of the documents. Its checks of their meaning come after that. */
  async function decodingErrors(patches: Record<string, any>) {
    const file = path.join(temporaryFolder(), 'kubeadm.yaml');
    fs.writeFileSync(file, toYaml(...Object.entries(HEADS).map(([document, head]) => ({ ...head, ...patches[document] }))));
    const { stderr } = await attempt([program('kubeadm'), 'config', 'validate', '--config', file]);
    return stderr.split('\n').filter(line => /unmarshal|unknown field|time: |quantities must/.test(line)).join('\n');
  }

  test('kubeadm reads every field of the tables, with whatever value synth lets through', async () => {
    const samples = Object.entries(DOCUMENTS).map(([document, type]) => samplesOf(type).map(value => [document, type(value, Field.root(), target)]));
    for (const index of ROUNDS) expect(await decodingErrors(Object.fromEntries(samples.map(values => values[index])))).toBe('');
  });

  test.each(Object.keys(HEADS))('kubeadm would have noticed a wrong type, or a field of another release, in %s', async document => {
    const { names } = DOCUMENTS[document];
    const wrong = namesIn(names!, minor).find(name => names!.get(name)!.type.isStruct)!;
    expect(await decodingErrors({ [document]: { [wrong]: 1 } })).toContain(wrong);
    const absent = [...lacking(names!), 'noSuchField'];
    const errors = await decodingErrors({ [document]: Object.fromEntries(absent.map(name => [name, null])) });
    expect(absent.filter(name => !errors.includes(name))).toEqual([]);
  });

  test('the defaults that kubeadm prints for the kubelet and kube-proxy can be pasted as they are', async () => {
    const printed = await run([program('kubeadm'), 'config', 'print', 'init-defaults', '--component-configs=KubeletConfiguration,KubeProxyConfiguration']);
    for (const document of ['kubelet', 'kubeProxy']) {
      const { apiVersion, kind, ...fields } = yamlDocuments(printed).find(found => found.kind === HEADS[document].kind);
      expect(read(DOCUMENTS[document], fields)).toEqual(fields);
    }
  });
});
