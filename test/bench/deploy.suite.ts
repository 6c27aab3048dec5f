import fs from 'node:fs';
import path from 'node:path';
import { report, secondsOf } from './figures';
import { blankImage, Deployment } from '../deploy/deployment';
import { localHost } from '../deploy/host';
import { run, shell } from '../support/process';
import { temporaryFolder } from '../support/synth';
import { CACHE, PROGRAMS } from '../support/tools';

/** The first VM is the controller. */
const memoryMiB = (index: number) => index === 0 ? 2048 : 1024;

/** The seconds from this time until the QEMU of the first VM that matches was started. */
function secondsUntilStart(since: number, vm: RegExp) {
  const files = fs.readdirSync('/run/libvirt/qemu').filter(name => name.endsWith('.pid') && vm.test(name));
  return (Math.min(...files.map(name => fs.statSync(`/run/libvirt/qemu/${name}`).mtimeMs)) - since) / 1000;
}

(PROGRAMS ? describe : describe.skip)('deploy', () => {
  const host = localHost();

  /** With a pool, a network, and a seed for each VM, as a cluster has. */
  async function withKcli(count: number, image: string) {
    const home = temporaryFolder();
    await shell('cd "$1"; mkdir .kcli .ssh pool; ssh-keygen -q -t ed25519 -N \'\' -f .ssh/id_ed25519; cp "$2" pool/debian.qcow2', home, image);
    const vms = Array.from({ length: count }, (_, index) => [`vm${index}`,
      { image: 'debian.qcow2', pool: 'kcli', nets: ['kcli'], memory: memoryMiB(index), numcpus: 2, virttype: 'qemu', disks: [20] }]);
    fs.writeFileSync(path.join(home, 'plan.yml'), JSON.stringify({ kcli: { type: 'network', cidr: '10.159.0.0/24' }, ...Object.fromEntries(vms) }));
    const kcli = (...args: string[]) => run([path.join(CACHE, 'kcli/bin/kcli'), ...args], { cwd: home, env: { HOME: home } });
    const begun = Date.now();
    const seconds = await secondsOf(async () => {
      await kcli('create', 'pool', '--path', path.join(home, 'pool'), 'kcli');
      await kcli('create', 'plan', '--inputfile', 'plan.yml', 'bench');
    });
    expect(await host.domains()).toHaveLength(count);
    const first = secondsUntilStart(begun, /^vm/);
    await kcli('delete', 'plan', '--yes', 'bench');
    for (const verb of ['pool-destroy', 'pool-undefine']) await host.virsh(verb, 'kcli');
    return { all: seconds, first };
  }

  /** A project as "init" writes it, with Terraform's provider installed. The command is ended once the VMs run. */
  async function withDeploy(count: number, url: string) {
    const deployment = new Deployment('terraform');
    // A user sets none, and the command then chooses its own.
    Object.assign(deployment.env, { GOGC: undefined });
    const [controllers, w] = [{ memory: `${memoryMiB(0)}Mi` }, { count: count - 1, memory: `${memoryMiB(1)}Mi` }];
    deployment.writeBuiltApp({ libvirt: { accelerator: 'tcg' }, image: { os: 'debian-13', url }, controllers, workerPools: { w } });
    await deployment.virtCluster('deploy', '--dry-run');
    const begun = Date.now();
    const command = deployment.start('deploy', '--yes');
    const secondsUntil = (line: RegExp) => command.until(line).then(() => (Date.now() - begun) / 1000);
    const [planned, running] = [await secondsUntil(/^Creating the cluster/m), await secondsUntil(/^Waiting for the nodes/m)];
    await command.kill();
    expect(await host.domains()).toHaveLength(count);
    const first = secondsUntilStart(begun, /controller-0/);
    await deployment.virtCluster('destroy', '--yes');
    process.stdout.write(`${count} VMs: ${planned.toFixed(1)} s for the synth and the checks, ${(running - planned).toFixed(1)} s for Terraform\n`);
    return { all: running, first };
  }

  test.each([[4, 3], [10, 1.5]])('of %d VMs', async (count, target) => {
    const url = await blankImage();
    const [byKcli, ours] = [await withKcli(count, url), await withDeploy(count, url)];
    report(`virt-cluster deploy of ${count} VMs beside kcli`, ours.all, byKcli.all, 's', target);
    report(`the start of the founder of ${count} VMs, beside that of kcli's first`, ours.first, byKcli.first, 's', 1);
  });
});
