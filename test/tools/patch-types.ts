// Writes the public types of the patches from the tables that synth checks them with: "npm run docs".
import fs from 'node:fs';
import path from 'node:path';
import { ValueType } from '../../lib/cluster/patches/catalog';
import { DOCUMENTS } from '../../lib/cluster/patches/tables/documents';

export const PATCH_TYPES = path.join(__dirname, '../../lib/cluster/props/patches/generated.ts');
const WIDTH = 120;

const HEAD = `/* "npm run docs" writes this file from ../../patches/tables. List a new interface in index.ts. */

import { Taint } from '../pools';

/**
 * A patch may have fields that its type does not list, because Kubernetes adds fields. Synth checks every patch against
 * the cluster's release. The fields are Kubernetes' own, and its configuration reference describes them.
 */
export interface OpenPatch {
  /** @jsii ignore */
  readonly [field: string]: unknown;
}

/** A command-line flag. Its name has no leading dashes. */
export interface KubeadmFlag { readonly name: string; readonly value: string | number | boolean }`;

/** Synth knows these fields, but they are of no use on the library's nodes. */
const NOT_OFFERED = /^(windowsRunAsService|winkernel|dryRun|caCertPath)$/;

/** An object's interface is named after its program and its field, as `KubeletTracing` is, unless its path ends in one of these. */
const NAMES: Record<string, string> = {
  'kubeadm.cluster': 'KubeadmClusterPatch',
  'kubeadm.init': 'KubeadmInitPatch',
  'kubeadm.join': 'KubeadmNodePatch',
  'bootstrapTokens': 'KubeadmBootstrapToken',
  'controllerManager': 'KubeadmComponent',
  'scheduler': 'KubeadmComponent',
  'etcd.local': 'KubeadmLocalEtcd',
  'extraEnvs': 'KubeadmVariable',
  'extraVolumes': 'KubeadmVolume',
  'patches': 'KubeadmPatchFolder',
  'kubelet': 'KubeletPatch',
  'authentication.anonymous': 'KubeletAnonymousAuthentication',
  'authentication.webhook': 'KubeletWebhookAuthentication',
  'authentication.x509': 'KubeletX509Authentication',
  'authorization.webhook': 'KubeletWebhookAuthorization',
  'registerWithTaints': 'Taint',
  'reservedMemory': 'KubeletMemoryReservation',
  'shutdownGracePeriodByPodPriority': 'KubeletShutdownPeriod',
  'kubeProxy': 'KubeProxyPatch',
  'logging': 'LoggingPatch',
  'logging.options': 'LogFormatsPatch',
  'logging.options.json': 'LogStreamPatch',
  'logging.options.text': 'LogStreamPatch',
  'logging.vmodule': 'LogModulePatch',
};

/** The base of an interface, and its comment where naming its field says too little. */
const DETAILS: Record<string, { base?: string; comment?: string }> = {
  KubeadmClusterPatch: { base: 'OpenPatch', comment: 'A patch for kubeadm\'s ClusterConfiguration, less the fields that other props stand for.' },
  KubeadmInitPatch: { base: 'KubeadmNodePatch', comment: 'A patch for kubeadm\'s InitConfiguration, less the fields that the library sets.' },
  KubeadmNodePatch: { base: 'OpenPatch', comment: 'A patch for kubeadm\'s JoinConfiguration, less the fields that the library sets.' },
  KubeadmApiServer: { base: 'KubeadmComponent' },
  KubeadmComponent: { comment: 'The fields `controllerManager` and `scheduler`.' },
  KubeadmTimeouts: { comment: 'The field `timeouts`. Each is text such as `4m`.' },
  KubeadmVariable: { comment: 'An environment variable of a static pod.' },
  KubeadmVolume: { comment: 'A path of the node that is mounted into a static pod, by default at the same path.' },
  KubeletPatch: { base: 'OpenPatch', comment: 'A patch for the KubeletConfiguration. A duration is text such as `90s`, and a size text such as `500Mi`.' },
  KubeProxyPatch: { base: 'OpenPatch', comment: 'A patch for the KubeProxyConfiguration, less the fields for Windows. A duration is text such as `30s`.' },
  KubeProxyIptables: { base: 'KubeProxyNftables' },
  LoggingPatch: { comment: 'The field `logging` of the kubelet and kube-proxy.' },
  LogStreamPatch: { comment: 'The options of one log format.' },
};

const capitalized = (word: string) => word[0].toUpperCase() + word.slice(1);

function interfaceName(place: string[]) {
  const ending = Object.keys(NAMES).find(end => `.${place.join('.')}`.endsWith(`.${end}`));
  return ending ? NAMES[ending] : capitalized(place[0]) + capitalized(place.at(-1)!);
}

/** Finds the interfaces of all objects in the tables. A place is a patch's path, followed by the fields that lead to a value. */
function interfaces() {
  const found = new Map<string, { comment: string; members: string[] }>();

  function declared(type: ValueType, place: string[], isEntry = false): string {
    if (type.declaredAs) return type.declaredAs;
    if (type.entry) return `readonly ${declared(type.entry, place, true)}[]`;
    const known = [...type.names ?? []].filter(([, field]) => !field.type.isRemoved);
    if (type.isMap) return `Readonly<Record<string, ${declared(type.values ?? known[0][1].type, place)}>>`;
    // Kubernetes keeps adding to the words that lists hold, such as phases and cipher suites.
    if (!type.isStruct) return type.names && !isEntry ? known.map(([word]) => `'${word}'`).join(' | ') : 'string';

    const name = interfaceName(place);
    const members = known.filter(([key]) => !NOT_OFFERED.test(key)).sort(([a], [b]) => a.localeCompare(b, 'en'))
      .map(([key, field]) => `readonly ${key}${type.required?.includes(key) ? '' : '?'}: ${declared(field.type, [...place, key])};`);
    if (found.has(name) && found.get(name)!.members.join() !== members.join()) throw new Error(`${place.join('.')} needs another name than ${name}`);
    const comment = `${isEntry ? 'An entry of' : 'The field'} \`${place.slice(place[0] === 'kubeadm' ? 2 : 1).join('.')}\`.`;
    found.set(name, { comment, members });
    return name;
  }

  for (const [document, type] of Object.entries(DOCUMENTS)) declared(type, document.split('.'));
  found.delete('Taint');
  return found;
}

/** Fills each line. Only a member that is longer than a line is broken, after its name. */
function block(head: string, members: string[]) {
  const oneLine = `${head} { ${members.join(' ').slice(0, -1)} }`;
  if (oneLine.length <= WIDTH) return oneLine;
  const lines = [`${head} {`];
  for (const member of members) {
    if (lines.length > 1 && `${lines.at(-1)} ${member}`.length <= WIDTH) lines.push(`${lines.pop()} ${member}`);
    else lines.push(`  ${member}`.length <= WIDTH ? `  ${member}` : `  ${member.replace(': ', ':\n    ')}`);
  }
  return [...lines, '}'].join('\n');
}

export function patchTypes() {
  const all = interfaces();
  const blocks = [...all.keys()].sort().map(name => {
    const { members, comment, base } = { ...all.get(name)!, ...DETAILS[name] };
    const own = members.filter(member => !all.get(base!)?.members.includes(member));
    return `/** ${comment} */\n${block(`export interface ${name}${base ? ` extends ${base}` : ''}`, own)}`;
  });
  return `${[HEAD, ...blocks].join('\n\n')}\n`;
}

if (require.main === module) fs.writeFileSync(PATCH_TYPES, patchTypes());
