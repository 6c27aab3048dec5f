import { Patch } from '../../../cluster/props/pools';

/** Labels and annotations of your own. */
export interface MetadataOptions {
  /**
   * Further labels.
   * @default - none
   */
  readonly labels?: Readonly<Record<string, string>>;

  /**
   * Annotations.
   * @default - none
   */
  readonly annotations?: Readonly<Record<string, string>>;
}

/** Lets a VM run on infra nodes with a taint. */
export interface Toleration {
  /** The taint's key. */
  readonly key: string;

  /**
   * The taint's value.
   * @default - any
   */
  readonly value?: string;

  /**
   * The taint's effect.
   * @default - any
   */
  readonly effect?: 'NoSchedule' | 'PreferNoSchedule' | 'NoExecute';
}

/** How a pool's VMs are spread over the infra cluster. */
export interface SpreadOptions {
  /** The label of the infra nodes to spread over, such as `topology.kubernetes.io/zone`. */
  readonly topologyKey: string;

  /**
   * Whether a VM waits when it cannot be placed evenly.
   * @default false
   */
  readonly required?: boolean;
}

/** Names one of KubeVirt's instance types or preferences. */
export interface InstancetypeReference {
  /** Such as `u1.large`. */
  readonly name: string;

  /**
   * Whether it is in the VMs' namespace, and not one of the whole infra cluster.
   * @default false
   */
  readonly namespaced?: boolean;
}

/** Settings for VMs on KubeVirt. */
export interface VmOptions {
  /**
   * Labels and annotations for the VM, its instance and its pod.
   * @default - the library's own labels alone
   * @change Live for the VM; at restart for its instance and pod
   */
  readonly vmMetadata?: MetadataOptions;

  /**
   * The storage class of the disks.
   * @default - the infra cluster's default
   * @change Frozen for each data disk; `deploy` replaces a node for its root disk
   */
  readonly storageClassName?: string;

  /**
   * The storage class of the data disks.
   * @default - `storageClassName`
   * @change Frozen for each data disk
   */
  readonly dataStorageClassName?: string;

  /**
   * The access mode of the disks. Set it for storage that CDI does not know, such as that of kind and k3s.
   * @default - from CDI's StorageProfile of the storage class; `ReadWriteMany` with `liveMigration`
   * @change Frozen for each data disk; `deploy` replaces a node for its root disk
   */
  readonly accessMode?: 'ReadWriteOnce' | 'ReadWriteMany';

  /**
   * The volume mode of the disks.
   * @default - from CDI's StorageProfile of the storage class
   * @change Frozen for each data disk; `deploy` replaces a node for its root disk
   */
  readonly volumeMode?: 'Block' | 'Filesystem';

  /**
   * GPUs, by the resource names that KubeVirt permits, such as `nvidia.com/GA102GL_A10`. Repeat a name for several.
   * @default - none
   * @change At restart
   */
  readonly gpus?: readonly string[];

  /**
   * Other host devices, by their resource names.
   * @default - none
   * @change At restart
   */
  readonly hostDevices?: readonly string[];

  /**
   * A KubeVirt instance type. It sets the CPUs and the memory, in place of the pool's `cpus` and `memory`.
   * @default - none
   * @change At restart
   */
  readonly instancetype?: InstancetypeReference;

  /**
   * A KubeVirt preference.
   * @default - none
   * @change At restart
   */
  readonly preference?: InstancetypeReference;

  /**
   * Labels that an infra node needs to run the VM.
   * @default - none
   * @change At restart
   */
  readonly nodeSelector?: Readonly<Record<string, string>>;

  /**
   * Taints of infra nodes that do not keep the VM away.
   * @default - none
   * @change At restart
   */
  readonly tolerations?: readonly Toleration[];

  /**
   * Spreads each pool's VMs evenly.
   * @default - controllers prefer infra nodes of their own, and workers go anywhere
   * @change At restart
   */
  readonly spread?: SpreadOptions;

  /**
   * Migrates the VM when its infra node is drained. The infra cluster's pod network must keep the VM's address.
   * @default false
   * @change At restart, and only with `ReadWriteMany` disks
   */
  readonly liveMigration?: boolean;

  /**
   * Merged into the VirtualMachine, for what no prop covers. Synth refuses a result that breaks a rule of KubeVirt.
   * @default - none
   * @change At restart
   */
  readonly patch?: Patch;
}
