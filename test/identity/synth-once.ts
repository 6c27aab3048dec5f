/* A synth in a process of its own: node synth-once.ts ROOT [NUMBER OF PROCESSES TO MEET | "die"] */
import fs from 'node:fs';
import path from 'node:path';
import { Project } from '../support/synth';

const [root, mode] = process.argv.slice(2);

if (mode === 'die') fs.renameSync = () => void process.kill(process.pid, 'SIGKILL');

const { infraId } = new Project('libvirt', root).synth({}, () => {
  if (mode === 'die') return;
  // All have found no identity before any of them writes one.
  fs.writeFileSync(path.join(root, `arrived-${process.pid}`), '');
  const deadline = Date.now() + 60_000;
  while (fs.readdirSync(root).filter(name => name.startsWith('arrived-')).length < Number(mode) && Date.now() < deadline) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  }
});
process.stdout.write(infraId);
