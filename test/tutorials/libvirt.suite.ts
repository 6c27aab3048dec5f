import fs from 'node:fs';
import { Reader } from './reader';
import { blankImage, terraformSettings } from '../deploy/deployment';
import { localHost } from '../deploy/host';
import { run } from '../support/process';
import { readIso } from '../support/seed';

const host = localHost();

/** The guest takes the blank VM's place on libvirt's bridge, and the seed that was uploaded for it. */
async function powerOn(vm: string) {
  const xml = await host.virsh('dumpxml', vm);
  const [mac, bridge, tap, seed] = [/<mac address='(.*?)'/, / bridge='(.*?)'/, /<target dev='(vnet.*?)'/, / file='(.*\.iso)'/].map(pattern => pattern.exec(xml)![1]);
  await run(['ip', 'link', 'set', tap, 'nomaster']);
  return { seed: readIso(fs.readFileSync(seed)), nics: [{ mac, bridge }], disks: [] };
}

test('the tutorial for libvirt leads to a running pod, a third worker, and back to nothing', async () => {
  const reader = new Reader('libvirt', terraformSettings());
  const [deploy, runPod, takeAway, ...more] = reader.steps;
  expect(more).toEqual([]);
  const deployed = () => reader.typeWhileBooting(deploy, () => host.domains(), powerOn);
  reader.adaptToLab({ image: { os: 'debian-13', url: await blankImage() } });
  reader.edit('LibvirtPlatform()', 'LibvirtPlatform({ accelerator: \'tcg\' })');
  await reader.type('npx tsx main.ts; npx virt-cluster doctor');
  try {
    expect(await deployed()).toContain('The cluster is up');
    expect(await reader.type(runPod)).toMatch(/pod\/hello condition met\n.*load average/);
    reader.edit('count: 2', 'count: 3');
    await reader.type('npx tsx main.ts');
    expect(await deployed()).toMatch(/^general-2 .* done +yes/m);
  } finally {
    await reader.endGuests();
  }
  expect(await reader.type(takeAway)).toContain('Nothing carries the infra-id');
  expect(await host.contents()).toEqual([]);
});
