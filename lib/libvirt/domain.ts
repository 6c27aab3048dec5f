import { metadataXml } from './metadata';
import { NodeVolumes } from './storage';
import { Module, Resource } from './terraform';
import { NodeSpec } from '../cluster/pools';

export interface DomainOptions extends NodeVolumes {
  readonly infraId: string;
  readonly network: Resource;
  readonly mac: string;
  readonly emulated: boolean;
}

/** Files and not volumes, which AppArmor's helper cannot follow. Virtio, because cloud kernels may lack a SATA driver. */
function disk(dev: string, file: string, driver: object): object {
  return { device: 'disk', driver: { name: 'qemu', ...driver }, source: { file: { file } }, target: { dev, bus: 'virtio' } };
}

export function addDomain(module: Module, node: NodeSpec, { infraId, network, mac, emulated, root, seed, seedPath }: DomainOptions): void {
  module.resource('libvirt_domain', `${node.name}_domain`, {
    name: node.vmName,
    type: emulated ? 'qemu' : 'kvm',
    running: true,
    autostart: true,
    vcpu: node.cpus,
    memory: node.memoryMiB,
    memory_unit: 'MiB',
    cpu: { mode: emulated ? 'maximum' : 'host-passthrough' },
    os: { type: 'hvm', type_arch: 'x86_64', type_machine: 'q35' },
    features: { acpi: true, apic: {} },
    metadata: { xml: metadataXml({ 'infra-id': infraId, 'node': node.name, 'role': node.role, 'pool': node.pool }) },
    devices: {
      disks: [disk('vda', root.ref('path'), { type: 'qcow2', discard: 'unmap' }), { ...disk('vdb', seedPath, { type: 'raw' }), read_only: true }],
      interfaces: [{ mac: { address: mac }, model: { type: 'virtio' }, source: { network: { network: network.ref('name') } } }],
      // Debian's GRUB can loop without a screen. libvirt's defaults are spelt out, or the provider reports an inconsistent result.
      videos: [{ model: { type: 'vga', vram: 16384, heads: 1, primary: 'yes' } }],
      rngs: [{ model: 'virtio', backend: { random: '/dev/urandom' } }],
      consoles: [{ target: { type: 'serial', port: 0 } }],
      channels: [{ source: { unix: {} }, target: { virt_io: { name: 'org.qemu.guest_agent.0' } } }],
    },
  }, { dependsOn: [seed], lifecycle: { replaceTriggeredBy: [`${root.address}.id`] } });
}
