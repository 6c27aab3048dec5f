import { inLab, Lab } from './harness/lab';
import { standIn } from './harness/stand-in';
import { tryCommand } from './harness/sync';
import { eventually } from '../support/process';
import { temporaryFolder } from '../support/synth';

const MAC = '52:54:00:ab:cd:ef';

/** A virsh whose "shutdown" presses the power button, where the lab's own cuts the power. It cannot cut it at all. */
function gentleVirsh(lab: Lab, switchedOff: string[]) {
  const [folder, prefix, asked] = [temporaryFolder(), `${lab.project.record.infraId}-`, new Set<string>()];
  const shutDown = async (name: string) => {
    const node = lab.node(name);
    asked.add(name);
    // This signal makes systemd power off.
    await node.exec('kill -s RTMIN+4 1');
    await eventually(`${name} to be off`, () => node.exec('true').then(() => false, error => /stopped container/.test(error.message)), 100);
    await node.kill();
    switchedOff.push(name);
  };
  const server = standIn(folder, 'virsh', async ([,,, action, , domain = '']) => {
    const name = domain.slice(prefix.length);
    switch (action) {
      case 'list': return lab.names.map(node => ` - ${prefix}${node} ${lab.node(node).running ? 'running' : 'shut off'}\n`).join('');
      case 'net-list': case 'pool-list': return '';
      case 'shutdown': return void (asked.has(name) || shutDown(name).catch(error => process.stderr.write(`${error}\n`)));
      case 'start': return lab.start([name]);
      default: throw new Error(`This virsh has no ${action}`);
    }
  });
  lab.tools.env.PATH = `${folder}:${lab.tools.env.PATH}`;
  return server;
}

test('libvirt: stop shuts nodes with fixed addresses down cleanly, and start brings the cluster back', () => inLab('libvirt', async lab => {
  const nodes = { 'controller-0': { address: '10.77.0.50' }, 'general-0': { address: '10.77.0.60', mac: MAC } };
  await lab.deploy({ workerPools: { general: { count: 1 } }, libvirt: { network: { cidr: '10.77.0.0/24' }, nodes } });
  await lab.start();
  await lab.working();
  await lab.client.nodesReady({ 'controller-0': '10.77.0.50', 'general-0': '10.77.0.60' });
  await lab.client.kubectl(['create', 'configmap', 'kept']);

  const switchedOff: string[] = [];
  const virsh = gentleVirsh(lab, switchedOff);
  const run = (...args: string[]) => tryCommand(lab, ...args);
  try {
    // systemd by itself would wait longer than this for the lab's containers, which ignore SIGTERM.
    expect(await run('stop', '--yes', '--timeout', '80s')).toMatchObject({ code: 0 });
    expect(switchedOff.sort()).toEqual(lab.names);
    const journals = await Promise.all(lab.names.map(name => lab.node(name).journal()));
    expect(await run('status')).toMatchObject({ code: 3, stdout: expect.stringContaining('virt-cluster start') });
    expect(await run('stop', '--yes', '--json')).toMatchObject({ code: 0, stdout: expect.stringContaining('"stopped": []') });

    expect(await run('start')).toMatchObject({ code: 0, stdout: expect.stringContaining('The cluster is up') });
    await lab.client.get('configmap', 'kept');
    await lab.working();
    expect(await run('diff')).toMatchObject({ code: 0 });
    for (const journal of journals) {
      expect(journal)
        .toMatch(/Stopped kubelet[^]*Stopped virt-cluster-end-containers[^]*Stopped containerd[^]*Reached target .*Power Off/);
    }
  } finally {
    virsh.close();
  }
}));
