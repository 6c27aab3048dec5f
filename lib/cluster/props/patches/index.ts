/* The public types of the patches. Each is offered beside `Patch`, so that the compiler refuses nothing. */

export type {
  KubeProxyClientConnection, KubeProxyConntrack, KubeProxyDetectLocal, KubeProxyIptables, KubeProxyIpvs,
  KubeProxyNftables, KubeProxyPatch, KubeadmApiServer, KubeadmBootstrapToken, KubeadmClusterPatch, KubeadmComponent,
  KubeadmDns, KubeadmEtcd, KubeadmFlag, KubeadmInitPatch, KubeadmLocalEtcd, KubeadmNodePatch, KubeadmNodeRegistration,
  KubeadmPatchFolder, KubeadmProxy, KubeadmTimeouts, KubeadmVariable, KubeadmVolume, KubeletAnonymousAuthentication,
  KubeletAuthentication, KubeletAuthorization, KubeletCrashLoopBackOff, KubeletMemoryReservation, KubeletMemorySwap,
  KubeletPatch, KubeletShutdownPeriod, KubeletTracing, KubeletUserNamespaces, KubeletWebhookAuthentication,
  KubeletWebhookAuthorization, KubeletX509Authentication, LogFormatsPatch, LogModulePatch, LogStreamPatch, LoggingPatch,
  OpenPatch,
} from './generated';
