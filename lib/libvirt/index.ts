export { LibvirtPlatform } from '../platforms/libvirt/constructs/platform';
export type {
  AddressRange, BastionOptions, DomainOptions, LibvirtHost, LibvirtNetworkOptions, LibvirtPlatformProps,
  NodeOptions, StorageOptions, UefiOptions,
} from '../platforms/libvirt/constructs/props';
