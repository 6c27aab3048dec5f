// make-projects.ts FOLDER: follows the first step of each tutorial, in FOLDER/PLATFORM.
import fs from 'node:fs';
import path from 'node:path';
import { pack, startTutorial } from '../support/manual';

async function main(folder: string) {
  fs.mkdirSync(folder);
  const packed = await pack(folder);
  for (const platform of ['libvirt', 'kubevirt']) {
    fs.mkdirSync(path.join(folder, platform));
    await startTutorial(platform, path.join(folder, platform), packed);
  }
}

void main(process.argv[2]);
