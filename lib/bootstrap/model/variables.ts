/* The variables of `node.env` as entries of a desired state, each with what a change of it does to a running node. */

import { Action, VariableEntry } from '../../description/desired-state';
import { LIBRARY } from '../../description/file-effects';
import { shellQuote } from '../../util/shell';

/** `true` becomes `yes`, and `false` and `undefined` become empty. */
export type Variables = Record<string, string | number | boolean | string[] | undefined>;

type Effect = [prop: string, ...onChange: Action[]];

/** The maintenance script runs for ever, and reads the variables when it starts. */
const OTHERWISE: Effect = [LIBRARY, 'restart-maintenance'];

const EFFECTS: Record<string, Effect> = {
  NODE_NAME: ['names', 'refuse'],
  ROLE: ['names', 'refuse'],
  PLANNED_ADDRESS: ['platform.network', 'refuse'],
  PLANNED_ADDRESS6: ['platform.network', 'refuse'],
  FLOATING_ADDRESS: ['platform.network', 'refuse'],
  STABLE_NAME: ['platform.namespace', 'refuse'],
  DUAL_STACK: ['podCidrs', 'refuse'],
  POD_NETWORK: ['cni', 'refuse'],
  API_HOST: ['apiEndpoint', 'refuse'],
  API_PORT: ['apiEndpoint', 'refuse'],
  VRRP_INSTANCES: ['ingress', 'restart-floating-address'],
  INGRESS_PORTS: ['ingress', 'restart-floating-address'],
  PACKAGES: [LIBRARY, 'install-packages'],
  USER_PACKAGES: ['packages', 'apply-packages', 'restart-units'],
  USER_UNITS: ['units', 'restart-units'],
  PINNED_CONTAINERD: ['components.containerd', 'drain', 'install-containerd', 'restart-containerd'],
  // Running containers keep what they were started with, so these two need no drain.
  PINNED_RUNC: ['components.runc', 'install-runc'],
  PINNED_CNI_PLUGINS: ['components.cniPlugins', 'install-cni-plugins'],
  CHECKSUMS: ['checksums'],
  KUBEADM_ADDONS: ['patches.kubeadm'],
  BUNDLE_URL: ['bundle.url'],
  BUNDLE_SHA256: ['bundle.sha256'],
  KUBERNETES_MIRROR: ['mirrors.kubernetes'],
  GITHUB_MIRROR: ['mirrors.github'],
  APT_MIRROR: ['mirrors.apt'],
  PROXY: ['proxy', 'restart-containerd'],
  NO_PROXY_LIST: ['proxy', 'restart-containerd'],
  SNAPSHOT_MINUTES: ['etcdSnapshots.intervalMinutes', 'restart-maintenance'],
  SNAPSHOTS_KEPT: ['etcdSnapshots.keep', 'restart-maintenance'],
};

function shellValue(value: Variables[string]): string {
  if (Array.isArray(value)) return `(${value.map(shellQuote).join(' ')})`;
  return shellQuote(typeof value === 'boolean' ? value ? 'yes' : '' : String(value ?? ''));
}

export function variableEntries(variables: Variables): VariableEntry[] {
  return Object.entries(variables).map(([name, value]) => {
    const [prop, ...onChange] = EFFECTS[name] ?? OTHERWISE;
    return { kind: 'variable', name, value: shellValue(value), prop, onChange };
  });
}
