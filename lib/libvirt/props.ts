/** The network that is created for the cluster. */
export interface LibvirtNetworkOptions {
  /**
   * How it reaches the outside.
   * @default 'nat'
   */
  readonly mode?: 'nat';

  /**
   * Its IPv4 range, from /20 to /28. The host has the first address and the API the second; nodes start at the tenth.
   * @default - a /24 in `10.160.0.0/11`, picked and recorded at the first synth
   */
  readonly cidr?: string;
}

/** Settings for a cluster whose VMs run on a libvirt host. */
export interface LibvirtPlatformProps {
  /**
   * The connection to libvirt, such as `qemu+sshcmd://me@host/system`.
   * @default 'qemu:///system'
   */
  readonly uri?: string;

  /**
   * The network that is created for the cluster.
   * @default - NAT, with a range of the cluster's own
   */
  readonly network?: LibvirtNetworkOptions;

  /**
   * `tcg` emulates the CPU where the host has no KVM. It is many times slower, so the cluster's timeouts are raised to match.
   * @default 'kvm'
   */
  readonly accelerator?: 'kvm' | 'tcg';
}
