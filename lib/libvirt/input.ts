import { LibvirtNetworkOptions, LibvirtPlatformProps } from './props';
import { cidr } from '../cluster/cidr';
import { matching, object, oneOf, Output, refine, Shape } from '../cluster/input/readers';

const uri = refine(
  matching(/^qemu(\+[a-z0-9]+)?:\/\/[^\s/]*\/\S+$/, 'give a QEMU connection, such as "qemu:///system" or "qemu+sshcmd://me@host/system"'),
  (value, field) => /\/session(\?|$)/.test(value) ? field.refuse(value, 'a session daemon cannot create a network, so end it with /system') : value,
);

export const libvirtProps = object({
  uri,
  network: object({ mode: oneOf('nat'), cidr: cidr(20, 28) } satisfies Shape<LibvirtNetworkOptions>),
  accelerator: oneOf('kvm', 'tcg'),
} satisfies Shape<LibvirtPlatformProps>);

export type LibvirtInput = Output<typeof libvirtProps>;
