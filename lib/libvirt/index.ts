export { LibvirtPlatform } from './platform';
export type {
  AddressRange, BastionOptions, DomainOptions, LibvirtHost, LibvirtNetworkOptions, LibvirtPlatformProps, StorageOptions, UefiOptions,
} from './props';
