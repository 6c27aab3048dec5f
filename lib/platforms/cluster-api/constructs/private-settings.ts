/*
 * Cluster API takes kubeadm's configuration only as a part of its public objects. The variables and flags of the
 * control plane that could hold a secret go into the pool's Secret of files instead, as kubeadm's patches of its pods.
 */

import { valueAt } from '../../../cluster/input/patches';
import { Flag, Program } from '../../../cluster/patches/flags';
import { API_SERVER, CONTROLLER_MANAGER, SCHEDULER } from '../../../cluster/patches/tables/control-plane';
import { ETCD } from '../../../cluster/patches/tables/etcd';
import { JsonObject } from '../../../util/json';
import { redactUrls } from '../../../util/redact';

const PLACES: [path: string, Program][] = [
  ['apiServer', API_SERVER], ['controllerManager', CONTROLLER_MANAGER], ['scheduler', SCHEDULER], ['etcd.local', ETCD],
];
const HARMLESS_VARIABLES = ['GODEBUG', 'GOGC', 'GOMAXPROCS', 'GOMEMLIMIT', 'SSL_CERT_DIR', 'SSL_CERT_FILE', 'TZ'];
/** All other flags that the catalogs know take a secret only as the path of a file, or in a URL. */
const SECRET_FLAGS = ['initial-cluster-token', 'manifest-url-header'];

export function holdsSecret({ name, value }: Flag): boolean {
  return SECRET_FLAGS.includes(name) || redactUrls(value) !== value;
}

export interface SplitConfiguration {
  readonly publicPart: JsonObject;
  /** The content of each patch, by the name of its file. */
  readonly podPatches: Record<string, string>;
}

export function splitConfiguration(clusterConfiguration: JsonObject): SplitConfiguration {
  // Under Jest, cdk8s does not take what structuredClone returns for plain objects.
  const publicPart: JsonObject = JSON.parse(JSON.stringify(clusterConfiguration));
  const podPatches: Record<string, string> = {};
  for (const [path, { name: pod, flags: known }] of PLACES) {
    const component = (valueAt(publicPart, path) ?? {}) as { extraArgs?: Flag[]; extraEnvs?: Partial<Flag>[] };
    const { extraArgs: flags = [], extraEnvs: env = [] } = component;
    // They move together, because a variable can refer to those before it.
    if (env.some(({ name, value }) => value && !HARMLESS_VARIABLES.includes(name!))) {
      podPatches[`${pod}-virt-cluster+strategic.json`] = JSON.stringify({ spec: { containers: [{ name: pod, env }] } });
      delete component.extraEnvs;
    }
    const isKnown = ({ name, value }: Flag): boolean => known.has(name) || /^(true|false)$/.test(value);
    const secret = flags.filter(flag => holdsSecret(flag) || !isKnown(flag));
    if (secret.length === 0) continue;
    podPatches[`${pod}-virt-cluster+json.json`] = JSON.stringify(secret.map(({ name, value }) =>
      ({ op: 'add', path: '/spec/containers/0/command/-', value: `--${name}=${value}` })));
    component.extraArgs = flags.filter(flag => !secret.includes(flag));
  }
  return { publicPart, podPatches };
}
