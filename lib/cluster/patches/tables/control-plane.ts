/* The flags of the API server, the controller manager and the scheduler. */

import { featureGates } from './gates';
import { cipherSuites, logFormat, REMOVED_LOG_FLAGS, repeatable, strings, tlsVersion } from './shared';
import { portRangeOf } from '../../../description/ports';
import { JsonObject } from '../../../util/json';
import { catalog, REMOVED, removed, Row, unchecked, ValueType } from '../catalog';
import { Program } from '../flags';
import { listOf, nameOf, objectOf } from '../structures';
import {
  absolutePath, bytes, choice, duration, float, int32, int64, ipAddress, ipRange, numberIn, string, textThat,
  trueOrFalse, wholeNumber,
} from '../values';

/** The path of a file that the program reads, which must therefore be mounted into its pod. */
export const inputFile: ValueType = (...given) => absolutePath(...given);
export const inputFiles: ValueType = repeatable(absolutePath);

const certificateAndKey = textThat(text => /^\/[^,:]+,\/[^,:]+(:.+)?$/.test(text),
  'give two absolute paths and maybe names, as in "/etc/api.crt,/etc/api.key:k8s.example.test"');

/** These programs also take a gate's name with "kube:" before it. */
const prefixedGates: ValueType = Object.assign((...[value, field, target]: Parameters<ValueType>) => {
  const gates = Object.entries(value as JsonObject).map(([name, on]) => [name.replace(/^kube:/, ''), on] as const);
  return featureGates(objectOf(gates), field, target);
}, featureGates);

const ALL: Row[] = [
  [trueOrFalse, `
    contention-profiling disable-http2-serving log-json-split-stream log-text-split-stream permit-address-sharing
    permit-port-sharing profiling`],
  [duration, `
    authentication-token-webhook-cache-ttl authorization-webhook-cache-authorized-ttl
    authorization-webhook-cache-unauthorized-ttl log-flush-frequency`],
  [int32, 'http2-max-streams-per-connection v'],
  [wholeNumber(1, 65535), 'secure-port'],
  [bytes, 'log-json-info-buffer-size log-text-info-buffer-size'],
  [ipAddress, 'bind-address'],
  [string, 'cert-dir show-hidden-metrics-for-version'],
  [strings, `
    allow-metric-labels disabled-metrics emulated-version requestheader-allowed-names requestheader-extra-headers-prefix
    requestheader-group-headers requestheader-uid-headers requestheader-username-headers vmodule`],
  [inputFile, `
    allow-metric-labels-manifest client-ca-file requestheader-client-ca-file tls-cert-file tls-private-key-file`],
  [repeatable(certificateAndKey), 'tls-sni-cert-key'],
  [prefixedGates, 'feature-gates'],
  [logFormat, 'logging-format'],
  [tlsVersion, 'tls-min-version'],
  [cipherSuites, 'tls-cipher-suites'],
  [removed('Kubernetes has removed it; use bind-address'), 'address'],
  [REMOVED, `port ${REMOVED_LOG_FLAGS}`],
];

/** What the controller manager and the scheduler have as clients of the API that elect a leader. */
const CLIENTS: Row[] = [
  [trueOrFalse, 'authentication-skip-lookup authentication-tolerate-lookup-failure leader-elect'],
  [duration, 'leader-elect-lease-duration leader-elect-renew-deadline leader-elect-retry-period'],
  [int32, 'kube-api-burst'],
  [float, 'kube-api-qps'],
  [string, 'kube-api-content-type leader-elect-resource-name leader-elect-resource-namespace master'],
  [choice('leases'), 'leader-elect-resource-lock'],
  [strings, 'authorization-always-allow-paths'],
  [inputFile, 'authentication-kubeconfig authorization-kubeconfig kubeconfig'],
];

const admissionPlugin = nameOf('admission plugin',
  [unchecked, `
    AlwaysAdmit AlwaysDeny AlwaysPullImages CertificateApproval CertificateSigning CertificateSubjectRestriction
    ClusterTrustBundleAttest DefaultIngressClass DefaultStorageClass DefaultTolerationSeconds DenyServiceExternalIPs
    EventRateLimit ExtendedResourceToleration ImagePolicyWebhook LimitPodHardAntiAffinityTopology LimitRanger
    MutatingAdmissionPolicy MutatingAdmissionWebhook NamespaceAutoProvision NamespaceExists NamespaceLifecycle
    NodeRestriction OwnerReferencesPermissionEnforcement PersistentVolumeClaimResize PodNodeSelector PodSecurity
    PodTolerationRestriction PodTopologyLabels Priority ResourceQuota RuntimeClass ServiceAccount
    StorageObjectInUseProtection TaintNodesByCondition ValidatingAdmissionPolicy ValidatingAdmissionWebhook`],
  [removed('Kubernetes has removed it; PodSecurity takes its place, and is always on'),
    'PodSecurityPolicy SecurityContextDeny'],
  [REMOVED, 'DenyEscalatingExec DenyExecOnPrivileged Initializers PersistentVolumeLabel PodPreset'],
);

function isPortRange(text: string): boolean {
  const { first, last } = portRangeOf(text);
  return first <= last && last <= 65535;
}

export const API_SERVER: Program = {
  name: 'kube-apiserver',
  flags: catalog(
    ...ALL,
    [trueOrFalse, `
      aggregator-reject-forwarding-redirect allow-privileged anonymous-auth audit-log-batch-throttle-enable
      audit-log-compress audit-log-truncate-enabled audit-webhook-batch-throttle-enable audit-webhook-truncate-enabled
      emulation-forward-compatible enable-aggregator-routing enable-bootstrap-token-auth enable-garbage-collector
      enable-logs-handler enable-priority-and-fairness encryption-provider-config-automatic-reload
      runtime-config-emulation-forward-compatible service-account-extend-token-expiration service-account-lookup
      shutdown-send-retry-after watch-cache`],
    [duration, `
      audit-log-batch-max-wait audit-webhook-batch-max-wait audit-webhook-initial-backoff
      coordinated-leadership-lease-duration@34- coordinated-leadership-renew-deadline@34-
      coordinated-leadership-retry-period@34- etcd-compaction-interval etcd-count-metric-poll-period
      etcd-db-metric-poll-interval etcd-healthcheck-timeout etcd-readycheck-timeout event-ttl kubelet-timeout
      livez-grace-period request-timeout service-account-max-token-expiration shutdown-delay-duration
      shutdown-watch-termination-grace-period storage-initialization-timeout`],
    [wholeNumber(0), `
      audit-log-maxage audit-log-maxbackup audit-log-maxsize max-mutating-requests-inflight max-requests-inflight
      min-request-timeout`],
    [int64, `
      apiserver-count audit-log-batch-buffer-size audit-log-batch-max-size audit-log-batch-throttle-burst
      audit-log-truncate-max-batch-size audit-log-truncate-max-event-size audit-webhook-batch-buffer-size
      audit-webhook-batch-max-size audit-webhook-batch-throttle-burst audit-webhook-truncate-max-batch-size
      audit-webhook-truncate-max-event-size default-not-ready-toleration-seconds default-unreachable-toleration-seconds
      default-watch-cache-size delete-collection-workers kubelet-port kubelet-read-only-port
      kubernetes-service-node-port lease-reuse-duration-seconds max-connection-bytes-per-sec`],
    [float, 'audit-log-batch-throttle-qps audit-webhook-batch-throttle-qps'],
    [numberIn(0, 0.02), 'goaway-chance'],
    [ipAddress, 'advertise-address'],
    [string, `
      audit-log-path audit-log-version audit-webhook-version authentication-token-webhook-version
      authorization-webhook-version debug-socket-path etcd-prefix external-hostname oidc-client-id oidc-groups-claim
      oidc-groups-prefix oidc-username-claim oidc-username-prefix peer-advertise-ip peer-advertise-port
      service-account-jwks-uri service-account-signing-endpoint storage-backend storage-media-type`],
    [strings, `
      admission-control api-audiences cors-allowed-origins etcd-servers etcd-servers-overrides oidc-signing-algs
      runtime-config strict-transport-security-directives watch-cache-sizes`],
    [inputFile, `
      admission-control-config-file audit-policy-file audit-webhook-config-file authentication-config
      authentication-token-webhook-config-file authorization-config authorization-policy-file
      authorization-webhook-config-file egress-selector-config-file encryption-provider-config etcd-cafile
      etcd-certfile etcd-keyfile kubelet-certificate-authority kubelet-client-certificate kubelet-client-key
      oidc-ca-file peer-ca-file proxy-client-cert-file proxy-client-key-file service-account-signing-key-file
      token-auth-file tracing-config-file`],
    [inputFiles, 'service-account-key-file'],
    [repeatable(string), 'oidc-required-claim service-account-issuer'],
    [listOf(admissionPlugin), 'disable-admission-plugins enable-admission-plugins'],
    [listOf(choice('AlwaysAllow AlwaysDeny ABAC Webhook RBAC Node')), 'authorization-mode'],
    [listOf(choice('InternalIP ExternalIP Hostname InternalDNS ExternalDNS')), 'kubelet-preferred-address-types'],
    [listOf(ipRange), 'service-cluster-ip-range'],
    [choice('json legacy'), 'audit-log-format'],
    [choice('batch blocking blocking-strict'), 'audit-log-mode audit-webhook-mode'],
    [choice('lease master-count none'), 'endpoint-reconciler-type'],
    [textThat(text => /^https:\/\/[^?#\s]+$/.test(text), 'give an https URL with no query'), 'oidc-issuer-url'],
    [textThat(isPortRange, 'give a range of ports, such as "30000-32767"'), 'service-node-port-range'],
    [removed('Kubernetes has removed it; use api-audiences'), 'service-account-api-audiences'],
    [removed('Kubernetes has removed it; use encryption-provider-config'), 'experimental-encryption-provider-config'],
    [REMOVED, `
      basic-auth-file cloud-config cloud-provider enable-swagger-ui identity-lease-duration-seconds
      identity-lease-renew-interval-seconds insecure-bind-address insecure-port kubelet-https master-service-namespace
      repair-malformed-updates target-ram-mb`],
  ),
};

export const CONTROLLER_MANAGER: Program = {
  name: 'kube-controller-manager',
  flags: catalog(
    ...ALL,
    ...CLIENTS,
    [trueOrFalse, `
      allocate-node-cidrs configure-cloud-routes disable-attach-detach-reconcile-sync disable-force-detach-on-timeout
      enable-dynamic-provisioning enable-garbage-collector enable-hostpath-provisioner enable-leader-migration
      use-service-account-credentials`],
    [duration, `
      attach-detach-reconcile-sync-period cluster-signing-duration controller-start-interval
      endpoint-updates-batch-period endpointslice-updates-batch-period
      horizontal-pod-autoscaler-cpu-initialization-period horizontal-pod-autoscaler-downscale-stabilization
      horizontal-pod-autoscaler-initial-readiness-delay horizontal-pod-autoscaler-sync-period
      legacy-service-account-token-clean-up-period min-resync-period mirroring-endpointslice-updates-batch-period
      namespace-sync-period node-monitor-grace-period node-monitor-period node-startup-grace-period
      pvclaimbinder-sync-period resource-quota-sync-period route-reconciliation-period`],
    [int32, `
      concurrent-cron-job-syncs concurrent-daemonset-syncs concurrent-deployment-syncs concurrent-endpoint-syncs
      concurrent-ephemeralvolume-syncs concurrent-gc-syncs concurrent-horizontal-pod-autoscaler-syncs
      concurrent-job-syncs concurrent-namespace-syncs concurrent-rc-syncs concurrent-replicaset-syncs
      concurrent-resource-quota-syncs concurrent-service-endpoint-syncs concurrent-service-syncs@-36
      concurrent-serviceaccount-token-syncs concurrent-statefulset-syncs concurrent-ttl-after-finished-syncs
      concurrent-validating-admission-policy-status-syncs large-cluster-size-threshold max-endpoints-per-slice
      mirroring-concurrent-service-endpoint-syncs mirroring-max-endpoints-per-subset pv-recycler-increment-timeout-nfs
      pv-recycler-minimum-timeout-hostpath pv-recycler-minimum-timeout-nfs pv-recycler-timeout-increment-hostpath
      terminated-pod-gc-threshold`],
    [wholeNumber(8, 29), 'node-cidr-mask-size node-cidr-mask-size-ipv4'],
    [wholeNumber(32, 125), 'node-cidr-mask-size-ipv6'],
    [float, `
      horizontal-pod-autoscaler-tolerance node-eviction-rate secondary-node-eviction-rate unhealthy-zone-threshold`],
    [string, 'cidr-allocator-type cloud-config cluster-name external-cloud-volume-plugin flex-volume-plugin-dir'],
    [strings, 'controllers'],
    [listOf(ipRange), 'cluster-cidr service-cluster-ip-range'],
    [choice('external'), 'cloud-provider'],
    [inputFile, `
      cluster-signing-cert-file cluster-signing-key-file cluster-signing-kube-apiserver-client-cert-file
      cluster-signing-kube-apiserver-client-key-file cluster-signing-kubelet-client-cert-file
      cluster-signing-kubelet-client-key-file cluster-signing-kubelet-serving-cert-file
      cluster-signing-kubelet-serving-key-file cluster-signing-legacy-unknown-cert-file
      cluster-signing-legacy-unknown-key-file leader-migration-config pv-recycler-pod-template-filepath-hostpath
      pv-recycler-pod-template-filepath-nfs root-ca-file service-account-private-key-file`],
    [removed('Kubernetes has removed it; use cluster-signing-duration'), 'experimental-cluster-signing-duration'],
    [removed('Kubernetes has removed it; use the API server\'s default-unreachable-toleration-seconds'),
      'pod-eviction-timeout'],
    [REMOVED, `
      deleting-pods-burst deleting-pods-qps deployment-controller-sync-period enable-taint-manager
      horizontal-pod-autoscaler-downscale-delay horizontal-pod-autoscaler-upscale-delay
      horizontal-pod-autoscaler-use-rest-clients register-retry-count volume-host-allow-local-loopback
      volume-host-cidr-denylist`],
  ),
};

export const SCHEDULER: Program = {
  name: 'kube-scheduler',
  flags: catalog(
    ...ALL,
    ...CLIENTS,
    [duration, 'pod-max-in-unschedulable-pods-duration'],
    [inputFile, 'config'],
    [removed('Kubernetes has removed it; name a KubeSchedulerConfiguration in the flag config'), `
      algorithm-provider hard-pod-affinity-symmetric-weight policy-config-file policy-configmap
      policy-configmap-namespace scheduler-name use-legacy-policy-config`],
    [REMOVED, 'lock-object-name lock-object-namespace'],
  ),
};
