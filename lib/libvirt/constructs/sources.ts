import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { App, TerraformStack } from 'cdktf';
import { Construct } from 'constructs';
import { isoImage } from './iso';
import { renderSeed, Seed } from '../../bootstrap/seeds';
import { VmSpec } from '../../cluster/pools';
import { CheckedCluster } from '../../cluster/read-cluster';
import { SEEDS_FOLDER } from '../../identity/asset-folder';
import { DesiredCluster } from '../../synth/platform-stages';
import { AssetFile } from '../../util/atomic-files';
import { projectRoot, relativePath, resolvePath } from '../../util/paths';
import { SEED_EXTENSIONS } from '../names';

export function seedExtension(vm: VmSpec): string {
  return SEED_EXTENSIONS[vm.image.provisioner];
}

function seedFile(vm: VmSpec): string {
  return `${SEEDS_FOLDER}/${vm.name}.${seedExtension(vm)}`;
}

function seedContent(seed: Seed): string | Buffer {
  return seed.format === 'ignition' ? seed.config : isoImage('cidata', { 'user-data': seed.userData, 'meta-data': seed.metaData, 'network-config': seed.networkConfig });
}

/** The seed of every VM, as files of the asset folder. */
export function seedAssets({ nodes, bastion, states }: DesiredCluster): AssetFile[] {
  return [...nodes, ...bastion ? [bastion] : []]
    .map(vm => ({ path: seedFile(vm), content: seedContent(renderSeed(vm, states.get(vm.name)!)) }));
}

/** The absolute path of an image that is a file. */
export function localImage(url: string): string | undefined {
  if (/^https?:\/\//.test(url)) return undefined;
  return url.startsWith('file:') ? fileURLToPath(url) : resolvePath(url);
}

/** Where Terraform runs for this construct's stack. */
export function workingFolder(scope: Construct): string {
  return path.resolve(App.of(scope).outdir, 'stacks', TerraformStack.of(scope).node.id);
}

/** The paths of files that Terraform reads. They are relative, so that every checkout synthesizes the same output. */
export class Sources {
  /** From the project's root. */
  readonly assetFolder: string;
  private readonly from: string;
  private readonly assets: string;

  constructor({ scope, spec, identity }: CheckedCluster) {
    const root = projectRoot();
    // A test's output folder differs from run to run, and its snapshot must not.
    this.from = identity.folder ? workingFolder(scope) : path.join(root, 'cdktf.out/stacks/stack');
    this.assets = identity.folder ?? path.join(root, `clusters/${spec.name}.libvirt`);
    this.assetFolder = relativePath(root, this.assets);
  }

  seed(vm: VmSpec): string {
    return relativePath(this.from, path.join(this.assets, seedFile(vm)));
  }

  image({ image: { url } }: VmSpec): string {
    const file = localImage(url);
    return !file || path.isAbsolute(url) || /^(~|file:)/.test(url) ? file ?? url : relativePath(this.from, file);
  }
}
