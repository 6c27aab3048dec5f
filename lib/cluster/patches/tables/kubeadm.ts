/* The fields of kubeadm's v1beta4 documents, less those that the library's own props stand for. */

import { API_SERVER, CONTROLLER_MANAGER, SCHEDULER } from './control-plane';
import { ETCD } from './etcd';
import { featureGates, kubeadmGates } from './gates';
import { KUBELET } from './kubelet';
import { strings } from './shared';
import { isPlainObject, JsonObject } from '../../../util/json';
import { dnsLabel } from '../../input/names';
import { declaredAs, REMOVED, removed, Row, unchecked, ValueType } from '../catalog';
import { flagsOf, Program } from '../flags';
import { entryWith, listOf, nameOf, objectOf, struct } from '../structures';
import {
  absolutePath, choice, imageRepository, imageTag, period, string, subjectName, textThat, trueOrFalse,
} from '../values';

export const PROGRAMS: readonly Program[] = [API_SERVER, CONTROLLER_MANAGER, SCHEDULER, ETCD, KUBELET];

/** For a value that no message may show. */
function hidden(type: ValueType): ValueType {
  return (value, field, target) => type(value, field.secret(), target);
}

const valueSource = declaredAs('Readonly<Record<string, unknown>>', value => value);
const variableList = listOf(entryWith('name', [string, 'name value'], [valueSource, 'valueFrom']));

/** Environment variables may be given as a map too, as flags may. */
const variables: ValueType = Object.assign((...[given, field, target]: Parameters<ValueType>) => {
  const isMap = isPlainObject(given) && !('name' in given);
  const list = isMap ? Object.entries(given).map(([name, value]) => ({ name, value })) : given;
  return variableList(list, field.secret(), target);
}, variableList);

const volumeFields = entryWith('name hostPath mountPath',
  [dnsLabel, 'name'],
  [absolutePath, 'hostPath mountPath'],
  [trueOrFalse, 'readOnly'],
  [choice('DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice'), 'pathType'],
  [removed('kubeadm has no such field; use readOnly'), 'writable'],
  [removed('kubeadm has no such field; use pathType'), 'type'],
);

/** A volume with no `mountPath` has the same path in the pod as on the node. */
const volume: ValueType = Object.assign((...[given, field, target]: Parameters<ValueType>) => {
  const lacksMountPath = isPlainObject(given) && typeof given.hostPath === 'string' && !given.mountPath;
  return volumeFields(lacksMountPath ? { ...given, mountPath: given.hostPath } : given, field, target);
}, volumeFields, { required: ['name', 'hostPath'] });

/** Users often put Kubernetes' gates here, where only kubeadm's own belong. */
const ownGates: ValueType = Object.assign((...[given, field, target]: Parameters<ValueType>) => {
  if (!isPlainObject(given)) return kubeadmGates(given, field, target);
  const isMisplaced = (name: string): boolean => featureGates.names!.has(name) && !kubeadmGates.names!.has(name);
  for (const name of Object.keys(given).filter(isMisplaced)) {
    field.at(name).report('only kubeadm\'s own gates go here; use the flag feature-gates of each program that needs '
      + 'it, and featureGates in patches.kubelet and patches.kubeProxy');
  }
  const others = Object.entries(given as JsonObject).filter(([name]) => !isMisplaced(name));
  return kubeadmGates(objectOf(others), field, target);
}, kubeadmGates);

function component(program: Program, ...more: Row[]): ValueType {
  return struct(
    [flagsOf(program, PROGRAMS), 'extraArgs'], [listOf(volume), 'extraVolumes'], [variables, 'extraEnvs'], ...more);
}

const IMAGE: Row[] = [[imageRepository, 'imageRepository'], [imageTag, 'imageTag']];

const localEtcd = struct(
  ...IMAGE,
  [flagsOf(ETCD, PROGRAMS), 'extraArgs'],
  [variables, 'extraEnvs'],
  [listOf(subjectName), 'serverCertSANs peerCertSANs'],
  [removed('kubeadm has no such field for etcd; put its files below /etc/kubernetes/pki/etcd'), 'extraVolumes'],
);

const OLD_TIMEOUT = removed('that is a field of v1beta3; '
  + 'use timeouts.controlPlaneComponentHealthCheck in patches.kubeadm.init and patches.kubeadm.join');

export const clusterConfiguration: ValueType = struct(
  [component(API_SERVER, [listOf(subjectName), 'certSANs'], [OLD_TIMEOUT, 'timeoutForControlPlane']), 'apiServer'],
  [component(CONTROLLER_MANAGER), 'controllerManager'],
  [component(SCHEDULER), 'scheduler'],
  [struct([localEtcd, 'local']), 'etcd'],
  [struct(...IMAGE, [trueOrFalse, 'disabled'], [REMOVED, 'type']), 'dns'],
  [struct([trueOrFalse, 'disabled']), 'proxy'],
  [imageRepository, 'imageRepository'],
  [ownGates, 'featureGates'],
  [string, 'clusterName'],
  [choice('ECDSA-P256 ECDSA-P384@34- RSA-2048 RSA-3072 RSA-4096'), 'encryptionAlgorithm'],
  [period, 'certificateValidityPeriod caCertificateValidityPeriod'],
  [removed('that is a field of Cluster API; use certificateValidityPeriod'), 'certificateValidityPeriodDays'],
  [removed('kubeadm has removed it; use apiServer.certSANs'), 'apiServerCertSANs'],
  [removed('kubeadm has removed it; use extraArgs in apiServer, controllerManager or scheduler'),
    'apiServerExtraArgs controllerManagerExtraArgs schedulerExtraArgs'],
  [REMOVED, 'useHyperKubeImage'],
);

const NEEDED_PHASE: ValueType = (_, field) => field.report('the node cannot enter its cluster without this phase; '
  + 'leave it out');

function phasesOf(parent: string, names: string): string {
  return [parent, ...names.split(' ').map(name => `${parent}/${name}`)].join(' ');
}

const initPhase = nameOf('phase of kubeadm init',
  [unchecked, `
    preflight upload-certs mark-control-plane wait-control-plane show-join-command certs/ca certs/etcd-ca
    certs/front-proxy-ca certs/sa ${phasesOf('addon', 'coredns kube-proxy')}
    ${phasesOf('kubelet-finalize', 'enable-client-cert-rotation')}`],
  [NEEDED_PHASE, `
    kubelet-start bootstrap-token etcd etcd/local ${phasesOf('upload-config', 'kubeadm kubelet')}
    ${phasesOf('certs', 'apiserver apiserver-kubelet-client apiserver-etcd-client front-proxy-client')}
    certs/etcd-server certs/etcd-peer certs/etcd-healthcheck-client
    ${phasesOf('kubeconfig', 'admin super-admin kubelet controller-manager scheduler')}
    ${phasesOf('control-plane', 'apiserver controller-manager scheduler')}`],
  [removed('no such phase; did you mean "addon/coredns" or "addon/kube-proxy"?'), 'coredns kube-proxy'],
);

const joinPhase = nameOf('phase of kubeadm join',
  [unchecked, `
    preflight wait-control-plane control-plane-prepare/download-certs ${phasesOf('control-plane-join', 'etcd')}
    control-plane-join/mark-control-plane`],
  [NEEDED_PHASE, `kubelet-start etcd-join ${phasesOf('control-plane-prepare', 'certs kubeconfig control-plane')}`],
  [removed('only kubeadm init has this phase; skip it in patches.kubeadm.init alone'),
    phasesOf('addon', 'coredns kube-proxy')],
);

const NODE: Row[] = [
  [trueOrFalse, 'dryRun'],
  [struct(
    [string, 'criSocket'],
    [flagsOf(KUBELET, PROGRAMS), 'kubeletExtraArgs'],
    [strings, 'ignorePreflightErrors'],
    [choice('Always IfNotPresent Never'), 'imagePullPolicy'],
    [trueOrFalse, 'imagePullSerial'],
    [removed('kubeadm has no such field; use a pool\'s nodeLabels'), 'labels'],
  ), 'nodeRegistration'],
  [struct([absolutePath, 'directory']), 'patches'],
  [struct([period, `
    controlPlaneComponentHealthCheck discovery etcdAPICall kubeletHealthCheck kubernetesAPICall tlsBootstrap
    upgradeManifests`]), 'timeouts'],
];

const token = hidden(textThat(
  text => /^[a-z\d]{6}\.[a-z\d]{16}$/.test(text), 'give 6 lower-case letters or digits, a dot, and 16 more'));
const tokenGroup = textThat(
  text => /^system:bootstrappers:[a-z\d:-]+$/.test(text), 'give a group that starts with "system:bootstrappers:"');

const bootstrapToken = entryWith('',
  [token, 'token'],
  [string, 'description expires'],
  [period, 'ttl'],
  [listOf(choice('signing authentication')), 'usages'],
  [listOf(tokenGroup), 'groups'],
);

export const initConfiguration: ValueType = struct(
  ...NODE,
  [listOf(bootstrapToken), 'bootstrapTokens'],
  [hidden(textThat(text => /^[\da-f]{64}$/i.test(text), 'give 64 hexadecimal digits')), 'certificateKey'],
  [listOf(initPhase), 'skipPhases'],
);

export const joinConfiguration: ValueType =
  struct(...NODE, [absolutePath, 'caCertPath'], [listOf(joinPhase), 'skipPhases']);
