/* What `hardening: 'cis'` adds to kubeadm's own settings. The numbers are those of the CIS benchmark 1.12. */

import { withFlags } from './flags';
import { ADMISSION_FILE } from './pod-security';
import { KUBERNETES_PKI } from '../../description/node-paths';
import { JsonObject } from '../../util/json';
import { Field } from '../input/faults';
import { flagList, Flags } from '../patches/flags';
import { extended } from '../patches/required-entries';

/** 1.2.29 and 4.2.12. TLS 1.3 has suites of its own, which are always on. */
const CIPHER_SUITES = ['ECDSA', 'RSA']
  .flatMap(key => [`TLS_ECDHE_${key}_WITH_AES_128_GCM_SHA256`, `TLS_ECDHE_${key}_WITH_AES_256_GCM_SHA384`]);

export function hardenedKubelet(patch: JsonObject = {}): JsonObject {
  return { serverTLSBootstrap: true, seccompDefault: true, tlsCipherSuites: CIPHER_SUITES, ...patch };
}

/** 1.2.3. The flag replaces kubeadm's, which enables NodeRestriction. A patch's list has been given that already. */
function withAdmissionPlugin(patch: JsonObject, field: Field): JsonObject {
  const [name, plugin] = ['enable-admission-plugins', 'DenyServiceExternalIPs'];
  const flags = new Flags(patch.apiServer, field.at('apiServer'));
  if (flags.list('disable-admission-plugins').includes(plugin)) return patch;
  const enabled = flags.get(name) === undefined ? ['NodeRestriction'] : flags.list(name);
  return extended(patch, 'apiServer', 'extraArgs', [{ name, value: [...new Set([...enabled, plugin])].join(',') }]);
}

/** @param kubelet the hardened patch of the kubelet */
export function hardenedControlPlane(patch: JsonObject, kubelet: JsonObject, field: Field): JsonObject {
  const flags: Record<string, Record<string, string>> = {
    apiServer: {
      'profiling': 'false',
      'service-account-extend-token-expiration': 'false',
      'tls-cipher-suites': CIPHER_SUITES.join(','),
      'admission-control-config-file': ADMISSION_FILE,
      ...kubelet.serverTLSBootstrap === true && { 'kubelet-certificate-authority': `${KUBERNETES_PKI}/ca.crt` },
    },
    controllerManager: { 'profiling': 'false', 'terminated-pod-gc-threshold': '1000' },
    scheduler: { profiling: 'false' },
  };
  const flagged = Object.entries(flags)
    .reduce((before, [component, values]) => withFlags(before, component, flagList(values), field), patch);
  return withAdmissionPlugin(flagged, field);
}
