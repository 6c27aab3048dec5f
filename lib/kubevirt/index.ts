export { ClusterApiPlatform } from './cluster-api/platform';
export type {
  AutoscaleOptions, ClusterApiPlatformProps, ClusterApiServiceOptions, ExternalInfra, HealthCheckOptions, MachineOptions, MachinePoolOptions,
} from './cluster-api/props';
export { KubeVirtPlatform } from './plain/platform';
export type { ApiServiceOptions, KubeVirtPlatformProps, KubeVirtVmOptions, MultusNetwork, SshOptions } from './plain/props';
export type {
  CloudProviderOptions, CsiOptions, CsiStorageClass, ExternalSecretsOptions, GatewayReference, ImageCacheOptions, IngressRouteOptions,
  NetworkPolicyOptions, SecretManifest, ServiceOptions, TenantOptions,
} from './props';
export type { InstancetypeReference, MetadataOptions, SpreadOptions, Toleration, VmOptions } from './vm-props';
