export { ClusterApiPlatform } from '../platforms/cluster-api/constructs/platform';
export type {
  AutoscaleOptions, ClusterApiPlatformProps, ClusterApiServiceOptions, ExternalInfra, HealthCheckOptions,
  MachineOptions, MachinePoolOptions,
} from '../platforms/cluster-api/constructs/props';
export { KubeVirtPlatform } from '../platforms/kubevirt/constructs/plain/platform';
export type {
  ApiServiceOptions, KubeVirtPlatformProps, KubeVirtVmOptions, MultusNetwork, SshOptions,
} from '../platforms/kubevirt/constructs/plain/props';
export type {
  CloudProviderOptions, CsiOptions, CsiStorageClass, ExternalSecretsOptions, GatewayReference, ImageCacheOptions,
  IngressRouteOptions, NetworkPolicyOptions, SecretManifest, ServiceOptions, TenantOptions,
} from '../platforms/kubevirt/constructs/props';
export type {
  InstancetypeReference, MetadataOptions, SpreadOptions, Toleration, VmOptions,
} from '../platforms/kubevirt/constructs/vm-props';
