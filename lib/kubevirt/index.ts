export { KubeVirtPlatform } from './platform';
export type { ApiServiceOptions, KubeVirtPlatformProps } from './props';
