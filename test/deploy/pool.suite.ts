import fs from 'node:fs';
import { blankImage, Deployment, TOOLS } from './deployment';
import { localHost } from './host';

const host = localHost();

async function description(storagePool?: string) {
  return {
    infraId: 'dev',
    image: { os: 'debian-13', url: await blankImage() },
    controllers: { count: 2 },
    libvirt: { accelerator: 'tcg', storagePool },
  } as const;
}

const CASES = [[TOOLS[0], undefined], [TOOLS[1], 'shared']] as const;

test.each(CASES)('%s refuses to plan over an inactive pool (storagePool: %s)', async (tool, existing) => {
  const pool = existing ?? 'dev';
  if (existing) {
    await host.virsh('pool-define-as', pool, 'dir', '--target', '/var/lib/libvirt/images/shared');
    await host.virsh('pool-start', pool, '--build');
  }
  const deployment = new Deployment(tool);
  deployment.project.synth(await description(existing));
  await deployment.apply();
  const runIds = await host.virsh('list', '--id');
  const remedy = `"sudo virsh pool-start ${pool}"`;

  await host.virsh('pool-destroy', pool);
  expect(await deployment.refusal()).toContain(remedy);
  expect(await deployment.refusal('-target=libvirt_domain.dev_controller-0_domain')).toContain(remedy);
  await host.restartWithout(`/var/lib/libvirt/images/${pool}`);
  await expect(deployment.apply()).rejects.toThrow('storage pool');
  await expect(deployment.virtCluster('doctor')).rejects.toThrow(`${pool} is not active`);
  if (existing) await expect(deployment.virtCluster('destroy', '--dry-run')).rejects.toThrow(`virsh pool-start ${pool}`);

  await host.virsh('pool-start', pool);
  expect(await deployment.plan()).toEqual([]);
  expect(await host.virsh('list', '--id')).toBe(runIds);
  await deployment.destroy();
});

test('doctor names virtproxyd when virsh gets in and the provider cannot', async () => {
  const deployment = new Deployment('terraform');
  deployment.project.synth(await description());
  const socket = '/run/libvirt/libvirt-sock';
  // virsh prefers the socket of the modular daemon for QEMU, so this is what a host with modular daemons looks like.
  const modular = '/run/libvirt/virtqemud-sock';
  const doctor = () => deployment.virtCluster('doctor').catch((error: Error) => error.message);
  fs.renameSync(socket, modular);
  try {
    await host.virsh('version');
    expect(await deployment.refusal()).toContain('libvirt-sock');
    expect(await doctor()).toContain('systemctl enable --now virtproxyd.socket');
  } finally {
    fs.renameSync(modular, socket);
  }
  expect(await doctor()).toMatch(/ok +provider's socket/);
});
