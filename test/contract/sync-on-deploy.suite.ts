import fs from 'node:fs';
import path from 'node:path';
import { StandIn } from './stand-in';

const ASSETS = '-a "b" ${c} $(d)';

/** Stands in for the project's virt-cluster. It records its arguments. */
const COMMAND = `#!${process.execPath}
const fs = require('fs');
fs.appendFileSync('calls', JSON.stringify(process.argv.slice(2)) + '\\n');
process.exit(fs.existsSync('fail') ? 1 : 0);
`;

test.each(['terraform', 'tofu'] as const)('%s runs the sync after the VMs, when the nodes must change', async tool => {
  const description = { assetDir: ASSETS, workerPools: { w: {} }, libvirt: { syncOnDeploy: true } };
  const cluster = new StandIn(tool, description).edit({});
  const file = (name: string) => path.join(cluster.project.root, name);
  fs.mkdirSync(file('node_modules/.bin'), { recursive: true });
  fs.writeFileSync(file('node_modules/.bin/virt-cluster'), COMMAND, { mode: 0o755 });
  const newCalls = () => {
    const lines = fs.existsSync(file('calls')) ? fs.readFileSync(file('calls'), 'utf8').trim().split('\n') : [];
    fs.rmSync(file('calls'), { force: true });
    return lines.map(line => JSON.parse(line));
  };
  const once = [['sync', '--yes', '--no-synth', '--no-platform', '--wait=30m', '--assets', `./${ASSETS}`]];

  // A target brings along what it depends on, and nothing that depends on it.
  const { changes } = await cluster.plan('-target=terraform_data.dev__sync');
  expect(changes).toEqual(expect.arrayContaining(['create dev_controller-0_domain', 'create dev_w-0_domain']));
  await cluster.apply();
  expect(newCalls()).toEqual(once);
  expect([await cluster.edit({}).apply(), newCalls()]).toEqual([[], []]);

  fs.writeFileSync(file('fail'), '');
  const failed = await cluster.edit({ kubernetesVersion: '1.34.11' }).tryApply();
  expect([failed.code, failed.warnings, newCalls()]).toEqual([1, [], once]);
  fs.rmSync(file('fail'));
  expect([await cluster.apply(), newCalls()]).toEqual([['replace dev__sync'], once]);

  fs.rmSync(file(ASSETS), { recursive: true });
  expect(await cluster.apply('-destroy')).toContain('delete dev__sync');
  expect(newCalls()).toEqual([]);
});

test('nothing runs without the prop', () => {
  expect(JSON.stringify(new StandIn('terraform', {}).edit({}).project.terraform)).not.toContain('local-exec');
});
