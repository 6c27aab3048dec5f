export { LibvirtPlatform } from './platform';
export type { LibvirtNetworkOptions, LibvirtPlatformProps } from './props';
