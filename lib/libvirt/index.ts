export { LibvirtPlatform } from './constructs/platform';
export type {
  AddressRange, BastionOptions, DomainOptions, LibvirtHost, LibvirtNetworkOptions, LibvirtPlatformProps,
  StorageOptions, UefiOptions,
} from './constructs/props';
