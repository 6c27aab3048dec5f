/* "npm run docs" writes this file from ../../patches/tables. List a new interface in index.ts. */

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
export interface KubeadmFlag { readonly name: string; readonly value: string | number | boolean }

/** The field `clientConnection`. */
export interface KubeProxyClientConnection {
  readonly acceptContentTypes?: string; readonly burst?: number; readonly contentType?: string;
  readonly kubeconfig?: string; readonly qps?: number;
}

/** The field `conntrack`. */
export interface KubeProxyConntrack {
  readonly maxPerCore?: number; readonly min?: number; readonly tcpBeLiberal?: boolean;
  readonly tcpCloseWaitTimeout?: string; readonly tcpEstablishedTimeout?: string; readonly udpStreamTimeout?: string;
  readonly udpTimeout?: string;
}

/** The field `detectLocal`. */
export interface KubeProxyDetectLocal { readonly bridgeInterface?: string; readonly interfaceNamePrefix?: string }

/** The field `iptables`. */
export interface KubeProxyIptables extends KubeProxyNftables { readonly localhostNodePorts?: boolean }

/** The field `ipvs`. */
export interface KubeProxyIpvs {
  readonly excludeCIDRs?: readonly string[]; readonly minSyncPeriod?: string; readonly scheduler?: string;
  readonly strictARP?: boolean; readonly syncPeriod?: string; readonly tcpFinTimeout?: string;
  readonly tcpTimeout?: string; readonly udpTimeout?: string;
}

/** The field `nftables`. */
export interface KubeProxyNftables {
  readonly masqueradeAll?: boolean; readonly masqueradeBit?: number; readonly minSyncPeriod?: string;
  readonly syncPeriod?: string;
}

/** A patch for the KubeProxyConfiguration, less the fields for Windows. A duration is text such as `30s`. */
export interface KubeProxyPatch extends OpenPatch {
  readonly bindAddress?: string; readonly bindAddressHardFail?: boolean;
  readonly clientConnection?: KubeProxyClientConnection; readonly clusterCIDR?: string;
  readonly configSyncPeriod?: string; readonly conntrack?: KubeProxyConntrack;
  readonly detectLocal?: KubeProxyDetectLocal;
  readonly detectLocalMode?: 'ClusterCIDR' | 'NodeCIDR' | 'BridgeInterface' | 'InterfaceNamePrefix';
  readonly enableProfiling?: boolean; readonly featureGates?: Readonly<Record<string, boolean>>;
  readonly healthzBindAddress?: string; readonly hostnameOverride?: string; readonly iptables?: KubeProxyIptables;
  readonly ipvs?: KubeProxyIpvs; readonly logging?: LoggingPatch; readonly metricsBindAddress?: string;
  readonly mode?: 'iptables' | 'ipvs' | 'nftables'; readonly nftables?: KubeProxyNftables;
  readonly nodePortAddresses?: readonly string[]; readonly oomScoreAdj?: number; readonly portRange?: string;
  readonly showHiddenMetricsForVersion?: string;
}

/** The field `apiServer`. */
export interface KubeadmApiServer extends KubeadmComponent { readonly certSANs?: readonly string[] }

/** An entry of `bootstrapTokens`. */
export interface KubeadmBootstrapToken {
  readonly description?: string; readonly expires?: string; readonly groups?: readonly string[];
  readonly token?: string; readonly ttl?: string; readonly usages?: readonly string[];
}

/** A patch for kubeadm's ClusterConfiguration, less the fields that other props stand for. */
export interface KubeadmClusterPatch extends OpenPatch {
  readonly apiServer?: KubeadmApiServer; readonly caCertificateValidityPeriod?: string;
  readonly certificateValidityPeriod?: string; readonly clusterName?: string;
  readonly controllerManager?: KubeadmComponent; readonly dns?: KubeadmDns;
  readonly encryptionAlgorithm?: 'ECDSA-P256' | 'ECDSA-P384' | 'RSA-2048' | 'RSA-3072' | 'RSA-4096';
  readonly etcd?: KubeadmEtcd; readonly featureGates?: Readonly<Record<string, boolean>>;
  readonly imageRepository?: string; readonly proxy?: KubeadmProxy; readonly scheduler?: KubeadmComponent;
}

/** The fields `controllerManager` and `scheduler`. */
export interface KubeadmComponent {
  readonly extraArgs?: readonly KubeadmFlag[] | Readonly<Record<string, string | number | boolean>>;
  readonly extraEnvs?: readonly KubeadmVariable[]; readonly extraVolumes?: readonly KubeadmVolume[];
}

/** The field `dns`. */
export interface KubeadmDns {
  readonly disabled?: boolean; readonly imageRepository?: string; readonly imageTag?: string;
}

/** The field `etcd`. */
export interface KubeadmEtcd { readonly local?: KubeadmLocalEtcd }

/** A patch for kubeadm's InitConfiguration, less the fields that the library sets. */
export interface KubeadmInitPatch extends KubeadmNodePatch {
  readonly bootstrapTokens?: readonly KubeadmBootstrapToken[]; readonly certificateKey?: string;
}

/** The field `etcd.local`. */
export interface KubeadmLocalEtcd {
  readonly extraArgs?: readonly KubeadmFlag[] | Readonly<Record<string, string | number | boolean>>;
  readonly extraEnvs?: readonly KubeadmVariable[]; readonly imageRepository?: string; readonly imageTag?: string;
  readonly peerCertSANs?: readonly string[]; readonly serverCertSANs?: readonly string[];
}

/** A patch for kubeadm's JoinConfiguration, less the fields that the library sets. */
export interface KubeadmNodePatch extends OpenPatch {
  readonly nodeRegistration?: KubeadmNodeRegistration; readonly patches?: KubeadmPatchFolder;
  readonly skipPhases?: readonly string[]; readonly timeouts?: KubeadmTimeouts;
}

/** The field `nodeRegistration`. */
export interface KubeadmNodeRegistration {
  readonly criSocket?: string; readonly ignorePreflightErrors?: readonly string[];
  readonly imagePullPolicy?: 'Always' | 'IfNotPresent' | 'Never'; readonly imagePullSerial?: boolean;
  readonly kubeletExtraArgs?: readonly KubeadmFlag[] | Readonly<Record<string, string | number | boolean>>;
}

/** The field `patches`. */
export interface KubeadmPatchFolder { readonly directory?: string }

/** The field `proxy`. */
export interface KubeadmProxy { readonly disabled?: boolean }

/** The field `timeouts`. Each is text such as `4m`. */
export interface KubeadmTimeouts {
  readonly controlPlaneComponentHealthCheck?: string; readonly discovery?: string; readonly etcdAPICall?: string;
  readonly kubeletHealthCheck?: string; readonly kubernetesAPICall?: string; readonly tlsBootstrap?: string;
  readonly upgradeManifests?: string;
}

/** An environment variable of a static pod. */
export interface KubeadmVariable {
  readonly name: string; readonly value?: string; readonly valueFrom?: Readonly<Record<string, unknown>>;
}

/** A path of the node that is mounted into a static pod, by default at the same path. */
export interface KubeadmVolume {
  readonly hostPath: string; readonly mountPath?: string; readonly name: string;
  readonly pathType?:
    'DirectoryOrCreate' | 'Directory' | 'FileOrCreate' | 'File' | 'Socket' | 'CharDevice' | 'BlockDevice';
  readonly readOnly?: boolean;
}

/** The field `authentication.anonymous`. */
export interface KubeletAnonymousAuthentication { readonly enabled?: boolean }

/** The field `authentication`. */
export interface KubeletAuthentication {
  readonly anonymous?: KubeletAnonymousAuthentication; readonly webhook?: KubeletWebhookAuthentication;
  readonly x509?: KubeletX509Authentication;
}

/** The field `authorization`. */
export interface KubeletAuthorization {
  readonly mode?: 'AlwaysAllow' | 'Webhook'; readonly webhook?: KubeletWebhookAuthorization;
}

/** The field `crashLoopBackOff`. */
export interface KubeletCrashLoopBackOff { readonly maxContainerRestartPeriod?: string }

/** An entry of `reservedMemory`. */
export interface KubeletMemoryReservation {
  readonly limits?: Readonly<Record<string, string>>; readonly numaNode?: number;
}

/** The field `memorySwap`. */
export interface KubeletMemorySwap { readonly swapBehavior?: 'NoSwap' | 'LimitedSwap' }

/** A patch for the KubeletConfiguration. A duration is text such as `90s`, and a size text such as `500Mi`. */
export interface KubeletPatch extends OpenPatch {
  readonly address?: string; readonly allowedUnsafeSysctls?: readonly string[];
  readonly authentication?: KubeletAuthentication; readonly authorization?: KubeletAuthorization;
  readonly cgroupDriver?: 'systemd' | 'cgroupfs'; readonly cgroupRoot?: string; readonly cgroupsPerQOS?: boolean;
  readonly clusterDNS?: readonly string[]; readonly clusterDomain?: string;
  readonly configMapAndSecretChangeDetectionStrategy?: 'Get' | 'Cache' | 'Watch';
  readonly containerLogMaxFiles?: number; readonly containerLogMaxSize?: string;
  readonly containerLogMaxWorkers?: number; readonly containerLogMonitorInterval?: string;
  readonly containerRuntimeEndpoint?: string; readonly contentType?: string; readonly cpuCFSQuota?: boolean;
  readonly cpuCFSQuotaPeriod?: string; readonly cpuManagerPolicy?: 'none' | 'static';
  readonly cpuManagerPolicyOptions?: Readonly<Record<string, string>>; readonly cpuManagerReconcilePeriod?: string;
  readonly crashLoopBackOff?: KubeletCrashLoopBackOff; readonly defaultPodSysctls?: Readonly<Record<string, string>>;
  readonly enableContentionProfiling?: boolean; readonly enableControllerAttachDetach?: boolean;
  readonly enableDebugFlagsHandler?: boolean; readonly enableDebuggingHandlers?: boolean;
  readonly enableProfilingHandler?: boolean; readonly enableServer?: boolean; readonly enableSystemLogHandler?: boolean;
  readonly enableSystemLogQuery?: boolean; readonly enforceNodeAllocatable?: readonly string[];
  readonly eventBurst?: number; readonly eventRecordQPS?: number;
  readonly evictionHard?: Readonly<Record<string, string>>; readonly evictionMaxPodGracePeriod?: number;
  readonly evictionMinimumReclaim?: Readonly<Record<string, string>>;
  readonly evictionPressureTransitionPeriod?: string; readonly evictionSoft?: Readonly<Record<string, string>>;
  readonly evictionSoftGracePeriod?: Readonly<Record<string, string>>; readonly failCgroupV1?: boolean;
  readonly failSwapOn?: boolean; readonly featureGates?: Readonly<Record<string, boolean>>;
  readonly fileCheckFrequency?: string; readonly hairpinMode?: 'promiscuous-bridge' | 'hairpin-veth' | 'none';
  readonly healthzBindAddress?: string; readonly healthzPort?: number; readonly httpCheckFrequency?: string;
  readonly imageGCHighThresholdPercent?: number; readonly imageGCLowThresholdPercent?: number;
  readonly imageMaximumGCAge?: string; readonly imageMinimumGCAge?: string;
  readonly imagePullCredentialsVerificationPolicy?:
    'NeverVerify' | 'NeverVerifyPreloadedImages' | 'NeverVerifyAllowlistedImages' | 'AlwaysVerify';
  readonly imageServiceEndpoint?: string; readonly iptablesDropBit?: number; readonly iptablesMasqueradeBit?: number;
  readonly kernelMemcgNotification?: boolean; readonly kubeAPIBurst?: number; readonly kubeAPIQPS?: number;
  readonly kubeletCgroups?: string; readonly kubeReserved?: Readonly<Record<string, string>>;
  readonly kubeReservedCgroup?: string; readonly localStorageCapacityIsolation?: boolean;
  readonly logging?: LoggingPatch; readonly makeIPTablesUtilChains?: boolean; readonly maxOpenFiles?: number;
  readonly maxParallelImagePulls?: number; readonly maxPods?: number; readonly memoryManagerPolicy?: 'None' | 'Static';
  readonly memoryReservationPolicy?: 'None' | 'TieredReservation'; readonly memorySwap?: KubeletMemorySwap;
  readonly memoryThrottlingFactor?: number; readonly mergeDefaultEvictionSettings?: boolean;
  readonly nodeLeaseDurationSeconds?: number; readonly nodeStatusMaxImages?: number;
  readonly nodeStatusReportFrequency?: string; readonly nodeStatusUpdateFrequency?: string;
  readonly oomScoreAdj?: number; readonly podCIDR?: string; readonly podLogsDir?: string;
  readonly podPidsLimit?: number; readonly podsPerCore?: number; readonly port?: number;
  readonly preloadedImagesVerificationAllowlist?: readonly string[]; readonly protectKernelDefaults?: boolean;
  readonly providerID?: string; readonly qosReserved?: Readonly<Record<string, string>>; readonly readOnlyPort?: number;
  readonly registerNode?: boolean; readonly registerWithTaints?: readonly Taint[]; readonly registryBurst?: number;
  readonly registryPullQPS?: number; readonly reservedMemory?: readonly KubeletMemoryReservation[];
  readonly reservedSystemCPUs?: string; readonly resolvConf?: string; readonly rotateCertificates?: boolean;
  readonly runOnce?: boolean; readonly runtimeRequestTimeout?: string; readonly seccompDefault?: boolean;
  readonly serializeImagePulls?: boolean; readonly serverTLSBootstrap?: boolean;
  readonly showHiddenMetricsForVersion?: string; readonly shutdownGracePeriod?: string;
  readonly shutdownGracePeriodByPodPriority?: readonly KubeletShutdownPeriod[];
  readonly shutdownGracePeriodCriticalPods?: string; readonly singleProcessOOMKill?: boolean;
  readonly staticPodPath?: string; readonly staticPodURL?: string;
  readonly staticPodURLHeader?: Readonly<Record<string, readonly string[]>>;
  readonly streamingConnectionIdleTimeout?: string; readonly syncFrequency?: string; readonly systemCgroups?: string;
  readonly systemReserved?: Readonly<Record<string, string>>; readonly systemReservedCgroup?: string;
  readonly tlsCertFile?: string; readonly tlsCipherSuites?: readonly string[];
  readonly tlsCurvePreferences?: readonly number[];
  readonly tlsMinVersion?: 'VersionTLS10' | 'VersionTLS11' | 'VersionTLS12' | 'VersionTLS13';
  readonly tlsPrivateKeyFile?: string;
  readonly topologyManagerPolicy?: 'none' | 'best-effort' | 'restricted' | 'single-numa-node';
  readonly topologyManagerPolicyOptions?: Readonly<Record<string, string>>;
  readonly topologyManagerScope?: 'container' | 'pod'; readonly tracing?: KubeletTracing;
  readonly userNamespaces?: KubeletUserNamespaces; readonly volumePluginDir?: string;
  readonly volumeStatsAggPeriod?: string;
}

/** An entry of `shutdownGracePeriodByPodPriority`. */
export interface KubeletShutdownPeriod { readonly priority?: number; readonly shutdownGracePeriodSeconds?: number }

/** The field `tracing`. */
export interface KubeletTracing { readonly endpoint?: string; readonly samplingRatePerMillion?: number }

/** The field `userNamespaces`. */
export interface KubeletUserNamespaces { readonly idsPerPod?: number }

/** The field `authentication.webhook`. */
export interface KubeletWebhookAuthentication { readonly cacheTTL?: string; readonly enabled?: boolean }

/** The field `authorization.webhook`. */
export interface KubeletWebhookAuthorization {
  readonly cacheAuthorizedTTL?: string; readonly cacheUnauthorizedTTL?: string;
}

/** The field `authentication.x509`. */
export interface KubeletX509Authentication { readonly clientCAFile?: string }

/** The field `logging.options`. */
export interface LogFormatsPatch { readonly json?: LogStreamPatch; readonly text?: LogStreamPatch }

/** An entry of `logging.vmodule`. */
export interface LogModulePatch { readonly filePattern: string; readonly verbosity?: number }

/** The options of one log format. */
export interface LogStreamPatch { readonly infoBufferSize?: string; readonly splitStream?: boolean }

/** The field `logging` of the kubelet and kube-proxy. */
export interface LoggingPatch {
  readonly flushFrequency?: string | number; readonly format?: 'text' | 'json'; readonly options?: LogFormatsPatch;
  readonly verbosity?: number; readonly vmodule?: readonly LogModulePatch[];
}
