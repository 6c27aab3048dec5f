import fs from 'node:fs';
import path from 'node:path';
import { inFolder, PlatformName, PLATFORMS, Project } from './synth';
import { AssetFolder } from '../../lib/identity/asset-folder';

const FOLDER = path.join(__dirname, '../../examples');

export const EXAMPLES = fs.readdirSync(FOLDER, { withFileTypes: true })
  .filter(entry => entry.isDirectory())
  .flatMap(({ name }) => PLATFORMS.map(platform => [name, platform] as const));

/** Runs the example's own program in a new project, with an infra-id that is always the same. */
export function runExample(example: string, platform: PlatformName) {
  const program = path.join(FOLDER, example, `${platform}.ts`);
  const name = /new Cluster\(.*\), '(\w+)'/.exec(fs.readFileSync(program, 'utf8'))![1];
  const project = new Project(platform, undefined, name, name);
  new AssetFolder(project.assets, { name, platform, infraId: `${name}-x7k2p` }).save({ founder: 'controller-0', slots: {}, defaults: {} }, () => []);
  project.printed = inFolder(project.root, () => jest.requireActual(program)).printed;
  return project;
}
