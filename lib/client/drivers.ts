import { PlatformDescription, PlatformDescriptions } from '../description/cluster';
import { Driver, DriverContext, PlatformSupport } from '../operations/session/driver';
import { ClientError } from '../operations/session/errors';
import { ClientOptions } from '../operations/session/options';
import { Session } from '../operations/session/session';
import { CLUSTER_API } from '../platforms/cluster-api/driver/support';
import { KUBEVIRT } from '../platforms/kubevirt/driver/support';
import { LIBVIRT } from '../platforms/libvirt/driver/support';

/** The platforms that the command knows. This is the only place outside a platform's own folder that lists it. */
export const PLATFORMS: { [Name in keyof PlatformDescriptions]: PlatformSupport<PlatformDescriptions[Name]> } = {
  'libvirt': LIBVIRT,
  'kubevirt': KUBEVIRT,
  'cluster-api': CLUSTER_API,
};

function createDriver(context: DriverContext): Driver {
  const { platform } = context.assets.description;
  const support: PlatformSupport<PlatformDescription> | undefined = PLATFORMS[platform.kind];
  if (!support) throw new ClientError(`This release of virt-cluster does not know the platform "${platform.kind}"`);
  return support.createDriver(context, platform);
}

export function openSession(options: ClientOptions): Session {
  return new Session(options, createDriver);
}
