export { ClusterApiPlatform } from './constructs/cluster-api/platform';
export type {
  AutoscaleOptions, ClusterApiPlatformProps, ClusterApiServiceOptions, ExternalInfra, HealthCheckOptions,
  MachineOptions, MachinePoolOptions,
} from './constructs/cluster-api/props';
export { KubeVirtPlatform } from './constructs/plain/platform';
export type {
  ApiServiceOptions, KubeVirtPlatformProps, KubeVirtVmOptions, MultusNetwork, SshOptions,
} from './constructs/plain/props';
export type {
  CloudProviderOptions, CsiOptions, CsiStorageClass, ExternalSecretsOptions, GatewayReference, ImageCacheOptions,
  IngressRouteOptions, NetworkPolicyOptions, SecretManifest, ServiceOptions, TenantOptions,
} from './constructs/props';
export type {
  InstancetypeReference, MetadataOptions, SpreadOptions, Toleration, VmOptions,
} from './constructs/vm-props';
