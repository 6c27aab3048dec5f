import { LibvirtDeployment } from './deployment';
import { libvirtProps } from './input';
import { LibvirtPlatformProps } from './props';
import { Field } from '../../cluster/input/faults';
import { Deployment, Platform, PlatformContext, PlatformDefaults } from '../../cluster/platform';

/** Runs a cluster's nodes as QEMU VMs on libvirt hosts. For use in a cdktf stack. */
export class LibvirtPlatform implements Platform {
  /** Ends the name of the default asset folder. */
  readonly name: string = 'libvirt';

  /** @internal */
  readonly defaults: PlatformDefaults = { hypervisor: 'libvirt', podCidr: '10.208.0.0/14', serviceCidr: '10.212.0.0/16', overlayPort: 8472 };

  constructor(private readonly props: LibvirtPlatformProps = {}) {}

  /** @internal */
  configure(context: PlatformContext, props: Field): Deployment {
    return new LibvirtDeployment(context, libvirtProps(this.props, props.at('platform')) ?? {}, props);
  }
}
