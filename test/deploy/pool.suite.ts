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
  await host.virsh('pool-autostart', pool, '--disable');
  await host.restartDaemon();
  await expect(deployment.apply()).rejects.toThrow('storage pool');

  await host.virsh('pool-start', pool);
  expect(await deployment.plan()).toEqual([]);
  expect(await host.virsh('list', '--id')).toBe(runIds);
  await deployment.destroy();
});
