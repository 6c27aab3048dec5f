/* Checks the flags that decide who may use the API, and the files that they name. */

import { X509Certificate } from 'node:crypto';
import { KUBERNETES_PKI } from '../../description/node-paths';
import { trustedCertificates } from '../../identity/format';
import { plainLines } from '../../util/encoding';
import { JsonObject, objectsIn } from '../../util/json';
import { readYaml, YamlFault } from '../../util/read-yaml';
import { valueAt } from '../input/patches';
import { Flags } from '../patches/flags';
import { contentOf } from '../patches/mounts';
import { CheckedCluster } from '../read-cluster';

type Components = Record<'apiServer' | 'controllerManager' | 'scheduler', Flags>;

/** The kubelet, kubeadm, keepalived and KubeVirt ask these paths, with no credential. */
const PROBED_PATHS = ['/livez', '/readyz'];
/** A machine of Cluster API reads this before it has a credential. */
const CLUSTER_INFO = '/api/v1/namespaces/kube-public/configmaps/cluster-info';

/** A flag, or an entry of its list, and the flag without which the API server does not start then. */
const NEEDS: [flag: string, entry: string | undefined, needed: string][] = [
  ['oidc-issuer-url', undefined, 'oidc-client-id'],
  ['oidc-client-id', undefined, 'oidc-issuer-url'],
  ['authorization-mode', 'Webhook', 'authorization-webhook-config-file'],
  ['authorization-mode', 'ABAC', 'authorization-policy-file'],
  ['enable-admission-plugins', 'EventRateLimit', 'admission-control-config-file'],
  ['enable-admission-plugins', 'ImagePolicyWebhook', 'admission-control-config-file'],
];

/** The flags that the API server refuses beside one of these files. */
const REPLACED_BY_FILE = { 'authentication-config': /^oidc-/, 'authorization-config': /^authorization-(mode|webhook)/ };

function checkCombinations(flags: Flags): void {
  for (const [name, entry, needed] of NEEDS) {
    const isGiven = entry ? flags.list(name).includes(entry) : flags.get(name);
    if (isGiven && !flags.get(needed)) flags.refuse(name, `${entry ?? 'it'} needs the flag ${needed}, so add that`);
  }
  for (const [file, replaced] of Object.entries(REPLACED_BY_FILE)) {
    const clashing = flags.get(file) ? flags.all.filter(({ name }) => replaced.test(name)) : [];
    clashing.forEach(({ name }) => flags.refuse(name, `${file} is given too, so move this setting into its file`));
  }
  const signingKey = flags.get('service-account-signing-key-file');
  if (signingKey && signingKey !== `${KUBERNETES_PKI}/sa.key` && !flags.get('service-account-key-file')) {
    flags.refuse('service-account-signing-key-file', 'add its public key as service-account-key-file');
  }
}

function checkAdmission(flags: Flags): void {
  const [enabled, disabled] = ['enable', 'disable'].map(verb => flags.list(`${verb}-admission-plugins`));
  const isolates = 'keeps a worker from changing other nodes and their pods';
  // kubeadm's own list enables it, so it can be off only with another list.
  const replacesList = flags.get('enable-admission-plugins') !== undefined;
  if (replacesList && disabled.includes('NodeRestriction')) {
    flags.warn('disable-admission-plugins', `turns off NodeRestriction, which ${isolates}.`);
  }
  const reasons: Record<string, string> = {
    ...Object.fromEntries(enabled.map(plugin => [plugin, 'is in enable-admission-plugins too'])),
    ...!replacesList && { NodeRestriction: isolates },
    ServiceAccount: 'gives kube-proxy and the pod network their credentials',
  };
  for (const plugin of disabled.filter(name => Object.hasOwn(reasons, name))) {
    flags.refuse('disable-admission-plugins', `${plugin} ${reasons[plugin]}, so leave it on`);
  }
  if (enabled.includes('AlwaysDeny')) flags.refuse('enable-admission-plugins', 'AlwaysDeny lets no node in');
  if (flags.get('admission-control')) flags.refuse('admission-control', 'use enable-admission-plugins');
}

/** kube-proxy and the pods of `features` need rights that only the level "privileged" gives. */
function checkPodSecurity(flags: Flags, configurations: JsonObject[], { spec }: CheckedCluster): void {
  for (const plugin of configurations.flatMap(file => objectsIn(file.plugins))) {
    const level = plugin.name === 'PodSecurity' && valueAt(plugin, 'configuration.defaults.enforce');
    const exempt = [valueAt(plugin, 'configuration.exemptions.namespaces')].flat();
    if (!level || level === 'privileged' || exempt.includes('kube-system')) continue;
    if (JSON.stringify(spec.addons).includes('pod-security.kubernetes.io/enforce')) continue;
    flags.refuse('admission-control-config-file', `the level "${level}" would keep kube-proxy from starting, `
      + 'so add kube-system to exemptions.namespaces in that file');
  }
}

function checkAnonymous(flags: Flags, configurations: JsonObject[], { traits }: CheckedCluster): void {
  const needed = [...PROBED_PATHS, ...traits.managesMachines ? [CLUSTER_INFO] : []];
  const reason = 'the API server\'s health probes have no credential, so it would be taken for dead';
  if (flags.get('anonymous-auth') === 'false') {
    flags.refuse('anonymous-auth', `${reason}. Leave it out; the file of authentication-config can limit anonymous `
      + `requests to ${needed.join(', ')}`);
  }
  for (const anonymous of configurations.map(file => file.anonymous as JsonObject).filter(Boolean)) {
    const paths = objectsIn(anonymous.conditions).map(condition => condition.path);
    if (anonymous.enabled !== true || (paths.length > 0 && needed.some(path => !paths.includes(path)))) {
      flags.refuse('authentication-config', `${reason}. In that file, enable anonymous for ${needed.join(', ')}`);
    }
    if (flags.get('anonymous-auth') === 'true') {
      flags.refuse('anonymous-auth', 'the file of authentication-config sets it too, so leave it out');
    }
  }
}

export const NEEDS_OWN_CA = 'that file must hold the cluster\'s own CA too, which is in identity.json. '
  + 'During a rotation it must hold both of the CAs there';

export function holdsOwnCa(bundle: string, { identity }: CheckedCluster): boolean {
  return trustedCertificates(identity.certificates(), 'kubernetes')
    .every(pem => bundle.replace(/\s/g, '').includes(new X509Certificate(pem).raw.toString('base64')));
}

export function checkAccess(components: Components, cluster: CheckedCluster): void {
  const { spec: { patches }, controllers, traits } = cluster;
  const { apiServer, scheduler } = components;
  const contents = (component: keyof Components, name: string): string[] => {
    const file = components[component].get(name);
    return controllers.nodes.flatMap(node => file && contentOf(patches.kubeadm!.cluster!, component, file, node) || []);
  };
  const documents = (component: keyof Components, name: string): JsonObject[] =>
    contents(component, name).flatMap(content => {
      const read = readYaml(plainLines(content));
      if (!(read instanceof YamlFault)) return [read[0] as JsonObject | undefined ?? {}];
      components[component].at(name).report(`its file ${read.message}`);
      return [];
    });

  checkCombinations(apiServer);
  checkAdmission(apiServer);
  checkPodSecurity(apiServer, documents('apiServer', 'admission-control-config-file'), cluster);
  checkAnonymous(apiServer, documents('apiServer', 'authentication-config'), cluster);
  for (const { authorizers } of documents('apiServer', 'authorization-config')) {
    const types = objectsIn(authorizers).map(authorizer => authorizer.type);
    if (types.includes('AlwaysAllow') || (types.includes('Node') && types.includes('RBAC'))) continue;
    apiServer.refuse('authorization-config', 'the nodes need the authorizers Node and RBAC, so add them to that file');
  }
  if (documents('scheduler', 'config').some(file => !valueAt(file, 'clientConnection.kubeconfig'))) {
    scheduler.refuse('config', 'with a file the scheduler ignores its flag kubeconfig, '
      + 'so set clientConnection.kubeconfig to /etc/kubernetes/scheduler.conf there');
  }
  for (const [component, name] of [['apiServer', 'client-ca-file'], ['controllerManager', 'root-ca-file']] as const) {
    if (contents(component, name).every(bundle => holdsOwnCa(bundle, cluster))) continue;
    components[component].refuse(name, NEEDS_OWN_CA);
  }
  if (traits.managesMachines && apiServer.get('enable-bootstrap-token-auth') === 'false') {
    apiServer.refuse('enable-bootstrap-token-auth', 'Cluster API\'s machines join with a token, so leave it out');
  }
  const encryption = apiServer.get('encryption-provider-config');
  if (encryption !== undefined && encryption !== `${KUBERNETES_PKI}/encryption.yaml`) {
    apiServer.warn('encryption-provider-config', 'replaces the library\'s encryption of Secrets. On a running '
      + `cluster, its file must keep the key from ${KUBERNETES_PKI}/encryption.yaml, or no Secret can be read.`);
  }
}
