/* What the real programs make of the patches that synth accepts, and of those that it refuses. */

import { X509Certificate } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { NodeFacts } from '../../lib/operations/observe/inspect';
import { withoutUnknownFields } from '../../lib/operations/observe/unknown-fields';
import { compareCertificates } from '../../lib/operations/plan/nodes/certificates';
import { compareKubeadm } from '../../lib/operations/plan/nodes/kubeadm';
import { toYaml } from '../../lib/util/yaml';
import { ApiServer } from '../support/api-server';
import { apiServer, controllerManager, DUAL_STACK, FATAL_FOR_KUBE_PROXY, FATAL_FOR_KUBELET } from '../support/patches';
import { attempt, run, shell } from '../support/process';
import { seedOf, unzipped } from '../support/seed';
import { Description, filesIn, synthesized, temporaryFolder, yamlDocuments } from '../support/synth';
import { kubernetesProgram, schemaFile } from '../support/tools';

const LOOSELY_WRITTEN: Description = {
  apiEndpoint: { certificateNames: ['*.k8s.example.test', 'fd00::10'] },
  controllers: { files: [{ path: '/etc/audit.yaml', content: '' }], nodeLabels: { tier: 'core' } },
  patches: {
    kubeadm: {
      cluster: {
        apiServer: {
          extraArgs: { 'audit-log-maxage': 30, '--enable-admission-plugins': ['AlwaysPullImages'], 'audit-policy-file': '/etc/audit.yaml', 'event-ttl': '1d' },
          extraEnvs: { GOGC: 50 },
          extraVolumes: [{ name: 'more', hostPath: '/srv/more', readOnly: 'true' }],
        },
        controllerManager: { extraArgs: ['--node-cidr-mask-size=26'] },
        scheduler: { extraArgs: {} },
        etcd: { local: { extraArgs: [{ name: 'quota-backend-bytes', value: 8589934592 }] } },
      },
      init: { nodeRegistration: { kubeletExtraArgs: { 'node-labels': { rack: 'a' }, 'eviction-hard': { 'memory.available': '200Mi' } } } },
    },
    kubelet: {
      podPidsLimit: '4096',
      imageMaximumGCAge: '7d',
      kubeReserved: { cpu: 0.1 },
      featureGates: { MemoryQoS: 'true' },
      memorySwap: { swapBehavior: 'LimitedSwap' },
    },
    kubeProxy: { mode: 'nftables', nodePortAddresses: 'primary', conntrack: { maxPerCore: '0' } },
  },
};

/** Has kubeadm generate the first controller's files, and gives them by name. */
async function generated(description: Description, version = '1.34.3', phases = ['control-plane all', 'etcd local', 'kubelet-start']) {
  const folder = temporaryFolder();
  const text = seedOf(synthesized('libvirt', { ...description, kubernetesVersion: version }), 'controller-0').files['/etc/virt-cluster/kubeadm-init.yaml'];
  fs.writeFileSync(path.join(folder, 'kubeadm.yaml'), text.replace('kind: ClusterConfiguration\n', `$&certificatesDir: ${folder}/pki\n`));
  const kubeadm = (...words: string[]) => run([kubernetesProgram('kubeadm', version), ...words, '--config=kubeadm.yaml'],
    { cwd: folder, env: { KUBEADM_INIT_DRYRUN_DIR: folder } });
  expect(await kubeadm('config', 'validate')).toBe('ok\n');
  for (const phase of phases) await kubeadm('init', 'phase', ...phase.split(' '), ...phase.startsWith('certs') ? [] : ['--dry-run']);
  return filesIn(folder);
}

function factsOf(facts: string[][]) {
  return new NodeFacts(facts.flat().map(word => `${word}\0`).join(''));
}

/** The kubelet checks its settings, and then ends because it cannot keep a certificate in this folder. */
async function kubeletsVerdict(config: string, flags: string[] = [], version = '1.34.3') {
  const file = path.join(temporaryFolder(), 'config.yaml');
  fs.writeFileSync(file, config);
  const { stderr } = await attempt([kubernetesProgram('kubelet', version), `--config=${file}`, '--cert-dir=/dev/null/pki', ...flags], { timeoutMs: 60_000 });
  return /failed to construct kubelet dependencies.*\/dev\/null/.test(stderr) ? 'accepted' : stderr;
}

describe.each(['1.33.4', '1.34.3'])('Kubernetes %s', version => {
  test('under Cluster API, the variables and flags that are kept out of the output reach their pods', async () => {
    const own = (name: string) => ({
      extraEnvs: [{ name: 'PLAIN', value: name }],
      extraArgs: { 'newer-flag': name, 'tls-min-version': name === 'etcd' ? 'TLS1.3' : 'VersionTLS13' },
    });
    const [api, manager, scheduler, local] = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'etcd'].map(own);
    const project = synthesized('cluster-api',
      { patches: { kubeadm: { cluster: { apiServer: api, controllerManager: manager, scheduler, etcd: { local } } } } });
    const { clusterConfiguration, initConfiguration, joinConfiguration, files } = project.object('KubeadmControlPlane').spec.kubeadmConfigSpec;
    expect(joinConfiguration.patches).toEqual(initConfiguration.patches);
    const [folder, directory] = [temporaryFolder(), temporaryFolder()];
    for (const { path: file, contentFrom: { secret } } of files.filter(one => path.dirname(one.path) === initConfiguration.patches.directory)) {
      const { data } = project.secrets.find(({ metadata }) => metadata.name === secret.name);
      fs.writeFileSync(path.join(directory, path.basename(file)), unzipped(atob(data[secret.key])));
    }
    const apiVersion = 'kubeadm.k8s.io/v1beta4';
    fs.writeFileSync(path.join(folder, 'kubeadm.yaml'), toYaml(
      { apiVersion, kind: 'InitConfiguration', localAPIEndpoint: { advertiseAddress: '10.0.0.2' }, patches: { directory } },
      { apiVersion, kind: 'ClusterConfiguration', kubernetesVersion: `v${version}`, ...clusterConfiguration }));
    for (const phase of [['control-plane', 'all'], ['etcd', 'local']]) {
      await run([kubernetesProgram('kubeadm', version), 'init', 'phase', ...phase, '--dry-run', '--config=kubeadm.yaml'],
        { cwd: folder, env: { KUBEADM_INIT_DRYRUN_DIR: folder } });
    }
    for (const { extraEnvs: [variable] } of [api, manager, scheduler, local]) {
      const { env, command } = yamlDocuments(filesIn(folder)[`${variable.value}.yaml`])[0].spec.containers[0];
      expect(env).toContainEqual(variable);
      expect(command).toEqual(expect.arrayContaining([`--newer-flag=${variable.value}`, expect.stringMatching(/^--tls-min-version=/)]));
    }
  });

  test('loosely written patches reach every program in a form that it takes', async () => {
    const files = await generated({ ...LOOSELY_WRITTEN, ...DUAL_STACK }, version);
    const pod = (name: string) => yamlDocuments(files[`${name}.yaml`])[0].spec.containers[0];
    expect(pod('kube-apiserver').command).toEqual(expect.arrayContaining([
      '--audit-log-maxage=30', '--event-ttl=24h', '--enable-admission-plugins=NodeRestriction,AlwaysPullImages',
      '--encryption-provider-config=/etc/kubernetes/pki/encryption.yaml',
    ]));
    expect(pod('kube-apiserver').env).toContainEqual({ name: 'GOGC', value: '50' });
    expect(pod('kube-apiserver').volumeMounts.map(({ mountPath }) => mountPath)).toEqual(expect.arrayContaining(['/etc/audit.yaml', '/srv/more']));
    expect(pod('kube-controller-manager').command).toContain('--node-cidr-mask-size-ipv4=26');
    expect(pod('etcd').command).toContain('--quota-backend-bytes=8589934592');
    for (const name of ['kube-apiserver', 'kube-controller-manager']) await run([kubernetesProgram(name, version), ...pod(name).command.slice(1), '--help']);

    const flags = /="(.*)"/.exec(files['kubeadm-flags.env'])![1].split(' ');
    expect(flags).toEqual(expect.arrayContaining(['--node-labels=tier=core,rack=a', '--eviction-hard=memory.available<200Mi']));
    expect(yamlDocuments(files['config.yaml'])[0]).toMatchObject({ maxPods: 62, podPidsLimit: 4096, failSwapOn: false, imageMaximumGCAge: '168h0m0s' });
    expect(await kubeletsVerdict(files['config.yaml'], flags, version)).toBe('accepted');

    const folder = temporaryFolder();
    fs.writeFileSync(path.join(folder, 'in.yaml'), toYaml(yamlDocuments(files['kubeadm.yaml']).at(-1)));
    await run([kubernetesProgram('kube-proxy', version), '--config=in.yaml', '--write-config-to=out.yaml'], { cwd: folder });
    expect(yamlDocuments(filesIn(folder)['out.yaml'])[0]).toMatchObject({ mode: 'nftables', nodePortAddresses: ['primary'], conntrack: { maxPerCore: 0 } });
  });
});

test('the kubelet does not start with the settings that synth refuses for that reason', async () => {
  const verdicts: [object, string][] = [];
  for (const [patch] of [[{}], ...FATAL_FOR_KUBELET]) {
    verdicts.push([patch, await kubeletsVerdict(toYaml({ apiVersion: 'kubelet.config.k8s.io/v1beta1', kind: 'KubeletConfiguration', ...patch }))]);
  }
  expect(verdicts.filter(([, verdict]) => !/failed to (load|validate|merge)/.test(verdict))).toEqual([[{}, 'accepted']]);
});

test('nor does kube-proxy', async () => {
  const cwd = temporaryFolder();
  for (const [patch] of FATAL_FOR_KUBE_PROXY) {
    fs.writeFileSync(path.join(cwd, 'in.yaml'), toYaml({ apiVersion: 'kubeproxy.config.k8s.io/v1alpha1', kind: 'KubeProxyConfiguration', ...patch }));
    expect((await attempt([kubernetesProgram('kube-proxy'), '--config=in.yaml', '--write-config-to=out.yaml'], { cwd })).stderr).toContain('failed validate');
  }
});

test.each(['1.33.4', '1.34.3'])('sync drops the fields that kubeadm %s lacks, as the first boot does', async kubernetesVersion => {
  const cluster = { novelty: 1, apiServer: { extraVolumes: [{ name: 'a', hostPath: '/a', novelty: 1 }] } };
  const project = synthesized('libvirt', { kubernetesVersion, patches: { kubeadm: { cluster }, kubelet: { logging: { novelty: 1 }, maxPods: 77 } } });
  const file = path.join(temporaryFolder(), 'kubeadm.yaml');
  const migrate = async (documents: any[]) => {
    fs.writeFileSync(file, toYaml(...documents));
    const { code, stderr } = await attempt([kubernetesProgram('kubeadm', kubernetesVersion), 'config', 'migrate', '--old-config', file]);
    const remaining = withoutUnknownFields(documents, stderr);
    return remaining ? migrate(remaining) : { code, documents };
  };
  const given = seedOf(project, 'controller-0').documents('kubeadm-init.yaml');
  const expected = JSON.parse(JSON.stringify(given, (key, value) => key === 'novelty' ? undefined : value));
  expect(expected).not.toEqual(given);
  expect(await migrate(given)).toEqual({ code: 0, documents: expected });
});

test('kubeadm puts a wildcard and an IPv6 address into the certificate, and sync finds them there', async () => {
  const files = await generated(LOOSELY_WRITTEN, '1.34.3', ['certs ca', 'certs apiserver']);
  const certificate = new X509Certificate(files['pki/apiserver.crt']);
  expect([certificate.checkHost('a.k8s.example.test'), certificate.checkIP('fd00::10')]).toEqual(['*.k8s.example.test', 'fd00::10']);
  const facts = factsOf([['rendered', 'kubeadm.yaml', files['kubeadm.yaml']], ['text', '/etc/kubernetes/pki/apiserver.crt', files['pki/apiserver.crt']]]);
  expect(compareCertificates(facts)).toEqual([]);
});

test('sync refuses another size of the nodes\' ranges or another prefix in etcd, and takes the default spelt out', async () => {
  const running = await generated({}, '1.34.3', ['control-plane all']);
  const refused = async (description: Description) => compareKubeadm([], factsOf([
    ...Object.entries(running).map(([name, text]) => ['text', `/etc/kubernetes/manifests/${name}`, text]),
    ...Object.entries(await generated(description, '1.34.3', ['control-plane all'])).map(file => ['rendered', ...file]),
  ]), true).filter(({ actions }) => actions.includes('refuse')).map(({ subject, from, to }) => `${subject} ${from} ${to}`);
  expect(await refused(controllerManager({ 'node-cidr-mask-size-ipv4': 23 }))).toEqual(['kube-controller-manager --node-cidr-mask-size 24 23']);
  expect(await refused(apiServer({ 'etcd-prefix': '/other' }))).toEqual(['kube-apiserver --etcd-prefix /registry /other']);
  expect(await refused(controllerManager({ 'node-cidr-mask-size': 24 }))).toEqual([]);
});

test('Cluster API\'s schemas take the loosely written patches', async () => {
  const server = new ApiServer();
  try {
    await server.start();
    const crds = ['controlplane.cluster.x-k8s.io_kubeadmcontrolplanes', 'bootstrap.cluster.x-k8s.io_kubeadmconfigtemplates'];
    await server.kubectl(['create', ...crds.flatMap(name => ['-f', schemaFile(`cluster-api/${name}.yaml`)])]);
    await server.crdsEstablished();
    const project = synthesized('cluster-api', { ...LOOSELY_WRITTEN, workerPools: { general: {} }, clusterApi: { namespace: 'default' } });
    expect((await server.create(project.object('KubeadmControlPlane'), project.object('KubeadmConfigTemplate'))).match(/created/g)).toHaveLength(2);
  } finally {
    await server.stop();
  }
});

describe('before the kubelet starts', () => {
  /** Runs the node's functions once for each configuration. Functions that only print stand in for the commands that change the kernel. */
  function prepare(configs: string[], flags = '') {
    const script = `source "$1"; RUN=$2; KUBELET_EXTRA_ARGS=$3
      printf 'Filename\\n/swap\\\\040file file 1 0 -2\\n' >"$RUN/swaps"
      mount --bind "$RUN/swaps" /proc/swaps; mount -t tmpfs scratch /var/lib; mkdir /var/lib/kubelet
      swapoff() { echo "swapoff $*"; }; swapon() { echo "swapon $*"; }; sysctl() { echo "sysctl $3"; }
      for config in "\${@:4}"; do echo "$config" >/var/lib/kubelet/config.yaml; prepare_swap; prepare_protected_kernel; done`;
    const library = path.join(__dirname, '../../lib/node/lib/host.sh');
    return shell('unshare --mount bash -euo pipefail -c "$@"', script, 'prepare', library, temporaryFolder(), flags, ...configs);
  }

  test('swap is turned off, unless a field or a flag allows it, and comes back when one does', async () => {
    const allowing = (await generated({ patches: { kubelet: { failSwapOn: false } } }, '1.34.3', ['kubelet-start']))['config.yaml'];
    expect(await prepare([allowing])).toBe('');
    expect(await prepare([''], '--v=2 --fail-swap-on=false')).toBe('');
    expect(await prepare([allowing], '--fail-swap-on')).toBe('swapoff --all\n');
    expect(await prepare(['', allowing, allowing])).toBe('swapoff --all\nswapon /swap file\n');
  });

  test('the kernel gets the settings that protectKernelDefaults insists on', async () => {
    expect(await prepare(['failSwapOn: false\nprotectKernelDefaults: true'])).toBe('sysctl vm.overcommit_memory=1\n');
  });
});
