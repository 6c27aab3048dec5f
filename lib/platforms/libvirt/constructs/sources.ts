import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { App, TerraformStack } from 'cdktf';
import { Construct } from 'constructs';
import { isoImage } from './iso';
import { renderSeed, Seed } from '../../../bootstrap/seeds/seeds';
import { CheckedCluster } from '../../../cluster/read-cluster';
import { VmSpec } from '../../../cluster/spec/pools';
import { SEEDS_FOLDER } from '../../../identity/asset-folder';
import { DesiredCluster } from '../../../synth/platform-stages';
import { AssetFile } from '../../../util/atomic-files';
import { projectRoot, relativePath, resolvePath } from '../../../util/paths';
import { SEED_EXTENSIONS } from '../names';

export function seedExtension(vm: VmSpec): string {
  return SEED_EXTENSIONS[vm.image.provisioner];
}

function seedFile(vm: VmSpec): string {
  return `${SEEDS_FOLDER}/${vm.name}.${seedExtension(vm)}`;
}

function seedContent(seed: Seed): string | Buffer {
  if (seed.format === 'ignition') return seed.config;
  const { userData, metaData, networkConfig } = seed;
  return isoImage('cidata', { 'user-data': userData, 'meta-data': metaData, 'network-config': networkConfig });
}

/** The seed of every VM, as files of the asset folder. */
export function seedAssets({ nodes, bastion, states }: DesiredCluster): AssetFile[] {
  return [...nodes, ...bastion ? [bastion] : []]
    .map(vm => ({ path: seedFile(vm), content: seedContent(renderSeed(vm, states.get(vm.name)!)) }));
}

/** The absolute path of an image that is a file. Undefined for one that is downloaded. */
export function localImage(url: string): string | undefined {
  if (/^https?:\/\//.test(url)) return undefined;
  return url.startsWith('file:') ? fileURLToPath(url) : resolvePath(url);
}

/** Where Terraform runs for this construct's stack. */
export function workingFolder(scope: Construct): string {
  return path.resolve(App.of(scope).outdir, 'stacks', TerraformStack.of(scope).node.id);
}

/** The paths of files that Terraform reads. They are relative, so that every checkout gives the same output. */
export class Sources {
  /** Relative to the project's root. */
  readonly assetFolder: string;
  /** Relative to Terraform's working folder, as the paths that the methods return are. */
  readonly projectRoot: string;
  private readonly workingFolder: string;
  private readonly assets: string;

  constructor({ scope, spec, identity }: CheckedCluster) {
    const root = projectRoot();
    // A test's output folder differs from run to run, and its snapshot must not.
    this.workingFolder = identity.folder ? workingFolder(scope) : path.join(root, 'cdktf.out/stacks/stack');
    this.assets = identity.folder ?? path.join(root, `clusters/${spec.name}.libvirt`);
    this.assetFolder = relativePath(root, this.assets);
    this.projectRoot = relativePath(this.workingFolder, root);
  }

  /** A file of the asset folder. */
  asset(name: string): string {
    return relativePath(this.workingFolder, path.join(this.assets, name));
  }

  seed(vm: VmSpec): string {
    return this.asset(seedFile(vm));
  }

  image({ image: { url } }: VmSpec): string {
    const file = localImage(url);
    if (!file) return url;
    const isOutsideProject = path.isAbsolute(url) || /^(~|file:)/.test(url);
    return isOutsideProject ? file : relativePath(this.workingFolder, file);
  }
}
