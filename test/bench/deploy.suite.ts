import fs from 'node:fs';
import path from 'node:path';
import { report, secondsOf } from './figures';
import { blankImage, Deployment } from '../deploy/deployment';
import { localHost } from '../deploy/host';
import { run, shell } from '../support/process';
import { temporaryFolder } from '../support/synth';
import { CACHE, PROGRAMS } from '../support/tools';

const MEMORY_MIB = 2048;

(PROGRAMS ? describe : describe.skip)('deploy', () => {
  const host = localHost();

  /** With a pool, a network, and a seed for each VM, as a cluster has. */
  async function withKcli(count: number, image: string) {
    const home = temporaryFolder();
    await shell('cd "$1"; mkdir .kcli .ssh pool; ssh-keygen -q -t ed25519 -N \'\' -f .ssh/id_ed25519; cp "$2" pool/debian.qcow2', home, image);
    const vms = Array.from({ length: count }, (_, index) => [`vm${index}`, { image: 'debian.qcow2', pool: 'kcli', nets: ['kcli'], memory: MEMORY_MIB, numcpus: 2, virttype: 'qemu', disks: [20] }]);
    fs.writeFileSync(path.join(home, 'plan.yml'), JSON.stringify({ kcli: { type: 'network', cidr: '10.159.0.0/24' }, ...Object.fromEntries(vms) }));
    const kcli = (...args: string[]) => run([path.join(CACHE, 'kcli/bin/kcli'), ...args], { cwd: home, env: { HOME: home } });
    const seconds = await secondsOf(async () => {
      await kcli('create', 'pool', '--path', path.join(home, 'pool'), 'kcli');
      await kcli('create', 'plan', '--inputfile', 'plan.yml', 'bench');
    });
    expect(await host.domains()).toHaveLength(count);
    await kcli('delete', 'plan', '--yes', 'bench');
    for (const verb of ['pool-destroy', 'pool-undefine']) await host.virsh(verb, 'kcli');
    return seconds;
  }

  test.each([4, 10])('of %d VMs', async count => {
    const url = await blankImage();
    const byKcli = await withKcli(count, url);
    const deployment = new Deployment('terraform');
    const memory = `${MEMORY_MIB}Mi`;
    await deployment.initWithCdktf({ libvirt: { accelerator: 'tcg' }, image: { os: 'debian-13', url }, controllers: { memory }, workerPools: { w: { count: count - 1, memory } } });
    const seconds = await secondsOf(() => deployment.cdktf('deploy', '--auto-approve'));
    expect(await host.domains()).toHaveLength(count);
    report(`cdktf deploy of ${count} VMs beside kcli`, seconds, byKcli, 's');
    await deployment.destroy();
  });
});
